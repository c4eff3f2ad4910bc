"""Makes a program with a fault smaller, by putting smaller terms in the place of its own."""

import time
from dataclasses import replace

from .agreement import verdicts
from .programs import Term
from .table import names_in

_BATCH = 8  # candidates in one run of GHC


def _smaller(term):
    """Each term that one change makes of this one."""
    for inner in term.walk():
        is_closed = names_in(inner.text()) & inner.scope <= term.scope
        if inner is not term and inner.type == term.type and is_closed:
            yield inner
    if term.parts and (plain := _plain(term.type)):
        yield Term(f"{plain} :: {term.type}", term.type)
    for k, part in enumerate(term.parts):
        for other in _smaller(part):
            yield replace(term, parts=(*term.parts[:k], other, *term.parts[k + 1 :]))


def _plain(type_):
    return {"Int": "1", "Integer": "1", "Bool": "True", "[]": "[]", "Maybe": "Nothing"}.get(
        type_.name
    )


def shrink(program, verdict, names, seconds):
    """A program with the same fault, and its verdict."""
    deadline, tried = time.monotonic() + seconds, set()
    while time.monotonic() < deadline:
        bodies = {body.text(): body for body in _smaller(program.body)}
        texts = sorted(bodies.keys() - tried, key=lambda text: (len(text), text))[:_BATCH]
        if not (candidates := [replace(program, body=bodies[text]) for text in texts]):
            break
        found = verdicts(candidates, lambda _: names)
        for text, candidate, own in zip(texts, candidates, found, strict=True):
            tried.add(text)
            if own.fault == verdict.fault:
                program, verdict = candidate, own
                break
        found.close()
    return program, verdict
