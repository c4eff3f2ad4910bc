"""Calls that take an index along each of several axes: one by one, or in a tuple."""

from .datatypes import INT, Function, Product, array, sizes
from .signatures import Signature
from .terms import Term
from .writer import require


def below(type_, axes):
    """The type that so many indices lead to."""
    return below(type_.row, axes - 1) if axes else type_


def place(w, numbers):
    """One number as it is, and several as a tuple."""
    terms = [x if isinstance(x, Term) else w.number(x, INT) for x in numbers]
    return w.tuple(*terms) if terms[1:] else terms[0]


def on_places(w, name, *arguments, result):
    """A call whose indices may be tuples, for which the library's signature would not do."""
    require(name in w.functions)
    type_ = Function(tuple(argument.type for argument in arguments), result)
    return w.call(Signature(name, type_, w.functions[name].module), *arguments)


def span(w, most):
    """How many axes the next index takes. Haskell has no tuples there."""
    return 1 if w.haskell or w.one_in(2.5) else w.pick(most, w.random.randint(1, most))


def read(w, xs, indices):
    if not indices:
        return xs
    axes = span(w, len(indices))
    part = on_places(w, "!", xs, place(w, indices[:axes]), result=below(xs.type, axes))
    return read(w, part, indices[axes:])


def put(w, indices, x, xs):
    axes = span(w, len(indices))
    first, rest = indices[:axes], indices[axes:]
    new = put(w, rest, x, read(w, xs, first)) if rest else x
    if w.one_in(4):
        return on_places(w, "//", xs, w.list(w.tuple(place(w, first), new)), result=xs.type)
    return on_places(w, "update", place(w, first), new, xs, result=xs.type)


def generated(w, lengths, write):
    """`write` takes an index for each length."""
    axes = span(w, len(lengths))

    def element(pattern):
        own = list(w.fields(pattern)) if axes > 1 else [pattern]
        if not lengths[axes:]:
            return write(*own)
        return generated(w, lengths[axes:], lambda *rest: write(*own, *rest))

    function = w.function([Product((INT,) * axes) if axes > 1 else INT], element)
    result = array(function.type.result, [None] * axes)
    return on_places(w, "generate", place(w, lengths[:axes]), function, result=result)


def sliced(w, bounds, xs, block=None):
    """The slice, or the array with a block in its place. Each axis has a start, stop and step."""
    limits = [place(w, column) for column in zip(*bounds, strict=True)]
    if block:
        return on_places(w, "updateSlice", *limits, block, xs, result=xs.type)
    result = array(below(xs.type, len(bounds)), [None] * len(bounds))
    return on_places(w, "slice", *limits, xs, result=result)


def length_along(w, xs, axis):
    """`xs` has a name."""
    return w.call("length", xs) if not axis and w.one_in(2) else w.size(sizes(xs.type)[axis])
