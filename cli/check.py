"""`arr check`: its options, the files that it takes, and what it prints."""

import json
import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import click

from ..lang.diagnostics import ArrError, Diagnostic, plural
from ..lang.source import Span

if TYPE_CHECKING:
    from ..driver.request import Options


@click.argument(
    "given",
    nargs=-1,
    required=True,
    metavar="FILE|FOLDER...",
    type=click.Path(path_type=Path, readable=False),
)
@click.option("--no-fuse", is_flag=True, help="Switch fusion off, and leave the law checker on.")
@click.option("--json", "as_json", is_flag=True, help="Print the errors and warnings as JSON.")
def check(
    given: tuple[Path, ...], path: tuple[Path, ...], no_fuse: bool, device: str, as_json: bool
) -> None:
    """Check the types, shapes and fusion laws of each FILE, and each .arr file under a FOLDER.

    It gives the first error of each declaration. Polymorphic definitions are checked at their
    default types. It warns of unused and shadowed names, and of copies in loops.
    """
    from ..driver.request import Options

    options = Options(device=device)
    if no_fuse:
        options = replace(options, without=("producer-consumer-fusion", "horizontal-fusion"))
    folders = [*path, *(folder for folder in given if os.path.isdir(folder))]
    shown: dict[object, tuple[Path, Diagnostic]] = {}  # a file may be imported by many
    for file in {os.path.realpath(f): f for each in given for f in _files(each)}.values():
        found = _diagnostics(file, folders, options)
        for diagnostic in found:
            if (key := _identity(file, diagnostic)) not in shown:
                shown[key] = file, diagnostic
                if not as_json:
                    click.echo(diagnostic.render(), err=True)
        if not as_json and not any(map(_is_error, found)):
            click.echo(f"{file}: ok")
    errors = sum(_is_error(diagnostic) for _, diagnostic in shown.values())
    if as_json:
        click.echo(json.dumps([_data(*pair) for pair in shown.values()], indent=2))
    elif errors > 1:
        click.echo(plural(errors, "error"), err=True)
    if errors:
        raise click.exceptions.Exit(1)


def _files(given: Path) -> Iterator[Path]:
    """A folder without any is given itself, and gets an error."""
    from ..frontend.import_path import source_files

    yield from (os.path.isdir(given) and source_files(given)) or [given]


def _diagnostics(file: Path, path: Sequence[Path], options: "Options") -> list[Diagnostic]:
    from ..driver.checking import slow_diagnostics
    from ..frontend.api import read_source
    from ..frontend.import_path import ImportPath
    from ..frontend.survey.api import survey
    from ..frontend.survey.notes import in_order
    from ..lang.stack import deep

    if os.path.isdir(file):
        return [Diagnostic("FileError", f"there is no .arr file under {file}")]
    try:
        source = read_source(file)
        found = deep(survey, source, ImportPath.of(source, file.parent, path))
    except ArrError as error:
        return [error.diagnostic]
    return in_order([*found.diagnostics, *slow_diagnostics(found, options)], source)


def _is_error(diagnostic: Diagnostic) -> bool:
    return diagnostic.severity == "error"


def _identity(file: Path, diagnostic: Diagnostic) -> object:
    span = diagnostic.span
    place = (os.path.realpath(span.source.name), span.start) if span else file
    return place, diagnostic.code, diagnostic.severity


def _data(file: Path, diagnostic: Diagnostic) -> dict[str, object]:
    return {
        "severity": diagnostic.severity,
        "code": diagnostic.code,
        "message": diagnostic.message,
        **_place(diagnostic.span, file),
        "hint": diagnostic.hint,
        "related": [{"message": note, **_place(span, file)} for span, note in diagnostic.related],
    }


def _place(span: Span | None, file: Path) -> dict[str, object]:
    end = span and Span(span.source, span.end, span.end)
    return {
        "file": span.source.name if span else str(file),
        "line": span and span.line,
        "column": span and span.column,
        "end_line": end and end.line,
        "end_column": end and end.column,
    }
