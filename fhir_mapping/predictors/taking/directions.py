"""What an entry's directions say: the dose, the route and how long it goes on."""

from functools import lru_cache
from typing import Literal

from fhir_mapping.dates import When
from fhir_mapping.dosage import Course, Dose, heparin_intensity, read_course, read_dose
from fhir_mapping.drugs import HEPARINS, ORAL_ANTICOAGULANTS
from fhir_mapping.facts.model import Medicine
from fhir_mapping.timeline import Timeline

VASCULAR_RIVAROXABAN_MG = 2.5
"""The labels' dose for coronary or peripheral disease, with aspirin. It does not treat AF."""

# Miconazole gel is applied in the mouth, and enough is swallowed to interact.
_NEVER_LOCAL = frozenset((*ORAL_ANTICOAGULANTS, "drug_miconazole_oral"))
# Renewals repeat their directions, and several rules ask about each.
_LONGEST_REMEMBERED = 4000
_remembered_dose = lru_cache(maxsize=512)(read_dose)
_remembered_course = lru_cache(maxsize=512)(read_course)


def dose_of(medicine: Medicine) -> Dose:
    short = len(medicine.dosage) + sum(map(len, medicine.names)) <= _LONGEST_REMEMBERED
    read = _remembered_dose if short else read_dose
    return read(medicine.dosage, medicine.names, medicine.strength_mg)


def course_of(medicine: Medicine) -> Course:
    read = _remembered_course if len(medicine.dosage) <= _LONGEST_REMEMBERED else read_course
    return read(medicine.dosage)


def stated_end(medicine: Medicine) -> When | None:
    """Returns the end that the entry's directions give, or else the end of its own period."""
    return course_of(medicine).ends or medicine.ends


def supply_days(medicine: Medicine) -> float | None:
    """Returns how long one fill lasts, as stated or by its quantity and directions."""
    if medicine.supply_days or not medicine.quantity:
        return medicine.supply_days
    a_day = dose_of(medicine).items_per_day
    return medicine.quantity / a_day if a_day and 0 < medicine.quantity < 1e6 else None


def is_systemic(medicine: Medicine) -> bool:
    """False for a cream, gel or drops, by name or by route, and for a flush for a line."""
    if not medicine.concepts.isdisjoint(_NEVER_LOCAL):
        return True
    dose = dose_of(medicine)
    flush = dose.flush and dose.relative is None and "drug_heparin" in medicine.concepts
    return not (dose.topical or flush)


def intensity(
    chart: Timeline, medicine: Medicine
) -> Literal["treatment", "prophylaxis", "unclear"]:
    """Returns "treatment" if an anticoagulant's dose protects in AF, or else why it may not."""
    for heparin in HEPARINS:
        if heparin in medicine.concepts:
            weight = chart["weight"].value
            return heparin_intensity(heparin, medicine.names, dose_of(medicine), weight)
    if "drug_rivaroxaban" in medicine.concepts:
        dose = dose_of(medicine)
        milligrams = dose.each_mg or dose.strength_mg
        if milligrams == VASCULAR_RIVAROXABAN_MG or "drug_aspirin" in medicine.concepts:
            return "prophylaxis"
    return "treatment"
