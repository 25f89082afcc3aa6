"""Finds each copy of a resource in some files, with what can show which copy is the newest.

This is a second look at the input, taken only when it repeats an id or holds deletions.
"""

import codecs
import re
from collections.abc import Container, Iterator
from typing import Any, NamedTuple
from zlib import crc32

import msgspec
from msgspec import Raw

from fhir_mapping.bundles import DECODED, Bundle, Unused
from fhir_mapping.client.manifest import Manifest, moment
from fhir_mapping.decoding import MAX_BUNDLE_DEPTH, decode
from fhir_mapping.facts.codes import id_in
from fhir_mapping.facts.organisations import DIRECTORY_TYPES
from fhir_mapping.facts.person import Patient
from fhir_mapping.json_errors import NOT_JSON
from fhir_mapping.resources import Base, Clinical, Element, OperationOutcome, Unreadable
from fhir_mapping.sources.files import Batch
from fhir_mapping.sources.fingerprints import fingerprint

_DELETED = re.compile(
    r"(?:[^?]*/)?([A-Z][A-Za-z]+)(?:/(?!_history)|\?_id=)([^/?&,]+)(?:/_history/[^/?]+)?/?(?:\?.*)?"
)
"""The type and id in a deletion's URL, such as `Condition/1` or `Condition?_id=1`."""
_DELETED_BY_A_SEARCH = re.compile(r"(?:[^?]*/)?([A-Z][A-Za-z]+)\?.*")
"""The type in a deletion's URL that is a search, such as `Condition?patient=1`."""
_REFERENCE_UP_TO_ITS_ID = re.compile(rb'"reference":"[^"]*[/:]')


class Place(NamedTuple):
    piece: int
    """The number of the file, or of the part of a large one."""
    line: int
    """0 in a JSON file."""
    entry: tuple[int, ...] = ()
    """The index of its entry in each Bundle around it."""


class Copy(msgspec.Struct, array_like=True, gc=False):
    """One appearance of a resource, or of its deletion."""

    key: str
    """The resource's type and id, as in "Condition/1"."""
    place: Place
    file: int
    exported: float | None
    """When its export or Bundle was made."""
    server: str
    updated: float | None = None
    version: int | None = None
    owner: str = ""
    """The id of its patient, if it has one."""
    digest: int = 0
    """A checksum of the fields that are read, which ignores how the JSON was laid out."""
    patient_json: bytes = b""
    is_deletion: bool = False


class _Meta(Element, frozen=True):
    last_updated: Any = None
    version_id: Any = None


class _Exchange(Element, frozen=True):
    """An entry's request or its response."""

    method: Any = None
    url: Any = None
    last_modified: Any = None

    @property
    def deletes(self) -> bool:
        return str(self.method).upper() == "DELETE"


class _Entry(Element, frozen=True):
    full_url: Any = None
    resource: Raw = Raw()
    request: _Exchange | None = None
    response: _Exchange | None = None


class _Outline(Element, frozen=True):
    meta: _Meta | None = None
    timestamp: Any = None
    entry: tuple[_Entry | None, ...] | None = None


class _Identity(Element, frozen=True):
    resource_type: str
    id: str = ""


_identity = msgspec.json.Decoder(_Identity).decode
_outline = msgspec.json.Decoder(_Outline).decode
_encode = msgspec.json.Encoder().encode


class _Context(NamedTuple):
    file: int
    exported: float | None
    server: str
    patients: dict[str | None, str]
    """In a Bundle, its Patients' ids by their fullUrl. None gives the id of its only one."""


def copies_in(
    batch: Batch, piece: int, manifest: Manifest | None, repeated: Container[int] | None = None
) -> Iterator[Copy]:
    """Yield a copy for each resource and deletion. What is malformed is left to the reader.

    Given the `repeated` fingerprints, lines that have none of them are passed over quickly.
    """
    exported, server = (manifest.time, manifest.server) if manifest else (None, "")
    context = _Context(crc32(bytes(batch.path)), exported, server, {})
    for line, data in enumerate(batch.data, batch.first_line or 0):
        if repeated is None or _may_be_among(data, repeated):
            yield from _copies(data.removeprefix(codecs.BOM_UTF8), Place(piece, line), context)


