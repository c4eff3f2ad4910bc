"""Other ways to write a call, which its author may have meant.

A rewrite is Arr text in which `f0` is the function, and `a0`, `a1`, ... are the arguments. It says
what it computes, because a call that checks may still not be the one that was meant.
"""

from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations
from typing import NamedTuple

SWAPPED = "the arguments look swapped: "
_MOST_MOVED = 8  # arguments of a call whose order is tried


class Rewrite(NamedTuple):
    """`advice` has `{}` for the new call. The rewrite is only for arguments of these `ranks`."""

    advice: str
    text: str
    ranks: Mapping[int, int] = {}
    moved: Sequence[int] = ()  # the arguments that change places


class Form(NamedTuple):
    """A function, or an operator, with its arguments."""

    head: str
    arguments: Sequence[str]

    @property
    def is_operator(self) -> bool:
        return not self.head[0].isalpha()

    @property
    def text(self) -> str:
        if self.is_operator:
            return f" {self.head} ".join(self.arguments)
        return " ".join([self.head, *self.arguments])


def _ranked(advice: str, text: str, *ranks: int | None) -> Rewrite:
    return Rewrite(advice, text, {k: rank for k, rank in enumerate(ranks) if rank is not None})


# Arithmetic works on rows, so `matvec` also takes ranks 3 and 2. But then it is no matrix product.
_PRODUCTS = (
    _ranked("for a matrix times a vector, write {}", "matvec a0 a1", 2, 1),
    _ranked("for a vector times a matrix, write {}", "matvec (transpose a1) a0", 1, 2),
    _ranked("for the product of two matrices, write {}", "matmul a0 a1", 2, 2),
    _ranked("for the inner product of two vectors, write {}", "dot a0 a1", 1, 1),
    _ranked("for the product of each pair of matrices, write {}", "batchMatmul a0 a1", 3, 3),
    _ranked("to multiply each matrix by the same one, write {}", "map (`matmul` a1) a0", 3, 2),
    _ranked("to multiply one matrix by each of the others, write {}", "map (matmul a0) a1", 2, 3),
    _ranked("to multiply each matrix by the vector, write {}", "map (`matvec` a1) a0", 3, 1),
    _ranked("to scale by a number, write {}", "a0 * a1", 0),
    _ranked("to scale by a number, write {}", "a0 * a1", None, 0),
)
_AT_INDICES = "for the elements at several indices, write {}"
_NO_START = "it needs a starting value; to start from an element, write {}"
_AT_END = Rewrite("to add one element at the end, write {}", "a0 ++ [a1]")


def _extremes(two: str, many: str, word: str) -> dict[tuple[str, int], Sequence[Rewrite]]:
    of_array = f"`{two}` compares two values; for the {word} element of an array, write {{}}"
    each = "to compare each element, write {}"
    return {
        (two, 1): [
            _ranked(of_array, f"{many} a0", 1),
            *(_ranked(of_array, f"{many} (flatten a0)", rank) for rank in (2, 3)),
        ],
        (two, 3): [Rewrite(f"for the {word} of several, write {{}}", f"{many} [a0, a1, a2]")],
        (many, 2): [
            _ranked(f"for the {word} of two numbers, write {{}}", f"{two} a0 a1", 0, 0),
            _ranked(f"for the {word} of each pair, write {{}}", f"zipWith {two} a0 a1", 1, 1),
            _ranked(each, f"map ({two} a0) a1", 0, 1),
            _ranked(each, f"map ({two} a1) a0", 1, 0),
            _ranked(each, f"map (map ({two} a0)) a1", 0, 2),
            _ranked(
                f"{each}; for the {word} along an axis, use `{many}Axis`",
                f"map (map ({two} a1)) a0",
                2,
                0,
            ),
        ],
    }


