"""The fire and keygen commands."""

import gc
import json
import os
from collections.abc import Iterator
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, BadParameter, Option

from cds_service.cli.options import fail
from fhir_mapping.text import printable

if TYPE_CHECKING:
    from cds_service.fire import Call, Case, Harness

Ehr = StrEnum("Ehr", ["standard", "epic", "oracle", "minimal"])
Algorithm = StrEnum("Algorithm", {"ES384": "ES384", "RS384": "RS384"})


def _option(panel: str, metavar: str, text: str) -> Any:
    return Option(metavar=metavar, help=text, rich_help_panel=panel, show_default=False)


def fire(
    url: Annotated[str, Argument(help="The service's base URL, with or without /cds-services.")],
    paths: Annotated[list[Path], Argument(help="Bundles, NDJSON or folders of them.")],
    service: Annotated[list[str] | None, _option("Call", "ID", "Call only this service.")] = None,
    hook: Annotated[str | None, _option("Call", "NAME", "Fire only this hook.")] = None,
    order: Annotated[
        list[Path] | None, _option("Call", "FILE", "Draft orders: fire the order hooks.")
    ] = None,
    patient: Annotated[str | None, _option("Call", "ID", "Only this patient.")] = None,
    user: Annotated[str | None, _option("Call", "TYPE/ID", "The user who is signed in.")] = None,
    encounter: Annotated[str | None, _option("Call", "ID", "The current encounter.")] = None,
    ehr: Annotated[Ehr, Option(help="The EHR to imitate.")] = Ehr.standard,
    server: Annotated[
        str | None,
        _option("Call", "KIND", "Page and delay as a kind of FHIR server does, such as ordinary."),
    ] = None,
    no_delay: Annotated[
        bool, Option("--no-delay", help="That server answers at once.", rich_help_panel="Call")
    ] = False,
    prefetch: Annotated[
        list[str] | None, _option("Call", "KEY=QUERY", "Add or replace a prefetch template.")
    ] = None,
    discovery: Annotated[
        str | None, _option("Call", "URL", "Discovery, if it is not at /cds-services.")
    ] = None,
    fhir_port: Annotated[
        int | None,
        Option(min=0, max=65535, help="Serve the records on this port.", rich_help_panel="Call"),
    ] = None,
    fhir_url: Annotated[
        str | None, _option("Call", "URL", "The fhirServer to send, if not that port's own.")
    ] = None,
    timeout: Annotated[float, Option(min=0.001, help="Seconds to wait for each answer.")] = 10,
    key: Annotated[Path | None, _option("JWT", "FILE", "A private key, PEM or JWK.")] = None,
    issuer: Annotated[str | None, _option("JWT", "ISS", "The issuer that signs.")] = None,
    kid: Annotated[str | None, _option("JWT", "ID", "The key's id, if not its own.")] = None,
    jku: Annotated[str | None, _option("JWT", "URL", "Where the JWK Set is.")] = None,
    tenant: Annotated[str | None, _option("JWT", "ID", "The tenant claim.")] = None,
    expect: Annotated[
        list[str] | None,
        _option("Results", "[ID=]OUTCOME", "A card's outcome, or card, no-card or 412."),
    ] = None,
    junit: Annotated[Path | None, _option("Results", "FILE", "Write JUnit XML.")] = None,
    quiet: Annotated[bool, Option("--quiet", help="Leave out the cards.")] = False,
    as_json: Annotated[
        bool, Option("--json", help="Print each request and reply as a line of JSON.")
    ] = False,
) -> None:
    """Act as an EHR against any CDS Hooks service, and check its replies."""
    from rich.console import Console

    from cds_service.fire import Call, FireError, Harness, Signer, read_cases, read_key, report
    from cds_service.fire.files import read_resources

    if not url.startswith(("http://", "https://")):
        raise BadParameter("The URL comes first, and starts with http:// or https://.")
    if bool(key) != bool(issuer) or (not key and (kid or jku or tenant)):
        raise BadParameter("Signing needs both --key and --issuer.")
    if user and "/" not in user:
        raise BadParameter("--user is written TYPE/ID, such as Practitioner/123.")
    if not all("=" in pair.partition("?")[0] for pair in prefetch or ()):
        raise BadParameter("--prefetch is written KEY=QUERY.")
    templates = dict(pair.split("=", 1) for pair in prefetch or ())

    gc.set_threshold(50_000)  # JSON has no cycles, and looking for them took a fifth of a run.
    console, results = Console(), report.JUnit()

    def record(subject: str, call: Call) -> None:
        results.add(subject, call)
        if as_json:
            fetches = [fetch._asdict() for fetch in call.fetches]
            typer.echo(json.dumps({"subject": subject, **vars(call), "fetches": fetches}))
        else:
            report.show(console, subject, call, cards=not quiet)

    try:
        signer = Signer(read_key(key, kid), issuer, kid, jku, tenant) if key and issuer else None
        context = {"user_id": user, "encounter_id": encounter}
        drafts = {"draft_orders": read_resources(order)} if order else {}
        with Harness(
            url,
            ehr=ehr.value,  # type: ignore[arg-type]
            server=server,
            delay=not no_delay,
            signer=signer,
            discovery_url=discovery,
            prefetch=templates,
            fhir_port=fhir_port,
            fhir_url=fhir_url,
            timeout=timeout,
        ) as harness:
            services = harness.select(service or (), hook, bool(order))
            record(url, harness.discovery)
            cases = (case for case in read_cases(paths) if patient in (None, case.patient_id))
            for subject, call in _calls(harness, services, cases, expect or [], context | drafts):
                record(subject, call)
            if results.tests == 1:
                raise FireError(f"The files hold no Patient with the id {patient}.")
    except FireError as error:
        results.add(url, Call("run", "", {}, problems=[str(error)]))
        fail(printable(str(error)))
    finally:
        if junit:
            try:
                junit.parent.mkdir(parents=True, exist_ok=True)
                junit.write_bytes(bytes(results))
            except OSError as error:
                fail(f"Cannot write {junit}: {error.strerror}.")
    typer.echo(f"{results.tests - results.failures} passed, {results.failures} failed.", err=True)
    raise typer.Exit(1 if results.failures else 0)


