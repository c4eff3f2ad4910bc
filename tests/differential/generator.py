"""Whole programs. Each is decided by one number: a seed, or the position of a pair of functions."""

import random
from contextlib import suppress
from dataclasses import replace
from itertools import count

from .call_forms import CALLS, placed
from .calls import Call
from .composer import Composer
from .datatypes import (
    BOOL,
    COMPLEX,
    DOUBLE,
    FLOAT,
    INT,
    REAL,
    WHOLE,
    Array,
    Product,
    array,
    inside,
    is_flat,
)
from .forms import FORMS, declare_record
from .inputs import LAYOUTS
from .kernel_forms import KERNELS
from .leaves import has
from .programs import DIMENSIONS, Program
from .search_forms import early_stop, endless, search
from .signatures import library
from .state_forms import changing, divided, on_axes, resizing
from .terms import pruned
from .writer import GiveUp, Reject, require

_ELEMENTS = (*WHOLE, *[INT] * 5, WHOLE[1], *[DOUBLE] * 4, FLOAT, FLOAT, *REAL, *COMPLEX, BOOL)
_STEPS = (1, 1, 1, 2, 2, 2, 2, 2, 3, 3, 3, 4)
_MOST_TERMS = (30, 30, 40, 40, 50, 60, 80, 200)  # in a short program: its cost follows their number
_RANKS = (1, 1, 1, 1, 1, 1, 2, 2, 2, 2, 2, 3, 3, 4, 5, 0)
_LITERAL_SIZES = (2, 3, 4, 5, 16, 33, 40, 70)
# These forms are too long for most short programs, so some seeds are kept for them.
_FEATURED = (*[changing] * 9, *[resizing] * 3, *[search, early_stop, endless] * 2, on_axes, divided)
_FEATURED_ODDS, _MOST_FEATURED_TERMS = 7, 220
_KERNEL_ODDS = 29
_CALLING_ODDS, _MOST_CALLING_TERMS = 11, (100, 160, 220, 300)
_LONG_ODDS = 25
_LONG_LINES = (20, 20, 20, 22, 24, 26, 30, 35, 45, 80)  # at least


def writer(seed, functions=None, haskell=False, elements=_ELEMENTS):
    w = Composer(seed, functions or library(), haskell)
    allowed = [type_ for type_ in elements if type_ in w.all_elements()]
    w.elements = tuple(w.pick(*allowed) for _ in range(w.pick(1, 1, 2)))
    w.dimensions = list(DIMENSIONS)[: w.pick(1, 2, 2, 2, 3)]
    return w


def finished(w, body, seed):
    body = pruned(body)
    arguments = [argument for argument in w.arguments if argument.name in body.free]
    if not w.haskell and w.one_in(3):
        arguments = [
            a if is_flat(a.type) else replace(a, layout=w.pick(*LAYOUTS)) for a in arguments
        ]
    if not w.haskell and w.one_in(2):
        w.traits.add("named sizes")
    schedule = w.pick(*["locality"] * 4, "parallelism", "lexical")
    return Program(body, tuple(arguments), frozenset(w.traits), schedule, seed)


def attempts(seed):
    """Seeds for the writer, for when its first program does not work out."""
    source = random.Random(seed)
    return (source.getrandbits(62) for _ in count())


def is_featured(seed):
    return seed % _FEATURED_ODDS == _FEATURED_ODDS - 1


def program(seed, functions=None, haskell=False, elements=_ELEMENTS, calling=False):
    """`functions` are signatures by name. With `haskell`, GHC can run it too, given `Shim.hs`.

    With `calling`, it has one of the `CALLS` whatever its seed.
    """
    is_long = seed % _LONG_ODDS == _LONG_ODDS - 1
    write = _long if is_long else _featured if is_featured(seed) else _brief
    if write is _brief and seed % _KERNEL_ODDS == _KERNEL_ODDS - 1 and not (functions or haskell):
        write = _kernel
    if calling or (write is _brief and seed % _CALLING_ODDS == _CALLING_ODDS - 1):
        write = _calling
    for attempt in attempts(seed):
        w = writer(attempt, functions, haskell, elements)
        w.may_fail = w.one_in(16 if is_long else 6)
        if w.one_in(10):
            w.dimensions = [(w.pick(*_LITERAL_SIZES),) * 2 for _ in w.dimensions]
        with suppress(Reject, GiveUp):
            if (found := write(w, seed)).arguments:
                return found


def stream(first, count, functions=None, haskell=False, calling=False):
    seeds = range(first, first + count)
    return [program(seed, functions, haskell, calling=calling) for seed in seeds]


def _start(w):
    """An argument; or a call of any function, so that the most particular ones are reached too."""
    if w.one_in(3.5):
        return w.named(Call(w, w.pick(*w.functions.values())).write())
    element = w.element()
    if w.one_in(10):
        fields = [element, *(w.data(frozenset()) for _ in range(w.pick(1, 1, 2)))]
        element = Product(tuple(fields)) if w.one_in(2) else declare_record(w, fields)
    require(name := w.argument(w.array_of(element, w.pick(*_RANKS))))
    w.visible.append(name)
    return name


