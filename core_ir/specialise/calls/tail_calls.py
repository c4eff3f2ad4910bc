"""Tail calls become a loop.

A call from outside a recursive group specialises the group's bodies once, on variables. Inside,
a call of the group gives a `Jump`, and branches merge jumps like any other value. What comes out
says whether to go round again and with what, and otherwise what the result is:

    go i s | i == n = s                            while i /= n, with (i, s) from (0, 0):
           | otherwise = go (i + 1) (s + i)   =>     next (i + 1, s + i)
    go 0 0                                         the last s
"""

import itertools
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from functools import partial

from ....lang.diagnostics import compile_error
from ....lang.dtypes import BOOL, INT
from ....lang.source import Span
from ...nodes import Invoke, Node, Param, reachable
from ...rewrite import Substitution
from ...simplify import arrays, build, loops
from ...simplify.inductions import count_of
from ..base import combinators
from ..base.branches import as_jump, choose
from ..base.context import CallSite
from ..base.pending import ends_in_time, linear, too_deep
from ..base.shaping import settle, settle_state
from ..base.values import (
    Closure,
    Jump,
    Lazy,
    NotATailCall,
    Pending,
    Product,
    Value,
    apply,
    fields,
    force,
    leaves,
    not_data,
    refill,
    transform,
)
from .generators import generated

_MAX_MEMBERS = 1000
_depths = itertools.count()


@dataclass
class _Member:
    """One function of the group at one type: its arguments, as the variables in `state`."""

    arguments: Value
    state: tuple[Param, ...]


@dataclass
class _Loop:
    state: list[Param]
    firsts: list[Node]
    nexts: list[Node]

    def add(self, state: Sequence[Param], firsts: Sequence[Node], nexts: Sequence[Node]) -> None:
        self.state += state
        self.firsts += firsts
        self.nexts += nexts


