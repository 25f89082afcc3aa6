"""The config commands: check, sheet and probe."""

from datetime import date
from pathlib import Path
from typing import Annotated

import typer

from cds_service.cli.options import TOKEN_VARIABLE, AsOf, Config, access_token, fail, site_from
from cds_service.settings import SettingsError, load_settings

app = typer.Typer(
    help="Check the settings, print an EHR set-up sheet, or probe a FHIR server.",
    no_args_is_help=True,
)

File = Annotated[Path | None, typer.Argument(help="A TOML settings file; the same as --config.")]


@app.command()
def check(
    file: File = None,
    config: Config = None,
    connect: Annotated[
        bool, typer.Option("--connect", help="Also reach the database and each jwks_url.")
    ] = False,
) -> None:
    """Name each mistake in the settings, and in the files that they name. Changes nothing.

    It exits 1 if there is one. Unknown keys and misspelt variables are mistakes,
    and an empty variable counts as unset. Run it as the service's user, since it
    checks that a SQLite store can be written.
    """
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


@app.command(context_settings={"allow_extra_args": True})
def probe(
    context: typer.Context,
    server: Annotated[
        str,
        typer.Option(metavar="URL", help=f"The FHIR base. Any token goes in {TOKEN_VARIABLE}."),
    ],
    patient: Annotated[
        list[str],
        typer.Option(metavar="ID...", help="Test patients, best with AF and a long history."),
    ],
    config: Config = None,
    as_of: AsOf = None,
) -> None:
    """Try each search on a live FHIR server, and say which settings to use. It only reads.

    It exits 1 if there is a problem to fix or a setting to change.
    """
    from rich.console import Console

    from cds_service.probe import actions, findings, report
    from fhir_mapping.text import printable

    site, patients = site_from(config), [*patient, *context.args]
    token = access_token(server, site)
    try:
        found = findings.probe(server, token, patients, site, as_of or date.today())
    except findings.ProbeError as error:
        fail(printable(str(error)))
    console = Console(highlight=False)
    if not console.is_terminal:
        console.width = 120
    report.show(found, console)
    raise typer.Exit(1 if [*actions.problems(found), *actions.settings(found)] else 0)
