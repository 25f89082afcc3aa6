"""Feeds a site's files to an audit, one document at a time."""

from collections.abc import Iterable
from pathlib import Path

from cds_service.terminology.audit import Audit
from fhir_mapping.decoding import NOT_JSON, decode
from fhir_mapping.resources import Resource, Unreadable
from fhir_mapping.sources.files import documents
from fhir_mapping.sources.request import decode_request
from fhir_mapping.terminology import Terminology


def audit_files(paths: Iterable[Path], terminology: Terminology) -> Audit:
    audit = Audit(terminology)
    for document in documents(paths):
        found = [Unreadable(cause=document.fault)] if document.fault else _resources(document.data)
        for resource in found:
            audit.add(resource, str(document.path))
    return audit


def _resources(data: bytes) -> list[Resource]:
    """The resource, or those in a hook request's prefetch."""
    resource = decode(data)
    if not isinstance(resource, Unreadable) or resource.type:
        return [resource]
    try:
        request = decode_request(data)
    except NOT_JSON:
        return [resource]
    if not request.hook:
        return [resource]
    return [value for value in (request.prefetch or {}).values() if value is not None]
