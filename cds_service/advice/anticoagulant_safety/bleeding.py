"""Rules on bleeding, and on what makes it likely."""

from cds_service.advice.anticoagulant_safety.sources import OUR_JUDGEMENT
from cds_service.advice.anticoagulant_safety.treatments import ANTICOAGULATION
from cds_service.advice.rule import (
    CRITICAL,
    PASSED,
    WARNING,
    Case,
    Message,
    Verdict,
    found,
    reads,
    rule,
)
from fhir_mapping.chart import Chart
from fhir_mapping.facts.model import Fact

LOW_PLATELETS = 50
"""Our threshold for a severely low count, in 10⁹/L."""

_RECENT_BLEED = Message("{Subject} after major bleeding within 90 days: confirm that it is safe")
_UNDATED_BLEED = Message(
    "{Subject} after an intracranial bleed of unknown date: confirm that it is safe"
)
_LOW_PLATELETS = Message("{Subject} with platelets under 50 × 10⁹/L: review urgently")


def has_low_platelets(chart: Chart) -> bool:
    count = chart["platelets"]
    return count.value is not None and max(count.options or (count.value,)) < LOW_PLATELETS


@reads("platelets")
def low_platelet_count(case: Case) -> tuple[Fact, ...] | None:
    """The latest count if it is severely low, and otherwise None."""
    return case.chart["platelets"].evidence if has_low_platelets(case.chart) else None


@rule(
    "recent-bleed",
    "Recent major bleeding",
    about=ANTICOAGULATION,
    chart=WARNING,
    order=CRITICAL,
    source=OUR_JUDGEMENT,
    each_event_is_news=True,
)
def recent_bleed(recent_bleed: bool, undated_intracranial_bleed: bool) -> Verdict:
    """Major bleeding within 90 days, or an intracranial bleed of unknown date."""
    if recent_bleed:
        return found(_RECENT_BLEED)
    return found(_UNDATED_BLEED) if undated_intracranial_bleed else PASSED


@rule(
    "severe-thrombocytopenia",
    "Platelet count",
    about=ANTICOAGULATION,
    inputs=(low_platelet_count,),
    chart=WARNING,
    order=CRITICAL,
    source=OUR_JUDGEMENT,
)
def severe_thrombocytopenia(low_platelet_count: tuple[Fact, ...] | None) -> Verdict:
    """The latest platelet count, within 12 months, is under 50 × 10⁹/L."""
    if low_platelet_count is None:
        return PASSED
    return found(_LOW_PLATELETS, evidence=low_platelet_count)
