"""Copies of Tensor IR."""

from collections.abc import Mapping
from dataclasses import fields, replace
from typing import Any, TypeVar, cast

from ..lang.operands import Atom, Size, Var, as_size
from ..lang.poly import Poly
from .dataflow import free_in
from .nodes import (
    Arithmetic,
    Block,
    Delay,
    Force,
    Given,
    Reduction,
    Statement,
    Tensor,
    View,
    definitions,
)

T = TypeVar("T")


class Copier:
    """The passes change statements and tensors in place, so each stage needs its own.

    It writes the value of each `Arithmetic` into the polynomials that follow, where the loop passes
    look for strides. `atoms` replaces variables, and `originals` names delays that were rebuilt.
    """

    def __init__(
        self,
        atoms: Mapping[Var, Atom] | None = None,
        originals: Mapping[Delay, Delay] | None = None,
    ) -> None:
        self.atoms, self.originals = atoms or {}, originals or {}
        self.sizes: dict[Var, Size] = {}
        self.copies: dict[object, Any] = {}

    def __call__(self, thing: T) -> T:
        return cast(T, self._copy(thing))

    def _copy(self, thing: object) -> object:
        match thing:
            case Var():
                return self.atoms.get(thing, thing)
            case Poly():
                return thing.substitute(lambda var: self.sizes.get(var) or as_size(self(var)))
            case list() | tuple():
                return type(thing)(map(self, thing))
            case Tensor() if thing not in self.copies:
                self.copies[thing] = self._tensor(thing, self(thing.alias))
                return self.copies[thing]
            case Tensor():
                return self.copies[thing]
            case Force(delay):
                return Force(self.copies.get(delay, delay))
            case Delay(body):
                copy = self.copies[self.originals.get(thing, thing)] = Delay(self(body))
                return copy
            case View(result, base, offset):
                self.copies[result] = self._tensor(result, self(base).root)
                return View(self.copies[result], self(base), self(offset))
            case Arithmetic(result, value):
                self.sizes[result] = self(value)
                return Arithmetic(result, self.sizes[result])
        if isinstance(thing, Statement | Block | Given | Reduction):
            return replace(thing, **{f.name: self(getattr(thing, f.name)) for f in fields(thing)})
        return thing

    def _tensor(self, old: Tensor, alias: Tensor | None) -> Tensor:
        return Tensor(old.name, old.dtype, self(old.shape), self(old.strides), alias)


def renamed(block: Block, atoms: Mapping[Var, Atom]) -> Block:
    """A copy that can take the block's place, and reads `atoms` in place of some variables."""
    copier = Copier(atoms)
    outer = [*free_in(block), *(v for s in block.statements for v in definitions(s))]
    copier.copies = {tensor: tensor for tensor in outer if isinstance(tensor, Tensor)}
    return copier(block)
