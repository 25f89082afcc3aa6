"""riskcards assess"""

import sys
from collections.abc import Iterable
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from cds_service.cli.options import (
    TOKEN_VARIABLE,
    AsOf,
    Config,
    Guideline,
    access_token,
    fail,
    site_from,
)

if TYPE_CHECKING:
    from cds_service.advice import Assessment
    from cds_service.advice.site import Site
    from fhir_mapping.record import Record

MOST_PROBLEMS = 50
SERVER_DEADLINE_SECONDS = 30
"""Nobody is waiting for a chart to open, so a hook's deadline would be too short."""


def assess(
    paths: Annotated[
        list[Path] | None,
        typer.Argument(
            metavar="PATH...",
            help="Bundles, NDJSON, hook requests or folders of them, gzipped or not.",
            show_default=False,
        ),
    ] = None,
    as_of: AsOf = None,
    guideline: Guideline = None,
    config: Config = None,
    json: Annotated[bool, typer.Option("--json", help="Print one line of JSON a patient.")] = False,
    server: Annotated[
        str | None,
        typer.Option(
            metavar="URL",
            help=f"Read from this FHIR base, with the token in {TOKEN_VARIABLE} if it is set.",
        ),
    ] = None,
    patient: Annotated[
        str | None, typer.Option(metavar="ID", help="Assess this patient only.")
    ] = None,
) -> None:
    """Score patients' records and give the advice that their cards would.

    The files are UTF-8 JSON, or NDJSON if named .ndjson or .jsonl. They are read
    as one source and held in memory, so use cohort for a whole list. Results go
    to stdout and the rest to stderr.

    It exits 1 if anything could not be read, and 2 for wrong usage.
    """
    from cds_service import advice
    from fhir_mapping.text import printable

    if bool(paths) == bool(server) or (server and not patient):
        fail("give files or folders, or else --server with --patient.", 2)
    site = site_from(config, guideline)
    day = as_of or date.today()
    now = advice.present_moment(day)
    if server and patient:
        records, problems = _from_server(server, patient, site, day)
    else:
        records, problems = _from_files(paths or [], patient, site, day)
    _print((advice.assess(r, day, site, now=now) for r in records), json)
    for problem in problems[:MOST_PROBLEMS]:
        typer.echo(printable(problem), err=True)
    if problems[MOST_PROBLEMS:]:
        typer.echo(f"And {len(problems) - MOST_PROBLEMS} more.", err=True)
    if not records:
        fail(f"found no Patient{f' with the id {patient}' if patient else ''} to assess.")
    if problems:
        fail("the input could not all be read, so the assessment is incomplete.")


def _from_files(
    paths: list[Path], patient: str | None, site: "Site", as_of: date
) -> tuple[list["Record"], list[str]]:
    from fhir_mapping.sources.population import read_population

    if missing := [str(path) for path in paths if not path.exists()]:
        fail(f"no such file or folder: {', '.join(missing)}", 2)
    population = read_population(
        paths, site.terminology, site.prefetch_aliases, site.unsupported_resources, as_of
    )
    if population.strays and population.records:
        typer.echo(
            f"Left out the resources of {population.strays} other patient id(s), with no Patient "
            "resource.",
            err=True,
        )
    records = [record for record in population.records if patient in (None, record.patient_id)]
    return records, [str(problem) for problem in population.problems]


def _from_server(
    server: str, patient: str, site: "Site", as_of: date
) -> tuple[list["Record"], list[str]]:
    from fhir_mapping.client.rest import FhirClient
    from fhir_mapping.sources.server import fetch_record

    deadline = max(site.fetch_deadline, SERVER_DEADLINE_SECONDS)
    client = FhirClient(server, access_token(server, site), deadline)
    record = fetch_record(client, patient, site.source, as_of)
    problems = [gap.text for gap in record.gaps if gap.kind != "caveat"]
    return [record] if record.person else [], problems


def _print(assessments: Iterable["Assessment"], json: bool) -> None:
    if json:
        import msgspec

        from cds_service.as_json import as_json

        for assessment in assessments:
            sys.stdout.buffer.write(msgspec.json.encode(as_json(assessment)) + b"\n")
        sys.stdout.buffer.flush()
    else:
        from rich.console import Console

        from cds_service.cli.terminal import show_all

        console = Console(highlight=False)
        console.width = min(console.width, 110)
        show_all(assessments, console)
