"""The types at which a function takes its files.

A parameter's type says what to read. Where it leaves a choice, each file offers types made of its
own, and the first that the function accepts is taken. The file is then read at that type.
"""

import re
from collections.abc import Collection, Iterator, Sequence
from itertools import islice, product
from typing import Any

import click

from ...backend.entry.stored_types import read_type
from ...core_ir.specialise.base.boundary import flat_types, records_in
from ...driver.calls.arguments import hint_for, receive
from ...driver.calls.caller import Caller
from ...driver.origins import Expression, Instance, Origin
from ...driver.workspace import Workspace
from ...frontend.hints import Hint, Unknown
from ...frontend.printer import show_type
from ...frontend.types import Type, uncurry, variables_in
from ...lang.diagnostics import ArgumentError, ArrError, CompileError
from ..archives import description, load_flattened
from ..errors import show_warnings
from .columns import is_open
from .declaring import (
    Declarations,
    has_files_types,
    is_declared,
)
from .flattened import AnyCaller, Flattened, hint_of, opened_call
from .sources import Source, data_error
from .table_data import TableData
from .tensors import TensorData

_MOST_ATTEMPTS = 200


class SavedData:
    """An archive that `arr` wrote of a value that came from a file. Its type is known."""

    def __init__(self, source: Source, contents: dict[str, Any]) -> None:
        self._source, self._contents = source, contents
        self._type = read_type(contents["layout"])

    def guesses(self, declarations: Declarations, words: Collection[str] | None) -> Iterator[Type]:
        yield declarations.again(self._type)

    def read(self, type_: Type) -> Flattened:
        if flat_types(type_) != flat_types(self._type):
            held = f"{self._source.name} holds a `{show_type(self._type)}`"
            raise data_error(f"{held}, and should hold a `{show_type(type_)}`")
        return Flattened(type_, load_flattened(self._source, self._contents, self._type))

    def doubt(self, words: Collection[str] | None = None) -> ArrError | None:
        return None


Data = TableData | TensorData | SavedData


def needs_declarations(contents: dict[str, Any], wanted: Type | None) -> bool:
    """Whether an archive of that description is `SavedData`."""
    is_free = wanted is None or is_open(wanted)
    return is_free and "layout" in contents and has_files_types(read_type(contents["layout"]))


def open_data(source: Source, wanted: Type | None) -> Data:
    if source.kind in ("csv", "parquet"):
        return TableData(source, wanted)
    contents = source.kind == "npz" and source.part is None and description(source)
    if contents and needs_declarations(contents, wanted):
        return SavedData(source, contents)
    return TensorData(source, wanted)


def parameter_types(function: Caller, count: int) -> list[Type | None]:
    """As far as they are known before the arguments are. An expression's depend on those."""
    origin = function._origin
    if isinstance(origin, Expression):
        return [None] * count
    types = uncurry(origin.binding.type)[0]
    if len(types) != count:
        origin.instantiate([Unknown()] * count)  # which says so
    return [*types]


def bind(function: AnyCaller, values: Sequence[Any]) -> tuple[AnyCaller, tuple[Any, ...]]:
    """A function and its arguments, with values in place of each `Source`."""
    if not any(isinstance(value, Source) for value in values):
        return function, tuple(values)
    wanted = parameter_types(function, len(values))
    files = {k: open_data(v, wanted[k]) for k, v in enumerate(values) if isinstance(v, Source)}
    origin = function._origin
    if not isinstance(origin, Expression):
        values = function.arranged([0 if k in files else v for k, v in enumerate(values)])
    names = origin.argument_names(len(values))
    given = [
        Unknown() if k in files else hint_for(receive(v, names[k])) for k, v in enumerate(values)
    ]
    open_files = {k: file for k, file in files.items() if not (t := wanted[k]) or variables_in(t)}
    instance = _settle(origin, given, open_files)
    show_warnings(instance.program.warnings if isinstance(origin, Expression) else ())
    types = uncurry(instance.type)[0]
    for k, file in open_files.items():
        _check_texts(file, types[k], _words(origin))
    values = [files[k].read(types[k]) if k in files else value for k, value in enumerate(values)]
    return opened_call(function, values, instance)


def _settle(origin: Origin, given: list[Hint], files: dict[int, Data]) -> Instance:
    if not files:
        return origin.instantiate(given)
    if isinstance(origin, Expression):
        # Only the columns that it names need be read, unless whole rows come out.
        try:
            found = _choose(origin, given, files, _words(origin))
        except (ArgumentError, CompileError):
            pass
        else:
            parameters, result = uncurry(found.type)
            if all(_has_rows(parameters[k]) for k in files) and not _has_rows(result):
                return found
    try:
        return _choose(origin, given, files, None)
    except (ArgumentError, CompileError) as error:
        doubts = (file.doubt() for file in files.values() if error.code != "UnknownName")
        raise next(filter(None, doubts), error) from None


def _words(origin: Origin) -> set[str]:
    if not isinstance(origin, Expression):
        return set()
    return {*re.findall(r"[\w']+", origin._source.text)} - {*origin.variables}


def _check_texts(file: Data, type_: Type, words: Collection[str]) -> None:
    """Numbers that one bad cell has made text would sort as text. That must be asked for."""
    if not has_files_types(type_) or {"Text", "pack", "unpack"} & {*words}:
        return
    if error := file.doubt(words if _has_rows(type_) else None):
        raise error
    warn_of_text(file)


def warn_of_text(file: Data) -> None:
    if doubt := file.doubt():
        click.echo(f"warning: {doubt.diagnostic.message}, so the column is text", err=True)


def _has_rows(type_: Type) -> bool:
    return any(map(is_declared, records_in(type_)))


def _choose(
    origin: Origin, given: list[Hint], files: dict[int, Data], words: Collection[str] | None
) -> Instance:
    if isinstance(origin, Expression):
        declarations = Declarations(
            Workspace(origin.after or Workspace.empty().program), origin.variables
        )
    else:
        program = origin.instantiate(given).program
        declarations = Declarations(Workspace(program), is_seen=False)
    guesses = [[*file.guesses(declarations, words)] for file in files.values()]
    if isinstance(origin, Expression):
        origin = origin.seeing(declarations.workspace.program)
    refusals: list[ArrError] = []
    for hints in islice(_attempts(guesses), _MOST_ATTEMPTS):
        chosen = dict(zip(files, hints, strict=True))
        try:
            return origin.instantiate([chosen.get(k, h) for k, h in enumerate(given)])
        except (ArgumentError, CompileError) as refusal:
            refusals.append(refusal)
    raise refusals[0]


def _attempts(guesses: list[list[Type]]) -> Iterator[tuple[Hint, ...]]:
    """The files' own types come first, and then those that their numbers could have."""
    for may_adapt in False, True:
        yield from product(*([hint_of(type_, may_adapt) for type_ in own] for own in guesses))