# Functions of the library that are taken for each other, by name and number of arguments given.
_KIN: dict[tuple[str, int], Sequence[Rewrite]] = {
    **{(name, 2): _PRODUCTS for name in ("dot", "matvec", "matmul", "batchMatmul")},
    **_extremes("max", "maximum", "largest"),
    **_extremes("min", "minimum", "smallest"),
    **{
        (name, 2): [
            _ranked(_AT_INDICES, "gather a1 a0", None, 1),
            _ranked("to select by a mask, write {}", "map snd (filter fst (zip a1 a0))", None, 1),
            Rewrite(
                "a tuple has no index: use `fst`, `snd` or a pattern such as `(a, b)`",
                "const undefined (fst a0, iota a1)",
            ),
        ]
        for name in ("!", "!!")
    },
    **{
        (name, 2): [_ranked("to work along an axis, write {}", f"{name}Axis a1 a0", None, 0)]
        for name in ("sum", "mean", "product")
    },
    **{
        (name, 2): [_ranked("to work along an axis, write {}", "onAxis a1 f0 a0", None, 0)]
        for name in ("sort", "argsort", "cumsum", "reverse")
    },
    **{
        (name, 2): [_ranked(_NO_START, text, None, rank) for rank in (1, 2)]
        for name, text in {
            "foldl": "foldl1 a0 a1",
            "foldl'": "foldl1' a0 a1",
            "foldr": "foldr1 a0 a1",
            "reduce": "foldl1 a0 a1",
            "scanl": "scanl1 a0 a1",
        }.items()
    },
    **{
        (name, 1): [_ranked("for an array of `Bool`, write {}", f"{other} a0", 1)]
        for name, other in (("all", "and"), ("any", "or"))
    },
    **{
        (name, 2): [Rewrite("to join two conditions, write {}", f"a0 {operator} a1")]
        for name, operator in (("and", "&&"), ("or", "||"))
    },
    ("take", 2): [
        _ranked(_AT_INDICES, "gather a1 a0", None, 1),
        _ranked(_AT_INDICES, "gather a0 a1", 1),
    ],
    ("gather", 2): [_ranked("for one element, write {}", "a1 ! a0", 0)],
    ("iota", 2): [Rewrite("to count up from another start, write {}", "[a0 .. a1 - 1]")],
    ("slice", 3): [Rewrite("it also takes a step: {}", "slice a0 a1 1 a2")],
    ("transpose", 1): [
        _ranked("a vector has one axis; for a column, write {}", "map (: []) a0", 1)
    ],
    ("diag", 1): [
        _ranked("it takes a diagonal out; to make a matrix, write {}", "eye (length a0) * a0", 1)
    ],
    ("concat", 2): [
        Rewrite("to join two arrays, write {}", "a0 ++ a1"),
        _ranked(
            "it takes no axis: write {}, or join two arrays with `concatAxis`", "concat a0", None, 0
        ),
    ],
    ("&", 2): [
        Rewrite("to join two conditions, write {}", "a0 && a1"),
        Rewrite("to join two masks, write {}", "zipWith (&&) a0 a1"),
        Rewrite("for the bits that both have, write {}", "a0 .&. a1"),
    ],
    ("fromIntegral", 1): [
        _ranked("to convert each element, write {}", "map fromIntegral a0", 1),
        _ranked("to convert each element, write {}", "map realToFrac a0", 1),
    ],
    (":", 2): [Rewrite("to join two arrays, write {}", "a0 ++ a1"), _AT_END],
    ("++", 2): [Rewrite("to add one element at the start, write {}", "a0 : a1"), _AT_END],
    ("^", 2): [Rewrite("`^` takes a whole power; for any other, write {}", "a0 ** a1")],
    ("map", 3): [Rewrite("to map over two arrays, write {}", "zipWith a0 a1 a2")],
    ("map", 2): [
        Rewrite("is an argument missing? For an array of pairs, write {}", "map (uncurry a0) a1")
    ],
    ("zip", 3): [Rewrite("for three arrays, write {}", "zip3 a0 a1 a2")],
    ("zipWith", 4): [Rewrite("for three arrays, write {}", "zipWith3 a0 a1 a2 a3")],
}


def kin(name: str, count: int) -> Sequence[Rewrite]:
    """Calls of the library's other functions that do the job of `name` on other arguments."""
    if name == ".":
        *functions, last = _arguments(count)
        advice = "`.` joins functions; to apply them to a value, write {}"
        return [Rewrite(advice, f"{' . '.join(functions)} $ {last}")]
    return _KIN.get((name, count), ())


def _arguments(count: int) -> list[str]:
    return [f"a{k}" for k in range(count)]


def as_written(operator: str | None, count: int) -> Form:
    return Form(operator or "f0", _arguments(count))


def orders(count: int) -> list[tuple[int, ...]]:
    """Other orders: those in which one argument moves, nearest first, and then swaps of two.

    So arguments of one type, whose order no check can tell, keep theirs where they can.
    """
    found: list[list[int]] = []
    pairs = list(combinations(range(count if count <= _MOST_MOVED else 0), 2))
    for start, end in sorted([*pairs, *(p[::-1] for p in pairs)], key=lambda p: abs(p[0] - p[1])):
        found.append(order := list(range(count)))
        order.insert(end, order.pop(start))
    for one, other in pairs:
        found.append(order := list(range(count)))
        order[one], order[other] = other, one
    return list(dict.fromkeys(map(tuple, found)))


