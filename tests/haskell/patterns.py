"""Random patterns. Each function adds the variables that it binds to `scope`."""

from .datatypes import CHAR, DOUBLE, INT, INTEGER

_LITERALS = {
    INT: ("0", "1", "2", "(-1)"),
    INTEGER: ("0", "1", "(-2)"),
    DOUBLE: ("0", "0.5", "(-1)"),
    CHAR: ("'a'", "' '"),
}


def variable(w, type_, scope):
    scope[name := w.fresh("v")] = type_
    return name


def irrefutable(w, type_, scope):
    constructors = w.universe.constructors(type_)
    if len(constructors) == 1 and not w.one_in(3):
        inner = _constructed(w, constructors[0], scope, irrefutable)
        return f"(~{inner})" if w.one_in(5) else inner
    name = variable(w, type_, scope)
    return f"({name} :: {type_})" if w.one_in(10) else name


def refutable(w, type_, scope, depth=2):
    def inner(w, type_, scope):
        if depth and w.one_in(2):
            return refutable(w, type_, scope, depth - 1)
        return "_" if w.one_in(5) else variable(w, type_, scope)

    if type_ in _LITERALS and not w.one_in(3):
        return w.rng.choice(_LITERALS[type_])
    if type_.name == "[]":
        elements = [inner(w, type_.parts[0], scope) for _ in range(w.rng.randrange(3))]
        if elements and not w.one_in(3):
            return f"({' : '.join([*elements, variable(w, type_, scope)])})"
        return f"[{', '.join(elements)}]"
    if not (constructors := w.universe.constructors(type_)):
        return variable(w, type_, scope)
    text = _constructed(w, w.rng.choice(constructors), scope, inner)
    return f"{variable(w, type_, scope)}@{text}" if w.one_in(8) else text


def covering(w, constructor, scope):
    """It matches every value that the constructor makes."""
    return _constructed(w, constructor, scope, irrefutable)


def _constructed(w, constructor, scope, inner):
    fields = dict(zip(constructor.labels, constructor.fields, strict=False))
    # One pattern may not bind a label twice.
    if not fields or w.one_in(3) or fields.keys() & scope.keys():
        return constructor.applied([inner(w, type_, scope) for type_ in constructor.fields])
    label = w.rng.choice(constructor.labels)
    if w.one_in(3):
        return f"({constructor.name} {{ {label} = {inner(w, fields[label], scope)} }})"
    is_wild = w.one_in(2)
    scope |= fields if is_wild else {label: fields[label]}
    return f"({constructor.name} {{{'..' if is_wild else label}}})"
