"""Miscompilations, planted one at a time, which the generated programs must catch.

    python -m differential.mutants [NAME ...]

A mutant is one replacement in the text of one function. It is made in the memory of a child
process that has a cache of its own, so no file changes.
"""

import inspect
import os
import pkgutil
import re
import sys
import tempfile
import textwrap
from dataclasses import dataclass
from functools import cache
from types import CodeType

from .generator import stream
from .isolation import verdicts, warm_up

_BATCH, _MOST = 100, 5000


@dataclass(frozen=True)
class Mutant:
    function: str
    old: str
    new: str
    marks: str = ""  # patterns that a program's text must all have, or it is not worth running
    executor: str = "fused"

    def may_show_in(self, program):
        return all(re.search(mark, program.source) for mark in self.marks.split())

    def code(self):
        """The function, and its code with the fault."""
        function = pkgutil.resolve_name(f"arrlang.{self.function}")
        text = textwrap.dedent(inspect.getsource(function))
        assert text.count(self.old) == 1, f"{self.function} has changed: update this mutant"
        changed = f"from __future__ import annotations\n{text.replace(self.old, self.new)}"
        constants = compile(changed, "<mutant>", "exec").co_consts
        return function, next(c for c in constants if isinstance(c, CodeType))


MUTANTS = {
    "a tail mask one lane short": Mutant(
        "loop_ir.vectorise.loops:_Vectoriser.vector_loop",
        "loop.stop - first,",
        "loop.stop - first - 1,",
    ),
    "a tail mask one lane long": Mutant(
        "loop_ir.vectorise.loops:_Vectoriser.vector_loop",
        "loop.stop - first,",
        "loop.stop - first + 1,",
    ),
    "lanes that are off set variables": Mutant(
        "loop_ir.vectorise.widen:Widener.set", "elif mask and", "elif False and"
    ),
    "a reversed load under a mask that is not": Mutant(
        "backend.codegen.memory:Memory._load", "mask and self._reverse(mask)", "mask"
    ),
    "a check dropped from vector code": Mutant(
        "loop_ir.vectorise.widen:Widener.statement",
        "case Fail(values=values):",
        "case Fail():\n            pass\n        case Fail(values=values):",
    ),
    "a bounds check proved away by one too many": Mutant(
        "core_ir.simplify.bounds:_find_limits",
        "exactly(x) - 1",
        "exactly(x) - 2",
        "pad|!",
    ),
    "a border one element off": Mutant(
        "loop_ir.analysis.interiors:Interior._of_lines",
        "rising - 1 if is_past",
        "rising if is_past",
        "imap|generate|pad",
    ),
    "a guarded operation run early": Mutant(
        "tensor_ir.lower.strictness:_is_arithmetic",
        "Op | Polynomial |",
        "Check | Op | Polynomial |",
    ),
    "loops of different lengths merged": Mutant(
        "tensor_ir.lower.horizontal_fusion:Scheduler._key",
        '"each", bare(node.size),',
        '"each",',
        "sum take|drop",
    ),
    "a loop merged with one whose result it needs": Mutant(
        "tensor_ir.lower.horizontal_fusion:_reach",
        "bare(node.index) is index",
        "index in node.index.free",
        "scanr|reverse",
    ),
    "a filter's test lost in fusion": Mutant(
        "core_ir.fusion.streams:_follow",
        "kept(values, units)",
        "values",
        r"(sum|product|maximum)\s\((.*\s:\s)?filter",
    ),
    "an array released while it is in use": Mutant(
        "tensor_ir.memory_plan:_Planner._statement",
        "dying - self._read_inside(statement)",
        "dying",
        "fold|iterate|until update|scatter",
    ),
    "operands swapped between a tree's chunks": Mutant(
        "loop_ir.transform.strip_mine:Partials.combination",
        "as_size(index) * stride",
        "(count - 1 - as_size(index)) * stride",
        r"reduce\s\(\\",
    ),
    "a reduction that does not commute in lanes": Mutant(
        "loop_ir.analysis.divergence:vector_obstacle",
        "all(reduction.monoid.commutes",
        "all(True",
        r"reduce\s\(\\",
    ),
    "a block lost from a summation tree": Mutant(
        "loop_ir.schedule.pairwise_reduction:reduce_pairwise",
        'out.compute("select", is_last, top, out.compute("trailingZeros", block + 1))',
        'out.compute("trailingZeros", block + 1)',
        "sum|dot|mean Float|Double",
    ),
    "a filter's chunk at the wrong place": Mutant(
        "loop_ir.parallel.compaction:_Filter.count_first",
        "Store(Address(place.base, k), push.count)",
        "Store(Address(place.base, k), self.atom(as_size(0)))",
        "filter|partition|findIndices",
    ),
    "chunks that depend on the thread count": Mutant(
        "loop_ir.parallel.threads:_split",
        'length = out.size("max", out.parts(loop.stop, grain * most), 1) * grain',
        "from ..nodes import Runtime\n"
        '    out.emit(Runtime(team := Var("team", INT), "threads", ()))\n'
        '    length = out.size("max", out.parts(loop.stop, as_size(team) * grain), 1) * grain',
        "sum|dot|mean Float|Double",
    ),
    "a view with its strides in the wrong order": Mutant(
        "tensor_ir.lower.loops:KernelPlacer._view",
        "[*strides, *base",
        "[*strides[::-1], *base",
        "transpose|permute|windows",
    ),
    "a narrow sum that wraps in every executor": Mutant(
        "core_ir.specialise.library.folds:_sum",
        "if not _is_narrow_integer(dtype):",
        "if True:",
        "sum Int8|Word8",
    ),
    "ragged rows stored one row out": Mutant(
        "core_ir.rows.ragged:_Packing._starts",
        "(start,), self.origin)",
        "(following,), self.origin)",
        r"While|filter|\[1\s\.\. \(3\s\*\slength",
    ),
    "a scan's lanes combined in the wrong order": Mutant(
        "loop_ir.vectorise.widen:Widener.scan",
        "shuffled(totals, lower), totals)",
        "totals, shuffled(totals, lower))",
        r"scan\s\(",
    ),
    "a scan's chunk started from the wrong total": Mutant(
        "tensor_ir.chunking:_Chunks._in_chunks",
        "self.read(starts[v], [chunk])",
        "self.read(starts[v], [as_size(0)])",
        "cumsum|scan",
        "miniature",
    ),
    "a packed strip at the wrong column": Mutant(
        "loop_ir.transform.pack:Packer._place",
        "column - self.left",
        "column",
        "[mM]atmul|conv",
        "miniature",
    ),
    "a block written over what it has yet to read": Mutant(
        "tensor_ir.lower.updates:_overwritten",
        " and [*map(poly, at)] == indices",
        "",
        "updateSlice.*(map|zipWith).*slice",
    ),
    "a saved window that starts at the wrong place": Mutant(
        "tensor_ir.lower.snapshots:Planner._snapshot",
        'op("add", start, k)',
        "k",
        r"update|// take\s[23]\s\(drop|foldl'.*\[\(?0.{0,8}\s\.\.\s\(?[12]",
    ),
    "a shared array taken for a unique one": Mutant(
        "tensor_ir.uniqueness:prove_uniqueness",
        "while doubtful :=",
        "while doubtful := set() and",
        "fold|iterate|mapAccumL update|//",
    ),
    "a patch one row off": Mutant(
        "core_ir.updates.patches:_Patch._parts",
        "at if is_rising else past",
        "past if is_rising else at",
        r"fold|iterate|mapAccumL (imap|generate).*if|\[if",
    ),
    "an error past the element that decides": Mutant(
        "core_ir.passes.searches:_in_blocks",
        "_attempt(loop, fuel)",
        "Attempt(TRUE, loop.test)",
        r"\b(any|all|span|break|foldr)\b|While `(div|quot|rem)`|!",
    ),
}


