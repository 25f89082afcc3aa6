"""The patients in a set of files."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec

from cds_service.fire.records import Entry, FireError, Records, entries, parse
from fhir_mapping.sources.files import documents


@dataclass(frozen=True)
class Case:
    origin: str
    patient_id: str
    records: Records


def read_cases(paths: Iterable[Path]) -> Iterator[Case]:
    """One case for each Patient. Any document that cannot be read is a FireError.

    A Bundle with its own Patient stands apart from other such Bundles, as test files often
    reuse ids. Everything else, such as NDJSON, is shared among the patients it refers to.
    """
    bundles: list[tuple[str, bytes]] = []
    loose: list[Entry] = []
    origins: dict[str, str] = {}
    for origin, data in _documents(paths):
        document, found = _parse(origin, data)
        patients = [e.resource["id"] for e in found if e.resource["resourceType"] == "Patient"]
        if patients and document.get("resourceType") != "Patient":
            bundles.append((origin, data))  # Bytes take a fraction of the memory of dicts.
        else:
            loose += found
            origins |= dict.fromkeys(patients, origin)
    if not bundles and not origins:
        raise FireError("The files hold no Patient.")

    shared = Records(loose)
    for origin, data in bundles:
        own = Records(msgspec.json.decode(data))
        for patient_id in own.patient_ids():
            origins.pop(patient_id, None)
            yield Case(origin, patient_id, Records.of_patient(patient_id, shared, own))
    for patient_id, origin in origins.items():
        yield Case(origin, patient_id, Records.of_patient(patient_id, shared))


def read_resources(paths: Iterable[Path]) -> Records:
    return Records(_parse(origin, data)[1] for origin, data in _documents(paths))


def _documents(paths: Iterable[Path]) -> Iterator[tuple[str, bytes]]:
    for document in documents(paths):
        if document.fault:
            raise FireError(f"Cannot read {document.origin}: {document.fault}.")
        yield document.origin, document.data


def _parse(origin: str, data: bytes) -> tuple[Any, list[Entry]]:
    try:
        document = parse(data)
    except ValueError as error:
        raise FireError(f"{origin} is not readable JSON: {error}") from None
    if not isinstance(document, dict) or not {"resourceType", "hook"} & document.keys():
        raise FireError(f"{origin} is not a FHIR resource, Bundle or hook request.")
    return document, list(entries(document))
