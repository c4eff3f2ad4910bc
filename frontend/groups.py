"""One top-level group: inferred as written, or else at other ranks, or else given advice."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

from ..lang.diagnostics import ArgumentError, CompileError, Diagnostic
from . import hir
from .advice.repairs import Trials, advised
from .classes import Table
from .infer.bindings import FindGlobal
from .infer.expressions import infer_group
from .infer.ranks import Copying, numbers_for_rows, repeats_an_array
from .resolve import resolved as r


def check_group(
    definitions: Sequence[r.Definition],
    find_global: FindGlobal,
    groups: Mapping[str, hir.Group],
    table: Table,
    context: hir.Context,
    warnings: list[Diagnostic],
) -> hir.Group:
    """`groups` are those that have been checked so far. It may add to `warnings`."""
    infer = partial(infer_group, definitions, find_global, table)
    if definitions[0].span.source.is_library:
        return infer()
    copying = Copying(groups)
    try:
        group = infer()
    except (CompileError, ArgumentError) as error:
        if error.code == "LimitExceeded":
            raise
        if copying.cost(definitions):
            try:
                return replace(infer(copying), written=list(definitions))
            except (CompileError, ArgumentError) as lifted:
                # If only the element types are left to differ, the ranks were not the mistake.
                error = lifted if lifted.code == "DTypeMismatch" != error.code else error
        raise advised(error, Trials(definitions, find_global, groups, table, context)) from None
    if (span := numbers_for_rows(group, groups)) and copying.cost(definitions):
        with suppress(CompileError, ArgumentError):
            if repeats_an_array(copied := infer(copying)):
                if definitions[0].is_lone:  # a call like one from Python, where `[1, 2]` has rank 1
                    group = copied
                else:
                    message = "each number in this array stands for a whole row"
                    hint = "to use the array with every row, give it a type, as in `xs :: [Double]`"
                    warnings.append(
                        Diagnostic("NumberAsRow", message, span, hint, severity="warning")
                    )
    return replace(group, written=list(definitions))
