"""riskcards cohort"""

import os
from contextlib import AbstractContextManager, nullcontext
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from cds_service.cli.options import AsOf, Config, Guideline, fail, site_from
from cds_service.settings import SILENCE_DAYS, has_settings, load_settings

if TYPE_CHECKING:
    from cds_service.cohort.memory.cards import SharedStore
    from cds_service.cohort.running import Finished
    from cds_service.cohort.server import Server
    from fhir_mapping.client.bulk import BackendCredentials

SECRET_VARIABLE = "FHIR_CLIENT_SECRET"


def _for_a_server(text: str, *names: str, **more: Any) -> Any:
    return typer.Option(*names, help=text, rich_help_panel="With a FHIR server", **more)


def _for_the_store(text: str, *names: str, **more: Any) -> Any:
    return typer.Option(*names, help=text, rich_help_panel="With the service's store", **more)


def cohort(
    sources: Annotated[
        list[str],
        typer.Argument(
            metavar="SOURCE",
            help="A folder or file of NDJSON or Bundles, gzipped or not, or a FHIR server's URL. "
            "Give one for each system with ids of its own, perhaps as NAME=SOURCE.",
        ),
    ],
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where to write the results.")],
    as_of: AsOf = None,
    guideline: Guideline = None,
    config: Config = None,
    workers: Annotated[
        int | None, typer.Option(metavar="N", min=1, help="Processes. One a core by default.")
    ] = None,
    scheduler: Annotated[
        str | None,
        typer.Option(metavar="ADDRESS", help="Run on this Dask cluster, with shared storage."),
    ] = None,
    risk_assessments: Annotated[
        bool, typer.Option("--risk-assessments", help="Also write FHIR RiskAssessment NDJSON.")
    ] = False,
    accept_counts: Annotated[
        bool,
        typer.Option("--accept-counts", help="Accept that what is missing has really gone."),
    ] = False,
    site_name: Annotated[
        str, typer.Option("--name", metavar="TEXT", help="The site's or network's, for the report.")
    ] = "",
    store: Annotated[
        bool, _for_the_store("Share decisions between the lists and the cards.", "--store")
    ] = False,
    issuer: Annotated[
        list[str] | None, _for_the_store("The iss of the EHR's hook calls.", metavar="[NAME=]ISS")
    ] = None,
    tenant: Annotated[
        list[str] | None, _for_the_store("Their tenant.", metavar="[NAME=]ID")
    ] = None,
    fhir_server: Annotated[
        list[str] | None, _for_the_store("Their fhirServer.", metavar="[NAME=]URL")
    ] = None,
    group: Annotated[str | None, _for_a_server("Export this Group.", metavar="ID")] = None,
    system: Annotated[bool, _for_a_server("Export at the system level.", "--system")] = False,
    client_id: Annotated[
        str | None,
        _for_a_server(f"Sign in as this client, with --key or {SECRET_VARIABLE}.", metavar="ID"),
    ] = None,
    key: Annotated[
        Path | None, _for_a_server("Its private key, as PEM or JWK.", metavar="FILE")
    ] = None,
    key_id: Annotated[str | None, _for_a_server("The key's kid.", metavar="ID")] = None,
    jwks_url: Annotated[
        str | None, _for_a_server("Where its public key is, if the server asks.", metavar="URL")
    ] = None,
    token_url: Annotated[
        str | None, _for_a_server("Discovered unless given.", metavar="URL")
    ] = None,
    scope: Annotated[
        str | None, _for_a_server("Reading the exported types, unless given.", metavar="TEXT")
    ] = None,
    download: Annotated[
        Path | None,
        _for_a_server("Keep the export in this folder, and update it next time.", metavar="DIR"),
    ] = None,
    afresh: Annotated[
        bool, _for_a_server("Replace a kept download, rather than update it.", "--afresh")
    ] = False,
    filter_by: Annotated[
        Literal["years", "codes", "none"],
        _for_a_server("Leave out old results, or unread codes too, or nothing.", "--filter"),
    ] = "years",
    no_resume: Annotated[
        bool, _for_a_server("Keep nothing of an export that is interrupted.", "--no-resume")
    ] = False,
) -> None:
    """Write ranked worklists, every score and a report for a whole population."""
    from cds_service.advice import present_moment
    from cds_service.cohort import running
    from cds_service.cohort.names import folder_name, is_server, named_sources
    from cds_service.cohort.programme import Choices
    from cds_service.cohort.workers import CohortError
    from fhir_mapping.client.bases import is_allowed
    from fhir_mapping.text import printable

    try:
        named = named_sources(sources)
    except CohortError as error:
        fail(str(error), 2)
    bases = {name: place for name, place in named.items() if is_server(place)}
    signing = {"key_id": key_id, "token_url": token_url, "scope": scope, "jwks_url": jwks_url}
    if workers and scheduler:
        fail("give --workers or --scheduler, not both.", 2)
    if out.exists() and not out.is_dir():
        fail(f"--out must be a folder, and {out} is a file.", 2)
    if group and system:
        fail("give --group or --system, not both.", 2)
    if not bases and any((group, system, client_id, key, download, afresh, *signing.values())):
        fail("the options for a FHIR server need a SOURCE that starts with https://.", 2)
    for name, place in named.items():
        if name not in bases and not (place and Path(place).exists()):
            fail(f"no such file or folder: {place}", 2)
    if not store and (issuer or tenant or fhir_server):
        fail("--issuer, --tenant and --fhir-server need --store.", 2)
    site = site_from(config, guideline)
    settings = load_settings(config) if store or has_settings(config) else None
    own_days = settings.silence_days if settings else {}
    linked: AbstractContextManager[SharedStore | None] = nullcontext()
    if store and settings:
        from cds_service.cli.store_link import link

        site, own_days, linked = link(settings, guideline, named, issuer, tenant, fhir_server)
    if not all(is_allowed(base, site.fhir_bases) for base in bases.values()):
        fail("that server is not allowed. List its base under fhir_bases in the settings.", 2)
    places: dict[str, Path | Server] = {name: Path(place) for name, place in named.items()}
    if bases:
        from cds_service.cohort import server

        credentials = _credentials(client_id, key, signing)
        folder = download or out / running.DOWNLOAD
        for name, base in bases.items():
            places[name] = server.Server(
                base,
                folder / folder_name(name) if len(bases) > 1 else folder,
                keep=download is not None,
                afresh=afresh,
                filter_by=filter_by,
                group=group,
                system=system,
                credentials=credentials,
                resume=not no_resume,
                say=_say,
            )
    day = as_of or date.today()
    if len(sources) == 1 and sources[0] not in named.values():
        site_name = site_name or next(iter(named))
    try:
        with linked as shared:
            choices = Choices(SILENCE_DAYS | own_days, printable(site_name), accept_counts, shared)
            now = present_moment(day)
            job = running.Job(site, out, day, now, choices, workers, scheduler, risk_assessments)
            finished = running.run(job, places)
    except CohortError as error:
        fail(str(error))
    except OSError as error:
        fail(f"could not write to {out}: {error.strerror or error}")
    _show(finished, out)


