"""What the library's functions need of their arguments, beyond their types.

A function with no row here is called on any terms of its types, and kept where that works on the
probes. A row has a hint for each of the last parameters: `_` for none, a word that is defined
below, or letters in brackets for the leading sizes, which are equal where their letters are.
"""

import re
from functools import cache

from .datatypes import (
    BOOL,
    INT,
    Array,
    Complex,
    Product,
    array,
    base,
    classes,
    rank,
    sizes,
)
from .terms import Term
from .writer import require

HINTS = {
    "zip zipWith dot": "[n] [n]",
    "zip3 zipWith3": "[n] [n] [n]",
    "zip4 zipWith4": "[n] [n] [n] [n]",
    "matvec": "[ik] [k]",
    "matmul": "[ik] [kj]",
    "batchMatmul": "[bik] [bkj]",
    "head last tail init maximum minimum argmax argmin foldl1 foldl1' foldr1 cycle": "some",
    "! !!": "_ index",
    "update": "index _ _",
    "gather": "indices _",
    "scatter": "[n] indices[k] [k]",
    "scatterWith": "commutative [n] indices[k] [k]",
    "//": "[n] changes",
    "reduce": "associative unit _",
    "scan": "associative _",
    "searchSorted": "sorted _",
    "take drop splitAt roll": "offset _",
    "slice": "offset offset step _",
    "updateSlice": "offset offset step block _",
    "generate replicate": "size _",
    "iterateN": "times _ _",
    "iota eye linspace": "size",
    "uniform normal": "offset size",
    "pad": "times times _ _",
    "windows": "times _",
    "windows2d": "window _",
    "chunksOf": "width whole_chunks",
    "div mod quot rem divMod quotRem": "divisor",
    "shiftL shiftR testBit": "shift",
    "^": "times",
    "^^": "small",
    "succ": "not_last",
    "pred": "not_first",
    "enumFromTo": "small small",
    "enumFromThenTo": "small next small",
    "sumAxis productAxis meanAxis andAxis orAxis": "axis _",
    "maximumAxis minimumAxis": "filled_axis _",
    "concatAxis": "axis _ _",
    "onAxis": "axis along_axis _",
    "zeros ones": "shape",
    "full": "shape _",
    "reshape": "same_count _",
    "broadcast": "more_axes _",
    "permute": "permutation _",
    "layerNorm": "positive [n] [n] [n]",
    "instanceNorm1d": "positive _",
    "batchNorm2d": "positive [c] magnitudes[c] [c] [c] [bc]",
    "conv1d conv2d": "options weights _",
    "maxPool2d avgPool2d": "fitting_window window _",
    "quantize dequantize": "positive times _",
}
REAL_ONLY = {"erf", "erfc", "hypot", "fma", "gelu"}  # their types allow complex numbers too

ADAPTERS = {}  # each takes the call, the subject or `None`, and the type that is wanted
MAKERS = {}  # each takes the call and the argument's position, and never uses the subject
WRAPPERS = {}  # by function: each writes the whole call, in the context that it needs


@cache
def hints_for(signature):
    """A word and some letters for each parameter."""
    rows = (row for names, row in HINTS.items() if signature.name in names.split())
    hints = [re.fullmatch(r"_?(\w*)\[?(\w*)]?", hint).groups() for hint in next(rows, "").split()]
    return [("", "")] * (len(signature.type.parameters) - len(hints)) + hints


def adapter(function):
    ADAPTERS[function.__name__.lstrip("_")] = function
    return function


def maker(function):
    MAKERS[function.__name__.lstrip("_")] = function
    return function


def wrapper(*names):
    return lambda function: WRAPPERS.update(dict.fromkeys(names, function))


def _guard(call, write):
    """A program that may fail often does without."""
    if call.w.has_guards and not (call.w.may_fail and call.w.one_in(2)):
        call.guards.append(write())


def is_filled(w, xs):
    return (
        w.call("not", w.call("null", xs)) if w.one_in(2) else w.call(">", w.call("length", xs), 0)
    )


def _given(call, subject, wanted):
    return call.w.named(subject or call.w.other(wanted))


# Numbers


@adapter
def _offset(call, subject, _):
    return subject or (call.w.offset() if call.w.one_in(1.3) else call.w.leaf(INT))


@adapter
def _times(call, subject, wanted):
    w = call.w
    if subject or w.one_in(4):
        return w.call("mod", subject or w.leaf(wanted), 4)
    return w.number(w.pick(2, 2, 3, 1, 0), wanted)


@adapter
def _size(call, subject, _):
    w = call.w
    if subject or w.one_in(8):
        return w.call("rem" if w.may_fail else "mod", subject or w.leaf(INT), 6)
    return w.size(w.any_size())


