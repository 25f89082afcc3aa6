"""The FHIR searches that make up a record. Each is complete or not, apart from the others."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache


@dataclass(frozen=True)
class Search:
    id: str
    resource_type: str
    description: str
    also: tuple[str, ...] = ()
    """Observation concepts to ask for, beside the measures that name this search."""
    optional: bool = False
    """It only adds evidence. A source without it is not incomplete."""


# UK records give the state itself as the Observation's code.
_SMOKING_STATES = ("smoking_current", "smoking_ex", "smoking_non_smoker", "smoking_never")
# These few are asked for on every site, and so even a prefetch finds them.
_HISTORY = (
    "obs_history",
    "anticoagulation_declined",
    "anticoagulation_not_indicated",
    "anticoagulant_long_term_use",
)

SEARCHES = {
    search.id: search
    for search in (
        Search("patient", "Patient", "patient details"),
        Search("conditions", "Condition", "diagnoses"),
        Search("procedures", "Procedure", "procedures"),
        Search("medicationRequests", "MedicationRequest", "medicines"),
        Search("medicationStatements", "MedicationStatement", "medication statements"),
        Search("allergies", "AllergyIntolerance", "allergies"),
        Search("familyHistory", "FamilyMemberHistory", "family history"),
        Search("vitals", "Observation", "blood pressures", also=("obs_bp_panel",)),
        Search("body", "Observation", "weights and heights", also=("obs_pregnancy_status",)),
        Search("lipids", "Observation", "cholesterol results"),
        Search("kidney", "Observation", "kidney results"),
        Search("urine", "Observation", "urine results"),
        # The few "history" answers are found by the shortest search too, which saves a template.
        Search("heart", "Observation", "ejection fractions", also=_HISTORY),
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
        Search("history", "Observation", "answers on past illness", also=_HISTORY, optional=True),
        Search("codedObservations", "Observation", "coded findings", optional=True),
        Search("olderMedicines", "MedicationRequest", "older medicines", optional=True),
    )
}

EVERYTHING = frozenset(SEARCHES)
ONLY = {name: frozenset({name}) for name in SEARCHES}
PATIENT, CONDITIONS, PROCEDURES = ONLY["patient"], ONLY["conditions"], ONLY["procedures"]
MEDICINES = frozenset({"medicationRequests", "medicationStatements"})
SUPPLIES = frozenset({"dispenses", "administrations"})
MEDICINES_AND_SUPPLIES = MEDICINES | SUPPLIES
"""Every search that could show that a drug is being taken."""
OPTIONAL = frozenset(search.id for search in SEARCHES.values() if search.optional)
CODED_OBSERVATIONS = ONLY["codedObservations"]
"""Diagnoses coded as Observations. They count as `CONDITIONS`, so no predictor names this."""
HISTORY_ANSWERS = ONLY["history"]
"""Answers to "history of" questions. The diagnoses that most turn on them name this."""
OLDER_MEDICINES = ONLY["olderMedicines"]
"""Orders that ended too long ago to bear on what is taken now. They are only cited."""
_EXTENSIONS = HISTORY_ANSWERS | CODED_OBSERVATIONS | OLDER_MEDICINES


@lru_cache(maxsize=64)
def searches_for_type(resource_type: str) -> frozenset[str]:
    if resource_type == "Bundle":
        return EVERYTHING
    of_type = frozenset(s.id for s in SEARCHES.values() if s.resource_type == resource_type)
    return of_type - _EXTENSIONS


OBSERVATIONS = searches_for_type("Observation")
BY_CODE = OBSERVATIONS | HISTORY_ANSWERS
"""The searches that ask for Observations by their codes."""
OPTIONAL_TYPES = frozenset(SEARCHES[name].resource_type for name in OPTIONAL - _EXTENSIONS)
"""A server, export or token that lacks one of these resource types leaves nothing incomplete."""


def described(searches: frozenset[str]) -> str:
    """Names the searches in words that can follow "Could not read the"."""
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
    """Joins words as in "a, b and c"."""
    *rest, last = [*words] or [""]
    return f"{', '.join(rest)} {joiner} {last}" if rest else last
