"""The functions that `arrlang` offers to Python."""

import operator
import os
from functools import lru_cache
from numbers import Integral
from pathlib import Path
from typing import Any, Literal, TypeAlias, get_args

from ..backend.entry.vectorcall import with_entry
from ..frontend import api, hir
from ..frontend.gradients import Gradient
from ..lang.diagnostics import argument_error, option_error
from ..lang.faults import entry_point
from ..lang.locks import IMPORTS
from ..lang.source import Source
from ..lang.stack import deep
from ..lang.threads import with_room
from .calls.caller import Caller
from .devices import DEVICES, make_function
from .function import Function
from .gradients import checked_argnums
from .module import Module, check_exports
from .origins import Derivative, Expression
from .request import Options
from .source_warnings import warn

Schedule: TypeAlias = Literal["locality", "parallelism", "lexical"]

_Evaluation = with_entry(Caller)


@entry_point
def compile(
    source: str, *, device: str = "cpu", schedule: Schedule = "locality", check_nan: bool = False
) -> Module:
    """The module whose text is `source`.

    Syntax and types are checked now, and so are the shapes and the fusion laws of every exported
    monomorphic definition. Machine code is made at a function's first call.
    """
    options = options_for(device, schedule, check_nan)
    program = deep(api.check_module, _source(source, "<string>"), None)
    warn(program.warnings)
    return open_module(program, options)


@entry_point
@with_room
def load(
    path: str | os.PathLike[str],
    *,
    device: str = "cpu",
    schedule: Schedule = "locality",
    check_nan: bool = False,
) -> Module:
    """The module in a source file, as `compile` gives it, or in a library that `arr build` made.

    A source's imports are looked for beside it. A library's schedule was fixed when it was built.
    """
    if not isinstance(path, str | os.PathLike) or not isinstance(os.fspath(path), str):
        raise argument_error(f"a path is a str or a Path, not a {type(path).__name__}")
    options, file = options_for(device, schedule, check_nan), Path(path)
    if "\0" in str(file):
        raise option_error("a path cannot hold a null character")
    if file.suffix != ".arr" and {".so", ".dylib"} & set(file.suffixes):
        if device != "cpu":
            raise option_error("a built library runs on the CPU; for a GPU, load its source file")
        if check_nan:
            raise option_error(
                "a built library is compiled already; for `check_nan`, load its source"
            )
        with IMPORTS:
            from .library_module import LibraryModule

        return LibraryModule(file)
    program = read_program(file)
    warn(program.warnings)
    return open_module(program, options)


@entry_point
def function(
    expression: str,
    *,
    device: str = "cpu",
    schedule: Schedule = "locality",
    check_nan: bool = False,
) -> Function:
    r"""One expression as a function: `function(r"\a -> map (* a)")(2.0, xs)`."""
    origin = Expression(_source(expression, "<expression>"), ())
    return make_function(origin, options_for(device, schedule, check_nan))


def evaluate(expression: str, /, **variables: Any) -> Any:
    """The value of an expression: `evaluate("sum (xs * ys)", xs=x, ys=y)`.

    It is compiled once for each text and set of types.
    """
    if type(expression) is not str:  # the cache could not even look up a list
        _source(expression, "<expression>")
    return evaluation(expression, *variables)(*variables.values())


@lru_cache(maxsize=512)
@entry_point
def evaluation(expression: str, *variables: str, check_nan: bool = False) -> Caller:
    """What `evaluate` calls with the variables' values."""
    return _Evaluation(
        Expression(_source(expression, "<expression>"), variables), Options(check_nan=check_nan)
    )


@entry_point
def grad(f: Function, argnums: int | tuple[int, ...] = 0) -> Function:
    """The gradient of `f`, which gives one real number, as a function of the same arguments.

    `argnums` is the position of the argument to differentiate. A tuple of positions gives a tuple
    of gradients.
    """
    return _derivative(f, argnums, with_value=False)


@entry_point
def value_and_grad(f: Function, argnums: int | tuple[int, ...] = 0) -> Function:
    """The function that gives the pair of `f` and `grad(f, argnums)`, which share their work."""
    return _derivative(f, argnums, with_value=True)


@with_room
def _derivative(f: object, argnums: object, with_value: bool) -> Function:
    if not isinstance(f, Function):
        message = f"only an Arr function has a gradient, and this is a Python {type(f).__name__}"
        hint = "pass what `arrlang.function` gives, or one function of a module"
        raise argument_error(message, hint)
    origin, options = f._recipe()
    gradient = Gradient(checked_argnums(argnums, origin.name, origin.binding), with_value)
    return make_function(Derivative(origin, gradient), options)


@entry_point
@with_room
def set_threads(count: int | None) -> None:
    """Lets a call use up to `count` threads. Results do not depend on it.

    `None` restores the default: `ARR_THREADS`, or else the CPUs that the process may use.
    """
    with IMPORTS:
        from ..backend.entry import process

    if count is not None and not isinstance(count, Integral):
        raise argument_error(f"the number of threads is an int, not a {type(count).__name__}")
    if count is not None and operator.index(count) < 1:
        raise option_error(f"the number of threads is at least 1, not {count}")
    process.set_threads(0 if count is None else operator.index(count))


@entry_point
@with_room
def get_threads() -> int:
    """The most threads that a call will use."""
    with IMPORTS:
        from ..backend.entry import process

    return process.threads()


def options_for(device: str, schedule: str, check_nan: bool = False) -> Options:
    if device not in DEVICES:
        raise option_error(f"the device is one of {', '.join(DEVICES)}; not {device!r}")
    if schedule not in get_args(Schedule):
        raise option_error(
            f"the schedule is one of {', '.join(get_args(Schedule))}; not {schedule!r}"
        )
    return Options(schedule, device, bool(check_nan))


def read_program(path: Path) -> hir.Program:
    return deep(api.check_module, api.read_source(path), path.parent)


def open_module(program: hir.Program, options: Options) -> Module:
    check_exports(program, options)
    return Module(program, options)


def _source(text: str, name: str) -> Source:
    if not isinstance(text, str):
        advice = "; `arrlang.load` opens a file" if isinstance(text, os.PathLike) else ""
        raise argument_error(f"Arr source is a str, not a {type(text).__name__}{advice}")
    return api.make_source(text, name)
