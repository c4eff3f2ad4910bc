"""What each entry does. Every command is one row of COMMANDS, which `:help` and completion read.

A session changes only by taking a new workspace, as the last thing that an entry does.
"""

import os
import re
import shutil
import sys
from collections.abc import Callable
from pathlib import Path
from time import perf_counter
from typing import Any, NamedTuple

import click

from ...driver.calls.results import first_object
from ...driver.function import STAGES
from ...driver.workspace import Computation, Workspace
from ...frontend import hir
from ...frontend.api import why_a_function
from ...frontend.parse.lexer import RESERVED
from ...frontend.printer import show_signature
from ...frontend.resolve.scope import Global, nearest_hint
from ...frontend.types import Function, Type
from ...lang.diagnostics import ArrError, Diagnostic
from ...lang.stack import deep
from ..data.sources import WRITTEN
from ..errors import show_warnings
from ..files import write_result
from ..literals import abridge, show
from ..notation import Notation
from . import entries, info, reading

_TIMING_SECONDS = 0.2
_PATH_AND_REST = re.compile(r"""(?:"([^"]+)"|(\S+))\s+(\S.*)""", re.DOTALL)


class Session:
    def __init__(self, path: tuple[Path, ...] = ()) -> None:
        self.workspace = Workspace.empty(path)
        self.file: Path | None = None
        self.has_ended = False

    def __contains__(self, name: object) -> bool:
        return name in self.workspace.context.scope.values

    @property
    def notation(self) -> Notation:
        return Notation(self.workspace.program)

    def enter(self, text: str) -> None:
        if entries.is_command(text):
            _run_command(self, text.strip())
        elif binding := entries.as_binding(text):
            self.evaluate(binding[1], keep_as=binding[0])
        elif declarations := entries.as_declarations(text, self):
            self.workspace = self.workspace.define(declarations)
            show_warnings(self.workspace.program.warnings)
        elif not entries.is_blank(text):
            _answer(self, text)

    def evaluate(self, expression: str, keep_as: str = "it") -> tuple[Any, Type]:
        computation = self.computation(self.workspace.check(expression))
        value = computation.function(*computation.arguments)
        self.workspace = self.workspace.keep(keep_as, value, computation.type)
        return value, computation.type

    def computation(self, expression: hir.Program, check_nan: bool = False) -> Computation:
        binding = expression.exports["it"]
        if isinstance(binding.type, Function):
            message = f"this is a function, of type `{show_signature(binding)}`, and not a value"
            hint = "give it its arguments, or name it with `=`"
            raise ArrError(Diagnostic("TypeMismatch", message, binding.span, hint))
        show_warnings(expression.warnings)
        return reading.computation(self.workspace, expression, check_nan)


class Command(NamedTuple):
    name: str
    usage: str  # of its operand, which is optional if this is empty or all in brackets
    summary: str
    run: Callable[[Session, str], None]


def _run_command(session: Session, text: str) -> None:
    word, operand = [*text[1:].split(maxsplit=1), "", ""][:2]
    command = find_command(word)
    if not command:
        hint = nearest_hint(f":{word}", [f":{c.name}" for c in COMMANDS]) or "`:help` lists them"
        raise _error(f"there is no command `:{word}`", hint)
    if bool(operand) != bool(command.usage) and not re.fullmatch(r"\[\w+\]", command.usage):
        raise _wrong_usage(command.name)
    command.run(session, operand)


def find_command(word: str) -> Command | None:
    """The first command whose name starts with `word`, as in GHCi."""
    word = "help" if word == "?" else word
    return next((c for c in COMMANDS if word and c.name.startswith(word)), None)


def _wrong_usage(name: str) -> ArrError:
    [usage] = [command.usage for command in COMMANDS if command.name == name]
    return _error(f"write `{f':{name} {usage}'.strip()}`")


def _error(message: str, hint: str | None = None) -> ArrError:
    return ArrError(Diagnostic("CommandError", message, None, hint))


