"""Evaluates the forms of the language.

A binding, a branch and an argument of a top-level function run only where they are used, as in Arr.
Local functions and the library's take whole values, so the reference is at least as strict as any
executor: where it gives a value, they must. Its failure is certain only if every term between the
failure and the result needs all of its operand.

Only a search and an endless list stop early here. A finite filter or scan is made whole, so an
error past the part that is needed is a failure that is not certain.
"""

import math
import sys
from dataclasses import dataclass
from functools import partial

import numpy as np

from ..datatypes import (
    DTYPES,
    Complex,
    Function,
    Product,
    Scalar,
    base,
    is_flat,
    stand_in,
    substitute,
    variables,
)
from ..signatures import Instance
from .lists import drop, take
from .ragged import ON_RAGGED_ROWS
from .run import Divergent, Exhausted, Failure, Unknown, maybe_unneeded, rounded, run
from .scalars import choose
from .values import MEANINGS, Endless, Meaning, Ragged, Thunk, at, leaves, length, no_rows, stacked

_DEEPEST, _FRAMES_IN_A_CALL = 80, 100

# These need all of their operands, if those are numbers or vectors of numbers.
_STRICT = {
    *("+", "-", "*", "/", "negate", "abs", "subtract", "not", "xor", "fromIntegral", "truncate"),
    *("sum", "product", "dot", "maximum", "minimum", "reverse", "sort", "cumsum", "materialize"),
}
# These work on each field of a tuple or a record.
_FIELDWISE = {"+", "-", "*", "/", "negate", "abs", "signum", "sqrt", "recip", "tanh", "sum", "mean"}
# These use all that their lambda gives.
_MAPS = {
    *("map", "imap", "zipWith", "zipWith3", "zipWith4", "generate", "filter", "concatMap"),
    *("any", "all", "takeWhile", "dropWhile", "span", "break"),
}


def result_of(term, names, fuel, noise=None, truncates=False):
    """The value of a whole term. `run` then says how exact it is."""
    run.start(fuel, noise, truncates)
    limit = sys.getrecursionlimit()
    sys.setrecursionlimit(limit + _DEEPEST * _FRAMES_IN_A_CALL)
    try:
        with np.errstate(all="ignore"):
            value = _rows(term, names)
    finally:
        sys.setrecursionlimit(limit)
    if isinstance(value, Ragged):
        raise Failure("RaggedRows")
    return value


def evaluate(term, names):
    """`names` also gives the type of each type variable."""
    return _rectangular(_rows(term, names))


def _rows(term, names):
    """The same, but the value may be `Ragged`."""
    value = _FORMS[term.form](term, names, *term.parts)
    if isinstance(value, np.ndarray | tuple) and term.form != "name":
        run.has_lost_rows |= any(0 in leaf.shape[:-1] for leaf in leaves(value))
    return value


def _rectangular(value):
    if isinstance(value, Ragged):
        raise Failure("RaggedRows", is_certain=False)
    return value


@dataclass
class _Closure:
    term: object
    names: dict
    type: Function

    def __call__(self, *arguments):
        *patterns, body = self.term.parts
        names = dict(self.names)
        for pattern, argument in zip(patterns, arguments, strict=True):
            _bind(pattern, argument, names)
        return evaluate(body, names)

    @property
    def callee(self):
        """The function that it only passes its arguments to, if there is one."""
        *patterns, body = self.term.parts
        while body.form == "let":
            body = body.parts[2]
        passed = [part.parts[0] if part.form == "annotated" else part for part in body.parts]
        is_passed = [part.note for part in passed] == [pattern.note for pattern in patterns]
        return body.callee if is_passed else None


@dataclass
class _Jump:
    name: str
    arguments: list


def _resolved(type_, names):
    if not variables(type_):
        return type_
    return substitute(type_, lambda variable: names.get(variable) or stand_in(variable))


def _forced(value):
    return value.force() if isinstance(value, Thunk) else value


