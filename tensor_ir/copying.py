"""Copies of Tensor IR."""

from collections.abc import Mapping
from dataclasses import fields, replace
from typing import Any, TypeVar, cast

from ..lang.operands import Atom, Size, Var, as_size
from ..lang.poly import Poly
from .dataflow import defined_in, free_in
from .nodes import (
    Arithmetic,
    Block,
    Delay,
    Force,
    Function,
    Given,
    Monoid,
    Reduction,
    S,
    Statement,
    Tensor,
    View,
)

T = TypeVar("T")


class Copier:
    """The passes change statements and tensors in place, so a second use of some needs a copy.

    It writes the value of each `Arithmetic` into the polynomials that follow, where the loop passes
    look for strides. `atoms` replaces variables, and `originals` names delays that were rebuilt.
    """

    def __init__(
        self,
        atoms: Mapping[Var, Atom] | None = None,
        originals: Mapping[Delay, Delay] | None = None,
    ) -> None:
        self.atoms, self.originals = dict(atoms or {}), originals or {}
        self.sizes: dict[Var, Size] = {}
        self.copies: dict[object, Any] = {}
        self.replacements: dict[Statement, Statement] = {}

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
                return Arithmetic(self(result), self.sizes[result])
        if isinstance(thing, Statement | Block | Given | Reduction | Monoid):
            thing = self.replacements.get(cast(Statement, thing), thing)
            return replace(thing, **{f.name: self(getattr(thing, f.name)) for f in fields(thing)})
        return thing

    def _tensor(self, old: Tensor, alias: Tensor | None) -> Tensor:
        return Tensor(old.name, old.dtype, self(old.shape), self(old.strides), alias)


def fresh_copier(block: Block, atoms: Mapping[Var, Atom] | None = None) -> Copier:
    """For a copy that can stand beside the block: it reads the same, and defines nothing of its."""
    own = sorted((v for v in defined_in(block) if isinstance(v, Var)), key=lambda var: var.id)
    copier = Copier({**{var: Var(var.name, var.dtype) for var in own}, **(atoms or {})})
    copier.copies = {tensor: tensor for tensor in free_in(block) if isinstance(tensor, Tensor)}
    return copier


def fresh_copy(statement: S) -> S:
    return fresh_copier(Block([statement]))(statement)


def copy_of_function(function: Function) -> Function:
    """With the same variables."""
    copier = Copier()
    arguments = [replace(a, parts=copier(a.parts)) for a in function.arguments]
    return replace(function, arguments=arguments, body=copier(function.body))
