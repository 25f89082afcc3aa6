"""The riskcards command. Each command imports what it needs when it runs, to start quickly."""

import gc

import typer

from cds_service.cli import assess, cohort, config, demo, fire, report, research, serve, terminology
from cds_service.cli.ascii_locale import read_file_names_as_utf_8, spell_out_on_terminal
from cds_service.cli.epilogues import COHORT, FIRE, unwrapped

_ALLOCATIONS_BETWEEN_COLLECTIONS = 100_000
"""At Python's default, a short command keeps searching its modules and code lists for cycles."""

app = typer.Typer(
    help="Stroke prevention in atrial fibrillation and COPD case-finding, from FHIR records.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
app.command()(demo.demo)
app.command()(assess.assess)
app.command(epilog=unwrapped(COHORT))(cohort.cohort)
app.command()(serve.serve)
app.command()(report.report)
research.add_commands(app)
app.add_typer(config.app, name="config")
app.add_typer(terminology.app, name="terminology")
app.command(epilog=unwrapped(FIRE))(fire.fire)
app.command()(fire.keygen)


def main() -> None:
    gc.set_threshold(_ALLOCATIONS_BETWEEN_COLLECTIONS)
    read_file_names_as_utf_8()
    spell_out_on_terminal()
    try:
        app()
    finally:
        gc.freeze()  # or leaving would first search everything that was imported for cycles
