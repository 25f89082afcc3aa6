"""The patients in a set of files."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import msgspec

from cds_service.fire.records import Entry, FireError, Json, Records, entries, parse, patient_in
from fhir_mapping.sources.files import Document, documents


@dataclass(frozen=True)
class Case:
    origin: str
    patient_id: str
    records: Records


class _Link(msgspec.Struct, gc=False):
    reference: str


class _Heading(msgspec.Struct, gc=False, rename="camel"):
    """Enough of a resource to tell whose it is."""

    resource_type: str
    id: str
    subject: _Link | None = None
    patient: _Link | None = None


_HEADING = msgspec.json.Decoder(_Heading)


def read_cases(paths: Iterable[Path]) -> Iterator[Case]:
    """Yields a case for each Patient. Any document that cannot be read raises FireError.

    A Bundle with its own Patient stands apart from other such Bundles, as test files often
    reuse ids. Everything else, such as NDJSON, is shared among the patients it refers to.
    Documents wait for their patient's turn as bytes, which take far less memory than dicts.
    """
    bundles: list[Document] = []
    waiting: dict[str, list[Document]] = defaultdict(list)
    loose: list[Entry] = []
    origins: dict[str, str] = {}
    for document in documents(paths):
        if owner := _owner(document):
            waiting[owner].append(document)
            continue
        content = _parse(document)
        found = list(entries(content))
        patients = [e.resource["id"] for e in found if e.resource["resourceType"] == "Patient"]
        if patients and content.get("resourceType") != "Patient":
            bundles.append(document)
        else:
            loose += found
            origins |= dict.fromkeys(patients, document.origin)
    if not bundles and not origins:
        raise FireError("The files hold no Patient.")
    shared = Records(loose)

    def case(origin: str, patient_id: str, *own: Records) -> Case:
        more = [Entry(_parse(document)) for document in waiting[patient_id]]
        return Case(origin, patient_id, Records.of_patient(patient_id, shared, *own, more=more))

    for document in bundles:
        own = Records(msgspec.json.decode(document.data))
        for patient_id in own.patient_ids():
            origins.pop(patient_id, None)
            yield case(document.origin, patient_id, own)
    for patient_id, origin in origins.items():
        yield case(origin, patient_id)


def read_resources(paths: Iterable[Path]) -> Records:
    return Records(map(_parse, documents(paths)))


def _owner(document: Document) -> str | None:
    """The patient that a lone resource refers to. None if it has to be read whole to tell."""
    try:
        heading = _HEADING.decode(document.data)
    except (ValueError, RecursionError):
        return None
    link = heading.subject or heading.patient
    return patient_in(link.reference) if link else None


def _parse(document: Document) -> Json:
    if document.fault:
        raise FireError(f"Cannot read {document.origin}: {document.fault}.")
    try:
        content = parse(document.data)
    except ValueError as error:
        raise FireError(f"{document.origin} is not readable JSON: {error}") from None
    if not isinstance(content, dict) or not ("resourceType" in content or "hook" in content):
        raise FireError(f"{document.origin} is not a FHIR resource, Bundle or hook request.")
    return content
