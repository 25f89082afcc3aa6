"""riskcards config check, and riskcards config sheet"""

from pathlib import Path
from typing import Annotated

import typer

from cds_service.cli.options import Config, fail
from cds_service.settings import SettingsError, load_settings

app = typer.Typer(help="Check the settings, or print an EHR set-up sheet.", no_args_is_help=True)

File = Annotated[Path | None, typer.Argument(help="A TOML settings file; the same as --config.")]


@app.command()
def check(
    file: File = None,
    config: Config = None,
    connect: Annotated[
        bool, typer.Option("--connect", help="Also reach the database and each jwks_url.")
    ] = False,
) -> None:
    """Name each mistake in the settings, and in the files that they name. Changes nothing."""
    from cds_service.serving.preflight import mistakes_in, summary

    try:
        settings = load_settings(file or config)
        mistakes = mistakes_in(settings, connect=connect)
    except SettingsError as error:
        mistakes = list(error.mistakes)
    if mistakes:
        count = "1 mistake" if len(mistakes) == 1 else f"{len(mistakes)} mistakes"
        fail("\n  ".join([f"{count} in the settings:", *mistakes]))
    typer.echo("\n  ".join(["The settings are valid.", *summary(settings)]))


@app.command()
def sheet(
    file: File = None,
    config: Config = None,
    issuer: Annotated[str | None, typer.Option(help="Print only this issuer's sheet.")] = None,
) -> None:
    """What an Epic analyst must type in, since Epic does not read discovery."""
    from cds_service.serving.sheet import sheets

    try:
        typer.echo(sheets(load_settings(file or config), issuer))
    except SettingsError as error:
        fail(str(error))
