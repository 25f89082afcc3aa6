"""The codes that an Observation search asks for, as they are written in a query."""

from collections.abc import Iterable
from functools import cache, lru_cache
from urllib.parse import quote

from fhir_mapping.facts.units import MEASURES
from fhir_mapping.searches import OBSERVATIONS, SEARCHES
from fhir_mapping.terminology import Terminology
from fhir_mapping.terminology.panels import (
    BLOOD_COUNT,
    KIDNEY,
    LIPIDS,
    LIVER,
    URINALYSIS,
    VITAL_SIGNS,
)

_NOT_FOR_RESULTS = ("icd", "cpt", "hcpcs", "opcs")
_LOINC_URIS = ("http://loinc.org", "urn:oid:2.16.840.1.113883.6.1")

PANELS: dict[str, tuple[str, ...]] = {
    "vitals": VITAL_SIGNS,
    "body": VITAL_SIGNS,
    "lipids": LIPIDS,
    "kidney": KIDNEY,
    "urine": URINALYSIS,
    "blood": BLOOD_COUNT,
    "liver": LIVER,
}
"""The usual LOINC panels for each search. A search by `code` finds components only by these."""


@cache
def concepts_in(search_id: str) -> frozenset[str]:
    """Returns the concepts that an Observation search finds."""
    measures = (m.concept for m in MEASURES.values() if m.source == search_id)
    return frozenset((*SEARCHES[search_id].also, *measures))


@lru_cache(maxsize=1024)
def codes_of(concepts: frozenset[str], terminology: Terminology) -> frozenset[tuple[str, str]]:
    """Returns the concepts' codes, each as the URI of its system and the code."""
    return frozenset(
        (terminology.uri(entry.system), entry.code)
        for concept in concepts
        for entry in terminology.codes(concept)
        if not entry.system.startswith(_NOT_FOR_RESULTS)
    )


def export_codes(terminology: Terminology) -> frozenset[tuple[str, str]]:
    """Returns the codes that an export of Observations may be filtered by, as `codes_of` does."""
    concepts = frozenset[str]().union(*map(concepts_in, OBSERVATIONS))
    panels = {(_LOINC_URIS[0], panel) for panels in PANELS.values() for panel in panels}
    return codes_of(concepts, terminology) | panels


@lru_cache(maxsize=1024)
def tokens_for(
    concepts: frozenset[str],
    terminology: Terminology,
    panels: tuple[str, ...],
    bare: bool,
    by_oid_too: bool = False,
) -> tuple[str, ...]:
    """Returns the search tokens for these concepts and panels, sorted and percent-encoded.

    A `bare` code is a quarter of the length, and matches under any spelling of its system: an
    OID, or one of the site's `system_aliases`. What else it matches is passed over when read.
    With their systems, LOINC codes are given twice if `by_oid_too`.
    """
    codes = codes_of(concepts, terminology) | {(_LOINC_URIS[0], panel) for panel in panels}
    if bare:
        tokens = {escaped(code) for _, code in codes}
    else:
        tokens = {
            f"{uri}|{escaped(code)}"
            for system, code in codes
            for uri in (_LOINC_URIS if by_oid_too and system in _LOINC_URIS else (system,))
        }
    return tuple(sorted(quote(token, safe="") for token in tokens))


def escaped(code: str) -> str:
    """Escapes the characters that mean something in a search value, as a site's code may hold."""
    for special in "\\,|$":
        code = code.replace(special, f"\\{special}")
    return code


def packed(tokens: Iterable[str], room: int, comma: str = ",") -> list[str]:
    """Joins tokens into lists, none longer than `room` when its commas are written as `comma`."""
    lists: list[list[str]] = []
    left = 0
    for token in tokens:
        size = len(token) + len(comma)
        if size > left:
            lists.append([])
            left = room
        lists[-1].append(token)
        left -= size
    return [",".join(each) for each in lists]