@adapter
def _small(call, subject, wanted):
    w = call.w
    if wanted == BOOL:
        return subject or w.leaf(BOOL)
    if not subject and w.one_in(2):
        return w.number(w.pick(0, 1, 2, 5, 9), wanted)
    return w.coerced(w.call("mod", w.coerced(subject or w.leaf(INT), INT), 7), wanted)


@maker
def _next(call, k):
    w, first = call.w, call.w.named(call.arguments[k - 1])
    if first.type == BOOL:
        return w.call("not", first)
    steps = (1, 2, 3, *(0.5, 0.1) * ("Fractional" in classes(first.type)))
    return w.call(w.pick("+", "+", "-"), first, w.pick(*steps))


@maker
def _step(call, _):
    return call.w.pick(1, 2, 2, 3, -1, -2, 2**62, -(2**63))


@maker
def _width(call, _):
    return call.w.pick(2, 2, 3, 1, 4)


@adapter
def _positive(call, subject, wanted):
    return subject or (call.w.leaf(wanted) if rank(wanted) else call.w.pick(0.5, 0.1, 0.01, 2))


@adapter
def _divisor(call, subject, wanted):
    w = call.w
    if not subject and w.one_in(2):
        return w.pick(2, 3, 4, 7, 10)
    divisor = _given(call, subject, wanted)
    _guard(call, lambda: w.call(w.pick("/=", ">"), divisor, 0))
    return divisor


@adapter
def _shift(call, subject, _):
    w = call.w
    if not subject and w.one_in(2):
        return w.pick(1, 1, 2, 3, 7, 8, 31, 63, 64, 2**62)
    count = w.named(subject or w.offset())
    _guard(call, lambda: w.call(">=", count, 0))
    return count


def _not_at(end):
    def adapt(call, subject, wanted):
        w, x = call.w, _given(call, subject, wanted)
        if "Bounded" in classes(wanted):
            _guard(call, lambda: w.call("/=", x, w.call(end, result=wanted)))
        return x

    return adapt


ADAPTERS |= {"not_last": _not_at("maxBound"), "not_first": _not_at("minBound")}

# Arrays and their indices


@adapter
def _some(call, subject, wanted):
    xs = _given(call, subject, wanted)
    _guard(call, lambda: is_filled(call.w, xs))
    return xs


@adapter
def _sorted(call, subject, wanted):
    return call.w.call("sort", _given(call, subject, wanted))


@adapter
def _magnitudes(call, subject, wanted):
    return call.w.call("map", lambda x: call.w.call("abs", x), _given(call, subject, wanted))


@adapter
def _whole_chunks(call, subject, wanted):
    w, xs = call.w, _given(call, subject, wanted)
    if w.may_fail and w.one_in(2):
        return xs
    return w.call("drop", w.call("mod", w.call("length", xs), call.arguments[0]), xs)


def _within(w, index, xs):
    return w.call("mod", w.coerced(index, INT), w.call("length", xs))


@adapter
def _index(call, subject, wanted):
    w, xs = call.w, call.array
    if w.one_in(2):
        _guard(call, lambda: is_filled(w, xs))
        return _within(w, subject or w.leaf(wanted), xs)
    index = w.coerced(subject or w.leaf(wanted), INT)
    index = w.named(w.call("+", index, w.offset()) if w.one_in(3) else index)
    _guard(call, lambda: w.is_index(index, w.call("length", xs)))
    return index


def _indexed(call):
    return call.arguments[-1 if call.signature.name == "gather" else call.hints.index(("", "n"))]


@adapter
def _indices(call, subject, wanted):
    w, xs = call.w, _indexed(call)
    if not subject and len(xs.type.size) == 2 and w.one_in(1.5 if w.may_fail else 4):
        # Of these, at most one is out of range.
        is_given = w.argument(Array(INT, xs.type.size))
        if is_given and (name := w.argument(w.with_sizes(wanted), xs.type.size)):
            return name
    _guard(call, lambda: is_filled(w, xs))
    return w.call("map", lambda i: _within(w, i, xs), _given(call, subject, wanted))


@adapter
def _changes(call, subject, wanted):
    w, xs = call.w, _indexed(call)

    def change(pair):
        index, value = w.fields(pair)
        return w.tuple(_within(w, index, xs), value)

    _guard(call, lambda: is_filled(w, xs))
    return w.call("map", change, _given(call, subject, wanted))


@maker
def _block(call, k):
    w, part = call.w, call.w.call("slice", *call.arguments[:k], call.array)
    if w.may_fail and w.one_in(3):
        part = w.call("take", w.leaf(INT), part)
    return w.pick(
        lambda: w.call("reverse", part),
        lambda: w.call("map", lambda x: w.body([x], x.type), part),
        lambda: w.call("replicate", w.call("length", part), w.leaf(part.type.row)),
    )()


# Operators


