"""Options that several commands take, and how a command fails."""

import os
from dataclasses import replace
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, NoReturn

import typer

from cds_service.settings import SettingsError, load_site

if TYPE_CHECKING:
    from cds_service.advice.site import Site

TOKEN_VARIABLE = "FHIR_ACCESS_TOKEN"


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
Guideline = Annotated[
    str | None,
    typer.Option(
        metavar="ID",
        help="acc-aha-2023 (the default), esc-2024, nice-ng196, atria-2013 or qstroke-2013.",
    ),
]


def fail(message: str, status: int = 1) -> NoReturn:
    typer.echo(f"Error: {message}", err=True)
    raise typer.Exit(status)


def site_from(config: Path | None, guideline: str | None = None) -> "Site":
    from cds_service.advice.guidelines import GUIDELINES

    if guideline is not None and guideline not in GUIDELINES:
        fail(f"{guideline!r} is not a guideline. Choose from {', '.join(GUIDELINES)}.", 2)
    try:
        site = load_site(config)
    except SettingsError as error:
        fail(str(error))
    return replace(site, guideline=guideline) if guideline else site


def access_token(server: str, site: "Site") -> str | None:
    """Returns the token to send to this FHIR base, or fails unless the settings allow it."""
    from fhir_mapping.client.bases import is_allowed

    if not is_allowed(server, site.fhir_bases):
        fail(f"{server} is not allowed. List it under fhir_bases in the settings.", 2)
    return os.environ.get(TOKEN_VARIABLE)
