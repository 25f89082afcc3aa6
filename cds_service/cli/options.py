"""Options that several commands take, and how a command fails."""

from datetime import date
from pathlib import Path
from typing import Annotated, NoReturn

import typer


def iso_date(text: str) -> date:
    try:
        return date.fromisoformat(text)
    except ValueError:
        raise typer.BadParameter(f"{text!r} is not a date written YYYY-MM-DD.") from None


AsOf = Annotated[
    date | None,
    typer.Option(
        parser=iso_date,
        metavar="YYYY-MM-DD",
        help="Assess as of this date, ignoring anything later. Today by default.",
    ),
]
Config = Annotated[Path | None, typer.Option(metavar="FILE", help="A TOML settings file.")]


def fail(message: str, status: int = 1) -> NoReturn:
    typer.echo(f"Error: {message}", err=True)
    raise typer.Exit(status)