def _answer(session: Session, expression: str) -> None:
    """A function has no value to print, and its type is the next best thing."""
    checked = session.workspace.check(expression)
    if isinstance(checked.exports["it"].type, Function):
        _type(session, expression.strip())
        if advice := deep(why_a_function, checked):
            click.echo(f"hint: {advice}")
        return
    computation = session.computation(checked)
    value = computation.function(*computation.arguments)
    click.echo(abridge(value, computation.type, session.notation))
    session.workspace = session.workspace.keep("it", value, computation.type)


def _type(session: Session, expression: str) -> None:
    workspace = session.workspace
    binding = workspace.check(expression).exports["it"]
    # A name's own signature says more than inference does: it has the sizes.
    value = workspace.context.scope.values.get(expression.strip("()"))
    named = workspace.binding(value) if isinstance(value, Global) else binding
    click.echo(f"{expression} :: {show_signature(named)}")


def _info(session: Session, names: str) -> None:
    click.echo("\n\n".join(info.describe(session.workspace, name) for name in names.split()))


def _browse(session: Session, module: str) -> None:
    lines = info.browse(session.workspace, module)
    click.echo("\n".join(lines) or "Nothing is defined yet. `:browse Prelude` lists the library.")


def _load(session: Session, written: str) -> None:
    path = _path(written)
    with_suffix = Path(f"{path}.arr")
    load(session, with_suffix if not os.path.isfile(path) and os.path.isfile(with_suffix) else path)


def load(session: Session, path: Path) -> None:
    session.file = path  # even if it has an error, so that `:reload` can follow the fix
    session.workspace = session.workspace.load(path)
    show_warnings(session.workspace.program.warnings)
    count = len(session.workspace.program.own)
    click.echo(f"Loaded {path}: {count} definition{'s' * (count != 1)}.")


def _reload(session: Session, _: str) -> None:
    if not session.file:
        raise _error("no file is loaded", "write `:load FILE`")
    load(session, session.file)


def _example(session: Session, expression: str) -> tuple[Computation, tuple[Any, ...]]:
    """A function is shown without arguments, and so for any sizes."""
    computation = reading.computation(session.workspace, session.workspace.check(expression))
    return computation, () if isinstance(computation.type, Function) else computation.arguments


def _explain(session: Session, expression: str) -> None:
    computation, arguments = _example(session, expression)
    click.echo(computation.function.report(*arguments))


def _ir(session: Session, operand: str) -> None:
    stage, *rest = operand.split(maxsplit=1)
    if stage in STAGES and not rest and stage not in session:
        raise _wrong_usage("ir")
    stage, expression = (stage, rest[0]) if stage in STAGES and rest else ("tensor", operand)
    computation, arguments = _example(session, expression)
    click.echo(computation.function.ir(stage, *arguments))


def _time(session: Session, expression: str) -> None:
    start = perf_counter()
    computation = session.computation(session.workspace.check(expression))
    function, arguments = computation.function, computation.arguments
    function.compile_for(*arguments)
    compiled = perf_counter()
    runs, best, end = 0, float("inf"), compiled
    while end - compiled < _TIMING_SECONDS:
        begin = perf_counter()
        value = function(*arguments)
        end = perf_counter()
        runs, best = runs + 1, min(best, end - begin)
    click.echo(abridge(value, computation.type, session.notation))
    among = f", the best of {runs:,} runs" * (runs > 1)
    click.echo(f"-- compiled in {_duration(compiled - start)}; ran in {_duration(best)}{among}")
    session.workspace = session.workspace.keep("it", value, computation.type)


def _profile(session: Session, expression: str) -> None:
    computation = session.computation(session.workspace.check(expression))
    click.echo(computation.function.profile(*computation.arguments))


def _check_nan(session: Session, expression: str) -> None:
    computation = session.computation(session.workspace.check(expression), check_nan=True)
    value = computation.function(*computation.arguments)
    click.echo(abridge(value, computation.type, session.notation))


