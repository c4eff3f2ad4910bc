"""Shorthands for checking a text and looking at the outcome."""

import textwrap

import pytest

from arrlang.frontend.api import check_module, make_source
from arrlang.frontend.printer import show_binding, show_signature
from arrlang.frontend.verify import verify
from arrlang.lang.diagnostics import CompileError
from arrlang.lang.stack import deep


@pytest.fixture
def check():
    """Checks a module, verifies its HIR, and gives the program."""

    def run(text, folder=None, after=None):
        source = make_source(textwrap.dedent(text), "test.arr")
        program = deep(check_module, source, folder, after)
        deep(verify, program)
        return program

    return run


@pytest.fixture
def type_of(check):
    """The type of a module's `it`."""
    return lambda text: show_signature(check(text).exports["it"])


@pytest.fixture
def hir_of(check):
    """The HIR of a module's own definitions, as text."""
    return lambda text: "\n".join(show_binding(binding) for binding in check(text).own)


@pytest.fixture
def error_of(check):
    def run(text, folder=None):
        with pytest.raises(CompileError) as caught:
            check(text, folder)
        return caught.value

    return run
