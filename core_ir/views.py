"""Finds the builds that move no data.

`tail`, `reverse`, `transpose` and the like are ordinary library code. Where one is still needed
whole after fusion, and its element is another array's at an affine index, it is a view.
"""

from dataclasses import dataclass

from ..lang.origin import Role
from ..lang.poly import Poly
from .nodes import (
    After,
    ArrayLiteral,
    Build,
    Change,
    Fold,
    Index,
    Node,
    Param,
    Project,
    Select,
    While,
    bare,
    effects_of,
)
from .queries import stored_shape
from .simplify.bounds import poly


@dataclass(frozen=True)
class Affine:
    """Element `binders` of the view is `base[indices]`, once `effects` have run."""

    base: Node
    binders: list[Param]
    shape: list[Node]
    indices: list[Poly[Node]]
    effects: list[Node]

    @property
    def inputs(self) -> list[Node]:
        atoms = {atom for index in self.indices for atom in index.atoms} - set(self.binders)
        return [self.base, *self.effects, *atoms]


def as_views(loop: Node) -> list[Affine] | None:
    """A view for each of the loop's results, if all of them are views."""
    if not isinstance(loop, Build) or loop.origin.role in (Role.Materialize, Role.Copy):
        return None
    views = [view for value in loop.values if (view := _as_view(loop, value))]
    return views if len(views) == len(loop.values) else None


def _as_view(loop: Build, value: Node) -> Affine | None:
    inner = stored_shape(loop, value)
    binders = [loop.index]
    indices: list[Poly[Node]] = []
    effects: list[Node] = []
    while any(binder in value.free for binder in binders):
        effects += effects_of(value)
        match bare(value):
            case Project(Build(size, index, values), position) if not indices:
                effects += effects_of(size)
                binders.append(index)
                value = values[position]
            case Index(array, index):
                effects += effects_of(index)
                indices.insert(0, poly(index))
                value = array
            case other if not any(binder in other.free for binder in binders):
                value = other
            case _:
                return None
    if inner is None or not value.rank:
        return None
    view = Affine(value, binders, [loop.size, *inner[: len(binders) - 1]], indices, effects)
    terms = (term for index in indices for term in index.terms)
    is_affine = all(sum(k for atom, k in term if atom in binders) <= 1 for term in terms)
    is_invariant = all(node.free.isdisjoint(binders) for node in view.inputs)
    return view if is_affine and is_invariant else None


def _is_section(view: Affine) -> bool:
    """Whether it is a run of its base's rows, which is dense if that is."""
    line = view.indices[0].linear_in(view.binders[0]) if len(view.indices) == 1 else None
    return bool(line and line[0].value == 1 and len(view.binders) == 1)


def may_be_view(array: Node, state: Param, starts_dense: bool) -> bool:
    """Whether a loop's `state` may get other strides than a new array's from its next value."""
    seen: set[Node] = {state}
    pending = [array]
    while pending:
        node = pending.pop()
        if node in seen:
            continue
        seen.add(node)
        match node:
            case After(_, value):
                pending.append(value)
            case Select(_, then, otherwise):
                pending += [then, otherwise]
            case Project(
                Fold(state=params, firsts=firsts, nexts=nexts) | While(params, firsts, _, nexts), k
            ):
                seen.update(params[k : k + 1])
                pending += firsts[k : k + 1] + nexts[k : k + 1]
            case Project(loop, k):
                if views := as_views(loop):
                    if not (starts_dense and _is_section(views[k])):
                        return True
                    pending.append(views[k].base)
            case Change() | ArrayLiteral():
                pass
            case _ if node.operands or isinstance(node, Param):
                return True
    return False
