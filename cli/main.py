"""The commands. They exit with 0, with 1 for an error in the program or its input, or with 2 for
wrong usage, and never show a traceback. Each imports the compiler itself, so `--help` is quick.
"""

import json
import re
import warnings as python_warnings
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from .. import __version__
from ..lang.diagnostics import ArrError, Diagnostic
from .build import build
from .check import check
from .data.sources import STANDARD_STREAM, WRITTEN
from .errors import describe, show_warnings

if TYPE_CHECKING:
    from ..driver.calls.caller import Caller
    from ..driver.function import Function
    from ..frontend.hir import Program

INTERRUPTED = 130  # as shells report a SIGINT
_STAGES = ("hir", "core", "tensor", "loop", "llvm", "asm")
_NEGATED = re.compile(r"-([\d( :]|infinity)")


class _Command(click.Command):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """`-1.5e3` is a value and not a row of options; a space before it says so."""
        return super().parse_args(ctx, [f" {arg}" if _NEGATED.match(arg) else arg for arg in args])

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except (click.ClickException, click.exceptions.Exit, BrokenPipeError):
            raise
        except (Exception, KeyboardInterrupt) as error:
            click.echo(describe(error), err=True)
            ctx.exit(INTERRUPTED if isinstance(error, KeyboardInterrupt) else 1)


def _whole_path(
    ctx: click.Context, option: click.Parameter, path: tuple[Path, ...]
) -> tuple[Path, ...]:
    """`-I` may come before the command's name, or after it."""
    return (*(ctx.parent.params["path"] if ctx.parent else ()), *path)


_path = click.option(
    "-I",
    "--import-path",
    "path",
    multiple=True,
    metavar="FOLDER",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    callback=_whole_path,
    help="Look for imports here too, before the folders of ARR_PATH. May be repeated.",
)


