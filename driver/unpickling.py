"""Objects from the stored form that `pickling.py` describes. Their code is compiled afresh."""

from functools import lru_cache
from pickle import UnpicklingError
from typing import Any

from ..frontend import api, hir
from ..lang.source import Source
from ..lang.stack import deep
from .function import Function
from .module import Module
from .origins import Definition, Expression
from .pickling import FORMAT
from .pipeline import Options
from .results import make_record


def restore(format_: int, kind: str, fields: dict[str, Any]) -> object:
    if format_ > FORMAT or kind not in ("module", "definition", "expression", "record"):
        raise UnpicklingError(f"a later release of Arr pickled this {kind}; upgrade arrlang")
    if kind == "record":
        return make_record(fields["name"], fields["labels"], fields["fields"])
    sources = tuple(Source(name, text) for name, text in fields["sources"])
    options = Options(schedule=fields["schedule"])
    if kind == "module":
        return Module(_program(sources), options)
    if kind == "definition":
        return Function(Definition(_program(sources), fields["name"]), options)
    return Function(Expression(sources[0], fields["variables"]), options)


@lru_cache(maxsize=32)  # a worker process is sent the same function again with every task
def _program(sources: tuple[Source, ...]) -> hir.Program:
    return deep(api.check_sources, sources)
