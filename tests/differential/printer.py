"""Writes terms as Arr, which for a part of them is also Haskell."""

import math

from .datatypes import variables
from .signatures import LIFTED

_ATOM, _APPLICATION, _OPERATION = range(3)
_BETWEEN = {"div", "mod", "quot", "rem", "xor", "elem", "shiftL", "shiftR", "seq"}
_RANGES = {
    "enumFrom": "[{} ..]",
    "enumFromThen": "[{}, {} ..]",
    "enumFromTo": "[{} .. {}]",
    "enumFromThenTo": "[{}, {} .. {}]",
}


def show(term, loosest=_OPERATION):
    """In brackets, if it binds less tightly than `loosest`."""
    text, looseness = _FORMS[term.form](term, *term.parts)
    return text if looseness <= loosest else f"({text})"


def definition(name, patterns, body):
    """The lines of a top-level definition: its tests are guards, and its `let`s a `where`."""
    local = []
    while body.form == "let":
        pattern, value, body = body.parts
        first, *rest = _clause(show(pattern), value, pattern.form == "name")
        local += [first, *rest]
    lines = _clause(" ".join([name, *(show(pattern, _ATOM) for pattern in patterns)]), body)
    if len(local) == 1:
        return [*lines, f"  where {local[0]}"]
    return lines + ["  where"] * bool(local) + [f"    {line}" for line in local]


def declaration(signature):
    """The lines of a function of the program's own."""
    *patterns, body = signature.body.parts
    lines = definition(signature.name, patterns, body)
    if not signature.is_declared:
        return lines
    constraints = [f"{name} {v}" for v in variables(signature.type) for name in _written(v.classes)]
    context = f"({', '.join(constraints)}) => " * bool(constraints)
    return [f"{signature.name} :: {context}{signature.type}", *lines]


def _written(classes):
    names = [name for name in ("RealFloat", "Integral") if name in classes]
    return names or [name for name in ("Num", "Ord", "Eq") if name in classes]


def _clause(left, body, has_guards=True):
    arms = []
    while has_guards and body.form == "if":
        test, then, body = body.parts
        arms.append(f"  | {show(test, _guard(test))} = {show(then)}")
    return [left, *arms, f"  | otherwise = {show(body)}"] if arms else [f"{left} = {show(body)}"]


def _guard(test):
    return _OPERATION if test.form == "call" else _APPLICATION


def _is_operator(name):
    return not name[0].isalpha()


def _infix(name):
    return name if _is_operator(name) else f"`{name}`"


def _applied(name, arguments):
    head = f"({name})" if _is_operator(name) else name
    text = " ".join([head, *(show(argument, _ATOM) for argument in arguments)])
    return text, _APPLICATION if arguments else _ATOM


def _literal(term):
    if isinstance(term.note, str):
        return f'"{term.note}"', _ATOM
    return str(term.note), _ATOM if math.copysign(1, term.note) > 0 else _OPERATION


def _call(term, *arguments):
    name = term.callee
    if name in _RANGES:
        return _RANGES[name].format(*(show(part, _APPLICATION) for part in arguments)), _ATOM
    if len(arguments) == 2 and (_is_operator(name) or name in _BETWEEN):
        left, right = (show(part, _APPLICATION) for part in arguments)
        return f"{left} {_infix(name)} {right}", _OPERATION
    return _applied(name, arguments)


def _lambda(term, *parts):
    *patterns, body = parts
    if term.note and body.callee and (short := _point_free(patterns, body)):
        return short
    return f"\\{' '.join(show(p, _ATOM) for p in patterns)} -> {show(body)}", _OPERATION


