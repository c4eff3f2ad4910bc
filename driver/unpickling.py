"""Objects from the stored form that `pickling.py` describes. Their code is compiled afresh."""

from functools import lru_cache
from pickle import UnpicklingError
from typing import Any

from ..frontend import api, hir
from ..lang.diagnostics import ArrError, Diagnostic
from ..lang.faults import entry_point
from ..lang.source import Source
from ..lang.stack import deep
from .api import grad, load, value_and_grad
from .calls.constructors import make_record, stored_sum
from .devices import make_function
from .function import Function
from .module import Module
from .origins import Definition, Expression
from .pickling import FORMAT
from .request import Options

_KINDS = ("module", "definition", "expression", "record", "constructor", "library", "gradient")


class _NewerPickle(ArrError, UnpicklingError):
    pass


@entry_point
def restore(format_: int, kind: str, fields: dict[str, Any]) -> object:
    if format_ > FORMAT or kind not in _KINDS:
        message = f"a later release of Arr pickled this {kind}"
        raise _NewerPickle(Diagnostic("VersionMismatch", message, None, "upgrade arrlang"))
    if kind == "record":
        return make_record(fields["name"], fields["labels"], fields["fields"])
    if kind == "constructor":
        return stored_sum(fields["type"]).value(fields["tag"], fields["fields"])
    if kind == "library":
        library = load(fields["path"])
        return library[fields["name"]] if "name" in fields else library
    if kind == "gradient":
        of = restore(*fields["of"])
        assert isinstance(of, Function)
        return (value_and_grad if fields["with_value"] else grad)(of, fields["argnums"])
    sources = tuple(Source(name, text) for name, text in fields["sources"])
    options = Options(
        fields["schedule"], fields.get("device", "cpu"), fields.get("check_nan", False)
    )
    if kind == "module":
        return Module(_program(sources), options)
    if kind == "definition":
        return make_function(Definition(_program(sources), fields["name"]), options)
    return make_function(Expression(sources[0], fields["variables"]), options)


@lru_cache(maxsize=32)  # a worker process is sent the same function again with every task
def _program(sources: tuple[Source, ...]) -> hir.Program:
    return deep(api.check_sources, sources)
