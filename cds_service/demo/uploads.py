"""A user's own Bundle becomes charts.

The EHR answers searches from what it holds, so whatever it failed to file would be assessed as
absent. A Bundle that cannot be filed whole is refused.
"""

import codecs
import gzip
import re
import zlib
from collections.abc import Container
from io import BytesIO
from pathlib import Path
from uuid import uuid4

import msgspec

from cds_service.fire.records import Entry, Json, Records, at, entries, parse
from cds_service.web.guards import MAX_BODY_MB
from fhir_mapping.decoding import decode
from fhir_mapping.json_errors import why_not_json
from fhir_mapping.needs import RESOURCE_TYPES
from fhir_mapping.resources import Unreadable
from fhir_mapping.sources.files import Document, is_ndjson
from fhir_mapping.sources.wrong_formats import wrong_format

LARGEST_MB = MAX_BODY_MB
MOST_PATIENTS = 50
TOO_LARGE = f"It is over the limit of {LARGEST_MB} MB, which applies after unzipping too."
_OF_A_PATIENT = frozenset(RESOURCE_TYPES) - {"Patient", "Medication"}
_USABLE_ID = re.compile(r"[A-Za-z0-9][A-Za-z0-9.-]{0,63}")


class UploadError(Exception):
    """Why the file was not opened, in a sentence or two."""


def read_upload(data: bytes, taken: Container[str], name: str = "") -> dict[str, Records]:
    """Returns each patient's records by id. An id that is `taken` or malformed is replaced."""
    bundle = _bundle(data, Path(name))
    _check_whole(bundle)
    listed = list(entries(bundle))
    records = Records(listed)
    ids = records.patient_ids()
    if not ids:
        raise UploadError("The Bundle holds no Patient.")
    if len(ids) > MOST_PATIENTS:
        raise UploadError(
            f"It holds {len(ids):,} patients, and the demo takes {MOST_PATIENTS} at a time. "
            "riskcards assess reads any number."
        )
    _check_filed(listed, records, ids)
    charts = {}
    for old in ids:
        new = old if _USABLE_ID.fullmatch(old) and old not in taken else str(uuid4())
        charts[new] = Records(_renamed(each, new) for each in Records.of_patient(old, records))
    return charts


def _bundle(data: bytes, path: Path) -> Json:
    if data.startswith(b"\x1f\x8b"):
        try:
            data = gzip.GzipFile(fileobj=BytesIO(data)).read(LARGEST_MB * 2**20 + 1)
        except (OSError, EOFError, zlib.error):
            raise UploadError("It is gzipped, but is damaged or cut short.") from None
    if len(data) > LARGEST_MB * 2**20:
        raise UploadError(TOO_LARGE)
    if not data.strip():
        raise UploadError("It is empty.")
    data = data.removeprefix(codecs.BOM_UTF8)
    if is_ndjson(path):
        return _bundle_of_lines(data, path)
    document = _parsed(Document(path, None, data))
    if isinstance(document, list) and (cause := wrong_format(data, ndjson=False)):
        raise _unreadable(cause)
    if not isinstance(document, dict) or document.get("resourceType") != "Bundle":
        raise UploadError('It is JSON, but its "resourceType" is not "Bundle".')
    return document


def _bundle_of_lines(data: bytes, path: Path) -> Json:
    if cause := wrong_format(data, ndjson=True):
        raise _unreadable(cause)
    lines = ((number, line) for number, line in enumerate(BytesIO(data), 1) if line.strip())
    listed = [{"resource": _parsed(Document(path, number, line))} for number, line in lines]
    return {"resourceType": "Bundle", "entry": listed}


def _parsed(document: Document) -> object:
    try:
        return parse(document.data)
    except ValueError as error:
        cause = document.why_unreadable(why_not_json(error))
        raise _unreadable(f"line {document.line}: {cause}" if document.line else cause) from None


def _unreadable(cause: str) -> UploadError:
    """The cause is in the words that `riskcards assess` uses."""
    return UploadError(f"{cause[0].upper()}{cause[1:]}.")


def _check_whole(bundle: Json) -> None:
    if "next" in at(bundle, "link", "relation"):
        raise UploadError("It is one page of several, so part of the record is missing.")
    for entry in at(bundle, "entry"):
        resource = entry.get("resource", entry) if isinstance(entry, dict) else entry
        kind = resource.get("resourceType") if isinstance(resource, dict) else None
        if resource is entry and at(entry, "request", "method") == ["DELETE"]:
            continue
        if resource is entry or not isinstance(kind, str):
            raise UploadError('One of its entries has no "resource" with a "resourceType".')
        if kind == "Bundle":
            _check_whole(resource)
        elif any(level in ("error", "fatal") for level in at(resource, "issue", "severity")):
            raise UploadError("It holds a server's error, so part of the record may be missing.")


def _check_filed(listed: list[Entry], records: Records, ids: list[str]) -> None:
    filed = {entry.reference for patient_id in ids for entry in records.about(patient_id)}
    seen: dict[str, Json] = {}
    for entry in listed:
        kind, name = entry.resource["resourceType"], entry.reference[:100]
        if kind not in RESOURCE_TYPES:
            _check_type_name(kind)
            continue
        if seen.setdefault(entry.reference, entry.resource) != entry.resource:
            raise UploadError(f"Two different resources are both {name}.")
        if kind in _OF_A_PATIENT and entry.reference not in filed:
            raise UploadError(f"{name} does not refer to any Patient in the Bundle.")


def _check_type_name(kind: str) -> None:
    """Refuses a type such as "condition", which no search would find."""
    found = decode(msgspec.json.encode({"resourceType": kind}))
    if isinstance(found, Unreadable):
        raise UploadError(f'One of its resources is a "{kind[:40]}", which is no type of FHIR R4.')


def _renamed(entry: Entry, patient_id: str) -> Entry:
    resource = entry.resource
    if resource["resourceType"] == "Patient":
        return Entry(resource | {"id": patient_id})
    link = {"reference": f"Patient/{patient_id}"}
    links = {field: link for field in ("subject", "patient") if field in resource}
    return Entry(resource | links, entry.full_url)