@click.group(
    name="arr",
    invoke_without_command=True,
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(__version__, prog_name="arr")
@_path
@click.pass_context
def main(ctx: click.Context, path: tuple[Path, ...]) -> None:
    """Arr: a Haskell-style array language that compiles to fused, vectorised, threaded code.

    Without a command, it starts the REPL.
    """
    if not ctx.invoked_subcommand:
        repl.invoke(repl.make_context("repl", [], ctx))


@main.command(cls=_Command)
@click.argument("file", required=False, type=click.Path(path_type=Path, readable=False))
@_path
def repl(file: Path | None, path: tuple[Path, ...]) -> None:
    """Start the REPL, with FILE's definitions. It reads piped input too."""
    from .repl import loop

    if not loop.repl(file, path):
        raise click.exceptions.Exit(1)


def _check_output(ctx: click.Context, option: click.Parameter, path: Path | None) -> Path | None:
    if path and path.suffix.lower() not in WRITTEN and str(path) != STANDARD_STREAM:
        raise click.BadParameter(f"the name ends in one of {', '.join(WRITTEN)}, or is -")
    return path


_file = click.argument("file", type=click.Path(path_type=Path, readable=False))
_arguments = click.argument("arguments", nargs=-1, metavar="[ARG]...")
_entry = click.option(
    "-e", "--entry", metavar="NAME", help="The definition to use. [default: main, or the only one]"
)
_schedule = click.option(
    "--schedule",
    type=click.Choice(["locality", "parallelism", "lexical"]),
    default="locality",
    show_default=True,
    help="How to order the kernels.",
)
_device = click.option(
    "--device",
    type=click.Choice(["cpu", "cuda"]),
    default="cpu",
    show_default=True,
    help="Where it runs: on this machine's cores, or on an NVIDIA GPU.",
)
_check_nan = click.option(
    "--check-nan", is_flag=True, help="Stop at the operation that makes a NaN or an infinity."
)
_output = click.option(
    "-o",
    "--output",
    type=click.Path(path_type=Path, readable=False),
    callback=_check_output,
    help="Write the result to this .npy, .npz, .csv, .tsv or .parquet file; - prints it as CSV.",
)


@main.command(cls=_Command)
@_file
@_arguments
@_entry
@_output
@_schedule
@_device
@_path
@_check_nan
def run(
    file: Path,
    path: tuple[Path, ...],
    arguments: tuple[str, ...],
    entry: str | None,
    output: Path | None,
    schedule: str,
    device: str,
    check_nan: bool,
) -> None:
    """Run a definition in FILE. Each ARG is an Arr literal, a data file, or - for stdin."""
    function, program = _entry_point(file, path, entry, device, schedule, check_nan=check_nan)
    _call(function, arguments, output, program)


@main.command("eval", cls=_Command)
@click.argument("expression", metavar="EXPR")
@click.argument("variables", nargs=-1, metavar="[NAME=ARG]...")
@_output
@_path
@_check_nan
def evaluate(
    expression: str,
    variables: tuple[str, ...],
    output: Path | None,
    path: tuple[Path, ...],
    check_nan: bool,
) -> None:
    """Evaluate one expression. Each ARG is an Arr literal, a data file, or - for stdin."""
    from ..driver.api import evaluation
    from ..driver.source_warnings import ArrWarning

    values: dict[str, str] = {}
    for variable in variables:
        name, _, text = variable.partition("=")
        if not (name and text):
            raise click.UsageError(f"expected NAME=ARG, not {variable.strip()!r}")
        if name in values:
            raise click.UsageError(f"{name} is given twice")
        values[name] = text
    with python_warnings.catch_warnings(action="always", category=ArrWarning):
        python_warnings.showwarning = lambda message, *_, **__: click.echo(message, err=True)
        _call(
            evaluation(expression, *values, path=path, check_nan=check_nan),
            tuple(values.values()),
            output,
        )


@main.command(cls=_Command)
@_file
@_arguments
@_entry
@_schedule
@_device
@click.option("--without", multiple=True, metavar="PASS", help="Switch a pass off.")
@click.option("--json", "as_json", is_flag=True, help="Print the report as JSON.")
@click.option("--dot", "as_dot", is_flag=True, help="Print the kernels as a Graphviz graph.")
@click.option("--ir", "stage", type=click.Choice(_STAGES), help="Print the code at this stage.")
@_path
def explain(
    file: Path,
    path: tuple[Path, ...],
    arguments: tuple[str, ...],
    entry: str | None,
    schedule: str,
    device: str,
    without: tuple[str, ...],
    as_json: bool,
    as_dot: bool,
    stage: str | None,
) -> None:
    """Show what the compiler does with a definition in FILE. Without ARGs, sizes stay symbolic."""
    from .files import read_arguments

    if as_json + as_dot + bool(stage) > 1:
        raise click.UsageError("give only one of --json, --dot and --ir")
    function, program = _entry_point(file, path, entry, device, schedule, without)
    function, values = read_arguments(function, arguments, program)
    if stage:
        click.echo(function.ir(stage, *values))
    elif as_json:
        click.echo(json.dumps(function.report(*values).to_dict(), indent=2))
    elif as_dot:
        click.echo(function.report(*values).to_dot())
    else:
        click.echo(function.report(*values))


@main.command(cls=_Command)
@_file
@_arguments
@_entry
@_schedule
@click.option("--json", "as_json", is_flag=True, help="Print the profile as JSON.")
@_path
def profile(
    file: Path,
    path: tuple[Path, ...],
    arguments: tuple[str, ...],
    entry: str | None,
    schedule: str,
    as_json: bool,
) -> None:
    """Run a definition in FILE, and show its time by source line."""
    from .files import read_arguments

    function, program = _entry_point(file, path, entry, "cpu", schedule)
    function, values = read_arguments(function, arguments, program)
    found = function.profile(*values)
    click.echo(json.dumps(found.to_dict(), indent=2) if as_json else found)


@main.command(cls=_Command)
@_path
@click.option("--stdio", is_flag=True, expose_value=False, hidden=True)  # some editors add it
def lsp(path: tuple[Path, ...]) -> None:
    """Serve an editor, by the Language Server Protocol on standard input and output."""
    if not find_spec("pygls"):
        hint = "install it with `pip install 'arrlang[lsp]'`"
        raise ArrError(Diagnostic("CommandError", "`arr lsp` needs pygls", None, hint))
    from ..editor.lsp.server import serve

    if not serve(path):
        raise click.exceptions.Exit(1)


main.command(cls=_Command)(_file(_path(_schedule(build))))
main.command(cls=_Command)(_path(_device(check)))


def _entry_point(
    file: Path,
    path: tuple[Path, ...],
    entry: str | None,
    device: str,
    schedule: str,
    without: tuple[str, ...] = (),
    check_nan: bool = False,
) -> tuple["Function", "Program"]:
    from ..driver.api import open_module, options_for, read_program
    from ..driver.module import missing_export

    program = read_program(file, path)
    show_warnings(program.warnings)
    name = entry or (next(iter(program.exports)) if len(program.exports) == 1 else "main")
    if name not in program.exports:
        hint = "choose the definition with -e NAME" if program.exports else "define `main`"
        raise ArrError(Diagnostic("UnknownEntry", missing_export(program, name), None, hint))
    options = options_for(device, schedule, check_nan)
    return open_module(program, replace(options, without=options.without + without))[name], program


def _call(
    function: "Caller",
    arguments: tuple[str, ...],
    output: Path | None,
    program: "Program | None" = None,
) -> None:
    from .files import read_arguments, write_result
    from .literals import show
    from .notation import Notation

    function, values = read_arguments(function, arguments, program)
    result, type_ = function(*values), function.prepare(*values).result_type
    if output:
        write_result(output, result, type_)
    else:
        click.echo(show(result, type_, Notation(program)))
