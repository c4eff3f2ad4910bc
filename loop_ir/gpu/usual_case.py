"""The host settles what all of a loop's iterations have in common.

A kernel cannot run a delay of the host's, and a branch or a check keeps a nest from being seen as
one. So the host first forces the delays that the first iteration is sure to. It then tests whether
all is as usual, and if so takes a version without those statements.

    for i: for j:                       if 0 < m and 0 < n and 0 < k: force w
      if 0 < k:                         if 0 < k and w is done and k == k':
        force w; check k == k'            for i: for j: sum ..
        sum ..                          else: the loop as it was
"""

from dataclasses import replace

from ...lang import remarks
from ...lang.dtypes import BOOL
from ...lang.operands import Const, Var
from ..analysis.divergence import varying
from ..analysis.queries import (
    bodies,
    carried,
    consists_of,
    defined_in,
    every,
    is_check,
    outer_delays,
    reads,
    targets,
    walk,
)
from ..builder import Builder
from ..nodes import (
    Arithmetic,
    Assign,
    Code,
    Compute,
    Delay,
    DoWhile,
    Fail,
    Force,
    If,
    Loop,
    Statement,
)
from ..rewriting import another_version, fresh, renamed, replace_inner_loops, rewritten

_SCALAR = Compute, Arithmetic, Assign
_DEEP = 3  # loops in each other, from which a second version is worth its time to compile


def settle_usual_case(loop: Loop) -> Code:
    if loop.is_sequential:
        replace_inner_loops(loop, settle_usual_case)
        return [loop]
    out, data = Builder(), _data(loop)
    if outer_delays([loop]):
        _first_iteration(out, [loop], data)
        out.code = renamed(out.code, fresh(defined_in(out.code)))
    usual = _Usual(loop, data)
    (plain,) = usual.visit([loop]) if _depth([loop]) >= _DEEP else [loop]
    if not usual.has_assumed:
        return [*out.code, loop]
    remarks.applied(loop.origin, "it has a version without the tests that its iterations share")
    return [
        *out.code,
        *usual.code,
        If(usual.holds, [plain], [another_version(loop)], mostly_holds=True),
    ]


def _data(loop: Loop) -> set[Var]:
    """The variables that the indices alone do not decide, or that have several values in turn."""
    seeds, read = set[Var](), set[Var]()
    for s in walk([loop]):
        if isinstance(s, Loop | DoWhile):
            seeds.update(carried(s))
        read.update(reads(s) if not isinstance(s, Loop | DoWhile) else ())
        own = targets(s)[isinstance(s, Loop) :]
        seeds.update(v for v in own if not isinstance(s, _SCALAR) or not v.dtype or v in read)
    return varying([loop], seeds | defined_in(every(DoWhile, [loop])))


def _depth(code: Code) -> int:
    inner = (isinstance(s, Loop) + _depth(body) for s in code for body in bodies(s))
    return max(inner, default=0)


def _first_iteration(out: Builder, code: Code, data: set[Var]) -> None:
    """Only what needs no data."""

    def nested(inner: Code) -> Code:
        with out.nested() as found:
            _first_iteration(out, inner, data)
        return found

    for s in code:
        match s:
            case Compute(var) | Arithmetic(var) | Assign(var) if var not in data:
                out.emit(s)
            case Force():
                out.emit(s)
            case Fail() if data.isdisjoint(reads(s)):
                out.emit(s)
            case Delay(body=body):
                out.emit(replace(s, body=nested(body)))
            case If(condition, then, otherwise) if condition not in data:
                out.emit(If(condition, nested(then), nested(otherwise)))
            case Loop(index, start, stop, body) if data.isdisjoint(s.limits):
                runs = out.compute("lt", start, stop)
                out.emit(If(runs, [Arithmetic(index, start), *nested(body)]))


class _Usual(Builder):
    """Its own code is the host's: the invariants, and the test whether the usual case `holds`."""

    def __init__(self, loop: Loop, data: set[Var]) -> None:
        super().__init__()
        self.data, self.has_assumed = data, False
        self.moving = varying([loop], data | {inner.index for inner in every(Loop, [loop])})
        self.holds = self.mutable("is_usual", Const(True, BOOL))
        self.delays = {s.done: s for s in every(Delay, [loop])}
        self.holds_in: dict[Var, Var] = {}  # of each of the loop's delays, if it is forced

    def _unusual(self) -> Statement:
        self.has_assumed = True
        return Assign(self.holds, Const(False, BOOL))

    def _require(self, test: Var) -> None:
        self.emit(Assign(self.holds, self.compute("and", self.holds, test)))

    def visit(self, code: Code) -> Code:
        """What is left for the kernel."""
        return _without_needless_delays([new for s in code for new in self._statement(s)])

    def _statement(self, s: Statement) -> Code:
        match s:
            case Compute(var) | Arithmetic(var) | Assign(var) if var not in self.moving:
                self.emit(s)
                return []
            case Force(done) if done not in self.delays:
                self.emit(If(done, [], [self._unusual()]))
                return []
            case Delay(done, body):
                outer, self.holds = self.holds, self.mutable("is_usual", Const(True, BOOL))
                rest = self.visit(body)
                self.holds, self.holds_in[done] = outer, self.holds
                return [replace(s, body=rest)]
            case If(condition) if condition not in self.moving:
                return self._invariant_branch(s)
            case If(condition, then, otherwise) if condition not in self.data:
                return [replace(s, then=self.visit(then), otherwise=self.visit(otherwise))]
            case Loop(body=body):
                return [replace(s, body=self.visit(body))]
        for force in every(Force, [s]):
            if force.done in self.holds_in:
                self._require(self.holds_in[force.done])
        return [s]

    def _invariant_branch(self, branch: If) -> Code:
        """The usual arm is the one with more work in loops."""
        if is_check(branch):
            self.emit(If(branch.condition, [self._unusual()]))
            return []
        weights = [self._weight(arm) for arm in bodies(branch)]
        usual = int(weights[1] > weights[0] and not branch.mostly_holds) if any(weights) else None
        tests, arms = list[Code](), list[Code]()
        for k, arm in enumerate(bodies(branch)):
            with self.nested() as test:
                arms.append(self.visit(arm) if usual in (k, None) else [])
                self.emit(*[self._unusual()] if usual == 1 - k else [])
            tests.append(test)
        self.emit(If(branch.condition, tests[0], tests[1]))
        if usual is not None:
            return arms[usual]
        return [replace(branch, then=arms[0], otherwise=arms[1])] if any(arms) else []

    def _weight(self, code: Code) -> int:
        forced = (self.delays[s.done] for s in every(Force, code) if s.done in self.delays)
        return sum(len(list(walk([loop]))) for loop in every(Loop, [*code, *forced]))


def _without_needless_delays(code: Code) -> Code:
    """One that only computes can run at once, and one that is sure to be forced can run there."""
    for done in [s.done for s in code if isinstance(s, Delay)][::-1]:
        at, delay = next(
            (k, s) for k, s in enumerate(code) if isinstance(s, Delay) and s.done is done
        )
        forces = [force for force in every(Force, code) if force.done is done]
        changes: dict[Statement, Code] = {delay: [], **{force: [] for force in forces}}
        first = next((s for s in code[at:] if done in outer_delays([s])), None)
        if isinstance(first, Force):
            changes[first] = delay.body
        elif consists_of(delay.body, *_SCALAR, If) and forces:
            changes[delay] = delay.body
        elif first:  # it waits beside its first use, which keeps it in that step of a row
            code = [new for s in code if s is not delay for new in [delay] * (s is first) + [s]]
            continue
        code = rewritten(code, changes.get)
    return code