def _point_free(patterns, body):
    """A partial application or a section that means the lambda, if there is one."""
    names = [pattern.note for pattern in patterns if pattern.form == "name"]
    if len(names) < len(patterns) or body.callee in _RANGES:
        return None

    def is_passed(passed, others):
        is_same = [term.note if term.form == "name" else None for term in passed] == names
        return is_same and all(term.free.isdisjoint(names) for term in others)

    first, last = body.parts[: -len(names)], body.parts[-len(names) :]
    is_infix = len(body.parts) == 2 and (_is_operator(body.callee) or body.callee in _BETWEEN)
    if is_passed(last, first):
        if is_infix and first:
            return f"({show(first[0], _APPLICATION)} {_infix(body.callee)})", _ATOM
        # By itself, an operator takes operands of one rank.
        is_lifted = body.callee in LIFTED and body.parts[0].type != body.parts[1].type
        return None if is_lifted else _applied(body.callee, first)
    if is_infix and body.callee != "-" and is_passed(body.parts[:1], body.parts[1:]):
        return f"({_infix(body.callee)} {show(body.parts[1], _APPLICATION)})", _ATOM
    return None


def _product(term, *fields):
    record = term.type.record
    if not record:
        return f"({', '.join(map(show, fields))})", _ATOM
    if not (term.note and record.labels):
        return _applied(record.constructor, fields)
    pairs = reversed(list(zip(record.labels, fields, strict=True)))
    named = ", ".join(f"{label} = {show(field)}" for label, field in pairs)
    return f"{record.constructor} {{{named}}}", _APPLICATION


def _update(term, record, field):
    label = term.type.record.labels[term.note]
    return f"{show(record, _ATOM)} {{{label} = {show(field)}}}", _APPLICATION


def _case(_, array, empty, other):
    first, rest, body = other.parts
    arms = f"[] -> {show(empty)}; {show(first, _ATOM)} : {show(rest)} -> {show(body)}"
    return f"case {show(array)} of {{ {arms} }}", _OPERATION


def _comprehension(_, meaning):
    """`concatMap`s that end in a `map` are generators, and a `filter` of a source is a guard."""
    qualifiers, rest = [], meaning
    while rest.callee in ("map", "concatMap"):
        is_last, (function, source) = rest.callee == "map", rest.parts
        pattern, rest = function.parts
        guards = []
        if source.callee == "filter" and source.parts[0].parts[0].free == pattern.free:
            guards, source = [source.parts[0].parts[1]], source.parts[1]
        qualifiers.append(f"{show(pattern)} <- {show(source, _APPLICATION)}")
        qualifiers += [show(guard, _guard(guard)) for guard in guards]
        while rest.form == "let":
            bound, value, rest = rest.parts
            qualifiers.append(f"let {{ {show(bound)} = {show(value)} }}")
        if is_last:
            return f"[{show(rest)} | {', '.join(qualifiers)}]", _ATOM
    return show(meaning), _OPERATION


def _loop(term, *parts):
    *functions, start = parts
    clauses = []
    for name, function in zip(term.note, functions, strict=True):
        *patterns, body = function.parts
        if term.form == "recursion" and function.note:
            clauses.append(f"{name} :: {function.type}")
        lines = _clause(_applied(name, patterns)[0], body)
        clauses.append(" ".join(line.strip() for line in lines))
    return f"let {{ {'; '.join(clauses)} }} in {show(start)}", _OPERATION


_FORMS = {
    "name": lambda term: (term.note, _ATOM),
    "literal": _literal,
    "annotated": lambda term, inner: (f"({show(inner, _guard(inner))} :: {term.type})", _ATOM),
    "call": _call,
    "lambda": _lambda,
    "let": lambda _, *parts: ("let {} = {} in {}".format(*map(show, parts)), _OPERATION),
    "if": lambda _, *parts: ("if {} then {} else {}".format(*map(show, parts)), _OPERATION),
    "case": _case,
    "product": _product,
    "update": _update,
    "list": lambda _, *items: (f"[{', '.join(map(show, items))}]", _ATOM),
    "comprehension": _comprehension,
    "loop": _loop,
    "recursion": _loop,
    **dict.fromkeys(("jump", "invoke", "unending"), lambda term, *xs: _applied(term.note, xs)),
}
