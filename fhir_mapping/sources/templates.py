"""Prefetch templates, and which search each prefetch key answers.

A template keeps to what every EHR can search, since one that is refused cannot be reworded.
"""

from collections.abc import Collection
from functools import lru_cache

from fhir_mapping.searches import OBSERVATIONS, SEARCHES
from fhir_mapping.sources.search_codes import PANELS, concepts_in, packed, tokens_for
from fhir_mapping.terminology import Terminology

MOST_TEMPLATES = 21
LONGEST_TEMPLATE = 1_900
"""Leaves room under 2,000 characters, which some servers and proxies set as the limit of a URL."""
PATIENT_TOKEN = "{{context.patientId}}"

CONDITION_CATEGORIES = {"problems": "problem-list-item", "diagnoses": "encounter-diagnosis"}
ANY_CATEGORY = "allConditions"
"""The key for Conditions with another category, or none. It may be left out, as some servers
refuse a search with no category."""
EVERY_CONDITION = "conditions"
"""The lean key, which stands for all three of the others."""

# Old Epic versions return only active medicines unless the statuses are named.
EVERY_STATUS = "active,on-hold,completed,stopped,unknown"

EARLIER_KEYS = ("kidney2", "smoking2", "smoking3")
"""The first release wrote codes at greater length, and sites have typed in these further keys."""

_LEAN = ("patient", "conditions", "medicationRequests", "medicationStatements")
"""Enough to tell who is in scope, so that most charts need nothing fetched."""


@lru_cache(maxsize=256)
def templates(search_id: str, terminology: Terminology) -> dict[str, str]:
    """A search's prefetch keys and templates. A long list of codes takes several keys."""
    search = SEARCHES[search_id]
    query = f"{search.resource_type}?patient={PATIENT_TOKEN}"
    if search.optional:
        return {}
    if search.resource_type == "Patient":
        return {search.id: f"Patient/{PATIENT_TOKEN}"}
    if search.resource_type == "Condition":
        by_category = {k: f"{query}&category={name}" for k, name in CONDITION_CATEGORIES.items()}
        return by_category | {ANY_CATEGORY: query}
    if search.resource_type == "MedicationRequest":
        return {search.id: f"{query}&status={EVERY_STATUS}"}
    if search.resource_type != "Observation":
        return {search.id: query}
    tokens = tokens_for(concepts_in(search.id), terminology, PANELS.get(search.id, ()), True)
    return {
        f"{search.id}{number if number > 1 else ''}": f"{query}&code={codes}"
        for number, codes in enumerate(packed(tokens, LONGEST_TEMPLATE - len(f"{query}&code=")), 1)
    }


def prefetch_for(
    searches: Collection[str],
    terminology: Terminology,
    unsupported: Collection[str] = (),
    lean: bool = False,
) -> dict[str, str]:
    """A service's templates. Past `MOST_TEMPLATES`, the longest searches are left to be fetched."""
    asked = {
        search.id: templates(search.id, terminology)
        for search in SEARCHES.values()
        if search.id in searches and search.resource_type not in unsupported
    }
    if lean:
        asked = {name: asked[name] for name in _LEAN if name in asked}
        if "conditions" in asked:
            asked["conditions"] = {EVERY_CONDITION: asked["conditions"][ANY_CATEGORY]}
    while sum(map(len, asked.values())) > MOST_TEMPLATES:
        del asked[max(sorted(asked.keys() & OBSERVATIONS), key=lambda name: len(asked[name]))]
    return {key: template for each in asked.values() for key, template in each.items()}


@lru_cache(maxsize=64)
def expected_keys(terminology: Terminology) -> dict[str, str]:
    """The keys without which a search is not whole, each with its search."""
    keys = {key: search for search in SEARCHES for key in templates(search, terminology)}
    del keys[ANY_CATEGORY]
    return keys


def search_of(key: str) -> str | None:
    """The search that a prefetch key answers, or None if the key is not one of ours."""
    if key in CONDITION_CATEGORIES or key == ANY_CATEGORY:
        return "conditions"
    if key in SEARCHES:
        return key
    unnumbered = key.rstrip("0123456789")
    return unnumbered if unnumbered in OBSERVATIONS else None
