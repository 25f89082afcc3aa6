"""Bytes become resources. One that is malformed becomes `Unreadable` and spoils no other."""

import re
from difflib import get_close_matches
from functools import lru_cache
from typing import Any

import msgspec
from msgspec import Raw

from fhir_mapping.bundles import DECODED, Bundle, BundleLink, Entry, Resource, Response, Unused
from fhir_mapping.facts.organisations import DIRECTORY_TYPES
from fhir_mapping.json_errors import NOT_JSON, why_not_json
from fhir_mapping.resources import Element, Subject, Unreadable

MAX_BUNDLE_DEPTH = 4
"""Our limit. Each level of a damaged Bundle is scanned again, so it bounds the work."""

_BY_LOWER_CASE = {name.lower(): name for name in DECODED}
_LONGEST_TYPE_NAME = 40
_TYPE_NAME = re.compile(f"[A-Za-z]{{1,{_LONGEST_TYPE_NAME}}}")
_LIKENESS_OF_A_SLIP = 0.85
"""Our limit. No other FHIR type with the same initial is this like one that we read."""
_UNUSED = Unused()
NULL = Raw(b"null")


class _Outline(Element, frozen=True):
    """Any JSON object."""

    resource_type: Any = None
    id: Any = None
    subject: Any = None
    patient: Any = None


class _RawEntry(Element, frozen=True):
    full_url: Any = None
    resource: Raw = Raw()
    response: Response | None = None


class _RawBundle(Element, frozen=True):
    link: tuple[BundleLink, ...] | None = None
    entry: tuple[Raw, ...] | None = None


_resource = msgspec.json.Decoder(Resource, strict=False).decode
_outline = msgspec.json.Decoder(_Outline).decode
_raw_entry = msgspec.json.Decoder(_RawEntry).decode
_raw_bundle = msgspec.json.Decoder(_RawBundle).decode


def decode(data: bytes | Raw, depth: int = 0) -> Resource:
    """Decodes a resource, and never raises. A damaged Bundle is read entry by entry."""
    try:
        resource: Resource = _resource(data)
    except (msgspec.ValidationError, UnicodeDecodeError) as error:
        return _salvage(data, why_not_json(error), depth)
    except NOT_JSON as error:
        return Unreadable(cause=why_not_json(error))
    return resource


def decode_each(documents: list[bytes]) -> list[Resource]:
    try:
        return list(map(_resource, documents))
    except NOT_JSON:
        return list(map(decode, documents))


def _salvage(data: bytes | Raw, cause: str, depth: int) -> Resource:
    try:
        outline = _outline(data)
        if outline.resource_type == "Bundle":
            return _entry_by_entry(_raw_bundle(data), depth)
    except NOT_JSON as error:
        return Unreadable(cause=why_not_json(error))
    name = _text(outline.resource_type)
    kind = _type_meant_by(name.strip()[:_LONGEST_TYPE_NAME].lower()) if name else None
    if kind in DIRECTORY_TYPES:
        return _UNUSED  # no advice rests on these, so a malformed one is passed over
    if name == "MedicationOrder":
        kind, cause = "MedicationRequest", "it is a DSTU2 MedicationOrder"
    elif name and name != kind:
        if not kind and _TYPE_NAME.fullmatch(name):
            return _UNUSED
        cause = "its resourceType is not the name of a type"
    subject = outline.subject or outline.patient
    reference = _text(subject.get("reference") if isinstance(subject, dict) else subject)
    if isinstance(subject, str) and not subject.startswith(("Patient/", "urn:", "http")):
        reference = None  # a name, say: its gap must not be filed under an id that nobody has
    return Unreadable(_text(outline.id), Subject(reference), type=kind, cause=cause)


@lru_cache(maxsize=256)
def _type_meant_by(name: str) -> str | None:
    """Returns the type that we read of which this is the name, in lower case or misspelt."""
    candidates = [known for known in _BY_LOWER_CASE if known[:1] == name[:1]]
    likeliest = get_close_matches(name, candidates, 1, _LIKENESS_OF_A_SLIP)
    return _BY_LOWER_CASE[likeliest[0]] if likeliest else None


def _entry_by_entry(bundle: _RawBundle, depth: int) -> Resource:
    if depth >= MAX_BUNDLE_DEPTH:
        return Unreadable(cause=f"Bundles are nested more than {MAX_BUNDLE_DEPTH} deep")
    entries = []
    for raw in bundle.entry or ():
        try:
            entry = _raw_entry(raw)
        except NOT_JSON as error:
            entries.append(Entry(resource=Unreadable(cause=why_not_json(error))))
        else:
            if entry.resource and entry.resource != NULL:
                entries.append(Entry(_text(entry.full_url), decode(entry.resource, depth + 1)))
            elif entry.response:
                entries.append(Entry(response=entry.response))
    return Bundle(link=bundle.link or (), entry=tuple(entries))


def _text(value: object) -> str | None:
    return value if isinstance(value, str) else None
