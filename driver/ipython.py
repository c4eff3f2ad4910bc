"""The `%%arr` cell magic, which `%load_ext arrlang` adds to IPython and Jupyter."""

from pathlib import Path
from typing import Any

from IPython.core.error import UsageError

from ..frontend import api, hir
from ..lang.faults import entry_point
from ..lang.source import Source
from ..lang.stack import deep
from .api import open_module
from .calls.constructors import python_name
from .data_names import data_names
from .module import Module
from .request import Options
from .source_warnings import warn


@entry_point
def _open(source: Source) -> tuple[Module, hir.Program]:
    program = deep(api.check_module, source, Path())
    warn(program.warnings)
    return open_module(program, Options()), program


def register(shell: Any) -> None:
    def arr(line: str, cell: str) -> None:
        """Compile the cell as an Arr module.

        `%%arr` makes each export a Python variable. `%%arr NAME` makes the module the variable
        NAME instead. Imports are looked for in the working folder.
        """
        name = line.strip()
        if name and not (name.isidentifier() and python_name(name) == name):
            raise UsageError(f"`%%arr` takes one name for the module, or none; not {name!r}")
        # The newline stands for the `%%arr` line, so that errors have the cell's line numbers.
        source = api.make_source("\n" + cell, "<cell>")
        module, program = _open(source)
        exports = {python_name(export): module[export] for export in module}
        exports |= data_names(program, with_library=False)
        shell.push(
            {name: module} if name else {n: f for n, f in exports.items() if n.isidentifier()}
        )

    shell.register_magic_function(arr, "cell")
