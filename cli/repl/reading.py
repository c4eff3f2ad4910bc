"""`:read`, which keeps a file's value in the workspace."""

import io
import os
import re
import sys
from dataclasses import replace
from itertools import takewhile
from typing import Any

import click
import numpy as np

from ...core_ir.specialise.base.boundary import records_in, unwrap
from ...driver.calls.arguments import hint_for, receive
from ...driver.workspace import Computation, Workspace
from ...frontend import hir
from ...frontend.hints import Exact
from ...frontend.printer import show_type
from ...frontend.types import Type, uncurry
from ..data.arguments import open_data, warn_of_text
from ..data.declaring import Declarations, is_declared
from ..data.flattened import Flattened, opened_call
from ..data.sources import (
    STANDARD_STREAM,
    Source,
    file_error,
    open_source,
    piped_source,
    split_name,
)
from ..files import piped_literal, read_file
from .entries import CLOSE

_MAPPED_BYTES = 64 << 20
_FILE_AND_TYPE = re.compile(r"""(?s)(?:"(.+)"(:\S+)?|(.+?))(?:\s+::\s*(\S.*))?""")


def computation(
    workspace: Workspace, expression: hir.Program, check_nan: bool = False
) -> Computation:
    """What the workspace makes of an expression, some of whose kept values may be flattened."""
    made = workspace.computation(expression, check_nan)
    function, arguments = opened_call(made.function, made.arguments)
    return replace(made, function=function, arguments=arguments)


def read(workspace: Workspace, name: str, operand: str) -> Workspace:
    """`operand` is a file, perhaps with a type."""
    found = _FILE_AND_TYPE.fullmatch(operand)
    assert found
    text = os.path.expanduser(found[3] or found[1] + (found[2] or ""))
    wanted = _identity(workspace, found[4]).type if found[4] else None
    wanted = wanted and uncurry(wanted)[1]
    file, part = split_name(text) or (text, None)
    source = _typed_lines(part) if file == STANDARD_STREAM else open_source(file, part)
    if file == STANDARD_STREAM and (literal := piped_literal(source, wanted)):
        checked = workspace.check(f"({literal}) :: {found[4]}" if wanted else literal)
        made = computation(workspace, checked)
        return _keep(workspace, name, made.function(*made.arguments), made.type)
    value, written = read_file(source, wanted)
    if isinstance(value, Source):
        with source.file:
            return _keep_data(workspace, name, source, wanted)
    if written := found[4] or written:
        # An archive's records are those that have their names now, and must still fit.
        identity = _identity(workspace, written)
        return _keep(workspace, name, identity.function(value), uncurry(identity.type)[1])
    array = receive(_held(value), file)
    if not isinstance(hint := hint_for(array), Exact):
        raise file_error(f"{file} does not hold numbers")
    return _keep(workspace, name, array, hint.type, value.shape)


def _typed_lines(part: str | None) -> Source:
    """The REPL's own input, up to its end or to a line that closes a block."""
    if sys.stdin.isatty():
        click.echo(f"Type or paste the data, and end it with Ctrl-D or a line `{CLOSE}`.")
    text = "".join(takewhile(lambda line: line.strip() != CLOSE, sys.stdin))
    return piped_source(io.BytesIO(text.encode()), part)


def _identity(workspace: Workspace, written: str) -> Computation:
    return workspace.computation(workspace.check(f"(\\x -> x) :: ({written}) -> ({written})"))


def _keep_data(workspace: Workspace, name: str, source: Source, wanted: Type | None) -> Workspace:
    data, declarations = open_data(source, wanted), Declarations(workspace, [name])
    type_ = wanted or next(data.guesses(declarations, None))
    arrays = [*map(_held, data.read(type_).arrays)]
    shape = arrays[0].shape[: unwrap(type_)[0]]
    kept = _keep(declarations.workspace, name, Flattened(type_, arrays), type_, shape)
    for record in dict.fromkeys(filter(is_declared, records_in(type_))):
        pairs = zip(record.labels, map(show_type, record.fields), strict=True)
        click.echo(f"  {record.name} {{{', '.join(f'{label} :: {t}' for label, t in pairs)}}}")
    warn_of_text(data)
    return kept


def _held(array: Any) -> Any:
    """A mapping would change with its file, so what is small enough is copied."""
    is_copied = not array.flags.writeable and array.nbytes < _MAPPED_BYTES
    return np.array(array) if is_copied else array


def _keep(
    workspace: Workspace, name: str, value: Any, type_: Type, shape: tuple[int, ...] = ()
) -> Workspace:
    sizes = f"  -- {' x '.join(map(str, shape))} elements" * bool(shape)
    click.echo(f"{name} :: {show_type(type_)}{sizes}")
    return workspace.keep(name, value, type_)
