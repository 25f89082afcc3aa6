"""Feeds a site's files to an audit, one document at a time."""

from collections.abc import Iterable
from pathlib import Path

import msgspec

from cds_service.terminology.audit import Audit
from fhir_mapping.decoding import NOT_JSON, decode
from fhir_mapping.resources import Resource, Unreadable
from fhir_mapping.sources.files import documents
from fhir_mapping.terminology import Terminology


class _HookRequest(msgspec.Struct):
    hook: str
    prefetch: dict[str, msgspec.Raw] | None = None


class _Wrapped(msgspec.Struct):
    resource: msgspec.Raw


def audit_files(paths: Iterable[Path], terminology: Terminology) -> Audit:
    audit = Audit(terminology)
    for document in documents(paths):
        found = [Unreadable(cause=document.fault)] if document.fault else _resources(document.data)
        for resource in found:
            audit.add(resource, str(document.path))
    return audit


def _resources(data: bytes | msgspec.Raw) -> list[Resource]:
    """The resource, or those in a hook request's prefetch."""
    resource = decode(data)
    if not isinstance(resource, Unreadable) or resource.type:
        return [resource]
    try:
        prefetch = msgspec.json.decode(data, type=_HookRequest).prefetch or {}
    except NOT_JSON:
        return [resource]
    return [decode(_unwrapped(value)) for value in prefetch.values() if bytes(value) != b"null"]


def _unwrapped(value: msgspec.Raw) -> msgspec.Raw:
    try:
        return msgspec.json.decode(value, type=_Wrapped).resource
    except NOT_JSON:
        return value
