"""The ways in which passes change code: copies with other variables, and replaced statements."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import fields, replace
from typing import Any, TypeVar, get_args

from ..lang.operands import Size, Var, as_size
from ..lang.poly import Poly
from .analysis.queries import bodies, carried, defined_in
from .builder import variable
from .nodes import (
    Address,
    Code,
    Delay,
    DoWhile,
    For,
    Histogram,
    If,
    Loop,
    Monoid,
    Reduction,
    Scan,
    Statement,
    lanes_of,
)

T = TypeVar("T")
S = TypeVar("S", bound=Statement)

_PARTS = (*get_args(Statement), Address, Reduction, Monoid)

# Copies


def renamed(thing: T, names: Mapping[Var, Var]) -> T:
    """A deep copy of statements, or of any part of one, with some variables replaced."""
    copy: Any = thing
    if isinstance(thing, Var):
        copy = names.get(thing, thing)
    elif isinstance(thing, Poly):
        copy = thing.substitute(lambda var: Poly.atom(names.get(var, var)))
    elif isinstance(thing, list | tuple):
        copy = type(thing)(renamed(item, names) for item in thing)
    elif isinstance(thing, _PARTS):
        parts = {field.name: renamed(getattr(thing, field.name), names) for field in fields(copy)}
        copy = replace(copy, **parts)
    result: T = copy
    return result


def fresh(variables: set[Var]) -> dict[Var, Var]:
    ordered = sorted(variables, key=lambda var: var.id)
    return {var: variable(var.name, var.dtype, lanes_of(var)) for var in ordered}


def deep_copy(thing: T) -> T:
    """With the same variables: for another version of a loop, which a pass will change."""
    return renamed(thing, {})


def fresh_copy(statement: S) -> S:
    """A copy that shares none of the variables which the statement defines."""
    return renamed(statement, fresh(defined_in([statement])))


def another_version(loop: Loop) -> Loop:
    """A copy that shares only the variables which the code after the loop may read."""
    return renamed(loop, fresh(defined_in([loop]) - {*loop.results, *carried(loop)}))


def substituted(size: Size, values: Mapping[Var, Size]) -> Size:
    return size.substitute(lambda var: values.get(var, as_size(var)))


# Replacements


def replace_loops(code: Code, change: Callable[..., Code], *more: object) -> None:
    """Replaces each outermost loop by `change(loop, *more)`, in place."""
    for statement in code:
        for body in [] if isinstance(statement, Loop) else bodies(statement):
            replace_loops(body, change, *more)
    code[:] = [new for s in code for new in (change(s, *more) if isinstance(s, Loop) else [s])]


def replace_inner_loops(loop: Loop, change: Callable[..., Code], *more: object) -> None:
    """The same one level down: in a loop's body, and in its reductions' operators."""
    for body in bodies(loop):
        replace_loops(body, change, *more)


def rewritten(code: Sequence[Statement], change: Callable[[Statement], Code | None]) -> Code:
    """New code in which `change` has replaced some statements, at any depth."""

    def operator(monoid: Monoid) -> Monoid:
        return replace(monoid, combine=rewritten(monoid.combine, change))

    def visit(statement: Statement) -> Code:
        if (new := change(statement)) is not None:
            return new
        match statement:
            case If(_, then, otherwise):
                arms = rewritten(then, change), rewritten(otherwise, change)
                return [replace(statement, then=arms[0], otherwise=arms[1])]
            case Loop(body=body, reductions=reductions):
                copies = [replace(r, monoid=operator(r.monoid)) for r in reductions]
                return [replace(statement, body=rewritten(body, change), reductions=copies)]
            case Scan(monoid=monoid) | Histogram(monoid=monoid):
                return [replace(statement, monoid=operator(monoid))]
            case For(body=body) | DoWhile(body=body) | Delay(body=body):
                return [replace(statement, body=rewritten(body, change))]
        return [statement]

    return [new for statement in code for new in visit(statement)]


def splice(code: Code, old: Code, new: Code) -> None:
    """Replaces a run of a block's statements, in place."""
    start = code.index(old[0])
    code[start : start + len(old)] = new
