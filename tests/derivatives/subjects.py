"""Generated programs in which floats reach the result, and programs that differentiate them."""

import re
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import count, islice

import numpy as np
from differential.datatypes import (
    BOOL,
    COMPLEX,
    DOUBLE,
    DTYPES,
    FLOAT,
    INT,
    NARROW,
    REAL,
    Array,
    Product,
    inside,
)
from differential.expectations import case_on, cases_of
from differential.generator import attempts, is_featured, program
from differential.inputs import dimensions_of, make_input
from differential.programs import Argument, Program
from differential.reference.run import Exhausted, Failure, epsilon, is_exact, wide
from differential.reference.values import each
from differential.terms import Term

_ELEMENTS = (*[DOUBLE] * 24, *[COMPLEX[0]] * 3, FLOAT, FLOAT, COMPLEX[1], *NARROW, INT)
_FUEL = 3000
_FEATURED_ODDS, _FAILING_ODDS = 3, 8


def has_floats(type_):
    return any(inner in REAL for inner in inside(type_))


def precision(program):
    """The ε of the narrowest float in it."""
    types = {inner for term in program.terms for inner in inside(term.type)}
    return max(epsilon(DTYPES[type_]) for type_ in types.intersection(REAL))


def variables(program):
    """The arguments that vary. Now and then one that has floats stays constant."""
    found = [argument for argument in program.arguments if has_floats(argument.type)]
    return found[:-1] if len(found) > 1 and program.seed % 4 == 3 else found


def direction(value, rng):
    """Random floats in its shape. Its other parts stay, and a derivative must ignore them."""

    def leaf(x):
        if is_exact(x):
            return x
        real, imaginary = rng.uniform(-1, 1, (2, *x.shape))
        return np.asarray(real + 1j * imaginary if x.dtype.kind == "c" else real, x.dtype)[()]

    return each(leaf, value)


def point(given):
    return tuple(given.names[argument.name] for argument in variables(given.program))


def moved(given, dx, step):
    def leaf(x, change):
        return x if is_exact(x) else np.asarray(wide(x) + step * wide(change), x.dtype)[()]

    names = [argument.name for argument in variables(given.program)]
    values = given.names | dict(zip(names, each(leaf, point(given), dx), strict=True))
    return replace(given, values=[*values.values()])


def jittered(given, rng):
    """The generator's numbers have many ties and zeros, which is where the kinks are."""
    return moved(given, direction(point(given), rng), 0.3)


def _floats_flow(program):
    """Whether a small change of the variables changes some float of the result."""
    if not (program.has_reference and variables(program) and has_floats(program.body.type)):
        return False
    rng = np.random.default_rng(0)
    sizes = dict.fromkeys(dimensions_of(program), 4)
    given = jittered(make_input(program, sizes, False, rng), rng)
    near = moved(given, direction(point(given), rng), precision(program) ** 0.5)
    try:
        here, there = (case_on(x, _FUEL).expected for x in (given, near))
    except Exhausted:
        return False
    if not (isinstance(here, list) and isinstance(there, list)):
        return False
    pairs = zip(here, there, strict=True)
    return any(not is_exact(a) and a.tobytes() != b.tobytes() for a, b in pairs)


def _fails(program):
    """On one of its smallest inputs."""
    cases = islice(cases_of(program), 3)
    return any(isinstance(case.expected, Failure) for case in cases)


def subject(seed, calling=False):
    must_fail = seed % _FAILING_ODDS == _FAILING_ODDS - 1
    for attempt in attempts(seed):
        if calling or seed % _FEATURED_ODDS or must_fail or is_featured(attempt):
            found = program(attempt, elements=_ELEMENTS, calling=calling)
            # The rows of a repeated array cannot move apart.
            arguments = (
                replace(a, layout="row-major") if a.layout == "repeated" else a
                for a in found.arguments
            )
            found = replace(found, arguments=(*arguments,), seed=seed)
            if _floats_flow(found) and (not must_fail or _fails(found)):
                return found


@dataclass(frozen=True, eq=False)
class Derived(Program):
    """Its `f` is the `text`, in which `h` is the original as a function of its variables, `x`.

    It takes the original's arguments, then `dx` and `dy`. Its `body` only gives its type.
    """

    original: Program = None
    text: str = ""

    @cached_property
    def terms(self):
        return self.original.terms

    @cached_property
    def imports(self):
        return f"import Diff\n{self.original.imports}"

    @cached_property
    def _definitions(self):
        own, varying = self.original.arguments, variables(self.original)
        types = " -> ".join(str(part.type) for part in (*self.arguments, self.body))
        x = ", ".join(argument.name for argument in varying)
        inner = re.sub(r"(?m)^f\b", "g99999", self.original._definitions)
        return (
            f"{inner}\nf :: {types}\n"
            f"f {' '.join(argument.name for argument in self.arguments)} = {self.text}\n"
            f"  where\n    x = ({x})\n"
            f"    h ({x}) = g99999 {' '.join(argument.name for argument in own)}\n"
        )


def derived(program, text, result):
    """`result` has a letter for each part of the result: `x` or `y`, whose type it has."""
    varying = [argument.type for argument in variables(program)]
    x, y = Product((*varying,)) if len(varying) > 1 else varying[0], program.body.type
    parts = [{"x": x, "y": y}[letter] for letter in result]
    body = Term("name", Product((*parts,)) if len(parts) > 1 else parts[0])
    arguments = (*program.arguments, Argument("dx", x), Argument("dy", y))
    return Derived(body, arguments, program.traits, program.schedule, program.seed, program, text)


def ones(type_, name, numbers=None):
    """The text of a value that has the shape of `name`, and needs none of its elements."""
    numbers = numbers or count()
    if isinstance(type_, Array):
        row = f"e{next(numbers)}"
        return f"(map (\\{row} -> {ones(type_.row, row, numbers)}) {name})"
    if not isinstance(type_, Product):
        return "False" if type_ == BOOL else f"(1 :: {type_})"

    def joined(parts):
        if type_.record:
            return f"({' '.join([type_.record.constructor, *parts])})"
        return f"({', '.join(parts)})"

    names = [f"e{next(numbers)}" for _ in type_.fields]
    fields = [ones(*pair, numbers) for pair in zip(type_.fields, names, strict=True)]
    return f"(let {joined(names)} = {name} in {joined(fields)})"
