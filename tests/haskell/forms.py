"""The expressions that bind variables. Each gives a term of the type, or `None` if it has none."""

from . import patterns
from .datatypes import BOOL, INT, Type
from .programs import Term


class _Parts(list):
    """Collects a term's parts."""

    def __init__(self, w, depth):
        self.w, self.depth = w, depth

    def hole(self, type_, scope, less=1):
        self.append(self.w.term(type_, scope, self.depth - less))
        return f"${len(self)}"

    def term(self, form, type_, scope, *notes):
        return Term(form, type_, (*self,), frozenset(scope), frozenset(notes))


def _guard(w, parts, scope):
    if not w.one_in(3):
        return parts.hole(BOOL, scope, 2)
    value = parts.hole(type_ := w.matchable(scope), scope, 2)
    return f"{patterns.refutable(w, type_, scope)} <- {value}"


def _arms(w, parts, subjects, type_, scope, arrow):
    """Pairs of patterns and what follows them. Guards fall through, but no value goes unmatched."""

    def arm(write, is_guarded):
        inner = dict(scope)
        left, right = " ".join(write(subject, inner) for subject in subjects), ""
        for _ in range(w.rng.randint(1, 2) if is_guarded else 0):
            own = dict(inner)
            guards = ", ".join(_guard(w, parts, own) for _ in range(w.rng.choice([1, 1, 2])))
            right += f" | {guards} {arrow} {parts.hole(type_, own, 2)}"
        return left + (right or f" {arrow} {parts.hole(type_, inner, 2 - w.one_in(2))}")

    def refutable(subject, inner):
        return patterns.refutable(w, subject, inner)

    arms = [arm(refutable, w.one_in(3)) for _ in range(w.rng.randint(1, 2))]
    constructors = w.universe.constructors(subjects[0])
    if len(subjects) > 1 or not 0 < len(constructors) < 4 or w.one_in(2):
        return [*arms, arm(lambda subject, inner: patterns.variable(w, subject, inner), False)]
    return arms[1:] + [
        arm(lambda _, inner, c=c: patterns.covering(w, c, inner), False)
        for c in w.rng.sample(constructors, len(constructors))
    ]


def case(w, type_, scope, depth):
    parts, subject = _Parts(w, depth), w.matchable(scope)
    if w.one_in(4):
        subject = Type(",", (subject, w.matchable(scope)))
    value = parts.hole(subject, scope, 1 + w.one_in(2))
    arms = "; ".join(_arms(w, parts, [subject], type_, scope, "->"))
    return parts.term(f"case {value} of {{ {arms} }}", type_, scope)


def function(w, type_, scope, depth):
    """A lambda, a `\\case`, or a local function of several clauses."""
    parts, (*parameters, result) = _Parts(w, depth + 1), type_.parts
    if depth > 0 and not w.is_near_limits and w.one_in(3):
        if len(parameters) == 1 and w.one_in(2):
            arms = "; ".join(_arms(w, parts, parameters, result, scope, "->"))
            return parts.term(f"\\case {{ {arms} }}", type_, scope)
        name = w.fresh("g")
        clauses = [f"{name} {arm}" for arm in _arms(w, parts, parameters, result, scope, "=")]
        clauses = [f"{name} :: {type_}"] * w.one_in(2) + clauses
        return parts.term(f"let {{ {'; '.join(clauses)} }} in {name}", type_, scope)
    inner = dict(scope)
    left = " ".join(patterns.irrefutable(w, parameter, inner) for parameter in parameters)
    return parts.term(f"\\{left} -> {parts.hole(result, inner)}", type_, scope)


def branch(w, type_, scope, depth):
    parts = _Parts(w, depth)
    if w.one_in(2):
        holes = [parts.hole(t, scope) for t in (BOOL, type_, type_)]
        return parts.term("if {} then {} else {}".format(*holes), type_, scope)
    arms = ""
    for _ in range(2):
        inner = dict(scope)
        arms += f"| {_guard(w, parts, inner)} -> {parts.hole(type_, inner, 2)} "
    return parts.term(f"if {arms}| otherwise -> {parts.hole(type_, scope)}", type_, scope)


def binding(w, type_, scope, depth):
    parts, inner, bound = _Parts(w, depth), dict(scope), w.any_type()
    value = parts.hole(bound, scope)
    # A label that is bound here would hide the one that `value` may use.
    left = patterns.irrefutable(w, bound, inner) if bound.name == "," else None
    if not left or "::" in left or "{" in left:
        inner = dict(scope)
        left = patterns.variable(w, bound, inner)
    form = f"let {{ {left} = ({value} :: {bound}) }} in {parts.hole(type_, inner)}"
    return parts.term(form, type_, scope)


def construction(w, type_, scope, depth):
    if not (constructors := w.universe.constructors(type_)):
        return None
    parts, c = _Parts(w, depth), w.rng.choice(constructors)
    if c.labels and w.one_in(2):
        k = w.rng.randrange(len(c.labels))
        if len(constructors) == 1 and c.labels[k] not in scope and w.one_in(2):
            old, new = parts.hole(type_, scope), parts.hole(c.fields[k], scope)
            return parts.term(f"{old} {{ {c.labels[k]} = {new} }}", type_, scope)
        names = [w.fresh("v") for _ in c.fields]
        values = " ".join(parts.hole(t, scope) for t in c.fields)
        lets = "; ".join(f"{label} = {x}" for label, x in zip(c.labels, names, strict=True))
        form = f"(\\{' '.join(names)} -> let {{ {lets} }} in {c.name} {{..}}) {values}"
        return parts.term(form, type_, scope)
    form = w.built(type_, c, [parts.hole(t, scope) for t in c.fields])
    return parts.term(f"{form} :: {type_}" if type_.parts else form, type_, scope)


def statements(w, type_, scope, depth):
    """A `do` block, or a comprehension."""
    if type_.name not in ("[]", "Maybe", "Either", "Logged"):
        return None
    parts, inner, lines = _Parts(w, depth), dict(scope), []
    is_comprehension = type_.name == "[]" and w.one_in(2)
    for k in range(count := w.rng.randint(1, 2)):
        element = w.some_type({"Flat"}, inner)
        value = parts.hole(Type(type_.name, (*type_.parts[:-1], element)), inner, 1 + k)
        may_fail = type_.name in ("[]", "Maybe") and w.one_in(2)
        left = (patterns.refutable if may_fail else patterns.irrefutable)(w, element, inner)
        lines.append(f"{left} <- {value}")
        if is_comprehension and w.one_in(2):
            lines.append(parts.hole(BOOL, inner, 2))
        elif w.one_in(4):
            value = parts.hole(INT, inner, 2)
            lines.append(f"let {{ {patterns.variable(w, INT, inner)} = ({value} :: Int) }}")
    notes = ["slow"] * (type_.name == "[]")
    if is_comprehension:
        form = f"[{parts.hole(type_.parts[0], inner)} | {', '.join(lines)}]"
        return parts.term(form, type_, scope, *notes * (count > 1 or len(scope) > 3))
    last = (
        parts.hole(type_, inner, 2) if w.one_in(2) else f"pure {parts.hole(type_.parts[-1], inner)}"
    )
    return parts.term(f"do {{ {'; '.join([*lines, last])} }}", type_, scope, *notes)


FORMS = (case, case, case, branch, binding, construction, construction, statements, statements)
