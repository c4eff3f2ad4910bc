"""Values from the command line and from files, and results to files."""

import ast
import os
import re
import shutil
import sys
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
import numpy as np

from ..core_ir.specialise.base.boundary import is_one_number, is_plain, unwrap
from ..driver.api import evaluation
from ..driver.workspace import Workspace
from ..frontend import hir
from ..frontend.types import Array, Record, Tuple, Type
from ..lang.diagnostics import CompileError
from .archives import arrays_of, description, load_archive, map_array, save_archive
from .data.arguments import bind, needs_declarations, parameter_types
from .data.columns import is_string
from .data.sources import STANDARD_STREAM, Source, file_error, open_source, split_name
from .data.writing import write_table
from .marking import untyped

if TYPE_CHECKING:
    from .data.flattened import AnyCaller

_NOT_ALIKE = re.compile(r"['\"]|None")  # Python would read these in its own way
# Piped text is a literal if it starts with a bracket, or is one line that is not a row of cells.
_BRACKET = re.compile(rb"(\xef\xbb\xbf)?\s*[\[(]")
_ONE_VALUE = re.compile(rb"""\s*([^,;|\t\r\n]+|[^,\r\n]*[{(\[].*|(\w+ )*(".*"|'.*'))\s*""")
_LONGEST_LINE = 1 << 16


def read_arguments(
    function: "AnyCaller", texts: Sequence[str], program: hir.Program | None = None
) -> tuple["AnyCaller", tuple[Any, ...]]:
    """The values that `texts` stand for, with the form of `function` that takes them."""
    if sum(text.partition(":")[0].strip() == STANDARD_STREAM for text in texts) > 1:
        raise click.UsageError("standard input can be read only once")
    if not texts:
        return function, ()
    pairs = zip(texts, parameter_types(function, len(texts)), strict=True)
    return bind(function, [read_argument(text, program, wanted) for text, wanted in pairs])


def read_argument(text: str, program: hir.Program | None = None, wanted: Type | None = None) -> Any:
    """The value of a literal, which may use the records of `program`, or that in a file.

    It is a `Source` if the value depends on the type at which the file is read.
    """
    if not (named := split_name(text)):
        return _literal(text, program)
    source = open_source(*named)
    if named == (STANDARD_STREAM, None) and (literal := piped_literal(source, wanted)):
        return _literal(literal, program)
    return read_file(source, wanted)[0]


def piped_literal(source: Source, wanted: Type | None) -> str | None:
    start = os.pread(source.file.fileno(), _LONGEST_LINE, 0)
    is_column = isinstance(wanted, Array) and not is_string(wanted)
    is_literal = _BRACKET.match(start) or (not is_column and _ONE_VALUE.fullmatch(start))
    if source.kind != "csv" or source.part or not is_literal or not start.strip():
        return None
    try:
        return source.file.read().decode("utf-8-sig").strip()
    except UnicodeDecodeError:
        raise file_error(f"{source.name} is not UTF-8 text") from None


class _SpecialFloats(ast.NodeTransformer):
    def visit_Name(self, node: ast.Name) -> ast.expr:
        return ast.Constant(float(node.id)) if node.id in ("nan", "infinity") else node


def _literal(text: str, program: hir.Program | None) -> Any:
    if not _NOT_ALIKE.search(text):
        # Numbers, lists and tuples are written alike in Python, and need no compiling.
        with suppress(SyntaxError, ValueError, TypeError, RecursionError, MemoryError):
            return ast.literal_eval(_SpecialFloats().visit(ast.parse(text.strip(), mode="eval")))
    return _evaluated(text, program)


def _evaluated(text: str, program: hir.Program | None) -> Any:
    workspace = Workspace(program, transcript=program.sources) if program else Workspace.empty()
    try:
        expression = workspace.check(text)
    except CompileError as error:
        if error.code != "UnknownName":
            raise
        try:  # it may name a module of the library in full
            function = evaluation(text)
            return untyped(function(), function.prepare().result_type)
        except CompileError:
            raise error from None
    computation = workspace.computation(expression)
    return untyped(computation.function(), computation.type)


def read_file(source: Source, wanted: Type | None) -> tuple[Any, str | None]:
    """Its value and an archive's type, if the file settles them; and else the source itself.

    A `.npy` is mapped, so it may be larger than memory.
    """
    if source.kind == "npy":
        if source.part is not None:
            raise file_error(f"{source.name} is one array, and has no part `{source.part}`")
        with source.file:
            return map_array(source), None
    contents = source.kind == "npz" and source.part is None and description(source)
    if not contents or needs_declarations(contents, wanted) or _is_taken_by_names(contents, wanted):
        return source, None
    with source.file:
        return load_archive(source, contents), str(contents["type"])


def _is_taken_by_names(contents: dict[str, Any], wanted: Type | None) -> bool:
    """A record of plain arrays, which may have more fields than the one that it fills."""
    record, nesting = wanted and unwrap(wanted)[1], contents["nesting"]
    if not (isinstance(record, Record) and record.labels and is_plain(record)):
        return False
    return isinstance(nesting, dict) and "_0" not in nesting.get("labels", ["_0"])


def write_result(path: Path, result: Any, type_: Type) -> None:
    """In the format that the suffix names, or as CSV to `-`. A failure leaves the old file."""
    if str(path) == STANDARD_STREAM:
        with tempfile.TemporaryFile() as table:
            write_table(table, "standard output", ".csv", result, type_)
            table.seek(0)
            return shutil.copyfileobj(table, sys.stdout.buffer)
    element, suffix = unwrap(type_)[1], path.suffix.lower()
    if suffix == ".npy" and isinstance(element, Tuple | Record) and not is_one_number(element):
        what = (
            f"holds a {element.name}"
            if isinstance(element, Record) and element.variants
            else "is a tuple"
        )
        raise file_error(f"the result {what}, and {path} can hold one array", "name a .npz")
    target = Path(os.path.realpath(path))  # a link stays a link
    draft = target.parent / f".arr-{os.getpid()}.draft"
    try:
        with draft.open("wb") as file:
            if suffix == ".npy":
                np.save(file, arrays_of(result, type_)[0])
            elif suffix == ".npz":
                save_archive(file, result, type_)
            else:
                write_table(file, str(path), suffix, result, type_)
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)
    except OSError as error:
        raise file_error(f"cannot write {path}: {error.strerror or error}") from None
    finally:
        if os.path.exists(draft):
            draft.unlink()