def operator(w, name, type_):
    return w.function([type_, type_], lambda x, y: w.call(name, x, y), may_destructure=False)


def commuting(type_):
    """The names of operators, each with its unit: a number or the name of a constant."""
    own = classes(base(type_))
    found = [("+", 0)] * 3 * ("Num" in own) + [("*", 1)] * ("Integral" in own)
    if rank(type_):
        return found
    if type_ == BOOL:
        return [("&&", "maxBound"), ("||", "minBound"), ("/=", "minBound")]
    found += [("xor", 0), (".|.", 0)] * ({"Bits", "Num"} <= own)
    if "Bounded" in own:
        return [*found, ("max", "minBound"), ("min", "maxBound")]
    return found + [("min", "infinity"), ("max", "-infinity")] * ("RealFloat" in own)


def _unit_of(w, unit, type_):
    if isinstance(type_, Array):
        return w.call("replicate", w.size(type_.size), _unit_of(w, unit, type_.row))
    if unit == "-infinity":
        return w.call("negate", _unit_of(w, "infinity", type_))
    return w.call(unit, result=type_) if isinstance(unit, str) else w.number(unit, type_)


@maker
def _commutative(call, k):
    w, type_ = call.w, call.closed(call.declared[k].result)
    require(operators := commuting(type_))
    name, unit = w.pick(*operators)
    call.unit = lambda: _unit_of(w, unit, type_)
    return operator(w, name, type_)


@maker
def _associative(call, k):
    """Where the type has one, often an operator that does not commute."""
    w, type_ = call.w, call.closed(call.declared[k].result)
    fields = type_.fields if isinstance(type_, Product) else ()
    if len(fields) == 2 and fields[0] == fields[1] and "Integral" in classes(fields[0]):

        def compose(f, g):
            (a, b), (c, d) = w.fields(f), w.fields(g)
            return w.product(type_, [w.call("*", a, c), w.call("+", w.call("*", b, c), d)])

        call.unit = lambda: w.product(type_, [w.number(n, fields[0]) for n in (1, 0)])
        return w.function([type_, type_], compose)
    if "Integral" in classes(type_) and w.one_in(2):
        order = w.pick(1, -1)

        def unless_zero(*operands):
            x, y = operands[::order]
            return w.choice(w.call("==", x, 0), y, x)

        call.unit = lambda: 0
        return w.function([type_, type_], unless_zero)
    if call.signature.name == "scan" and (not commuting(type_) or w.one_in(8)):
        side = w.pick(0, 1)
        return w.function([type_, type_], lambda *operands: operands[side])
    return _commutative(call, k)


@maker
def _unit(call, _):
    return call.unit()


# Axes and shapes


def _tensor(call):
    """The last argument, whose rank is known."""
    t = call.w.named(call.arguments[-1])
    require("Element" in classes(base(t.type)))
    return t


def _numbers(w, values):
    return Term("list", Array(INT), tuple(w.number(value, INT, True) for value in values))


@maker
def _axis(call, _):
    require(axes := rank(_tensor(call).type))
    return call.w.random.randrange(-axes if call.w.one_in(3) else 0, axes)


@maker
def _filled_axis(call, k):
    w, axis, t = call.w, _axis(call, k), _tensor(call)
    _guard(call, lambda: w.call(">", w.call("!", w.call("shape", t), axis % rank(t.type)), 0))
    return axis


@maker
def _along_axis(call, _):
    w, type_ = call.w, _tensor(call).type
    own = list(sizes(type_))
    moved = array(base(type_), [own.pop(call.arguments[0]), *own])
    return w.function([moved], lambda t: w.body([t], array(base(type_), [None] * rank(type_))))


@maker
def _permutation(call, _):
    require(axes := rank(_tensor(call).type))
    return _numbers(call.w, call.w.random.sample(range(axes), axes))


def _shaped(call, element, lengths):
    call.result = array(element, [None] * len(lengths))
    require(lengths)
    return Term("list", Array(INT), tuple(map(call.w.bare, lengths)))


@maker
def _shape(call, _):
    w, (_, element) = call.w, call.signature.elements[0]
    lengths = [w.size(w.any_size()) for _ in range(w.pick(1, 2, 2, 3, 4))]
    return _shaped(call, call.closed(element, only_elements=True), lengths)


@maker
def _same_count(call, _):
    w, type_ = call.w, _tensor(call).type
    lengths = [w.size(size) for size in sizes(type_)]
    w.random.shuffle(lengths)
    if len(lengths) > 1 and w.one_in(2):
        lengths[-2:] = [w.call("*", *lengths[-2:])]
    if len(lengths) < 2 and not w.one_in(4):
        lengths.insert(w.pick(0, 1), w.number(1, INT))
    return _shaped(call, base(type_), lengths)


