"""`arr build`: its options, and the names of what it writes."""

from pathlib import Path

import click

from .errors import show_warnings

_DEFAULT_NAMES = {"so": "lib{}.so", "obj": "{}.o", "llvm": "{}.ll", "asm": "{}.s", "ptx": "{}.ptx"}


@click.option(
    "-o",
    "--output",
    type=click.Path(path_type=Path, readable=False),
    metavar="libNAME.so",
    help="The file to write. NAME starts every symbol, and names the header. [default: as FILE]",
)
@click.option(
    "--cpu",
    type=click.Choice(["portable", "native"]),
    default="portable",
    show_default=True,
    help="Code for every CPU of the architecture, chosen at load; or for this machine's only.",
)
@click.option("--target", metavar="TRIPLE", help="Another system, such as aarch64-linux-gnu.")
@click.option(
    "--emit",
    type=click.Choice([*_DEFAULT_NAMES]),
    default="so",
    show_default=True,
    help="Stop at an object, LLVM IR or assembly, or write a GPU's PTX. Only `so` needs `cc`.",
)
@click.option(
    "--link",
    "extras",
    metavar="ARG",
    multiple=True,
    help="A file or an option for the linker, where foreign imports are found. May be repeated.",
)
def build(
    file: Path,
    path: tuple[Path, ...],
    schedule: str,
    output: Path | None,
    cpu: str,
    target: str | None,
    emit: str,
    extras: tuple[str, ...],
) -> None:
    """Build a shared library, and a C header beside it, from FILE's monomorphic exports."""
    from ..backend.library.targets import platform_for
    from ..driver.api import options_for, read_program
    from ..driver.library_build import Order, build_library, build_ptx

    if emit == "ptx" and (target or cpu == "native"):
        raise click.UsageError("PTX is for every NVIDIA GPU, so it takes no --cpu or --target")
    if extras and emit != "so":
        raise click.UsageError(f"--emit {emit} links nothing, so it takes no --link")
    if output and output.suffix in (".arr", ".h"):
        raise click.UsageError(f"the output cannot be a {output.suffix} file")
    name = output.name.partition(".")[0].removeprefix("lib") if output else file.stem
    if not name:
        raise click.UsageError("the output needs a name, as in libNAME.so")
    output = output or Path(_DEFAULT_NAMES[emit].format(name))
    program = read_program(file, path)
    show_warnings(program.warnings)
    if emit == "ptx":
        left_out = build_ptx(program, options_for("cuda", schedule), output)
        written = str(output)
    else:
        order = Order(name, output, emit, platform_for(target, native=cpu == "native"), extras)
        left_out = build_library(program, options_for("cpu", schedule), order)
        written = f"{order.output} and {order.header}"
    for definition, reason in left_out.items():
        click.echo(f"note: `{definition}` is left out, since {reason}", err=True)
    click.echo(f"wrote {written}")
