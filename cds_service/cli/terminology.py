"""The terminology commands."""

import sys
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from cds_service.cli.options import Config, fail, site_from

if TYPE_CHECKING:
    from fhir_mapping.audit import Audit, Finding

app = typer.Typer(
    help="Look up codes, audit a site's records, export the maps.", no_args_is_help=True
)

_CAUSES_SHOWN = 10


@app.command()
def lookup(
    query: Annotated[
        str | None,
        Argument(
            metavar="[CODE-OR-WORD]",
            help="A code, SYSTEM|CODE, a name or a concept id. Leave out to list the concepts.",
        ),
    ] = None,
    show_all: Annotated[bool, Option("--all", help="List every row that mentions it.")] = False,
    config: Config = None,
) -> None:
    """Show what maps where.

    Try I4891, "icd10cm|I4891", "mitral stenosis" or drug_edoxaban.
    """
    from fhir_mapping.terminology.lookup import first_of_each_concept
    from fhir_mapping.terminology.lookup import lookup as find

    terminology = site_from(config).terminology
    if query is None:
        typer.echo(f"Maps, version {terminology.version}:")
        _columns(
            (each, f"{len(terminology.codes(each))} codes, {len(terminology.names(each))} names")
            for each in sorted(terminology.concept_ids)
        )
        return
    read_as, mentions = find(terminology, query)
    if not read_as and not mentions:
        fail(f"No map has {query!r} as a code or in a name.")
    if read_as:
        typer.echo("Read as:")
        _columns(read_as)
    if mentions:
        whole_map = query.strip() in terminology.concept_ids
        shown = mentions if show_all or whole_map else first_of_each_concept(mentions)
        typer.echo("In the map:" if whole_map else "Mentioned in:")
        _columns(shown)
        if len(shown) < len(mentions):
            typer.echo(f"{len(mentions) - len(shown)} more rows: add --all to see them.", err=True)


@app.command()
def audit(
    paths: Annotated[list[Path], Argument(help="Bundles, NDJSON, hook requests or folders.")],
    out: Annotated[
        Path | None, Option(metavar="FILE", help="Write the CSV to this new file, not to stdout.")
    ] = None,
    config: Config = None,
) -> None:
    """Report the codes, units and medicines in a site's records that the maps would miss.

    Give it an unfiltered export. Each row of the CSV has one of these findings:

    unidentified-medicine  Treatment is unknown. Map to a drug or other_medicine.
    possible               Its words suggest a diagnosis. Map it or remove it.
    unmapped               Its name is like a concept's. Map it if it belongs.
    unknown-answer         A smoking status that sets nothing. Map it, unless it
                           means unknown, passive smoking or vaping.
    unknown-unit           The result is left out. Send a UCUM unit.
    unknown-class          Not known as a stay or visit. Send an HL7 class.
    name-only              It matches only by name. Map the code, or remove it.
    unknown-system         No map covers it. If it is standard, add an alias.
    unread-code            A diagnosis or result that cannot be read. Map it.
    lost-by-filter         A result that matters has none of our codes. Map it,
                           or do not use cohort --filter codes.

    To map a code, fill in its concept column and name the file in code_files. To
    remove one, also add an action column that says remove. The suggestion column
    is a guess, and is never loaded. Rows with no concept are ignored.

    The last line says whether filtering an export by code would lose anything.
    The report quotes charts, so handle it as patient data. It exits 1 if anything
    could not be read.
    """
    from cds_service.cli.audit_report import write_report
    from fhir_mapping.audit import audit_files

    # An earlier report may hold hours of someone's decisions.
    if out and out.exists():
        fail(f"{out} exists. Choose another name, or delete it first.")
    result = audit_files(paths, site_from(config).terminology)
    findings = result.findings()
    if result.resources and out:
        try:
            # Excel reads a CSV as UTF-8 only if it starts with a byte-order mark.
            with out.open("x", encoding="utf-8-sig", newline="") as file:
                write_report(findings, file)
        except OSError as error:
            fail(f"{out} cannot be written: {error.strerror}.")
    elif result.resources:
        write_report(findings, sys.stdout)
    _summarise(result, findings)


@app.command()
def export(
    folder: Annotated[Path, Argument(metavar="DIR", help="A new or empty folder.")],
    config: Config = None,
) -> None:
    """Write each map as a FHIR R4 ValueSet."""
    from fhir_mapping.terminology.fhir_files import value_set

    terminology = site_from(config).terminology
    files = {concept: folder / f"{concept}.json" for concept in sorted(terminology.concept_ids)}
    # A site's own ValueSets have these same names.
    if taken := next((path for path in files.values() if path.exists()), None):
        fail(f"{taken} exists. Choose an empty folder.")
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for concept, path in files.items():
            text = value_set(terminology, concept).model_dump_json(indent=2)
            path.write_text(text + "\n", encoding="utf-8")
    except OSError as error:
        fail(f"{error.filename} cannot be written: {error.strerror}.")
    typer.echo(f"Wrote {len(files)} ValueSets, version {terminology.version}.", err=True)


def _summarise(result: "Audit", findings: Sequence[tuple["Finding", int]]) -> None:
    from fhir_mapping.audit import FINDINGS

    rows = Counter(row.finding for row, _ in findings)
    if result.resources:
        typer.echo(f"Read {result.resources:,} resources. Rows in the report:", err=True)
        _columns(((f"{rows[kind]:>5,}", kind, text) for kind, text in FINDINGS.items()), err=True)
    if result.observations and not result.unreadable:
        typer.echo(_about_filtering(result), err=True)
    if result.unreadable:
        causes = result.unreadable.most_common(_CAUSES_SHOWN)
        listed = "".join(f"\n  {cause}" + (f" ({n} times)" if n > 1 else "") for cause, n in causes)
        fail(f"{result.unreadable.total():,} could not be read, and were not audited:{listed}")
    if not result.resources:
        fail("The files hold no FHIR resources.")


def _about_filtering(result: "Audit") -> str:
    among = f"of these {result.observations:,} Observations"
    if result.lost_by_filter:
        lost = f"{result.lost_by_filter:,} {among}"
        return f"Do not filter an export by code: it could lose {lost} (see lost-by-filter)."
    return f"Filtering an export by code would lose none {among}, if they were exported unfiltered."


def _columns(rows: Iterable[Sequence[str]], *, err: bool = False) -> None:
    table = list(rows)
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    lines = ("  ".join(map(str.ljust, row, widths)).rstrip() for row in table)
    typer.echo("\n".join(f"  {line}" for line in lines), err=err)
