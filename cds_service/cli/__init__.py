"""The riskcards command. Each command imports what it needs when it runs, to start quickly."""

import typer

from cds_service.cli import terminology

app = typer.Typer(
    help="Stroke prevention in atrial fibrillation and COPD case-finding, from FHIR records.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
app.add_typer(terminology.app, name="terminology")


def main() -> None:
    app()
