"""What the user is told when something goes wrong. It is never a traceback."""

from collections.abc import Iterable

import click

from ..lang.diagnostics import ArrError, Diagnostic
from ..lang.faults import explained


def describe(error: BaseException) -> str:
    match error:
        case ArrError():
            return str(error)
        case KeyboardInterrupt():
            return "interrupted"
    return str(explained(error))


def show_warnings(warnings: Iterable[Diagnostic]) -> None:
    for warning in warnings:
        click.echo(warning.render(), err=True)
