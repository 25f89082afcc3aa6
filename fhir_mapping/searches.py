"""The FHIR searches that make up a record. Each is complete or not, apart from the others."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from urllib.parse import quote

from fhir_mapping.facts.units import MEASURES
from fhir_mapping.terminology import Terminology

LONGEST_TEMPLATE = 1_900
"""Leaves room under 2,000 characters, which some servers and proxies set as the limit of a URL."""
PATIENT_TOKEN = "{{context.patientId}}"


@dataclass(frozen=True)
class Search:
    id: str
    resource_type: str
    description: str
    filter: str = ""
    also: tuple[str, ...] = ()
    """Observation concepts to ask for, beside the measures that name this search."""
    optional: bool = False
    """It only adds evidence. It is not prefetched, and a source without it is not incomplete."""


# UK records give the state itself as the Observation's code.
_SMOKING_STATES = ("smoking_current", "smoking_ex", "smoking_non_smoker", "smoking_never")

# Oracle cannot search Conditions or medicines by code, and old Epic versions return only active
# medicines unless the statuses are named.
SEARCHES = {
    search.id: search
    for search in (
        Search("patient", "Patient", "patient details"),
        Search("conditions", "Condition", "diagnoses"),
        Search("procedures", "Procedure", "procedures"),
        Search(
            "medicationRequests",
            "MedicationRequest",
            "medicines",
            "&status=active,on-hold,completed,stopped,unknown",
        ),
        Search("medicationStatements", "MedicationStatement", "medication statements"),
        Search("allergies", "AllergyIntolerance", "allergies"),
        Search("familyHistory", "FamilyMemberHistory", "family history"),
        Search("vitals", "Observation", "blood pressures", also=("obs_bp_panel",)),
        Search("body", "Observation", "weights and heights", also=("obs_pregnancy_status",)),
        Search("lipids", "Observation", "cholesterol results"),
        Search("kidney", "Observation", "kidney results"),
        Search("urine", "Observation", "urine results"),
        Search("heart", "Observation", "ejection fractions"),
        Search("lungs", "Observation", "spirometry results", also=("spirometry",)),
        Search(
            "smoking",
            "Observation",
            "smoking records",
            also=("obs_smoking_status", *_SMOKING_STATES),
        ),
        Search("blood", "Observation", "blood counts and INRs"),
        Search("liver", "Observation", "liver results"),
        Search("encounters", "Encounter", "encounters", optional=True),
        Search("dispenses", "MedicationDispense", "dispensed medicines", optional=True),
        Search("administrations", "MedicationAdministration", "doses given", optional=True),
        Search("devices", "Device", "implanted devices", optional=True),
        Search("serviceRequests", "ServiceRequest", "orders for care and tests", optional=True),
        Search("codedObservations", "Observation", "coded findings", optional=True),
    )
}
CONDITION_CATEGORIES = {"problems": "problem-list-item", "diagnoses": "encounter-diagnosis"}
ANY_CATEGORY = "allConditions"
"""The key for Conditions with another category, or none. It may be left out, as some servers
refuse a search with no category."""

EVERYTHING = frozenset(SEARCHES)
ONLY = {name: frozenset({name}) for name in SEARCHES}
PATIENT, CONDITIONS, PROCEDURES = ONLY["patient"], ONLY["conditions"], ONLY["procedures"]
MEDICINES = frozenset({"medicationRequests", "medicationStatements"})
OPTIONAL = frozenset(search.id for search in SEARCHES.values() if search.optional)
CODED_OBSERVATIONS = ONLY["codedObservations"]
"""Diagnoses coded as Observations. They count as `CONDITIONS`, so no predictor names this."""


@lru_cache(maxsize=64)
def searches_for_type(resource_type: str) -> frozenset[str]:
    if resource_type == "Bundle":
        return EVERYTHING
    of_type = frozenset(s.id for s in SEARCHES.values() if s.resource_type == resource_type)
    return of_type - CODED_OBSERVATIONS


OBSERVATIONS = searches_for_type("Observation")
OPTIONAL_TYPES = frozenset(SEARCHES[name].resource_type for name in OPTIONAL - CODED_OBSERVATIONS)
"""A server, export or token that lacks one of these resource types leaves nothing incomplete."""


def described(searches: frozenset[str]) -> str:
    """In words, for "Could not read the …"."""
    if searches >= EVERYTHING - PATIENT - OPTIONAL:
        return "data"
    words = [
        "test results"
        if s.id in OBSERVATIONS and len(searches & OBSERVATIONS) > 2
        else s.description
        for s in SEARCHES.values()
        if s.id in searches and not (s.id == "medicationStatements" and searches >= MEDICINES)
    ]
    return listed(dict.fromkeys(words))


def listed(words: Iterable[str], joiner: str = "and") -> str:
    *rest, last = [*words] or [""]
    return f"{', '.join(rest)} {joiner} {last}" if rest else last


@lru_cache(maxsize=256)
def templates(search_id: str, terminology: Terminology) -> dict[str, str]:
    """A search's prefetch keys and templates. A long list of codes takes several keys."""
    search = SEARCHES[search_id]
    if search.optional:
        return {}
    if search.resource_type == "Patient":
        return {search.id: f"Patient/{PATIENT_TOKEN}"}
    query = f"{search.resource_type}?patient={PATIENT_TOKEN}{search.filter}"
    if search.resource_type == "Condition":
        by_category = {k: f"{query}&category={name}" for k, name in CONDITION_CATEGORIES.items()}
        return by_category | {ANY_CATEGORY: query}
    if search.resource_type != "Observation":
        return {search.id: query}
    concepts = [*search.also, *(m.concept for m in MEASURES.values() if m.source == search.id)]
    tokens = {
        f"{quote(terminology.uri(entry.system), safe=':/')}|{quote(entry.code)}"
        for concept in concepts
        for entry in terminology.codes(concept)
        if not entry.system.startswith("icd")
    }
    room = LONGEST_TEMPLATE - len(f"{query}&code=")
    return {
        f"{search.id}{number if number > 1 else ''}": f"{query}&code={codes}"
        for number, codes in enumerate(_packed(sorted(tokens), room), 1)
    }


def _packed(tokens: list[str], room: int) -> Iterator[str]:
    line = ""
    for token in tokens:
        if line and len(line) + 1 + len(token) > room:
            yield line
            line = ""
        line = f"{line},{token}" if line else token
    if line:
        yield line
