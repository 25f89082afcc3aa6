"""What the INRs show: that somebody may be on warfarin, and how well it is controlled."""

from fhir_mapping.drugs import VITAMIN_K_ANTAGONISTS
from fhir_mapping.facts.model import Measurement
from fhir_mapping.predictors import taking
from fhir_mapping.predictors.measurements import results
from fhir_mapping.searches import MEDICINES, ONLY
from fhir_mapping.timeline import Timeline, may_be_since, newest_first
from fhir_mapping.values import Basis, Value
from scores.time_in_range import rosendaal

# NICE NG196 judges control over 6 months, and leaves out the first 6 weeks of treatment.
CONTROL_MONTHS = 6
SETTLING_DAYS = 42

# Our choices. Stable patients are tested only every 12 weeks.
LOOK_BACK_MONTHS = 9
RAISED_INR, LATEST_RAISED_MONTHS = 1.8, 4
HIGHEST_NORMAL_INR = 1.2
FEWEST_TESTS_OF_A_SERIES = 3


def usable(chart: Timeline) -> tuple[Measurement, ...]:
    """Returns the usable INRs of the last 9 months, newest first."""
    found = results(chart, "obs_inr", LOOK_BACK_MONTHS)
    return newest_first([inr for inr in found if not inr.problem])


def raised_twice(chart: Timeline) -> list[Measurement]:
    """Returns the latest two raised INRs within 9 months, if the newer one is within 4."""
    raised = [*{inr.when: inr for inr in usable(chart) if inr.low >= RAISED_INR}.values()][:2]
    recent = raised and may_be_since(raised[0].when, chart.months_ago(LATEST_RAISED_MONTHS))
    return raised if len(raised) == 2 and recent else []


def on_maintenance(chart: Timeline) -> tuple[Measurement, ...]:
    """Returns the INRs by which a vitamin K antagonist's control is judged, newest first."""
    drugs = [taking.history(chart, name) for name in VITAMIN_K_ANTAGONISTS]
    inrs = usable(chart)
    starts = [_settled_from(drug, inrs) for drug in drugs if drug.state is taking.State.TAKING]
    if not starts:
        return ()
    since = max(min(starts), chart.months_ago(CONTROL_MONTHS))
    return tuple(inr for inr in inrs if may_be_since(inr.when, since))


def _settled_from(drug: taking.DrugHistory, inrs: tuple[Measurement, ...]) -> int:
    """Returns the first day whose INRs count. The record may hold only the drug's latest renewal.

    Monitoring before the first order shows that it was a renewal: a raised INR, or a series of
    abnormal ones. Normal INRs before those are the baseline.
    """
    began, stopped = drug.began.first if drug.began else 0, drug.last_stopped
    earlier = {
        inr.when.first: inr.low
        for inr in inrs
        if inr.when and stopped < inr.when.first < began and inr.low > HIGHEST_NORMAL_INR
    }
    # An INR stays raised for some days after a stop.
    raised = not stopped and any(inr >= RAISED_INR for inr in earlier.values())
    if raised or len(earlier) >= FEWEST_TESTS_OF_A_SERIES:
        return min(earlier)
    return began + SETTLING_DAYS


def time_in_range(chart: Timeline) -> Value:
    """Returns Rosendaal's percentage. It needs a vitamin K antagonist and enough readings."""
    medicines = chart["anticoagulant"].evidence if chart["anticoagulant"].value else ()
    if all(m.concepts.isdisjoint(VITAMIN_K_ANTAGONISTS) for m in medicines):
        unread = not medicines and not chart.is_complete(MEDICINES)
        return Value(None, Basis.UNKNOWN if unread else Basis.ABSENT)
    inrs = on_maintenance(chart)
    share = rosendaal(sorted({(inr.when.first, inr.low) for inr in inrs if inr.when}))
    if share is None:
        return Value(None, Basis.ABSENT if chart.is_complete(ONLY["blood"]) else Basis.UNKNOWN)
    return Value(share, Basis.DERIVED, inrs)
