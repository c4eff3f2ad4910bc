"""Random well-typed programs that never fail, and whose every bit is determined.

Each operation that can fail sits under a guard. Floating-point sums, which may regroup, only ever
add small whole numbers. A program is a tree of `Term`s, so that it can be shrunk.
"""

import random
from dataclasses import dataclass, replace
from itertools import count

WHOLE = ["Int", "Int", "Int32", "Int16", "Int8", "Word8", "Word32", "Word64"]
REAL = ["Double", "Double", "Float", "Float"]
SMALL_SIZES = ["m", "m", "3", "(m + 1)"]


@dataclass(frozen=True)
class Type:
    """`sizes` are Arr expressions, outermost first. `None` allows any length."""

    element: str
    sizes: tuple = ()

    def __str__(self):
        return "[" * len(self.sizes) + self.element + "]" * len(self.sizes)

    @property
    def row(self):
        return Type(self.element, self.sizes[1:])

    def times(self, size):
        return Type(self.element, (size, *self.sizes))

    def accepts(self, other):
        pairs = zip(self.sizes, other.sizes, strict=False)
        return str(self) == str(other) and all(a in (None, b) for a, b in pairs)


INT, BOOL = Type("Int"), Type("Bool")


@dataclass(frozen=True)
class Term:
    """`parts` are text and smaller terms."""

    type: Type
    parts: tuple

    def __str__(self):
        text = "".join(map(str, self.parts))
        return text if text.isalnum() else f"({text})"


@dataclass(frozen=True)
class Scope:
    names: tuple  # of terms
    fuel: int
    loops: int = 0

    def bind(self, *pairs):
        """From names and their types."""
        terms = tuple(Term(type_, (name,)) for name, type_ in pairs)
        return replace(self, names=self.names + terms)

    def inside(self, *pairs):
        return replace(self.bind(*pairs), loops=self.loops + 1)


def constant(type_, value=1):
    if type_.sizes:
        return Term(type_, (f"replicate {type_.sizes[0] or 2} ", constant(type_.row, value)))
    return Term(type_, (str(value > 0) if type_ == BOOL else f"{value} :: {type_}",))


def convert(text, source, target):
    if source == target:
        return text
    if source == "Bool":
        return f"(if {text} then 1 else 0 :: {target})"
    if target == "Bool":
        return f"({text} > 2)"
    how = "fromIntegral" if source in WHOLE else "truncate" if target in WHOLE else "realToFrac"
    return f"({how} {text} :: {target})"


def rule(applies, weight=1):
    """Marks a method that gives the parts of a term, for the types to which it applies."""

    def mark(method):
        RULES.extend([(applies, method)] * weight)
        return method

    return mark


RULES = []


def anything(t):
    return True


def scalar(t):
    return not t.sizes


def number(t):
    return scalar(t) and t != BOOL


def array(t):
    return bool(t.sizes)


def vector(t):
    return len(t.sizes) == 1


def matrix(t):
    return len(t.sizes) == 2 and t.sizes[0] is not None


def unsized(t):
    return t.sizes[:1] == (None,)


def sized(t):
    return array(t) and not unsized(t)


def has_rows(t):
    """Whether there can be an array of these."""
    return len(t.sizes) < 2 and not unsized(t)


