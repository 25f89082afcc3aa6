"""Prefetch templates, and which search each prefetch key answers.

A template keeps to what every EHR can search, since one that is refused cannot be reworded.
"""

from collections.abc import Collection, Mapping
from functools import lru_cache

from fhir_mapping.client.limits import Feature, Features
from fhir_mapping.searches import CONDITIONS, EVERYTHING, OBSERVATIONS, OPTIONAL, SEARCHES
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
EVERY_CONDITION = "everyCondition"
"""The lean key, which stands for all three of the others."""

# Old Epic versions return only active medicines unless the statuses are named.
EVERY_STATUS = "active,on-hold,completed,stopped,unknown"
EVERY_INTENT = "proposal,plan,order,original-order,reflex-order,filler-order,instance-order"

EARLIER_KEYS = ("kidney2", "smoking2", "smoking3")
"""The first release wrote codes at greater length, and sites have typed in these further keys."""

_IF_THERE_IS_ROOM = ("devices", "dispenses", "serviceRequests", "history")
"""The optional searches that are prefetched. The others need dates or ids."""
SHARED_KEY, SHARING = "heartAndUrine", ("heart", "urine")
"""Two small searches make do with one template, if it is short enough, to leave room for those."""
_ANSWER_SEVERAL = {SHARED_KEY: (*SHARING, "history"), "heart": ("heart", "history")}
"""The prefetch keys whose reply answers more than one search, each with those searches."""
_OWN_KEYS = (EVERYTHING - OPTIONAL - CONDITIONS).union(_IF_THERE_IS_ROOM)
"""The searches whose prefetch key is their id."""
_FOR_DOSES, _MOST_KEYS_KEPT = ("body", "kidney", "blood"), 4
"""The safety checks rest on these searches, so they are the last to go unless very long."""
_LEAN = ("patient", "conditions", "medicationRequests", "medicationStatements")
"""Enough to tell who is in scope, so that most charts need nothing fetched."""


@lru_cache(maxsize=256)
def templates(
    search_id: str, terminology: Terminology, lacking: Features = frozenset()
) -> dict[str, str]:
    """Returns a search's prefetch keys and templates. A long list of codes takes several keys.

    `lacking` is what the settings say that the server's search cannot do.
    """
    search = SEARCHES[search_id]
    query = f"{search.resource_type}?patient={PATIENT_TOKEN}"
    if search.resource_type == "Patient":
        return {search.id: f"Patient/{PATIENT_TOKEN}"}
    if search.resource_type == "Condition":
        by_category = {k: f"{query}&category={name}" for k, name in CONDITION_CATEGORIES.items()}
        return by_category | ({} if Feature.NO_CATEGORY in lacking else {ANY_CATEGORY: query})
    if search.resource_type == "MedicationRequest":
        intents = f"&intent={EVERY_INTENT}" if Feature.NO_INTENT in lacking else ""
        return {search.id: f"{query}&status={EVERY_STATUS}{intents}"}
    if search.resource_type != "Observation":
        return {search.id: query}
    bare = Feature.BARE_CODES not in lacking
    tokens = tokens_for(concepts_in(search.id), terminology, PANELS.get(search.id, ()), bare)
    # The EHR may percent-encode the commas.
    lists = packed(tokens, LONGEST_TEMPLATE - len(f"{query}&code="), comma="%2C")
    return {
        f"{search.id}{number if number > 1 else ''}": f"{query}&code={codes}"
        for number, codes in enumerate(lists, 1)
    }


def prefetch_for(
    searches: Collection[str],
    terminology: Terminology,
    unsupported: Collection[str] = (),
    lean: bool = False,
    lacking: Features = frozenset(),
) -> dict[str, str]:
    """Returns a service's templates. Past `MOST_TEMPLATES`, the longest searches are left out."""
    asked = {
        search.id: templates(search.id, terminology, lacking)
        for search in SEARCHES.values()
        if search.id in searches and search.resource_type not in unsupported and not search.optional
    }
    if lean:
        asked = {name: asked[name] for name in _LEAN if name in asked}
        if every := asked.get("conditions", {}).get(ANY_CATEGORY):
            asked["conditions"] = {EVERY_CONDITION: every}
        else:
            asked.pop("medicationStatements", None)  # the Conditions take two of the four
    while sum(map(len, asked.values())) > MOST_TEMPLATES:
        sizes = {name: len(asked[name]) for name in sorted(asked.keys() & OBSERVATIONS)}
        spare = [n for n, size in sizes.items() if n not in _FOR_DOSES or size > _MOST_KEYS_KEPT]
        del asked[max(spare or sizes, key=sizes.__getitem__)]
    if shared := _shared_template(asked):
        asked = {name: each for name, each in asked.items() if name not in SHARING}
        asked[SHARED_KEY] = {SHARED_KEY: shared}
    prefetch = {key: template for each in asked.values() for key, template in each.items()}
    answered = {search_of(each) for key in prefetch for each in keys_answered_by(key)}
    for search in map(SEARCHES.__getitem__, () if lean else _IF_THERE_IS_ROOM):
        is_read = search.id in searches and search.resource_type not in unsupported
        own = templates(search.id, terminology, lacking)
        has_room = len(own) == 1 and len(prefetch) < MOST_TEMPLATES
        if is_read and has_room and search.id not in answered:
            prefetch |= own
    return prefetch


def _shared_template(asked: Mapping[str, Mapping[str, str]]) -> str | None:
    """Returns one template for both of `SHARING`, if both are asked for and their codes fit."""
    if any(len(asked.get(name, ())) != 1 for name in SHARING):
        return None
    first, second = (asked[name][name] for name in SHARING)
    both = f"{first},{second.partition('&code=')[2]}"
    return both if len(both.replace(",", "%2C")) <= LONGEST_TEMPLATE else None


@lru_cache(maxsize=64)
def expected_keys(terminology: Terminology, lacking: Features) -> dict[str, str]:
    """Returns the keys without which a search is not whole, each with its search."""
    required = (search for search in SEARCHES if search not in OPTIONAL)
    keys = {key: search for search in required for key in templates(search, terminology, lacking)}
    keys.pop(ANY_CATEGORY, None)
    return keys


def keys_answered_by(key: str) -> tuple[str, ...]:
    return _ANSWER_SEVERAL.get(key) or (key,)


def search_of(key: str) -> str | None:
    """Returns the search that a prefetch key answers, or None if the key is not one of ours."""
    if key in CONDITION_CATEGORIES or key in (ANY_CATEGORY, EVERY_CONDITION):
        return "conditions"
    if key in _OWN_KEYS:
        return key
    unnumbered = key.rstrip("0123456789")
    return unnumbered if unnumbered in OBSERVATIONS else None
