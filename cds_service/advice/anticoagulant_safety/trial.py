"""An assessment with a treatment that a clinician is only trying out."""

import msgspec

from cds_service.advice.anticoagulant_safety.labels.model import Dosing
from cds_service.advice.anticoagulant_safety.treatments import draft_of
from cds_service.advice.assessment import Assessment
from fhir_mapping.chart import Chart
from fhir_mapping.drugs import ANTICOAGULANTS, DOACS, ORAL_ANTICOAGULANTS, drug_name
from fhir_mapping.facts.model import Medicine
from fhir_mapping.record import Record

DRUGS = {drug_name(concept): concept for concept in ORAL_ANTICOAGULANTS}
"""The concepts of the drugs that can be tried, by name."""
MOST_MG, MOST_PER_DAY = 1000, 4


def with_treatment(
    assessment: Assessment, drug: str, each_mg: float | None = None, per_day: int | None = None
) -> Assessment:
    """Returns the assessment with this drug, starting today, as the only anticoagulant.

    Edits are kept, except one to `anticoagulant`. A DOAC's dose is checked if both numbers are
    given. Raises ValueError, with a message for the person who typed them, if they cannot be used.
    """
    if drug not in DRUGS:
        raise ValueError(f"Choose one of: {', '.join(DRUGS)}.")
    if each_mg is not None and not 0 < each_mg <= MOST_MG:
        raise ValueError(f"Enter a dose above 0 and up to {MOST_MG} mg.")
    if per_day is not None and per_day not in range(1, MOST_PER_DAY + 1):
        raise ValueError(f"Enter from 1 to {MOST_PER_DAY} doses a day.")
    chart = assessment.chart
    entry = draft_of(chart, DRUGS[drug])
    if each_mg and per_day and DRUGS[drug] in DOACS:
        entry = _with_dose(entry, Dosing(each_mg, per_day))
    kept = [
        item
        for item in chart.record.items
        if not isinstance(item, Medicine) or item.concepts.isdisjoint(ANTICOAGULANTS)
    ]
    edits = {name: value for name, value in chart.edits.items() if name != "anticoagulant"}
    record = Record(chart.record.patient_id, [*kept, entry])
    tried = Chart(record, chart.as_of, edits, chart.townsend, chart.now)
    return Assessment(tried, assessment.site, assessment.topics)


def _with_dose(entry: Medicine, dose: Dosing) -> Medicine:
    dosage = {
        "timing": {"repeat": {"frequency": int(dose.per_day), "period": 1, "periodUnit": "d"}},
        "doseAndRate": [{"doseQuantity": {"value": dose.each_mg, "unit": "mg"}}],
    }
    return msgspec.structs.replace(
        entry, label=f"{entry.label} {dose.text}", dosage=msgspec.json.encode([dosage])
    )
