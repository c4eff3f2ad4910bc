"""Writes a call of any function from its type, around one argument that is given: the subject."""

from .datatypes import (
    TEXT,
    Array,
    Complex,
    Function,
    Product,
    array,
    base,
    is_flat,
    rank,
    sizes,
    variables,
)
from .hints import ADAPTERS, MAKERS, REAL_ONLY, WRAPPERS, hints_for
from .signatures import LIFTED
from .writer import Reject, require


class Call:
    """A call that is being filled in. Hints may add `guards`, and set the `result`'s type."""

    def __init__(self, w, signature):
        self.w, self.signature, self.instance = w, signature, w.instance(signature)
        self.declared, self.hints = signature.type.parameters, hints_for(signature)
        self.arguments = [None] * len(self.declared)
        self.sizes, self.guards, self.result = {}, [], None
        self.subject = self.place = None

    def take(self, subject):
        """Finds a parameter for the subject, and says whether there is one."""
        places = [k for k, (word, _) in enumerate(self.hints) if word not in MAKERS]
        self.w.random.shuffle(places)
        if not self.w.one_in(6):
            places.sort(key=lambda k: -rank(self.declared[k]))
        for k in places:
            if self.instance.unify(self.declared[k], subject.type):
                self.subject, self.place = subject, k
                self._note_sizes(k, subject)
                return True
        return False

    def give(self, wanted):
        """Says whether the result can have this type."""
        return self.instance.unify(self.signature.type.result, self.w.with_sizes(wanted))

    def write(self):
        if self.signature.name in WRAPPERS:
            return WRAPPERS[self.signature.name](self)
        self.fill()
        if self.signature.name in LIFTED:
            self._vary_ranks()
        term = self.bare()
        if not self.guards:
            return term
        return self.w.guarded(self.guards, term)

    def fill(self):
        plain = [k for k, (word, _) in enumerate(self.hints) if not word]
        functions = [k for k in plain if isinstance(self.declared[k], Function)]
        data = sorted(set(plain) - set(functions), key=lambda k: -rank(self.declared[k]))
        for k in data + [k for k, (word, _) in enumerate(self.hints) if word]:
            self.arguments[k] = self._data(k)
        while functions:
            functions.sort(key=lambda k: not self._is_ready(self.declared[k]))
            k = functions.pop(0)
            self.arguments[k] = self._function(self.declared[k])

    def bare(self):
        """The call, without its guards."""
        result = self.result
        if not result and self.signature.open_variables:
            result = self.closed(self.signature.type.result, only_elements=True)
            # A number that stands for an array has no shape.
            numbers = self.signature.open_variables - dict(self.signature.elements).keys()
            require(self.signature.name == "error" or all(is_flat(self.closed(v)) for v in numbers))
        term = self.w.call(self.signature, *self.arguments, result=result)
        require(self.signature.name not in REAL_ONLY or not isinstance(base(term.type), Complex))
        return term

    @property
    def array(self):
        """The last argument so far that is an array."""
        return next(x for x in self.arguments[::-1] if isinstance(getattr(x, "type", 0), Array))

    def closed(self, declared, only_elements=False):
        """The type, after a choice for each of its variables that is still open."""
        w, elements = self.w, dict(self.signature.elements)
        for variable in sorted(variables(declared), key=lambda variable: variable.name):
            if variable in self.instance.values:
                continue
            if variable in elements:
                element = self.closed(elements[variable], only_elements=True)
                type_ = w.array_of(element, w.pick(1, 1, 2, 2, 0, 3))
            elif only_elements:
                type_ = w.element(variable.classes)
                require(not (w.haskell and isinstance(type_, Complex)))
            else:
                near = [t for t in self._near() if w.admits(t, variable.classes)]
                type_ = w.pick(*near) if near and not w.one_in(4) else w.data(variable.classes)
            require(self.instance.unify(variable, type_))
        return self.instance[declared]

    def _near(self):
        """The types that need the least conversion to meet those that are already chosen."""
        chosen = list(self.instance.values.values())
        return chosen * 2 + [base(type_) for type_ in chosen]

    @property
    def is_sideways(self):
        """Whether it works on some array that is not the subject."""
        return not rank(self.declared[self.place]) and any(map(rank, self.declared))

    def _note_sizes(self, k, term):
        for letter, size in zip(self.hints[k][1], sizes(term.type), strict=False):
            self.sizes.setdefault(letter, size)

    def wanted(self, k):
        """The type of an argument, with the sizes that it shares with others."""
        type_, letters = self.closed(self.declared[k]), self.hints[k][1]
        own = sizes(type_)
        return array(base(type_), [*map(self.sizes.get, letters), *own[len(letters) :]])

    def _data(self, k):
        w, word = self.w, self.hints[k][0]
        given = self.subject if k == self.place else None
        if word in MAKERS:
            return MAKERS[word](self, k)
        if self.declared[k] == TEXT:
            return w.text("refused")
        if word:
            return ADAPTERS[word](self, given, self.wanted(k))
        if not given:
            given = w.other(self.wanted(k))
            if not is_flat(given.type):
                given = w.named(given)
            self._note_sizes(k, given)
        return given

    def _vary_ranks(self):
        """An operand of arithmetic may be a bare number, or lack leading axes."""
        w, other = self.w, 1 - (self.place or 0)
        type_ = self.arguments[1 - other].type
        if w.one_in(2.5):
            self.arguments[other] = w.constant(type_)
        elif rank(type_) and w.one_in(3):
            kept = sizes(type_)[w.random.randint(1, rank(type_)) :]
            self.arguments[other] = w.other(array(base(type_), kept))

    def _is_ready(self, declared):
        return all(map(self.instance.is_closed, declared.parameters))

    def _function(self, declared):
        w, result = self.w, declared.result

        def write(*parameters):
            if self.instance.is_closed(result):
                return w.body(parameters, self.instance[result])
            term = w.body(parameters, None)
            is_regular = isinstance(result, Array) or w.is_regular(term, parameters)
            if (
                is_regular
                and not isinstance(result, Product)
                and self.instance.unify(result, term.type)
            ):
                return term
            return w.coerced(term, self.closed(result))

        function = w.function([self.closed(type_) for type_ in declared.parameters], write)
        if not self.instance.unify(declared, function.type):
            raise Reject
        return function