def _brief(w, seed):
    found = finished(w, w.block(lambda: _short(w)), seed)
    require(1 < len(found.terms) <= w.pick(*_MOST_TERMS))
    return found


def _featured(w, seed):
    """One long form, perhaps between two other steps. Each attempt at a seed has the same form."""
    form = _FEATURED[seed // _FEATURED_ODDS % len(_FEATURED)]

    def write():
        element = Product((w.element(), w.element())) if w.one_in(5) else w.element()
        axes = w.pick(1, 1, 2, 2, 2, 3) if form in (changing, on_axes) else w.pick(1, 1, 1, 1, 2, 3)
        require(subject := w.argument(w.array_of(element, axes)))
        w.visible.append(subject)
        if w.one_in(1.5):
            w.keep_to_everyday()
        subject = w.step(subject) if w.one_in(6) else subject
        require(isinstance(subject.type, Array))
        term = w.named(form(w, subject))
        return _returnable(w, w.step(term) if w.one_in(5) else term)

    found = finished(w, w.block(write), seed)
    require(len(found.terms) <= _MOST_FEATURED_TERMS)
    return found


def _kernel(w, seed):
    def write():
        element = w.element()
        require(has(element, "Num") and (matrix := w.argument(w.array_of(element, 2))))
        w.visible.append(matrix)
        w.keep_to_everyday()
        return KERNELS[seed // _KERNEL_ODDS % len(KERNELS)](w, matrix)

    found = finished(w, w.block(write), seed)
    require(len(found.terms) <= _MOST_FEATURED_TERMS)
    return found


def _calling(w, seed):
    """Any other step may be one of the `CALLS` too, so they nest in each other and in the rest."""
    w.forms, w.patience = [*FORMS, *CALLS], 3 * w.patience
    w.may_fail |= w.one_in(4)

    def write():
        element = Product((w.element(), w.element())) if w.one_in(8) else w.element()
        require(subject := w.argument(w.array_of(element, w.pick(0, 1, 1, 1, 1, 2, 2, 3))))
        w.visible.append(subject)
        if w.one_in(2):
            w.keep_to_everyday()
        term = w.named(placed(w, w.step(subject) if w.one_in(4) else subject))
        return _returnable(w, w.step(term) if w.one_in(3) else term)

    found = finished(w, w.block(write), seed)
    require(len(found.terms) <= w.pick(*_MOST_CALLING_TERMS))
    require(found.recurses or found.repeats_a_function)
    return found


def _short(w):
    terms, w.fuel = [_start(w)], w.pick(0, 0, 0, 0, 1, 1, 2)
    steps = w.pick(*_STEPS)
    if w.one_in(3):
        w.keep_to_everyday()
        w.fuel, steps = 0, w.pick(2, 3, 3, 4, 5)
    for _ in range(steps):
        terms.append(w.step(terms[-1]))
        if w.is_everyday and is_flat(terms[-1].type):
            break
    if isinstance(terms[-1].type, Array) and w.one_in(8):
        # Only a size is needed, so that no element should be computed.
        terms.append(w.call(w.pick("length", "length", "null"), terms[-1]))
    elif w.one_in(8):
        terms.append(w.tuple(terms[-1], w.step(w.pick(*terms))))
    return _returnable(w, terms[-1])


def _returnable(w, term):
    """GHC's side reads and writes no records, and only short tuples."""
    products = [type_ for type_ in inside(term.type) if isinstance(type_, Product)]
    if w.haskell and any(type_.record or len(type_.fields) > 3 for type_ in products):
        return w.coerced(term, array(INT, [None] * isinstance(term.type, Array)))
    return term


def _long(w, seed):
    """Chains that start from arguments or from each other. The result has all of their ends."""
    ends, terms, least = [], [], w.pick(*_LONG_LINES)
    w.most_arguments, w.patience = 8, 1000 * least

    def write():
        while _lines(w, terms) < least:
            w.fuel = int(w.one_in(8))
            if not ends or (len(ends) < 3 and w.one_in(5)):
                ends.append(w.pick(*terms) if terms and w.one_in(2) else _start(w))
            subject = ends.pop(w.random.randrange(len(ends)))
            if ends and w.one_in(5):
                subject = w.mixed(subject, ends.pop())
            ends.append(w.step(subject))
            terms.append(ends[-1])
            w.kept.add(ends[-1].note)
        results = [_returnable(w, end) for end in ends]
        return w.tuple(*results) if len(results) > 1 else results[0]

    found = finished(w, w.block(write), seed)
    require(_LONG_LINES[0] <= found.lines <= 100)
    return found


def _lines(w, terms):
    """Roughly."""
    return 1.4 * len(terms) + 3 * len(w.own) + len(w.records)
