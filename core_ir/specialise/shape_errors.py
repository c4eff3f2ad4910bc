"""Size checks that provably fail are compile errors.

Sizes provably differ if their difference is a constant other than 0, or if they are two variables
of the definition's signature. Under a branch that counts only where the signature proves it,
since the branch may be there to avoid just this case.
"""

from ...lang.diagnostics import CompileError, Diagnostic
from ..nodes import (
    Check,
    Counted,
    FlatMap,
    Function,
    Input,
    Node,
    Select,
    While,
    constant,
    reachable,
)
from ..simplify import build
from ..simplify.bounds import poly


def reject_mismatches(function: Function, named: set[Node]) -> None:
    """`named` holds the sizes that the signature gives the arguments."""
    variables = {atom for size in named for atom in poly(size).atoms}
    certain = _unconditional(function)
    for node in reachable(function.results):
        match node:
            case Check(condition, failure, (a, b)) if failure.code == "ShapeMismatch":
                atoms = poly(a).atoms | poly(b).atoms
                by_signature = atoms <= variables if atoms else {a, b} <= named
                always = condition is build.FALSE and (poly(a) - poly(b)).value
                rigid = a is not b and {a, b} <= variables and condition is build.op("eq", a, b)
                if rigid or (always and (by_signature or node in certain)):
                    message = failure.message([poly(size).show(_name) for size in (a, b)])
                    code, span, hint = failure.code, failure.span, failure.hint
                    raise CompileError(Diagnostic(code, message, span, hint, is_proof=True))


def _name(atom: Node) -> str:
    return atom.name if isinstance(atom, Input) and atom.name.isidentifier() else "n"


def _unconditional(function: Function) -> set[Node]:
    found: set[Node] = set()
    pending = list(function.results)
    while pending:
        node = pending.pop()
        if node not in found:
            found.add(node)
            pending += node.operands[:1] if isinstance(node, Select | Check) else node.operands
            if isinstance(node, Counted) and constant(node.size):
                pending += node.body[:1] if isinstance(node, FlatMap) else node.body
            elif isinstance(node, While):
                pending.append(node.condition)
    return found
