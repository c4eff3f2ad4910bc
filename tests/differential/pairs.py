"""A program for each pair of library functions of which one can take an array from the other."""

from contextlib import suppress
from functools import cache
from itertools import islice

from .calls import Call
from .datatypes import (
    BOOL,
    DOUBLE,
    INT,
    WHOLE,
    Array,
    Function,
    Product,
    array,
    is_flat,
    rank,
    sizes,
)
from .generator import attempts, finished, writer
from .signatures import Instance, library
from .writer import GiveUp, Reject, require

_ATTEMPTS = 60
_ELEMENTS = (INT, DOUBLE, BOOL, WHOLE[-1], Product((INT, INT)), Product((INT, INT, INT)))
_ARRAYS = [array(element, [None] * axes) for element in _ELEMENTS for axes in range(1, 6)]


def _holds(signature, declared, type_):
    """Whether a declared type, or a field of it, can be this type."""
    fields = declared.fields if isinstance(declared, Product) else ()
    return any(Instance(signature).unify(t, type_) for t in (declared, *fields))


def _gives(signature):
    """The arrays that it can give. A number that stands for an array has no shape to give."""
    result, wholes = signature.type.result, dict(signature.elements)
    if result in signature.open_variables and result not in wholes and signature.name != "error":
        return set()
    return {type_ for type_ in _ARRAYS if _holds(signature, result, type_)}


def _takes(signature):
    data = [t for t in signature.type.parameters if not isinstance(t, Function)]
    return {type_ for type_ in _ARRAYS if any(_holds(signature, t, type_) for t in data)}


def _names_arrays(signature):
    return bool(signature.elements) or not is_flat(signature.type)


def pairs_of(functions):
    """Names. The pairs of functions that have arrays in their types come before the others."""
    given, taken = ({s: which(s) for s in functions.values()} for which in (_gives, _takes))
    pairs = [(p, c) for p in given for c in taken if given[p] & taken[c]]
    pairs.sort(key=lambda pair: -sum(map(_names_arrays, pair)))
    return [(producer.name, consumer.name) for producer, consumer in pairs]


@cache
def pairs():
    return pairs_of(library())


def _composed(w, producer, consumer, passed):
    if w.one_in(2):
        passed = array(w.element(), sizes(passed))
    call, declared = Call(w, producer), producer.type.result
    fields = declared.fields if isinstance(declared, Product) else ()
    passed = w.with_sizes(passed)
    require(any(call.instance.unify(type_, passed) for type_ in (declared, *fields)))
    made = w.named(call.write())
    if made.type != passed and isinstance(made.type, Product):
        require(found := [field for field in w.fields(made) if field.type == passed])
        made = w.pick(*found)
    require(isinstance(made.type, Array))
    call = Call(w, consumer)
    require(call.take(made) or call.take(w.tuple(made, w.leaf(w.element()))))
    return w.named(call.write())


def pair_program(number):
    """`None` if no program is found in which the array passes straight from one to the other."""
    producer, consumer = (library()[name] for name in pairs()[number])
    shared = sorted(_gives(producer) & _takes(consumer), key=lambda t: (rank(t), str(t)))
    for attempt in islice(attempts(f"{producer.name} {consumer.name}"), _ATTEMPTS):
        w = writer(attempt)
        w.has_guards = False  # a branch would come between the two
        # Mostly one of the lowest ranks that both allow.
        passed = w.pick(*(t for t in shared if rank(t) <= rank(shared[0]) + w.pick(0, 0, 1, 2)))
        with suppress(Reject, GiveUp):
            body = w.block(lambda w=w, t=passed: _composed(w, producer, consumer, t))
            found = finished(w, body, number)
            require(found.calls(producer.name) and found.calls(consumer.name))
            return found
    return None
