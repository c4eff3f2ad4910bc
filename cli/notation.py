"""What a program adds to the way its values print: fixities, and its instances of `Show`."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import click

from ..driver.function import Function
from ..driver.origins import Definition, Instance
from ..driver.request import Options
from ..frontend import hir
from ..frontend.hints import Hint
from ..frontend.parse.syntax import Fixity
from ..frontend.printer import show_type
from ..frontend.resolve.scope import Constructor
from ..frontend.types import Record, Type, head_name
from ..lang.diagnostics import ArrError


class _Show(Definition):
    """The method `show`, at one type."""

    def __init__(self, program: hir.Program, method: str, type_: Type) -> None:
        [binding] = (b for b in program.groups[method].bindings if b.name == method)
        super().__init__(replace(program, exports={"show": binding}), "show")
        self._type = type_

    def instantiate(self, hints: Sequence[Hint]) -> Instance:
        return Instance.at(self._program, self.binding, (self._type,))


class Notation:
    def __init__(self, program: hir.Program | None = None) -> None:
        self._program = program
        self._users = {row for row, _ in program.classes.users} if program else set()
        self._shows: dict[Type, Function | None] = {}

    def precedence(self, constructor: str) -> int:
        context = self._program and self._program.context
        found = context.scope.values.get(constructor) if context else None
        return (found.fixity if isinstance(found, Constructor) else Fixity()).precedence

    def own_text(self, value: Any, type_: Type) -> str | None:
        """What the user's `show` gives, if the type has one. If that fails, a warning says so."""
        if not (self._program and isinstance(type_, Record)):
            return None
        if ("Show", head_name(type_)) not in self._users:
            return None
        if type_ not in self._shows:
            method = self._program.classes.classes["Show"].methods["show"].name
            self._shows[type_] = Function(_Show(self._program, method, type_), Options())
        try:
            return str(show(value)) if (show := self._shows[type_]) else None
        except ArrError as error:
            self._shows[type_] = None
            how = "so it is printed as `deriving Show` would"
            click.echo(f"warning: `show` fails for `{show_type(type_)}`, {how}\n{error}", err=True)
            return None
