"""The plainest terms of a wanted type, and plain ways from a term of one type to another."""

from .datatypes import (
    BOOL,
    COMPLEX,
    DOUBLE,
    DTYPES,
    INT,
    NARROW,
    Array,
    Complex,
    Product,
    Variable,
    array,
    base,
    classes,
    fits,
    rank,
    resized,
    sizes,
    variables,
)
from .inputs import HUGE
from .terms import Term
from .writer import Writer, require

_WHOLE = (1, 1, 0, 2, 2, 3, 7, 100, -1, -5)
_FRACTIONS = (1, 1, 0, 2, 2, 0.5, 0.1, -1, -2.5, -0.0, 1000)
_LENGTHS = (3, 3, 2, 2, 1, 4, 8, 17)


def has(type_, *names):
    return classes(type_).issuperset(names)


class Leaves(Writer):
    elements = (INT,)  # the types that most of the program's numbers have

    # Types

    def all_elements(self, wanted=frozenset()):
        return [t for t in DTYPES if wanted <= classes(t) and not (self.haskell and t in NARROW)]

    def element(self, wanted=frozenset()):
        usual = [t for t in (*self.elements * 4, INT, BOOL) if wanted <= classes(t)]
        return self.pick(*usual or self.all_elements(wanted))

    def any_size(self):
        near = [size for term in self.visible[-2:] for size in sizes(term.type)]
        given = self.dimensions * 3 if self.within is None else near * 2
        return self.pick(*given, *given[:3], *near, (self.pick(*_LENGTHS),) * 2)

    def array_of(self, element, axes):
        return array(element, [self.any_size() for _ in range(axes)])

    def with_sizes(self, type_):
        return resized(type_, lambda size: size or self.any_size())

    # Terms

    def constant(self, type_):
        """A Python number that the type holds."""
        numbers = _FRACTIONS if has(type_, "Fractional") else _WHOLE
        is_signed = not variables(type_) and not str(base(type_)).startswith("Word")
        return self.pick(*(x for x in numbers if is_signed or str(x)[0] != "-"))

    def literal(self, type_):
        if type_ == BOOL:
            return self.truth(self.one_in(2))
        if type_ in COMPLEX and not self.one_in(3):
            return self.call(":+", self.literal(type_.part), self.constant(type_))
        if has(type_, "Bounded") and self.one_in(10):
            return self.call(self.pick("minBound", "maxBound"), result=type_)
        return self.number(self.constant(type_), type_)

    def offset(self):
        """An Int that is mostly small, and otherwise near the ends of its type."""
        if self.one_in(2) and (name := self.argument(INT, "offset")):
            return name
        return self.number(
            self.pick(*HUGE) if self.one_in(6) else self.pick(1, 1, 2, 3, 0, -1), INT
        )

    def leaf(self, wanted):
        """Mostly a recent name; or else an argument, a literal or an array of those."""
        names = [term for term in self.visible if fits(term.type, wanted)]
        if names and (variables(wanted) or not self.one_in(3)):
            return self.pick(*names, *names[-3:] * 2)
        wanted = self.with_sizes(wanted)
        odds = 16 if isinstance(wanted, Array) else 1.5
        if not self.one_in(odds) and (name := self.argument(wanted)):
            return name
        match wanted:
            case Array(row, size) if self.one_in(3) or variables(row):
                return self.call("replicate", self.size(size), self.leaf(row))
            case Array(row, size):
                return self.call("generate", self.size(size), lambda i: self.coerced(i, row))
            case Product(fields):
                return self.product(wanted, map(self.leaf, fields))
        require(not isinstance(wanted, Variable))
        return self.literal(wanted)

    def product(self, type_, fields):
        return Term("product", type_, tuple(fields), self.one_in(2))

    def coerced(self, term, wanted):
        """A term of the wanted type and sizes, whose value depends on this one."""
        if isinstance(term.type, Array | Product) and term.form != "product":
            term = self.named(term)
        if fits(term.type, wanted):
            return term
        if isinstance(wanted, Product):
            given = [*self.fields(term)] if isinstance(term.type, Product) else [term]
            given += [None] * len(wanted.fields)
            pairs = zip(given, wanted.fields, strict=False)
            return self.product(
                wanted, [self.coerced(x, t) if x else self.leaf(t) for x, t in pairs]
            )
        if isinstance(term.type, Product):
            first, second = self.random.sample(2 * self.fields(term), 2)
            result = self.coerced(first, wanted)
            return result if first is second else self.mixed(result, second)
        if isinstance(wanted, Array):
            if isinstance(term.type, Array) and wanted.size in (None, term.type.size):
                return self.call("map", lambda x: self.coerced(x, wanted.row), term)
            return self.mixed(self.leaf(wanted), term)
        if isinstance(term.type, Array):
            return self.coerced(self._summary(term, wanted), wanted)
        return self._converted(term, wanted)

    def _summary(self, xs, wanted):
        row = xs.type.row
        if self.one_in(5):
            return self.call("length", xs)
        if wanted == BOOL:
            return self.call(self.pick("any", "all"), lambda x: self.coerced(x, BOOL), xs)
        if rank(row) and has(base(row), "Element") and not self.haskell and self.one_in(1.5):
            return self._summary(self.named(self.call(self.pick("flatten", "concat"), xs)), wanted)
        if row != INT and (rank(row) or not has(row, "Fractional")):
            xs = self.call("map", lambda x: self.coerced(x, INT), xs)
        return self.call("sum", xs)

    def _converted(self, x, wanted):
        source = x.type
        if isinstance(source, Complex):
            return self.coerced(self.call(self.pick("realPart", "imagPart"), x), wanted)
        if source == BOOL:
            return self.choice(x, self.leaf(wanted), self.leaf(wanted))
        if isinstance(wanted, Complex):
            return self.call(":+", self.coerced(x, wanted.part), self.constant(wanted))
        if wanted == BOOL and has(source, "Num", "Ord"):
            return self.call(self.pick(">", ">", "<", "<=", "/="), x, self.pick(1, 2, 0, 3))
        if wanted == BOOL:
            return self.call("==", x, self.leaf(source)) if has(source, "Eq") else self.leaf(BOOL)
        if not isinstance(wanted, Variable):
            if has(source, "Integral"):
                return self.call("fromIntegral", x, result=wanted)
            if has(source, "RealFrac") and has(wanted, "Integral"):
                return self.call("truncate", x, result=wanted)
            if has(source, "RealFrac") and not (self.haskell and variables(source)):
                return self.call("realToFrac", x, result=wanted)
        return self._converted(self._converted(x, BOOL), wanted)

    def mixed(self, term, other):
        """A term of the first one's type and sizes, whose value depends on both."""
        type_ = term.type
        if type_ == BOOL:
            return self.call(self.pick("/=", "&&", "||"), term, self.coerced(other, BOOL))
        if isinstance(type_, Product):
            *first, last = self.fields(term)
            return self.product(type_, [*first, self.mixed(last, other)])
        operator = self.pick("+", "+", "-", "*")
        if not isinstance(type_, Array):
            if has(type_, "Num"):
                return self.call(operator, term, self.coerced(other, type_))
            return self.choice(self.coerced(other, BOOL), term, self.leaf(type_))
        term = self.named(term)
        if isinstance(other.type, Array):
            other = self.named(other)
            if other.type.size == term.type.size:
                if self.admits(type_, {"Num"}) and fits(other.type, term.type):
                    return self.call(operator, term, other)
                return self.call("zipWith", self.mixed, term, other)
            other = self.coerced(other, base(type_) if has(type_, "Num") else DOUBLE)
        if has(type_, "Num") and not self.haskell and self.one_in(1.5):
            return self.call(operator, term, self.coerced(other, base(type_)))
        other = self.named(other)
        return self.call("map", lambda x: self.mixed(x, other), term)