@maker
def _more_axes(call, _):
    w, type_ = call.w, _tensor(call).type
    added = [w.any_size() for _ in range(w.pick(1, 1, 2, 0))]
    own = [w.any_size() if size == (1, 1) else size for size in sizes(type_)]
    return _shaped(call, base(type_), [w.size(size) for size in added + own])


# Windows


def _pair(w, *values):
    return w.tuple(*(x if isinstance(x, Term) else w.number(x, INT) for x in values))


@maker
def _window(call, _):
    return _pair(call.w, call.w.pick(2, 1, 2, 3), call.w.pick(2, 1, 2, 3))


def _needs_room(call, spans):
    """The last axes of the last argument are at least so long."""
    w, t = call.w, _tensor(call)
    for axis, span in enumerate(spans, rank(t.type) - len(spans)):
        if span > 0:
            _guard(call, lambda k=axis, n=span: w.call(">=", w.call("!", w.call("shape", t), k), n))


@maker
def _fitting_window(call, _):
    window = call.w.pick(2, 1, 2, 3), call.w.pick(2, 1, 2, 3)
    _needs_room(call, window)
    return _pair(call.w, *window)


@maker
def _options(call, k):
    w, t, options = call.w, _tensor(call), call.declared[k]
    axes = range(rank(t.type) - 2)
    strides, dilations = ([w.pick(1, 1, 1, 2) for _ in axes] for _ in range(2))
    paddings = [(w.pick(1, 0, 2), w.pick(1, 0)) for _ in axes]
    call.kernel = [(w.pick(3, 2, 1),) * 2 for _ in axes]
    each_axis = zip(call.kernel, dilations, paddings, strict=True)
    _needs_room(call, [(n - 1) * step + 1 - sum(ends) for (n, _), step, ends in each_axis])
    call.is_depthwise = w.one_in(4)
    groups = w.size(sizes(t.type)[1]) if call.is_depthwise else w.number(1, INT)
    if call.is_depthwise:
        _guard(call, lambda: w.call(">", groups, 0))
    columns = strides, [_pair(w, *ends) for ends in paddings], dilations
    fields = [_pair(w, *column) for column in columns]
    fields = [*(field if len(axes) > 1 else field.parts[0] for field in fields), groups]
    if w.one_in(2):
        return w.product(options, fields)
    term = w.call(f"{call.signature.name}Defaults")
    for position, field in enumerate(fields):
        term = Term("update", options, (term, field), position)
    return term


@maker
def _weights(call, _):
    w, type_ = call.w, _tensor(call).type
    channels = sizes(type_)[1]
    leading = [channels, (1, 1)] if call.is_depthwise else [w.any_size(), channels]
    return w.other(array(base(type_), leading + call.kernel))


# Calls that need a context


@wrapper("repeat", "cycle", "iterate", "enumFrom", "enumFromThen")
def _endless(call):
    """The list may be mapped or shortened, and is then bounded."""
    w = call.w
    call.fill()
    xs = call.bare()
    for _ in range(w.pick(0, 0, 1, 2)):
        xs = w.pick(
            lambda xs: w.call("tail", xs),
            lambda xs: w.call("drop", w.pick(2, 0, -1), xs),
            lambda xs: w.call("map", lambda x: w.body([x], x.type), xs),
        )(xs)
    term = w.pick(
        *[lambda: w.call("take", w.size(w.any_size()), xs)] * 6,
        lambda: w.call("zip", xs, w.leaf(Array(w.element()))),
        lambda: w.call("zipWith", w.mixed, w.named(w.leaf(Array(w.element()))), xs),
        lambda: w.call("!!", xs, w.pick(0, 1, 3)),
        lambda: w.call("head", xs),
    )()
    return w.guarded(call.guards, term) if call.guards else term


@wrapper("until")
def _counted(call):
    """The state has a counter, so that the loop ends."""
    w = call.w
    start = w.named(call.subject or w.other(call.wanted(2)))
    state = w.tuple(w.call("mod", w.leaf(INT), 4), start)

    def is_done(pair):
        count, x = w.fields(pair)
        return w.call("||", w.call("<=", count, 0), w.body([x], BOOL))

    def step(pair):
        count, x = w.fields(pair)
        return w.tuple(w.call("-", count, 1), w.body([x], start.type))

    return w.call("snd", w.call("until", is_done, step, state))


@wrapper("error")
def _seldom(call):
    """Under a test that holds for few values, or in a program that may not fail, for none."""
    w = call.w
    x = w.named(w.other(call.closed(call.signature.type.result)))
    number = w.coerced(x, INT)
    test = w.call(">", number, 10) if w.may_fail else w.call(">", w.call("mod", number, 5), 4)
    require(not isinstance(x.type, Complex) or not w.haskell)
    return w.choice(test, w.call("error", w.text("refused"), result=x.type), x)