def _duration(seconds: float) -> str:
    units = [("s", 1.0), ("ms", 1e-3), ("µs", 1e-6), ("ns", 1e-9)]
    name, unit = next((pair for pair in units if seconds >= pair[1]), units[-1])
    return f"{float(f'{seconds / unit:.3g}'):g} {name}"


def _read(session: Session, operand: str) -> None:
    name, *rest = operand.split(maxsplit=1)
    if not rest:
        raise _wrong_usage("read")
    if not re.fullmatch(r"[^\W\d][\w']*", name) or name[0].isupper() or name in {*RESERVED, "_"}:
        raise _error(f"`{name}` cannot be a variable's name", "write `:read NAME FILE`")
    session.workspace = reading.read(session.workspace, name, rest[0])


def _write(session: Session, operand: str) -> None:
    found = _PATH_AND_REST.fullmatch(operand)
    path = _path(found[1] or found[2]) if found else Path()
    if not found or path.suffix.lower() not in WRITTEN:
        raise _wrong_usage("write")
    write_result(path, *session.evaluate(found[3]))
    click.echo(f"Wrote {path}.")


def _path(written: str) -> Path:
    return Path(os.path.expanduser(written.strip('"')))


def _plot(session: Session, expression: str) -> None:
    from .plot import plot

    value, type_ = session.evaluate(expression)
    if record := first_object(type_):
        raise _error(f"`:plot` draws numbers, and this holds a {record.name}")
    in_colour = sys.stdout.isatty() and not os.environ.get("NO_COLOR")
    click.echo(plot(value, *shutil.get_terminal_size(), in_colour=in_colour))


def _print(session: Session, expression: str) -> None:
    click.echo(show(*session.evaluate(expression), session.notation))


def _help(session: Session, _: str) -> None:
    rows = [
        ("EXPR", "evaluate, print, and keep the value as `it`"),
        ("f x = ...", "define; also `import`, `data`, `class`, `instance` and signatures"),
        ("NAME <- EXPR", "evaluate once, and keep the value"),
        (f"{entries.OPEN} ... {entries.CLOSE}", "several lines as one entry"),
        *((f":{command.name} {command.usage}", command.summary) for command in COMMANDS),
    ]
    click.echo("\n".join(f"  {form:<22}{summary}" for form, summary in rows))
    click.echo(
        "\nA command may be shortened, as in `:t`. Tab completes, and Ctrl-C stops a computation.\n"
        "An unfinished line goes on; Alt-Enter adds a line, and an empty line ends the entry."
    )


def _quit(session: Session, _: str) -> None:
    session.has_ended = True


COMMANDS = (
    Command("type", "EXPR", "show the type", _type),
    Command("info", "NAME ...", "show a name's type, comment and origin", _info),
    Command("browse", "[MODULE]", "list your definitions, or a module's", _browse),
    Command("load", "FILE", "take a file's definitions in place of the present ones", _load),
    Command("reload", "", "load the file again", _reload),
    Command("explain", "EXPR", "show the kernels, the fusion and the memory", _explain),
    Command("ir", "[STAGE] EXPR", f"show the code: {', '.join(STAGES)}", _ir),
    Command("time", "EXPR", "evaluate, and time the compiling and the running", _time),
    Command("read", "NAME FILE", "keep a file's value as NAME; `:: TYPE` may follow", _read),
    Command("write", "FILE.npy EXPR", "save a value; also to a .npz, .csv or .parquet", _write),
    Command("plot", "EXPR", "draw a vector, a matrix, or pairs of numbers", _plot),
    Command("print", "EXPR", "print a value in full, however long", _print),
    Command("profile", "EXPR", "evaluate, and show the time by source line", _profile),
    Command(
        "check-nan", "EXPR", "evaluate, and stop where a NaN or an infinity is made", _check_nan
    ),
    Command("help", "", "show this list", _help),
    Command("quit", "", "leave; so does Ctrl-D", _quit),
)