def _calls(
    harness: "Harness",
    services: list[dict[str, Any]],
    cases: Iterator["Case"],
    expected: list[str],
    context: dict[str, Any],
) -> Iterator[tuple[str, "Call"]]:
    from cds_service.fire.calls import expect

    for case in cases:
        calls = [
            harness.fire(s, case.records, patient_id=case.patient_id, **context) for s in services
        ]
        for outcome in expected:
            expect(calls, outcome)
        name = Path(case.origin).name
        subject = name if case.patient_id in name else f"{name} Patient/{case.patient_id}"
        yield from ((subject, call) for call in calls)


def keygen(
    folder: Annotated[Path, Argument(help="Where to write private.pem and jwks.json.")],
    algorithm: Annotated[Algorithm, Option(case_sensitive=False)] = Algorithm.ES384,
) -> None:
    """Make a signing key, and the public JWK Set by which others can trust it."""
    from cds_service.fire.signing import new_key
    from fhir_mapping.client.signing import Signer

    private, public = folder / "private.pem", folder / "jwks.json"
    if private.exists() or public.exists():
        fail(f"{folder} already holds a key. Choose another folder.")
    key = new_key("RS384" if algorithm is Algorithm.RS384 else "ES384")
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with os.fdopen(os.open(private, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file:
            file.write(key.as_pem(private=True))
        public.write_text(json.dumps(Signer(key, "").jwks(), indent=2) + "\n")
    except OSError as error:
        fail(f"Cannot write to {folder}: {error.strerror}.")
    typer.echo(f"{private}\n{public}")