def reordered(form: Form) -> Iterator[Rewrite]:
    """Not for arithmetic: if `2 ^ x` does not check, `x ^ 2` is no cure."""
    if not form.is_operator or form.head in ("!", "!!"):
        for order in orders(len(form.arguments)):
            text = Form(form.head, [form.arguments[k] for k in order]).text
            moved = [k for place, k in enumerate(order) if k != place]
            yield Rewrite(SWAPPED + "write {}", text, moved=moved)


def regrouped(form: Form, functions: Sequence[int]) -> Iterator[Rewrite]:
    """With parentheses from each argument that is one of the `functions` to a later one."""
    head, arguments = form
    for start in () if form.is_operator else functions:
        for stop in range(len(arguments), start + 1, -1):
            inner = f"({' '.join(arguments[start:stop])})"
            text = Form(head, [*arguments[:start], inner, *arguments[stop:]]).text
            yield Rewrite("an argument that is itself a call needs parentheses: {}", text)
    if len(functions) > 1 and not form.is_operator:
        opened = [f"({a}" if k in functions else a for k, a in enumerate(arguments)]
        text = Form(head, opened).text + ")" * len(functions)
        yield Rewrite("an argument that is itself a call needs parentheses: {}", text)


def infix(form: Form, words: Mapping[int, str]) -> Iterator[Rewrite]:
    """With an argument that is a function, and is spelt as in `words`, between the others."""
    for k, word in words.items():
        left, right = form.arguments[:k], form.arguments[k + 1 :]
        if right and not form.is_operator:
            operator = {"and": "&&", "or": "||"}.get(word, f"`a{k}`")
            advice = "a function between its arguments needs backticks: {}"
            advice = advice if "`" in operator else "to join two conditions, write {}"
            yield Rewrite(advice, " ".join([form.head, *left, operator, *right]))


def paired(form: Form) -> Iterator[Form]:
    """With two neighbours as one tuple. Python's order has the data first, and Arr's last."""
    head, given = form
    if 2 <= len(given) <= _MOST_MOVED and not form.is_operator:
        for arguments in given, [*given[1:], given[0]]:
            for k in range(len(arguments) - 1):
                pair = f"({arguments[k]}, {arguments[k + 1]})"
                yield Form(head, [*arguments[:k], pair, *arguments[k + 2 :]])


def mapped(form: Form, arrays: Sequence[int], name: str) -> Iterator[Rewrite]:
    """Applied under the axes of one or two of the `arrays`. `name` is free for a lambda to bind."""
    places = {k: form.arguments.index(f"a{k}") for k in arrays if f"a{k}" in form.arguments}
    for what, depth in ("element", 1), ("element", 2), ("element", 3), ("row", 1), ("row", 2):
        advice = f"`map` applies it to each {what}: {{}}"
        for k, place in reversed(places.items()):
            function = _without(form, place, name)
            for _ in range(depth - 1):
                function = f"(map {function})"
            yield Rewrite(advice, f"map {function} a{k}", {k: depth} if what == "element" else {})
        if list(places.values())[-2:] == [len(form.arguments) - 2, len(form.arguments) - 1]:
            one, other = list(places)[-2:]
            function = f"({form.head})" if form.is_operator else _partial(form, 2)
            for _ in range(depth - 1):
                function = f"(zipWith {function})"
            ranks = {one: depth, other: depth} if what == "element" else {}
            advice = f"`zipWith` applies it to each pair of {what}s: {{}}"
            yield Rewrite(advice, f"zipWith {function} a{one} a{other}", ranks)


WITHOUT_AXIS = _ranked(
    "it takes no axis: for each row, write {}, and for each column, `transpose` first",
    "map f0 a0",
    2,
    0,
)


def flattened(form: Form, arrays: Sequence[int]) -> Iterator[Rewrite]:
    for k in reversed(arrays):
        arguments = [f"(flatten {a})" if a == f"a{k}" else a for a in form.arguments]
        advice = "to take all the elements as one vector, write {}"
        for rank in 2, 3, 4:
            yield Rewrite(advice, Form(form.head, arguments).text, {k: rank})


def _partial(form: Form, missing: int) -> str:
    given = form.arguments[:-missing]
    return f"({Form(form.head, given).text})" if given else form.head


def _without(form: Form, place: int, name: str) -> str:
    """The function of the argument at `place`."""
    if form.is_operator and len(form.arguments) == 2:
        left, right = form.arguments
        return f"({left} {form.head})" if place else f"({form.head} {right})"
    if place == len(form.arguments) - 1:
        return _partial(form, 1)
    arguments = [name if k == place else a for k, a in enumerate(form.arguments)]
    return f"(\\{name} -> {Form(form.head, arguments).text})"