@cache
def _programs(first):
    return stream(first, _BATCH)


def catch(mutant, batches):
    """How many programs it takes to show the fault, with the last of them and its verdict."""
    function, code = mutant.code()
    names, tried = (mutant.executor,), 0
    with tempfile.TemporaryDirectory() as folder:

        def plant():
            os.environ["ARR_CACHE_DIR"] = folder
            function.__code__ = code

        for batch in batches:
            programs = list(filter(mutant.may_show_in, batch))
            for program, verdict in zip(programs, verdicts(programs, names, plant), strict=True):
                tried += 1
                # It counts only if the same program passes without the mutant.
                if verdict.fault and not next(verdicts([program], names)).fault:
                    return tried, program, verdict
    return None


def main():
    names = [name for name in MUTANTS if any(word in name for word in sys.argv[1:] or [""])]
    if not names:
        return "no mutant has such a name"
    warm_up()
    missed = 0
    for name in names:
        found = catch(MUTANTS[name], map(_programs, range(0, _MOST, _BATCH)))
        missed += not found
        outcome = "{:>4} run, seed {.seed}: {.fault}".format(*found) if found else "MISSED"
        print(f"{name:48}{outcome}", flush=True)
    print(f"{len(names) - missed} of {len(names)} caught")
    return missed > 0


if __name__ == "__main__":
    sys.exit(main())
