"""What can still be made out of a line or file that is not valid JSON."""

import re
from pathlib import Path

from fhir_mapping.resources import Subject, Unreadable
from fhir_mapping.searches import searches_for_type
from fhir_mapping.sources.files import Document, is_ndjson

_TYPE = re.compile(rb'"resourceType"\s*:\s*"(\w{1,40})"')
_SUBJECT = re.compile(
    rb'"(?:subject|patient)"\s*:\s*\{\s*"reference"\s*:\s*"([ !#-\[\]-~]{1,500})"'
)
_WORD_IN_A_FILE_NAME = re.compile(r"[A-Z][A-Za-z]+")


def remains_of(document: Document, cause: str) -> list[Unreadable]:
    """Return stand-ins that say whose records, and which type of resource, have a gap.

    One with no subject could be anybody's, and one with no type could be of any.
    """
    named = [Subject(each.decode()) for each in set(_SUBJECT.findall(document.data))]
    if not is_ndjson(document.path):
        return [Unreadable(subject=subject, cause=cause) for subject in named]
    if document.fault or not document.data.endswith(b"\n"):
        # The lines that should have followed could have been anybody's.
        return [Unreadable(type=type_in_the_name(document.path), cause=cause)]
    stated = _TYPE.search(document.data)
    kind = stated[1].decode() if stated else type_in_the_name(document.path)
    return [Unreadable(subject=each, type=kind, cause=cause) for each in named or [Subject()]]


def type_in_the_name(path: Path) -> str | None:
    """Return the resource type in a file name such as Condition.000.ndjson."""
    named = [word for word in _WORD_IN_A_FILE_NAME.findall(path.name) if searches_for_type(word)]
    return named[0] if len(named) == 1 else None