def _say(message: str) -> None:
    from fhir_mapping.text import printable

    typer.echo(printable(message), err=True)


def _credentials(
    client_id: str | None, key: Path | None, signing: dict[str, str | None]
) -> "BackendCredentials | None":
    from fhir_mapping.client.bulk import BackendCredentials, BulkError

    if not client_id:
        if key or any(signing.values()):
            fail("signing in needs --client-id.", 2)
        return None
    if key:
        try:
            return BackendCredentials.from_file(client_id, key, **signing)
        except BulkError as error:
            fail(str(error))
    if not (secret := os.environ.get(SECRET_VARIABLE)):
        fail(f"--client-id needs --key, or a secret in {SECRET_VARIABLE}.", 2)
    return BackendCredentials(client_id, secret, **signing)


def _show(finished: "Finished", out: Path) -> None:
    from cds_service.cohort.columns import LISTS, RESOLVED
    from cds_service.cohort.outputs import REPORT
    from cds_service.cohort.workbook.files import WORKBOOK
    from fhir_mapping.sources.earlier_results import RUN

    census = finished.written.census
    typer.echo(
        f"Patients: {census['patients',]:,}. Living adults: {census['adults',]:,}. "
        f"With AF: {census['af',]:,}."
    )
    for worklist in (*LISTS.values(), RESOLVED):
        typer.echo(f"{census['rows', worklist.file]:>9,} on {out / worklist.file}")
    typer.echo(f"Workbook: {out / WORKBOOK}")
    typer.echo(f"Report: {out / REPORT}")
    for message in (*finished.warnings, *finished.first_problems):
        _say(message)
    if more := finished.written.problems - len(finished.first_problems):
        _say(f"And {more:,} more.")
    if finished.written.problems:
        fail(f"the run is incomplete, so people may be missing from the lists. See {out / RUN}.")
