"""One top-level group: inferred as written, or else at other ranks, or else given advice."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

from ..lang.diagnostics import ArgumentError, CompileError
from . import hir
from .advice.repairs import Trials, advised
from .classes import Table
from .infer.bindings import FindGlobal
from .infer.expressions import infer_group
from .infer.ranks import Copying, has_numbers_for_rows
from .resolve import resolved as r


def check_group(
    definitions: Sequence[r.Definition],
    find_global: FindGlobal,
    groups: Mapping[str, hir.Group],
    table: Table,
    context: hir.Context,
) -> hir.Group:
    infer = partial(infer_group, definitions, find_global, table)
    if definitions[0].span.source.is_library:
        return infer()
    copying = Copying(groups)
    try:
        group = infer()
    except (CompileError, ArgumentError) as error:
        if error.code == "LimitExceeded":
            raise
        try:
            if not copying.applies_to(definitions):
                raise
            group = infer(copying)
        except (CompileError, ArgumentError) as lifted:
            # If only the element types are left to differ, the ranks were not the mistake.
            is_nearer = lifted.code == "DTypeMismatch" != error.code
            trials = Trials(definitions, find_global, groups, table, context)
            raise advised(lifted if is_nearer else error, trials) from None
    else:
        # A line of the REPL is a call like one from Python, where `[10, 20]` has rank 1.
        is_lone = definitions[0].variable.written == "%it"
        if is_lone and copying.applies_to(definitions) and has_numbers_for_rows(group, groups):
            with suppress(CompileError, ArgumentError):
                group = infer(copying)
    return replace(group, written=list(definitions))
