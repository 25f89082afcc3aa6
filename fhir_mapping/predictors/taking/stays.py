"""Whether an entry is about a hospital stay, rather than about what is taken at home."""

from fhir_mapping.dates import When, parse_when
from fhir_mapping.drugs import ANTI_INFECTIVES, ANTICOAGULANTS, NSAIDS
from fhir_mapping.facts.linking import LONGEST_STAY_DAYS
from fhir_mapping.facts.model import Medicine
from fhir_mapping.predictors.taking.directions import stated_end
from fhir_mapping.timeline import Timeline

_USUALLY_FOR_THE_STAY = ANTI_INFECTIVES.union(ANTICOAGULANTS, NSAIDS)


def in_hospital(chart: Timeline, medicine: Medicine) -> bool:
    if medicine.inpatient or medicine.kind == "administration":
        return True
    visit = chart.record.visits.get(medicine.encounter) if medicine.encounter else None
    if not visit:
        return _is_ward_order(medicine)
    if visit.setting == "emergency":
        return medicine.kind == "dispense" or _is_ward_order(medicine)
    if visit.setting != "inpatient":
        return False
    # A long-term drug that is still active with no end was most likely prescribed to take home.
    open_ended = medicine.status == "active" and not stated_end(medicine)
    return not open_ended or not medicine.concepts.isdisjoint(_USUALLY_FOR_THE_STAY)


def discharged(chart: Timeline, medicine: Medicine) -> When | None:
    """Returns the end of the entry's Encounter, if the record has it."""
    visit = chart.record.visits.get(medicine.encounter or "")
    return parse_when(visit.end) if visit else None


def _is_ward_order(medicine: Medicine) -> bool:
    """Whether it is a short, finished order that is timed to the minute and dispenses nothing.

    Hospitals put an order's start and stop in `validityPeriod`, and may send no Encounter.
    """
    ends = medicine.ends
    is_timed = ends is not None and ends.start == ends.end
    return is_timed and is_finished_within(medicine, LONGEST_STAY_DAYS)


def is_finished_within(medicine: Medicine, days: int) -> bool:
    """Whether it is a finished order with nothing to dispense, and a period no longer than this."""
    starts, ends = medicine.starts, medicine.ends
    return bool(
        starts
        and ends
        and medicine.kind == "order"
        and medicine.status != "active"
        and not (medicine.supply_days or medicine.quantity or medicine.refills)
        and ends.last - starts.first <= days
    )
