"""Arr: a Haskell-style array language that compiles to fused, vectorised, threaded native code.

>>> import arrlang
>>> arrlang.evaluate("sum (map (^ 2) xs)", xs=[1.0, 2.0, 3.0])
14.0
"""

from importlib import import_module
from types import ModuleType
from typing import TYPE_CHECKING

from arrlang.lang import locks
from arrlang.lang.diagnostics import (
    ArgumentError,
    ArrError,
    CompileError,
    CompilerBug,
    FusionError,
    RunError,
)

if TYPE_CHECKING:
    from arrlang.driver.api import (
        compile,
        evaluate,
        function,
        get_threads,
        grad,
        load,
        set_threads,
        value_and_grad,
    )
    from arrlang.driver.calls.constructors import Just, Left, Right
    from arrlang.driver.function import Function
    from arrlang.driver.module import Module
    from arrlang.driver.report.facts import Report
    from arrlang.driver.source_warnings import ArrWarning

__version__ = "0.1.0"
__all__ = [
    "ArgumentError",
    "ArrError",
    "ArrWarning",
    "CompileError",
    "CompilerBug",
    "Function",
    "FusionError",
    "Just",
    "Left",
    "Module",
    "Report",
    "Right",
    "RunError",
    "compile",
    "evaluate",
    "function",
    "get_threads",
    "grad",
    "load",
    "set_threads",
    "value_and_grad",
]
_HOMES = {
    "Function": "function",
    "Module": "module",
    "Report": "report.facts",
    "ArrWarning": "source_warnings",
    **dict.fromkeys(["Just", "Left", "Right"], "calls.constructors"),
}


def __getattr__(name: str) -> object:
    """Imports the compiler only when it is asked for, so that importing Arr costs nothing."""
    if name not in __all__:
        raise AttributeError(f"module 'arrlang' has no attribute {name!r}")
    globals()[name] = getattr(_driver(_HOMES.get(name, "api")), name)
    return globals()[name]


def load_ipython_extension(shell: object) -> None:
    """`%load_ext arrlang` calls this, to add the `%%arr` cell magic."""
    _driver("ipython").register(shell)


def _restore(*stored: object) -> object:
    """Stored pickles name this function, so it never moves. See `driver/pickling.py`."""
    return _driver("unpickling").restore(*stored)


def _driver(name: str) -> ModuleType:
    with locks.IMPORTS:
        from arrlang.lang.threads import with_room

    return with_room(_import)(f"arrlang.driver.{name}")


def _import(name: str) -> ModuleType:
    with locks.IMPORTS:
        return import_module(name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