def _field(value, position):
    with maybe_unneeded():
        return _rectangular(_forced(value))[position]


def _bind(pattern, value, names, is_lazy=False):
    if pattern.form == "name":
        names[pattern.note] = value
        return
    for position, inner in enumerate(pattern.parts):
        field = partial(_field, value, position)
        _bind(inner, Thunk(field) if is_lazy else field(), names, is_lazy)


def _let(_, names, pattern, value, body):
    inner = dict(names)
    _bind(pattern, Thunk(partial(_rows, value, names)), inner, is_lazy=True)
    return _rows(body, inner)


def _literal(term, names):
    if isinstance(term.note, str):
        return term.note
    dtype = DTYPES[_resolved(term.type, names)]
    if dtype.kind in "biu":
        return dtype.type(term.note)
    size = rounded(float(abs(term.note)), dtype)
    return -size if math.copysign(1, term.note) < 0 else size


def _require_uniform(parts, values, names):
    """An array is the same in every lane, so it cannot be made from scalars that are not."""
    if run.active is None:
        return
    for part, value in zip(parts, values, strict=True):
        if isinstance(value, _Closure) or (
            is_flat(_resolved(part.type, names)) and any(np.ndim(leaf) for leaf in leaves(value))
        ):
            raise Divergent


def _choice(test, then, otherwise, is_of_scalars):
    """The arms are functions of nothing."""
    if not test.ndim:
        return then() if test else otherwise()
    if not is_of_scalars:
        raise Divergent
    values = []
    for arm, lanes in (then, test & run.active), (otherwise, ~test & run.active):
        if lanes.any():
            with run.lanes(lanes):
                values.append(arm())
    run.spend(2 * test.size)
    return choose(test, values[0], values[-1])


def _if(term, names, test, *arms):
    with maybe_unneeded():
        holds = evaluate(test, names)
    then, otherwise = (partial(evaluate, arm, names) for arm in arms)
    return _choice(holds, then, otherwise, is_flat(_resolved(term.type, names)))


def _own_call(term, names):
    signature = term.note
    instance = Instance(signature)
    for declared, part in zip(signature.type.parameters, term.parts, strict=True):
        instance.unify(declared, _resolved(part.type, names))
    function = _Closure(signature.body, instance.values, signature.type)
    return function(*(Thunk(partial(evaluate, part, names)) for part in term.parts))


def _is_strict(term):
    types = [term.type, *(part.type for part in term.parts)]
    rows = [getattr(type_, "row", type_) for type_ in types]
    is_lifted = not is_flat(term.type) and any(map(is_flat, types))
    return not is_lifted and all(isinstance(row, Scalar | Complex) for row in rows)


def _call(term, names, *parts):
    signature, name = term.note, term.note.name
    if signature.body:
        return _own_call(term, names)
    if name in ("&&", "||"):
        with maybe_unneeded():
            left = evaluate(parts[0], names)
        arms = partial(evaluate, parts[1], names), lambda: left
        return _choice(left, *arms[:: 1 if name == "&&" else -1], True)
    meaning = Meaning(signature.meaning, False, True) if signature.meaning else MEANINGS.get(name)
    if not meaning:
        raise Unknown(name)
    try:
        arguments = [(_rows if name in ON_RAGGED_ROWS else evaluate)(p, names) for p in parts]
    except Failure as failure:
        failure.is_certain &= name in _STRICT and _is_strict(term)
        raise
    try:
        result = _apply(meaning, term, names, arguments)
    except Failure as failure:
        if name not in _MAPS and any(isinstance(a, _Closure | Endless) for a in arguments):
            failure.is_certain = False
        raise
    if not isinstance(result, Endless | Ragged):
        run.spend(sum(leaf.size for leaf in leaves(result)))
    return result


