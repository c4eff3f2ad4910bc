"""`arr check`: its options, the files that it takes, and what it prints."""

import os
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import click

from ..lang.diagnostics import ArrError, compile_error
from .errors import show_warnings


@click.argument(
    "given",
    nargs=-1,
    required=True,
    metavar="FILE|FOLDER...",
    type=click.Path(path_type=Path, readable=False),
)
@click.option("--no-fuse", is_flag=True, help="Switch fusion off, and leave the law checker on.")
def check(given: tuple[Path, ...], path: tuple[Path, ...], no_fuse: bool, device: str) -> None:
    """Check the types, shapes and fusion laws of each FILE, and each .arr file under a FOLDER.

    Polymorphic definitions are checked at their default types. It warns of an update that must
    copy its array on each round of a loop.
    """
    from ..driver.api import read_program
    from ..driver.module import check_everything, warnings
    from ..driver.request import Options

    options = Options(device=device)
    if no_fuse:
        options = replace(options, without=("producer-consumer-fusion", "horizontal-fusion"))
    folders, has_failed = [folder for folder in given if os.path.isdir(folder)], False
    for file in {os.path.realpath(f): f for each in given for f in _files(each)}.values():
        try:
            program = read_program(file, (*path, *folders))
            show_warnings([*program.warnings, *warnings(check_everything(program, options))])
            click.echo(f"{file}: ok")
        except ArrError as error:
            click.echo(error, err=True)
            has_failed = True
    if has_failed:
        raise click.exceptions.Exit(1)


def _files(given: Path) -> Iterator[Path]:
    from ..frontend.import_path import source_files

    if not os.path.isdir(given):
        yield given
    elif found := source_files(given):
        yield from found
    else:
        raise compile_error("FileError", f"there is no .arr file under {given}", None)
