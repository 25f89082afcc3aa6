"""Feeds a site's files to an audit, one document at a time."""

from collections.abc import Iterable
from pathlib import Path

from fhir_mapping.audit.counting import Audit
from fhir_mapping.bundles import Resource
from fhir_mapping.decoding import decode
from fhir_mapping.json_errors import NOT_JSON
from fhir_mapping.resources import Unreadable
from fhir_mapping.sources.files import Document, documents
from fhir_mapping.sources.request import decode_request
from fhir_mapping.terminology import Terminology


def audit_files(paths: Iterable[Path], terminology: Terminology) -> Audit:
    audit = Audit(terminology)
    for document in documents(paths):
        for resource in _resources(document):
            audit.add(resource, str(document.path))
    return audit


def _resources(document: Document) -> list[Resource]:
    """The resource, or those in a hook request's prefetch."""
    resource = decode(document.data)
    if not isinstance(resource, Unreadable) or resource.type:
        return [resource]
    try:
        request = decode_request(document.data)
    except NOT_JSON:
        request = None
    if not (request and request.hook):
        return [Unreadable(cause=document.why_unreadable(resource.cause))]
    return [value for value in (request.prefetch or {}).values() if value is not None]