def _may_be_among(data: bytes, repeated: Container[int]) -> bool:
    try:
        found = _identity(data)
    except NOT_JSON:
        return True
    return found.resource_type == "Bundle" or fingerprint(found.resource_type, found.id) in repeated


def deletions_in(bundle_json: bytes) -> list[int]:
    """Return the fingerprints of the resources that a Bundle deletes."""
    copies = _copies(bundle_json, Place(0, 0), _Context(0, None, "", {}))
    return [fingerprint(*copy.key.split("/", 1)) for copy in copies if copy.is_deletion]


def unreadable_deletions(bundle_json: bytes) -> Iterator[Unreadable]:
    """Yield a stand-in for each deletion that names no id, and may be of a type that is read."""
    for entry in _outline_of(bundle_json).entry or ():
        request = entry.request if entry else None
        if request and request.deletes and not _DELETED.fullmatch(url := str(request.url)):
            search = _DELETED_BY_A_SEARCH.fullmatch(url)
            if not search or (search[1] in DECODED and search[1] not in DIRECTORY_TYPES):
                kind = search[1] if search else None
                yield Unreadable(type=kind, cause="it is a deletion that does not give one id")


def _outline_of(data: bytes | Raw) -> _Outline:
    try:
        return _outline(data)
    except NOT_JSON:
        return _Outline()


def _copies(data: bytes | Raw, place: Place, context: _Context) -> Iterator[Copy]:
    resource = decode(data)
    if isinstance(resource, Unused | Unreadable | OperationOutcome):
        return
    outline = _outline_of(data)
    if type(resource) is Bundle:
        if len(place.entry) < MAX_BUNDLE_DEPTH:
            yield from _entries(resource, outline, place, context)
    # In a Bundle, the id of a Medication or an Organization may mean nothing outside it.
    elif resource.id and (isinstance(resource, Clinical | Patient) or not place.entry):
        yield _copy(resource, data, outline.meta or _Meta(), place, context)


def _copy(resource: Base, data: bytes | Raw, meta: _Meta, place: Place, context: _Context) -> Copy:
    key = f"{type(resource).__name__}/{resource.id}"
    copy = Copy(key, place, context.file, context.exported, context.server)
    copy.updated = moment(meta.last_updated)
    if re.fullmatch("[0-9]{1,18}", str(meta.version_id)):
        copy.version = int(meta.version_id)
    compact = _encode(resource).translate(None, b" \t\r\n")
    copy.digest = crc32(_REFERENCE_UP_TO_ITS_ID.sub(b"", compact))
    if isinstance(resource, Patient):
        copy.owner, copy.patient_json = resource.id or "", bytes(data)
    elif isinstance(resource, Clinical):
        copy.owner = context.patients.get(resource.about) or id_in(resource.about or "")
    return copy


def _entries(bundle: Bundle, outline: _Outline, place: Place, outer: _Context) -> Iterator[Copy]:
    people = [(e.full_url, e.resource.id) for e in bundle.entry if type(e.resource) is Patient]
    patients: dict[str | None, str] = {url: key for url, key in people if url and key}
    if len(people) == 1:
        patients[None] = people[0][1] or id_in(people[0][0] or "")
    made = moment(outline.timestamp) or moment(outline.meta and outline.meta.last_updated)
    context = outer._replace(exported=outer.exported or made, patients=patients)
    for index, entry in enumerate(outline.entry or ()):
        here = place._replace(entry=(*place.entry, index))
        if entry and entry.request and entry.request.deletes:
            if named := _DELETED.fullmatch(str(entry.request.url)):
                key = "/".join(named.groups())
                deletion = Copy(key, here, context.file, context.exported, context.server)
                deletion.updated = moment(entry.response and entry.response.last_modified)
                deletion.is_deletion = True
                yield deletion
        elif entry and entry.resource:
            yield from _copies(entry.resource, here, context)
