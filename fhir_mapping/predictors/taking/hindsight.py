"""An entry without what its status gives away about later, for studies of the past."""

from msgspec.structs import replace

from fhir_mapping.drugs import HEPARINS
from fhir_mapping.facts.model import Medicine
from fhir_mapping.predictors.taking.directions import stated_end
from fhir_mapping.predictors.taking.spans import HOSPITAL_COURSE_DAYS


def as_it_stood(medicine: Medicine, day: int) -> Medicine:
    """Returns the entry with the status that its dates alone imply on that day.

    Orders stay active in the records of those who died and are stopped in the records of those
    who came back, so a status with no date would leak the outcome into the predictors.
    """
    end = stated_end(medicine)
    if medicine.kind in ("dispense", "administration") or medicine.status == "not-taken":
        return medicine
    if end and end.last < day:
        return medicine if medicine.status == "stopped" else replace(medicine, status="completed")
    in_hospital = medicine.inpatient or not medicine.concepts.isdisjoint(HEPARINS)
    if in_hospital and not end and medicine.when:
        over = day - medicine.when.last > HOSPITAL_COURSE_DAYS
        return replace(medicine, status="completed" if over else "active")
    supplied = medicine.kind == "order" and (medicine.supply_days or medicine.quantity)
    if supplied and not in_hospital:
        return replace(medicine, status="completed")
    # An end that is still to come may have been written later.
    return replace(medicine, status="active", ends=None)