class TailCalls:
    """One call of a recursive group from outside. `body` gives a member's function by its key.

    Unless it `may_defer` work, the calls in `1 + go n` and `x : go xs` are no jumps.
    """

    def __init__(self, site: CallSite, body: Callable[[Hashable], Value], may_defer: bool) -> None:
        self.site, self.body, self.may_defer = site, body, may_defer
        self.depth = next(_depths)
        self.keys: list[Hashable] = []

    def jump(self, key: Hashable, arity: int, span: Span) -> Closure:
        """What the group's own bodies see in place of the function."""

        def call(arguments: Sequence[Lazy]) -> Jump:
            if key not in self.keys:
                self.keys.append(key)
            if len(self.keys) > _MAX_MEMBERS:
                message = f"more than {_MAX_MEMBERS:,} functions, at all their types, form a loop"
                raise compile_error("LimitExceeded", message, span)
            k, given = self.keys.index(key), Product(tuple(map(force, arguments)))
            return Jump(self.depth, build.TRUE, build.const(k), {k: given}, None, span)

        return Closure(arity, call)

    def enter(self, key: Hashable, arguments: Sequence[Lazy]) -> Value:
        site = self.site
        self.keys.append(key)
        first: Value = Product(tuple(map(force, arguments)))
        first = settle_state(first, lambda state: self._run(0, state).arguments.get(0, state))
        tag = Param(INT)
        members, step = self._members(first, tag)
        if step.which is None:
            assert step.rest
            return self._without_loop(members[0], first, step.rest)
        firsts: list[Node] = [build.ZERO, *combinators.state_leaves(site, first, first)]
        firsts += [arrays.empty(p.dtype, p.rank) for member in members[1:] for p in member.state]
        state = [tag, *(param for member in members for param in member.state)]
        nexts = [step.which if len(members) > 1 else tag, *self._nexts(members, step)]
        loop = _Loop(state, firsts, nexts)
        if not step.pending:
            return self._result(loop, step.taken, step.rest)
        if not self.may_defer:
            raise NotATailCall(self.depth, step.pending.span)
        if not step.pending.is_prefix:
            return self._accumulated(loop, step, step.pending)
        return generated(site, state, firsts, nexts, step, step.pending)

    def _result(self, loop: _Loop, goes_on: Node, rest: Value | None) -> Value:
        site = self.site
        if rest and _shares_calls(rest, goes_on, loop.state, site.span):
            goes_on, rest = _with_result(loop, goes_on, rest, site.span)
        state, firsts = loop.state, tuple(loop.firsts)
        *lasts, ran = loops.loop_while(state, firsts, goes_on, tuple(loop.nexts), site.origin())
        if rest is None:
            return combinators.placeholder(site, site.result, lambda node: build.after([ran], node))

        at_exit = Substitution(dict(zip(state, lasts, strict=True)))
        changing = {p for p, last, was in zip(state, lasts, firsts, strict=True) if last is not was}

        def result(node: Node) -> Node:
            """One that reads none of the last state must still wait for the loop to end."""
            return build.after([ran] if node.free.isdisjoint(changing) else [], at_exit(node))

        return transform(result, rest)

    def _accumulated(self, loop: _Loop, step: Jump, pending: Pending) -> Value:
        """The state gains all that is pending, as `offset + scale * result`."""
        span = self.site.span
        units, (a, b, more) = leaves(pending.unit, span), leaves(pending.value, span)
        offset, scale, levels = own = [*map(loops.state_for, units)]
        nexts = [build.op("add", offset, build.op("mul", scale, a)), build.op("mul", scale, b)]
        checks = [too_deep(self.site, levels)]
        if count := count_of(loop.state, loop.firsts, step.taken, loop.nexts):
            checks, more = [ends_in_time(self.site, count)], build.ZERO
            units = tuple(build.after(checks, unit) for unit in units)
        else:
            k = int(nexts[0] is offset)
            nexts[k] = build.after(checks, nexts[k])
        loop.add(own, units, [*nexts, build.op("add", levels, more)])
        rest = step.rest and linear("add", [offset, linear("mul", [scale, step.rest], span)], span)
        return self._result(loop, build.after(checks * (not rest), step.taken), rest)

    def _without_loop(self, member: _Member, first: Value, result: Value) -> Value:
        given = combinators.state_leaves(self.site, first, first)
        return transform(Substitution(dict(zip(member.state, given, strict=True))), result)

    def _run(self, k: int, arguments: Value) -> Jump:
        given = fields(arguments, self.site.span)
        result = self.site.evaluator.in_loop(
            lambda: apply(self.body(self.keys[k]), *given), traverses=False
        )
        return as_jump(result, self.depth, self.site.span)

    def _members(self, first: Value, tag: Param) -> tuple[list[_Member], Jump]:
        """Every member that the first can reach, and one iteration of whichever `tag` names."""
        members: list[_Member] = []
        steps: list[Jump] = []
        models = {0: first}
        while len(members) < len(self.keys):
            model = models.get(len(members))
            if model is None:  # a call was made and then dropped
                members.append(_Member(Product(()), ()))
                continue
            state = tuple(map(loops.state_for, combinators.state_leaves(self.site, model, model)))
            members.append(_Member(refill(model, state), state))
            step = self._run(len(members) - 1, members[-1].arguments)
            models = {**step.arguments, **models}
            if steps:
                is_this = build.op("eq", tag, build.const(len(members) - 1))
                merged = choose(is_this, step, steps[-1], self.site.span)
                assert isinstance(merged, Jump)
                step = merged
            steps.append(step)
        if steps[-1].rest:
            _reject_inner_jumps(steps[-1].rest, self.site.span)
        return members, steps[-1]

    def _nexts(self, members: list[_Member], step: Jump) -> list[Node]:
        assert step.which
        nexts: list[Node] = []
        # A member that is not running lets go of its arrays, so that the others can update them
        # in place. A function argument may have captured them, and then they must stay.
        may_clear = not any(_has_function(member.arguments) for member in members[1:])
        for k, member in enumerate(members):
            idle = [
                arrays.empty(p.dtype, p.rank) if p.rank and may_clear else p for p in member.state
            ]
            if k not in step.arguments:
                nexts += idle
                continue
            given = settle(step.arguments[k], member.arguments)
            called = build.op("eq", step.which, build.const(k)) if len(members) > 1 else build.TRUE
            passed = combinators.state_leaves(self.site, given, member.arguments)
            nexts += [
                new if new is old else build.select(called, new, old)
                for new, old in zip(passed, idle, strict=True)
            ]
        return nexts


def _shares_calls(rest: Value, goes_on: Node, state: Sequence[Param], span: Span) -> bool:
    """Whether the exit would repeat a call of the last round, which a recursion would compound."""
    if not goes_on.may_fail or _has_function(rest):
        return False
    since = min(param.id for param in state)
    calls = {node for node in reachable((goes_on,), since) if isinstance(node, Invoke)}
    return not calls.isdisjoint(reachable(leaves(rest, span), since))


def _with_result(loop: _Loop, goes_on: Node, rest: Value, span: Span) -> tuple[Node, Value]:
    """The last round puts the result in the state. Gives the new condition, and that result."""
    values = leaves(rest, span)
    is_over, results = Param(BOOL), [*map(loops.state_for, values)]
    blanks = [arrays.empty(x.dtype, x.rank) for x in values]
    nexts = [*loop.nexts, build.FALSE, *blanks]
    loop.nexts = [*map(partial(build.select, goes_on), nexts, [*loop.state, build.TRUE, *values])]
    loop.add([is_over, *results], [build.FALSE, *blanks], [])
    return build.op("not", is_over), refill(rest, results)


def _has_function(value: Value) -> bool:
    if isinstance(value, Product):
        return any(map(_has_function, value.fields))
    return not isinstance(value, Node)


def _reject_inner_jumps(value: Value, span: Span) -> None:
    """A call whose result went into a tuple was not a tail call."""
    if isinstance(value, Product):
        for part in value.fields:
            if isinstance(part, Jump):
                raise not_data(part, span)
            _reject_inner_jumps(part, span)
