"""Grows a term one step at a time. A step is a call of any function that fits, or another form."""

from functools import cache, reduce
from itertools import accumulate

from . import search_forms, state_forms  # noqa: F401
from .calls import Call
from .datatypes import (
    BOOL,
    INT,
    Product,
    all_sizes,
    is_flat,
    rank,
    without_sizes,
)
from .forms import FORMS
from .leaves import Leaves, has
from .writer import Reject

# How much more often than other functions of their kind programs call these.
_COMMON = {
    12: "map + - *",
    4: "zipWith sum filter transpose concat reverse length foldl' ! > <",
    2: "imap generate take drop ++ concatMap scan reduce cumsum scanl matmul dot gather update"
    " scatterWith windows zip materialize min max == && || / div mod fromIntegral",
}
_FACTORS = {name: factor for factor, names in _COMMON.items() for name in names.split()}
_EVERYDAY = 4
_DRAWS = 150  # of a function, to find one that fits
_ATTEMPTS = 6


def _commonness(signature):
    return _FACTORS.get(signature.name, 1)


@cache
def _weight(signature):
    """Functions of arrays count more, since they are what fuses."""
    return _commonness(signature) * (1 if is_flat(signature.type) and not signature.elements else 3)


class Composer(Leaves):
    def __init__(self, seed, functions, haskell=False):
        super().__init__(seed, functions, haskell)
        self.records, self.own = [], []  # the program's types, and the functions on them
        self.fuel = 0  # how many steps the lambdas and other arguments of a call may take
        self._library = list(functions.values())
        self._weights = list(accumulate(map(_weight, self._library)))
        self.is_everyday, self.forms = False, FORMS

    def keep_to_everyday(self):
        """From now on it calls only the commonest functions, whose chains are then likely."""
        self.is_everyday = True
        self._library = [s for s in self._library if _commonness(s) >= _EVERYDAY]
        self._weights = list(accumulate(map(_weight, self._library)))

    # Types

    def data(self, wanted):
        """Some type of these classes."""
        type_ = self.pick(
            *[lambda: self.element(wanted)] * 12,
            *[lambda: self.array_of(self.element(wanted), self.pick(1, 1, 1, 2, 2, 3))] * 3,
            lambda: Product((self.element(), self.element())),
            lambda: self.with_sizes(self.pick(*self.records or [INT])),
        )()
        return type_ if self.admits(type_, wanted) else self.element(wanted)

    # Steps

    def applied(self, signature, subject=None):
        """A name for one call of this function, or `None` if the subject cannot be its argument."""
        call = Call(self, signature)
        return self.named(call.write()) if not subject or call.take(subject) else None

    def _fitting(self, subject, wanted):
        for _ in range(_DRAWS):
            if self.own and self.one_in(12):
                signature = self.pick(*self.own)
            else:
                (signature,) = self.random.choices(self._library, cum_weights=self._weights)
            call = Call(self, signature)
            is_fitting = call.take(subject) and (wanted is None or call.give(wanted))
            if is_fitting and (not call.is_sideways or self.one_in(12 if self.depth else 3)):
                return call
        raise Reject

    def step(self, subject, wanted=None):
        """A name for some function of the subject; or the subject, if none works out."""
        subject = self.named(subject)
        forms = [form for form in self.forms if form.applies(self, subject.type)]
        for attempt in range(max(1, _ATTEMPTS - 2 * self.depth)):
            count = len(self.visible)
            try:
                if wanted is None and not self.is_everyday and self.one_in(8 if self.depth else 3):
                    (form,) = self.random.choices(forms, [form.weight for form in forms])
                    term = form.write(self, subject)
                else:
                    term = self._fitting(subject, None if attempt else wanted).write()
                return self.named(term)
            except Reject:
                del self.visible[count:]
        return subject

    def grown(self, subject, wanted, steps):
        for left in reversed(range(steps)):
            subject = self.step(subject, None if left else wanted)
        return subject

    def _share(self):
        """Some of the fuel."""
        steps = self.random.randint(0, self.fuel) if self.one_in(2) else 0
        self.fuel -= steps
        return steps

    def other(self, wanted):
        """An argument beside the subject."""
        term = self.leaf(wanted)
        if self.depth < 3 and not self.one_in(2) and (steps := self._share()):
            return self.coerced(self.grown(term, wanted, steps), wanted)
        return term

    def body(self, parameters, wanted):
        """A term that mostly uses all the parameters, since dead code tests nothing."""
        names = [name for p in parameters for name in p.walk() if name.form == "name"]
        self.random.shuffle(names)
        names.sort(key=lambda name: (name.type != wanted, -rank(name.type)))
        first, *others = names
        is_section = not others and has(first.type, "Num") and wanted in (None, first.type, BOOL)
        if is_section and self.one_in(1.5 if self.is_everyday else 4):
            return self._section(first, wanted)
        others = [name for name in others[:3] if not self.one_in(6)]
        steps = self._share() + (not others or self.one_in(4)) if self.depth < 3 else 0
        if others and wanted and first.type != wanted:
            first, others = reduce(self.mixed, others, first), []
        term = self.grown(first, wanted, steps)
        return reduce(self.mixed, others, self.coerced(term, wanted) if wanted else term)

    def _section(self, x, wanted):
        """As in `map (* 2)` and `filter (> 0)`."""
        if wanted == BOOL or (self.haskell and rank(x.type)):
            return self.coerced(x, wanted or x.type)
        return self.call(self.pick("+", "-", "*"), x, self.constant(x.type))

    # Guards

    def is_index(self, index, length):
        if self.one_in(3):
            is_outside = self.call("||", self.call("<", index, 0), self.call(">=", index, length))
            return self.call("not", is_outside)
        return self.call("&&", self.call("<=", 0, index), self.call("<", index, length))

    def guarded(self, guards, term):
        """The term may be bound outside its guards, which must not make it run."""
        test = reduce(lambda a, b: self.call("&&", a, b), guards)
        name = self.named(term, is_guarded=True, is_visible=False)
        if self.one_in(4):
            self.kept.add(name.note)
        try:
            fallback = self.leaf(name.type)
        except Reject:
            fallback = self.leaf(without_sizes(name.type))
        return self.choice(test, name, fallback)

    def is_regular(self, term, parameters):
        """Whether a lambda's result is likely to have the same sizes at every call."""
        if is_flat(term.type) or (self.may_fail and self.one_in(4)):
            return True
        first = min(int(name[1:]) for parameter in parameters for name in parameter.free)
        return all(len(size) == 2 or size[2] < first for size in all_sizes(self.named(term).type))
