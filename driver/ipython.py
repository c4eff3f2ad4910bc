"""The `%%arr` and `%arr` magics, which `%load_ext arrlang` adds to IPython and Jupyter."""

import shlex
from collections.abc import Mapping
from pathlib import Path
from types import ModuleType
from typing import Any

from IPython.core.error import UsageError
from IPython.core.magic import needs_local_scope, no_var_expand

from ..backend.entry.vectorcall import with_entry
from ..frontend import api, hir
from ..frontend.cells import PLAIN, Cell, Notebook
from ..lang.faults import entry_point
from ..lang.stack import deep
from .calls.caller import Caller
from .calls.constructors import python_name
from .data_names import data_names
from .module import Module, check_exports
from .origins import Expression
from .paths import checked_path
from .request import Options
from .source_warnings import warn

_Evaluation = with_entry(Caller)


class _Magics:
    def __init__(self, shell: Any) -> None:
        self._shell = shell
        self._path: tuple[Path, ...] = ()
        self._notebook = Notebook()
        self._whole: hir.Program | None = None
        self._functions: dict[tuple[str, ...], Caller] = {}
        self._given: dict[str, tuple[int, object]] = {}  # each variable's cell, and its value

    @entry_point
    def run_cell(self, name: str, folders: list[str], text: str) -> None:
        path = tuple(dict.fromkeys([*checked_path(folders), *self._path]))
        # The newline stands for the `%%arr` line, so that errors have the cell's line numbers.
        source = api.make_source("\n" + text, f"<cell {name}>" if name else PLAIN)
        before, after = self._notebook, deep(api.check_cell, self._notebook, source, path)
        check_exports(after.program(source), Options())
        warn(after.warnings)
        self._notebook, self._path, self._whole, self._functions = after, path, None, {}
        has_new_instances = after.context.classes.users != before.context.classes.users
        unchanged = set() if has_new_instances else {cell.program for cell in before.cells}
        for cell in sorted(after.cells, key=lambda cell: cell.number):
            if cell.program not in unchanged:
                self._offer(cell, is_new=cell.number == len(before.history))

    def _offer(self, cell: Cell, is_new: bool) -> None:
        """A cell that has only followed another leaves alone what has been assigned since."""
        program = self._notebook.program(cell.source)
        module = Module(program, Options())
        if cell.source.name == PLAIN:
            variables = {python_name(export): module[export] for export in module}
            claims = self._notebook.claims.items()
            own = {
                python_name(k.name)
                for k, c in claims
                if c.number == cell.number and k.space != "instance"
            }
            for name, value in data_names(program, with_library=False).items():
                if name in own or name not in self._given:
                    variables[name] = value
        else:
            variables = {cell.source.name.removeprefix("<cell ").removesuffix(">"): module}
        for name, value in variables.items():
            number, old = self._given.get(name, (None, None))
            is_ours = number == cell.number and self._shell.user_ns.get(name) is old
            if name.isidentifier() and (is_new or is_ours):
                self._given[name] = cell.number, value
                self._shell.push({name: value})

    @entry_point
    def evaluate(self, text: str, local: Mapping[str, Any]) -> Any:
        source = api.make_source(text, "<expression>")
        self._whole = self._whole or deep(self._notebook.whole)
        hidden = self._shell.user_ns_hidden
        data = {
            name: value
            for name, value in {**self._shell.user_ns, **local}.items()
            if not (callable(value) or isinstance(value, ModuleType | Module))
            and not (name in hidden and hidden[name] is value)
        }
        names = tuple(deep(api.free_names, source, data, self._whole))
        if (text, *names) not in self._functions:
            origin = Expression(source, names, self._whole)
            self._functions[text, *names] = _Evaluation(origin, Options())
        return self._functions[text, *names](*(data[name] for name in names))


def _options(line: str) -> tuple[str, list[str]]:
    """The module's name, and the folders."""
    try:
        words = iter(shlex.split(line))
        folders, names = list[str](), list[str]()
        for word in words:
            if word.startswith("-I"):
                folders.append(word[2:] or next(words))
            else:
                names.append(word)
        name = " ".join(names)
        if not name or (name.isidentifier() and python_name(name) == name):
            return name, folders
    except (ValueError, StopIteration):
        pass
    usage = "`%%arr` takes one name for the module, or none, and any number of `-I FOLDER`"
    raise UsageError(f"{usage}; not {line.strip()!r}")


def register(shell: Any) -> None:
    magics = _Magics(shell)

    def arr(line: str, cell: str | None = None, local_ns: Mapping[str, Any] | None = None) -> Any:
        """`%%arr` compiles a cell of Arr, which sees the cells that ran before it.

        Each export becomes a Python variable. `%%arr NAME` makes the module the variable NAME
        instead. Imports are looked for in the working folder, and from then on in each `-I FOLDER`.

        `%arr EXPR` gives the value of an expression, which sees the cells and Python's variables.
        """
        if cell is None:
            return magics.evaluate(line, local_ns or {})
        return magics.run_cell(*_options(line), cell)

    # `$` and braces are Arr's own, so IPython must not fill Python's variables in.
    shell.register_magic_function(needs_local_scope(no_var_expand(arr)), "line_cell")