def _by_fields(function, *operands):
    """An operand without fields is a number, and is the same for each. A field may go unused."""
    products = [operand for operand in operands if isinstance(operand, tuple)]
    if not products:
        return function(*operands)
    with maybe_unneeded():
        return tuple(
            _by_fields(function, *(x[k] if isinstance(x, tuple) else x for x in operands))
            for k in range(len(products[0]))
        )


def _apply(meaning, term, names, arguments):
    if any(isinstance(argument, Ragged) for argument in arguments):
        if run.active is not None:
            raise Divergent
        return ON_RAGGED_ROWS[term.callee](_resolved(term.type, names), *arguments)
    function = meaning.function
    if term.callee in _FIELDWISE and isinstance(base(term.type), Product):
        function = partial(_by_fields, function)
    if not meaning.is_typed and run.active is None:
        return function(*arguments)
    type_ = _resolved(Function(tuple(part.type for part in term.parts), term.type), names)
    if meaning.is_typed:
        function = partial(function, type_)
    is_lookup = term.callee in ("!", "!!") and not isinstance(arguments[0], Endless)
    if run.active is None or (meaning.in_lanes and is_flat(type_.result if is_lookup else type_)):
        return function(*arguments)
    _require_uniform(term.parts, arguments, names)
    with run.lanes(None):
        return function(*arguments)


def _product(term, names, *parts):
    fields = tuple(evaluate(part, names) for part in parts)
    if not is_flat(_resolved(term.type, names)):
        _require_uniform(parts, fields, names)
    return fields


def _update(term, names, *parts):
    with maybe_unneeded():
        record, field = _product(term, names, *parts)
    return (*record[: term.note], field, *record[term.note + 1 :])


def _list(term, names, *parts):
    rows = _product(term, names, *parts)
    with run.lanes(None):
        return stacked(rows, _resolved(term.type.row, names))


def _case(_, names, array, empty, other):
    with maybe_unneeded():
        xs = evaluate(array, names)
    with run.lanes(None):
        first = take(1, xs)
    if not length(first):
        return evaluate(empty, names)
    return evaluate(other, names)(at(first, 0), drop(1, xs))


def _loop(term, names, *parts):
    if run.active is not None:
        raise Divergent
    *functions, state = (evaluate(part, names) for part in parts)
    while isinstance(state, _Jump):
        run.spend(1)
        state = functions[term.note.index(state.name)](*state.arguments)
    return state


def _jump(term, names, *parts):
    with maybe_unneeded():
        return _Jump(term.note, [evaluate(part, names) for part in parts])


def _recursion(term, names, *parts):
    *functions, body = parts
    inner = dict(names)
    inner.update(zip(term.note, [evaluate(function, inner) for function in functions], strict=True))
    return evaluate(body, inner)


def _deeper(compute):
    run.spend(1)
    if run.depth == _DEEPEST:
        raise Exhausted
    run.depth += 1
    try:
        return compute()
    finally:
        run.depth -= 1


def _prepared_call(term, names):
    with maybe_unneeded():
        return partial(names[term.note], *(evaluate(part, names) for part in term.parts))


def _unending(term, names, *_):
    """Its arguments are evaluated at once, and its body when an element is asked for."""
    if run.active is not None:
        raise Divergent
    call, row = _prepared_call(term, names), _resolved(term.type.row, names)
    return Endless(lambda n: _deeper(lambda: take(n, call())) if n else no_rows(row))


_FORMS = {
    "name": lambda term, names: _forced(names[term.note]),
    "literal": _literal,
    "annotated": lambda _, names, inner: evaluate(inner, names),
    "call": _call,
    "lambda": lambda term, names, *_: _Closure(term, names, _resolved(term.type, names)),
    "let": _let,
    "if": _if,
    "case": _case,
    "product": _product,
    "update": _update,
    "list": _list,
    "comprehension": lambda _, names, meaning: evaluate(meaning, names),
    "loop": _loop,
    "jump": _jump,
    "recursion": _recursion,
    "invoke": lambda term, names, *_: _deeper(_prepared_call(term, names)),
    "unending": _unending,
}