class Program:
    """`f k xs ys grid`: the vectors have `n` elements, and the grid is `n` by `m`.

    In a `linear` program no loop over `n` is inside another loop, so `n` may be large.
    """

    def __init__(self, seed, elements=None):
        self.random = random.Random(seed)
        self.pick = self.random.choice
        self.elements = elements or [self.pick(WHOLE), self.pick(WHOLE + REAL + REAL)]
        self.linear = self.random.random() < 0.5
        self.fresh = (f"v{i}" for i in count())
        first, second = self.elements
        self.inputs = {
            "k": INT,
            "xs": Type(first, ("n",)),
            "ys": Type(second, ("n",)),
            "grid": Type(self.pick(self.elements), ("n", "m")),
        }
        scope = Scope((), self.pick([3, 4, 4, 5])).bind(*self.inputs.items())
        shapes = [(), (), ("n",), ("n",), (None,), ("m",), ("n", "m"), ("m", "n"), (None, "m")]
        wanted = [Type(self.element(), self.pick(shapes)) for _ in range(self.pick([1, 1, 2]))]
        self.results = [self.term(type_, scope) for type_ in wanted]

    def __str__(self):
        inputs = " -> ".join(map(str, self.inputs.values()))
        return (
            f"f :: {inputs} -> ({', '.join(str(term.type) for term in self.results)})\n"
            f"f k xs ys grid = ({', '.join(map(str, self.results))})\n"
            "  where { n = length xs; m = shape grid ! 1 }\n"
        )

    def element(self):
        return self.pick([*self.elements, *self.elements, "Int", "Bool"])

    def size(self, scope):
        known = [t.type.sizes[0] for t in scope.names if sized(t.type)]
        if self.linear and scope.loops:
            return self.pick(SMALL_SIZES)
        return self.pick([*known, "n", "n", "m", "3", None, None])

    def source(self, scope, element=None, rows=False):
        """The type of an array to consume."""
        row = Type(element or self.element(), ("m",) * (rows and self.random.random() < 0.3))
        return row.times(self.size(scope))

    def term(self, type_, scope):
        if scope.fuel <= 0 or self.random.random() < 0.08:
            return self.leaf(type_, scope)
        rules = [method for applies, method in RULES if applies(type_)]
        if scope.loops >= 2 and scalar(type_):
            rules = [m for m in rules if m.__name__ in ("arithmetic", "compare", "branch", "index")]
        inner = replace(scope, fuel=scope.fuel - 1)
        return Term(type_, tuple(self.pick(rules)(self, type_, inner)))

    def leaf(self, type_, scope):
        alike = [t for t in scope.names if type_.accepts(replace(t.type, element=type_.element))]
        exact = [t for t in alike if t.type.element == type_.element]
        if alike and self.random.random() < (0.85 if scalar(type_) else 1):
            pool = exact if exact and self.random.random() < 0.8 else alike
            found = self.pick(pool + pool[-2:] * 2)
            if found.type.element == type_.element:
                return found
            text = "\\c -> " + convert("c", found.type.element, type_.element)
            return Term(
                type_, ("(map " * len(type_.sizes), f"({text})", ")" * len(type_.sizes), found)
            )
        if scalar(type_):
            return constant(type_, self.pick([0, 1, 2, 3, 7, 100, -1, -5]))
        i = next(self.fresh)
        row = self.leaf(type_.row, scope.bind((i, INT)))
        return Term(type_, (f"generate {type_.sizes[0] or 4} (\\{i} -> ", row, ")"))

    def function(self, result, scope, *arguments):
        """A lambda that runs in a loop."""
        names = [next(self.fresh) for _ in arguments]
        body = self.term(result, scope.inside(*zip(names, arguments, strict=True)))
        return f"(\\{' '.join(names)} -> ", body, ") "

    def named(self, type_, scope):
        """A name, the start of a `let` that binds it, and the scope of its body."""
        name, term = next(self.fresh), self.term(type_, scope)
        if unsized(type_) and not self.linear:
            type_ = type_.row.times(f"(length {name})")
        return name, (f"let {name} = ", term, " in "), scope.bind((name, type_))

    def exact(self, type_, scope):
        """An array whose sums do not depend on the grouping."""
        term, rank = self.term(type_, scope), len(type_.sizes)
        if type_.element not in REAL:
            return (term,)
        whole = "(\\c -> fromIntegral (truncate c :: Int8))"
        return ("(", "(map " * rank, whole, ")" * rank, term, f" :: {type_})")

    def operator(self, element):
        """It is associative and commutative."""
        if element == "Bool":
            return self.pick(["(&&)", "(||)", "(/=)"])
        return self.pick(["(+)", "max", "min"] + ["xor", "(*)"] * (element in WHOLE))

    # Any type

    @rule(anything, 2)
    def branch(self, t, s):
        return "if ", self.term(BOOL, s), " then ", self.term(t, s), " else ", self.term(t, s)

    @rule(anything, 3)
    def share(self, t, s):
        bound = self.pick([t, self.source(s, t.element, rows=True), Type(t.element)])
        _, let, inner = self.named(bound, s)
        return *let, self.term(t, replace(inner, fuel=s.fuel + (s.fuel == 0)))

    @rule(anything, 2)
    def lazy(self, t, s):
        """A binding that may fail, which the body uses only under its guard."""
        source = self.source(s, t.element)
        v, let, s = self.named(source, s)
        i, let_index, s = self.named(INT, replace(s, fuel=s.fuel - 1))
        row, q = source.row, next(self.fresh)
        type_, value, guard, other = self.pick(
            [
                (row, f"{v} ! {i}", f"0 <= {i} && {i} < length {v}", constant(row)),
                (row, f"last {v}", f"not (null {v})", constant(row)),
                (INT, f"100 `div` {i}", f"{i} /= 0", i),
                (INT, f"argmax {v}", f"length {v} > 0", i),
                (INT, f"length (tail {v}) `mod` {i}", f"{i} > 0 && length {v} > 1", i),
                (INT, f"length (filter (== head {v}) (init {v}))", f"length {v} > 0", i),
            ]
        )
        uses = [f"if {guard} then {q} else {other}", f"if not ({guard}) then {other} else {q}"]
        s = replace(s.bind(*((use, type_) for use in uses)), fuel=s.fuel + 1)
        return *let, *let_index, f"let {q} = {value} in ", self.term(t, s)

    @rule(anything)
    def loop(self, t, s):
        go, i, a, b = (next(self.fresh) for _ in range(4))
        other = self.pick([t, Type(self.element()), self.source(s, t.element)])
        inner = s.bind((i, INT), (b, other), (a, t))
        step = replace(inner, fuel=s.fuel - 1)
        return (
            *(f"let {go} {i} {a} {b} | {i} >= (k `mod` 4) = {a} | ", self.term(BOOL, step), " = "),
            *(self.term(t, step), f" | otherwise = {go} ({i} + 1) ", self.term(t, inner), " "),
            *(self.term(other, step), f" in {go} (0 :: Int) ", self.leaf(t, s), " "),
            self.term(other, s),
        )

    @rule(lambda t: not unsized(t), 2)
    def fold(self, t, s):
        source = self.source(s, rows=True)
        if self.linear and "n" in t.sizes:
            source = source.row.times("3")
        if self.random.random() < 0.7:
            step = "foldl' ", *self.function(t, s, t, source.row)
        else:
            step = "foldr ", *self.function(t, s, source.row, t)
        return *step, self.leaf(t, s), " ", self.term(source, s)

    @rule(lambda t: not unsized(t))
    def fold_pairs(self, t, s):
        """The state and the elements are tuples, and the fields may change places."""
        a, b, i, x = (next(self.fresh) for _ in range(4))
        source, other = self.source(s), self.pick([t, Type(self.element())])
        if self.linear and "n" in t.sizes:
            source = source.row.times("3")
        inner = s.inside((i, INT), (x, source.row), (a, t), (b, other))
        start = f"fst (foldl (\\({a}, {b}) ({i}, {x}) -> (", self.term(t, inner), ", "
        state = self.term(other, inner), ")) (", self.leaf(t, s), ", ", self.leaf(other, s)
        return *start, *state, ") (zip [0 :: Int ..] ", self.term(source, s), "))"

    @rule(lambda t: not (unsized(t) or "n" in t.sizes))
    def walk(self, t, s):
        """Two functions that call each other while they take a list apart."""
        one, two, a, x, rest = (next(self.fresh) for _ in range(5))
        source = self.source(s).row.times(self.pick(SMALL_SIZES))
        inner = s.inside((x, source.row), (a, t))
        step = replace(inner, fuel=s.fuel - 1)
        return (
            *(f"let {{ {one} {a} [] = {a}; {one} {a} ({x} : {rest}) | ", self.term(BOOL, step)),
            *(f" = {two} {a} {x} {rest} | otherwise = {one} ", self.term(t, step), f" {rest}; "),
            *(f"{two} {a} {x} {rest} = {one} ", self.term(t, inner), f" (drop 1 {rest}) }} in "),
            *(f"{one} ", self.leaf(t, s), " ", self.term(source, s)),
        )

    @rule(has_rows, 2)
    def index(self, t, s):
        visible = [n for n in s.names if array(n.type) and t.accepts(n.type.row)]
        v = next(self.fresh)
        if visible and self.random.random() < 0.7:
            whole = self.pick(visible)
        else:
            whole = self.term(t.times("3" if "n" in t.sizes else self.size(s)), s)
        start = f"let {v} = ", whole, f" in if null {v} then ", self.leaf(t, s)
        return *start, f" else {v} ! (", self.term(INT, s), f" `mod` length {v})"

    # Scalars

    @rule(number, 8)
    def arithmetic(self, t, s):
        forms = ["# + #", "# + #", "# - #", "# * #", "max # #", "abs # - #", "negate #"]
        if t.element in REAL:
            forms += ["# / #", "sqrt (abs #)", "ffloor #", "fma # # #"]
        else:
            forms += ["# `xor` #", "# .&. #", "# `shiftR` 2", "# `mod` 5", "# `div` 3"]
            forms += ["(\\a b -> if b > 0 then a `div` b else a) # #", "gcd # (# .&. 15)"]
        first, *rest = self.pick(forms).split("#")
        return first, *(part for text in rest for part in (self.term(t, s), text))

    @rule(lambda t: t == BOOL, 10)
    def compare(self, t, s):
        operator = self.pick(["<", "<", ">=", "==", "/=", "&&", "||"])
        operand = BOOL if operator in ("&&", "||") else Type(self.element())
        return self.term(operand, s), f" {operator} ", self.term(operand, s)

    @rule(lambda t: t == BOOL, 2)
    def quantify(self, t, s):
        source = self.source(s, rows=True)
        if self.random.random() < 0.25:
            return self.term(source, s), " == ", self.term(source, s)
        name = self.pick(["all ", "any "])
        return name, *self.function(BOOL, s, source.row), self.term(source, s)

    @rule(number, 5)
    def total(self, t, s):
        source = self.source(s, t.element)
        if t.element in WHOLE and sized(source) and self.random.random() < 0.3:
            return "dot ", self.term(source, s), " ", self.term(source, s)
        return "sum ", *self.exact(source, s)

    @rule(scalar, 2)
    def extreme(self, t, s):
        v, let, _ = self.named(self.source(s, t.element), s)
        unsigned_zero = " + 0" * (t.element in REAL)
        name = self.pick(["maximum", "minimum"])
        return *let, f"if null {v} then ", self.leaf(t, s), f" else {name} {v}{unsigned_zero}"

    @rule(lambda t: t == INT, 2)
    def length(self, t, s):
        return "length ", self.term(self.source(s, rows=True), s)

    @rule(scalar)
    def destructure(self, t, s):
        source, x, rest = self.source(s), next(self.fresh), next(self.fresh)
        inner = s.bind((x, source.row), (rest, source.row.times(None)))
        start = "case ", self.term(source, s), " of { [] -> ", self.leaf(t, s)
        return *start, f"; {x} : {rest} -> ", self.term(t, inner), " }"

    # Arrays

    @rule(array, 5)
    def map(self, t, s):
        source = self.mapped(t, s)
        return "map ", *self.function(t.row, s, source.row), self.term(source, s)

    def mapped(self, t, s):
        wide = self.random.random() < (0.7 if len(t.sizes) == 2 else 0.3)
        return Type(self.element(), (t.sizes[0], *["m"] * wide))

    @rule(sized, 3)
    def zip(self, t, s):
        a, b = self.mapped(t, s), self.mapped(t, s)
        step = self.function(t.row, s, a.row, b.row)
        return "zipWith ", *step, self.term(a, s), " ", self.term(b, s)

    @rule(sized)
    def generate(self, t, s):
        return f"generate {t.sizes[0]} ", *self.function(t.row, s, INT)

    @rule(array, 3)
    def view(self, t, s):
        name = self.pick(["reverse ", "roll k ", "roll (-1) ", "materialize "])
        return name, self.term(t, s)

    @rule(sized)
    def section(self, t, s):
        size, more = t.sizes[0], t.row.times(None)
        start = f"take {size} (drop (k `mod` 3) ", self.term(more if not s.loops else t, s)
        return *start, " ++ ", self.term(t, s), ")"

    @rule(array)
    def sort(self, t, s):
        if vector(t) and self.random.random() < 0.5:
            return "sort ", self.term(t, s)
        return "sortOn ", *self.function(Type(self.element()), s, t.row), self.term(t, s)

    @rule(array, 2)
    def scan(self, t, s):
        source, first = self.mapped(t, s), self.leaf(t.row, s)
        name = self.pick(["tail (scanl ", "init (scanl ", "init (scanr "])
        order = (source.row, t.row) if "scanr" in name else (t.row, source.row)
        return name, *self.function(t.row, s, *order), first, " ", self.term(source, s), ")"

    @rule(sized)
    def iterate(self, t, s):
        step = self.function(t.row, s, t.row)
        return f"take {t.sizes[0]} (iterate ", *step, self.leaf(t.row, s), ")"

    @rule(vector)
    def parallel_scan(self, t, s):
        return f"scan {self.operator(t.element)} ", *self.exact(t, s)

    @rule(array, 2)
    def update(self, t, s):
        v, let, s = self.named(t, s)
        start = *let, f"if null {v} then {v} else update (", self.term(INT, s)
        return *start, f" `mod` length {v}) ", self.term(t.row, s), f" {v}"

    @rule(array, 2)
    def scatter(self, t, s):
        size = "3" if "n" in t.sizes[1:] else self.size(s) or "m"
        v, i = next(self.fresh), next(self.fresh)
        combines = vector(t) and self.random.random() < 0.5
        name = f"scatterWith {self.operator(t.element)}" if combines else "scatter"
        start = f"let {v} = ", *self.exact(t, s), f" in if null {v} then {v} else {name} {v} "
        indices = f"(map (\\{i} -> {i} `mod` length {v}) ", self.term(INT.times(size), s), ") "
        return *start, *indices, *self.exact(t.row.times(size), s)

    @rule(unsized, 6)
    def select(self, t, s):
        name = self.pick(["filter ", "filter ", "filter ", "takeWhile ", "dropWhile "])
        return name, *self.function(BOOL, s, t.row), self.term(t, s)

    @rule(unsized, 2)
    def comprehension(self, t, s):
        source, x, y = self.source(s), next(self.fresh), next(self.fresh)
        outer = s.inside((x, source.row))
        inner = outer.bind((y, INT))
        start = "[", self.term(t.row, inner), f" | {x} <- ", self.term(source, s), ", "
        guard = self.term(BOOL, replace(outer, fuel=s.fuel - 1))
        return *start, guard, f", {y} <- [1 .. ", self.leaf(INT, outer), " `mod` 3]]"

    @rule(unsized, 3)
    def cut(self, t, s):
        name = self.pick(["take ", "drop ", "slice (-1) (-1000000) (-2) . drop "])
        return "(", name, self.term(INT, s), ") ", self.term(t, s)

    @rule(unsized, 3)
    def join(self, t, s):
        if self.random.random() < 0.3:
            return self.term(t.row, s), " : ", self.term(t, s)
        return self.term(t, s), " ++ ", self.term(t, s)

    @rule(unsized, 3)
    def settle(self, t, s):
        return (self.term(t.row.times(self.size(s)), s),)

    @rule(lambda t: unsized(t) and vector(t), 2)
    def expand(self, t, s):
        source, x = self.source(s), next(self.fresh)
        inner = s.inside((x, source.row))
        start = f"concatMap (\\{x} -> take (", self.term(INT, inner), " `mod` 4) "
        return *start, self.term(t.row.times("3"), inner), ") ", self.term(source, s)

    @rule(lambda t: unsized(t) and vector(t))
    def stencil(self, t, s):
        source = self.source(s)
        step = self.function(t.row, s, source.row.times("3"))
        return "map ", *step, "(windows 3 ", self.term(source, s), ")"

    @rule(lambda t: unsized(t) and vector(t))
    def flatten(self, t, s):
        return self.pick(["concat ", "flatten "]), self.term(
            t.row.times("m").times(self.size(s)), s
        )

    @rule(matrix, 3)
    def transpose(self, t, s):
        return "transpose ", self.term(Type(t.element, t.sizes[::-1]), s)

    @rule(lambda t: vector(t) and sized(t) and t.element != "Bool", 2)
    def column_sums(self, t, s):
        rows = "3" if t.sizes == ("n",) else self.size(s)
        return self.pick(["sum ", "sumAxis 0 "]), *self.exact(t.times(rows), s)

    @rule(lambda t: matrix(t) and t.element in WHOLE)
    def product(self, t, s):
        rows, columns = t.sizes
        left, right = Type(t.element, (rows, "3")), Type(t.element, ("3", columns))
        return "matmul ", self.term(left, s), " ", self.term(right, s)


def nearest(term, type_):
    """The largest terms inside `term` that have the type. Some use a name out of its scope."""
    for part in term.parts:
        if isinstance(part, Term):
            yield from [part] if type_.accepts(part.type) else nearest(part, type_)


def shrunk(term, fails):
    """A smaller term of the same type, of which `fails` still holds."""
    for other in (constant(term.type), *nearest(term, term.type)):
        if len(str(other)) < len(str(term)) and fails(other):
            return shrunk(other, fails)
    parts = list(term.parts)
    for k in sorted(range(len(parts)), key=lambda k: -len(str(parts[k]))):

        def whole_fails(part, k=k):
            return fails(Term(term.type, (*parts[:k], part, *parts[k + 1 :])))

        if isinstance(parts[k], Term):
            parts[k] = shrunk(parts[k], whole_fails)
    return Term(term.type, tuple(parts))


def shrink(program, fails):
    """Makes `program` smaller in place, keeping `fails(program)` true."""

    def results_fail(results):
        program.results = results
        return fails(program)

    results = program.results
    results = next(([term] for term in results if results_fail([term])), results)
    for k, term in enumerate(results):
        results[k] = shrunk(term, lambda t, k=k: results_fail([*results[:k], t, *results[k + 1 :]]))
    program.results = results
