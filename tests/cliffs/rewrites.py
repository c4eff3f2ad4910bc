"""The programs that differ from one by a `materialize` or a `seq`, each with its description."""

from dataclasses import replace
from functools import cache
from textwrap import shorten

from differential.datatypes import Function, is_flat
from differential.printer import show
from differential.signatures import library
from differential.terms import Term


def with_materialize(program):
    for owner, path, term, _ in _places(program):
        holds_arrays = not isinstance(term.type, Function) and not is_flat(term.type)
        if holds_arrays and term.form not in ("name", "let", "annotated") and _may_wrap(term):
            changed = _replaced(program, owner, path, _call("materialize", term))
            yield f"materialize around `{_brief(term)}`", changed


def with_seq(program):
    """Before the branch; and where the variable is bound, which may be outside a loop."""
    forced = set()
    for owner, path, term, bindings in _places(program):
        for name in sorted(_in_one_arm(term) & bindings.keys()):
            variable, body_path, body = bindings[name]
            places = [(path, term, f"before `{_brief(term)}`"), (body_path, body, "at its binding")]
            for at, inner, where in places:
                if (owner, at, name) not in forced:
                    forced.add((owner, at, name))
                    changed = _replaced(program, owner, at, _call("seq", variable, inner))
                    yield f"seq of `{name}` {where}", changed


def _in_one_arm(term):
    if term.form in ("if", "case"):
        test, first, second = term.parts
        return (first.free ^ second.free) - test.free
    if term.callee in ("&&", "||"):
        return term.parts[1].free - term.parts[0].free
    return frozenset()


def _may_wrap(term):
    """A jump has to stay a tail call."""
    jumps = {inner.note for inner in term.walk() if inner.form in ("jump", "unending")}
    return term.callee != "materialize" and jumps.isdisjoint(term.free)


def _call(name, *arguments):
    return Term("call", arguments[-1].type, arguments, library()[name])


def _brief(term):
    return shorten(show(term), 70, placeholder=" ...")


def _places(program):
    """Each term but the patterns, after its function (`None` for `f`) and its path from there.

    With it come the names that `let`s bind around it, each with its term and its scope's place.
    """

    def visit(term, path, bindings):
        yield path, term, bindings
        for k in range(term.patterns, len(term.parts)):
            part, inner = term.parts[k], bindings
            if term.form == "let" and k == 2:
                names = (name for name in term.parts[0].walk() if name.form == "name")
                inner = bindings | {name.note: (name, (*path, k), part) for name in names}
            yield from visit(part, (*path, k), inner)

    for owner in [None, *(function for function in program.functions if function.body)]:
        for place in visit((owner or program).body, (), {}):
            yield owner, *place


def _replaced(program, owner, path, new):
    def at(term, path):
        if not path:
            return new
        k, *rest = path
        return term.with_parts((*term.parts[:k], at(term.parts[k], rest), *term.parts[k + 1 :]))

    @cache
    def function(old):
        return replace(old, body=relinked(at(old.body, path) if old is owner else old.body))

    def relinked(term):
        is_own = term.form == "call" and term.note.body
        term = term.with_parts(map(relinked, term.parts))
        return replace(term, note=function(term.note)) if is_own else term

    return replace(program, body=relinked(program.body) if owner else at(program.body, path))
