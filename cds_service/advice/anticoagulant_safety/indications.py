"""What an anticoagulant may be for, as far as the record says, and the phase of a thrombosis.

The numbers of days here are our own choices, unless a source is given.
"""

from cds_service.advice.anticoagulant_safety.labels.model import (
    AF,
    JOINT,
    VASCULAR,
    VTE,
    Indication,
)
from cds_service.advice.anticoagulant_safety.treatments import Treatment
from fhir_mapping.chart import Chart
from fhir_mapping.dates import When
from fhir_mapping.predictors.events import happened_on

ACUTE_THROMBOSIS_DAYS = 90
"""While a thrombosis is this new, it alone sets the dose, and AF's reductions do not apply."""
EXTENDED_AFTER_MONTHS = 6
"""From the labels."""
LOADING_GRACE_DAYS = 7
LATEST_LOADING_START_DAYS = 14
"""How long after a thrombosis its loading dose may begin. A later order is a renewal."""
BEFORE_SURGERY_DAYS = 7

PREDICTORS = (
    *("atrial_fibrillation", "venous_thrombosis", "recent_venous_thrombosis"),
    *("recent_joint_replacement", "coronary_or_peripheral_disease"),
)


def indications_of(chart: Chart, treatment: Treatment) -> tuple[Indication, ...]:
    """Returns what the drug may be for, the main use first, or nothing if the record is silent."""
    if treatment.given_for:
        return (treatment.given_for,)
    found = list(lasting_indications(chart))
    if chart["recent_joint_replacement"].value and (found or _began_with_surgery(chart, treatment)):
        found.append(JOINT)
    # Coronary disease is too common to be the reason for a full dose.
    if not treatment.full_dose and chart["coronary_or_peripheral_disease"].value:
        found.append(VASCULAR)
    return tuple(found)


def lasting_indications(chart: Chart) -> tuple[Indication, ...]:
    """Returns AF, thrombosis or both. Beside AF, a thrombosis counts for only 12 months."""
    has_af, clot = chart["atrial_fibrillation"].value, _last_thrombosis(chart)
    if clot and chart.today - clot <= ACUTE_THROMBOSIS_DAYS:
        return (VTE,)
    if chart["recent_venous_thrombosis"].value:
        return (AF, VTE) if has_af else (VTE,)
    if has_af:
        return (AF,)
    return (VTE,) if chart["venous_thrombosis"].value else ()


def _began_with_surgery(chart: Chart, treatment: Treatment) -> bool:
    operations = [f.when.first for f in chart["recent_joint_replacement"].evidence if f.when]
    began = treatment.history.began
    return bool(began and operations and began.first >= min(operations) - BEFORE_SURGERY_DAYS)


def _last_thrombosis(chart: Chart) -> int | None:
    """Returns the last day on which the latest dated thrombosis may have happened."""
    dates = map(happened_on, chart["venous_thrombosis"].evidence)
    return max((min(when.last, chart.today) for when in dates if when), default=None)


def days_since_thrombosis(chart: Chart) -> int | None:
    clot = _last_thrombosis(chart)
    return chart.today - clot if clot else None


def may_be_extended(chart: Chart) -> bool:
    """Whether six months may have passed since the latest thrombosis."""
    dates = map(happened_on, chart["venous_thrombosis"].evidence)
    return all(when.first <= chart.months_ago(EXTENDED_AFTER_MONTHS) for when in dates if when)


def may_still_load(chart: Chart, began: When | None, days: int) -> bool:
    """Whether a loading dose that should last these days is no more than a week past its end."""
    clot = _last_thrombosis(chart)
    start = began.first if began else chart.today
    if clot:
        start = max(clot, min(start, clot + LATEST_LOADING_START_DAYS))
    return chart.today - start <= days + LOADING_GRACE_DAYS
