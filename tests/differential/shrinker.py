"""Makes a program that fails smaller, one change to its tree at a time."""

import time
from dataclasses import replace
from functools import partial
from itertools import count, islice

from .datatypes import BOOL, TEXT, Function, classes, is_flat, resized, variables
from .programs import DIMENSIONS, Argument
from .terms import Term, pruned

_NUMBERS = count(100_000)
_NEAREST = 6  # of the parts that could stand in for a term


def shrink(program, fails, seconds=60):
    """The smallest program for which `fails` holds that is found in so much time on the clock."""
    deadline, tried, before = time.monotonic() + seconds, set(), None
    while program is not before:
        before = program
        for variants in _PASSES:
            position = 0  # after a success, a pass goes on from where it was
            while time.monotonic() < deadline:
                for candidate in islice(variants(program), position, None):
                    if (
                        candidate
                        and _size(candidate) < _size(program)
                        and str(candidate) not in tried
                    ):
                        tried.add(str(candidate))
                        if fails(candidate):
                            program, position = candidate, position * (variants is not _as_results)
                            break
                    position += 1
                    if time.monotonic() > deadline:
                        return program
                else:
                    break
    return program


def _size(program):
    costs = {"let": 2, "name": 0.9}
    notes = (not program.is_dense) + (program.schedule != "locality")
    notes += ("named sizes" in program.traits) + len(program.arguments) / 100
    return sum(costs.get(term.form, 1) for term in program.terms) + notes


def _with_body(program, body):
    """A name that nothing binds becomes an argument, if it is a spare one."""
    body = pruned(body)
    new = {t.note: t.type for t in body.walk() if t.form == "name" and t.note == _spare(program)}
    arguments = [*program.arguments, *(Argument(*pair) for pair in new.items())]
    arguments = tuple(argument for argument in arguments if argument.name in body.free)
    return (
        replace(program, body=body, arguments=arguments)
        if len(arguments) == len(body.free)
        else None
    )


def _spare(program):
    taken = {argument.name for argument in program.arguments}
    return next(name for k in count() if (name := f"x{k}") not in taken)


def _is_whole(term):
    """Whether it has a meaning and a type by itself."""
    is_value = not isinstance(term.type, Function) and term.form not in ("jump", "unending")
    return is_value and not term.is_open and term.type != TEXT


def _inner_terms(term):
    """Its parts at any depth, each under the bindings that are around it."""
    if term.form == "let":
        pattern, value, body = term.parts
        yield from (value, *_inner_terms(value)) if _is_whole(value) else ()
        for inner in [*_inner_terms(body), body][: None if _is_whole(body) else -1]:
            yield Term("let", inner.type, (pattern, value, inner))
    elif term.form == "recursion":
        *functions, body = term.parts
        for inner in _inner_terms(body):
            yield Term("recursion", inner.type, (*functions, inner), term.note)
        for function in functions:
            yield from _inner_terms(function)
    else:
        yield from filter(_is_whole, term.parts[term.patterns :])
        for part in term.parts[term.patterns :]:
            yield from _inner_terms(part)


def _as_results(program):
    """A part in place of the whole: the smallest first, in coarse steps and then in fine ones."""
    bodies = list(_inner_terms(program.body))
    for most in (4, 16, 64):
        found = (_with_body(program, body) for body in bodies[:: len(bodies) // most + 1])
        yield from sorted(filter(None, found), key=_size)


def _as_arguments(program, term, type_):
    if _is_whole(term) and term.parts and term.form != "let" and not variables(type_):
        given = resized(type_, lambda s: s if s in DIMENSIONS or (s and s == s[:1] * 2) else (3, 4))
        yield Term("name", given, note=_spare(program))


def _as_parts(_, term, type_):
    if _is_whole(term) and term.form != "let":
        inner = (part for part in _inner_terms(term) if part.type == type_)
        yield from islice((part for part in inner if pruned(part).free <= term.free), _NEAREST)


def _as_literals(_, term, type_):
    if not _is_whole(term) or variables(type_) or not is_flat(type_) or not term.free:
        return
    if type_ == BOOL:
        yield from (Term("literal", BOOL, note=value) for value in (True, False))
    elif "Num" in classes(type_):
        yield Term("annotated", type_, (Term("literal", type_, note=1),))


def _inlined(_, term, __):
    if term.form == "let" and term.parts[0].form == "name":
        yield term.parts[2].substitute(term.parts[0].note, term.parts[1])


def _changed(simpler, term, type_):
    """The term, with itself or one part made simpler. `type_` is its type with the probed sizes."""
    yield from simpler(term, type_)
    if term.form == "call" and (body := term.note.body):
        for changed in map(pruned, _changed(simpler, body, body.type)):
            if not changed.free:
                name = f"g{next(_NUMBERS)}"  # another call may still use the function as it was
                yield replace(term, note=replace(term.note, body=changed, name=name))
    for k in reversed(range(term.patterns, len(term.parts))):
        part = term.parts[k]
        is_bound = term.form == "let" and k == 1
        for changed in _changed(simpler, part, term.parts[0].type if is_bound else part.type):
            yield term.with_parts((*term.parts[:k], changed, *term.parts[k + 1 :]))


def _anywhere(simpler):
    def variants(program):
        bodies = _changed(partial(simpler, program), program.body, program.body.type)
        return (_with_body(program, body) for body in bodies)

    return variants


def _plainly_called(program):
    dense = tuple(replace(argument, layout="row-major") for argument in program.arguments)
    yield replace(program, arguments=dense)
    yield replace(program, schedule="locality")
    yield replace(program, traits=program.traits - {"named sizes"})


_PASSES = (
    _as_results,
    *map(_anywhere, (_as_arguments, _as_parts)),
    _plainly_called,
    *map(_anywhere, (_as_literals, _inlined)),
)
