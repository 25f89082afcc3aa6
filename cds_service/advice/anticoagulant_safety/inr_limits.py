"""Rules on the latest INR, when it is high or low enough to act on today."""

from collections.abc import Iterator, Mapping
from typing import Any

from cds_service.advice.anticoagulant_safety.labels.interactions import WARFARIN_INTERACTIONS
from cds_service.advice.anticoagulant_safety.sources import (
    OUR_JUDGEMENT,
    UK_HIGH_INR,
)
from cds_service.advice.anticoagulant_safety.treatments import (
    EACH_VITAMIN_K_ANTAGONIST,
    Treatment,
    about,
    taken_before,
)
from cds_service.advice.rule import (
    CRITICAL,
    INFO,
    PASSED,
    WARNING,
    Case,
    Message,
    Verdict,
    found,
    not_applicable,
    reads,
    rule,
)
from fhir_mapping.chart import Chart
from fhir_mapping.drugs import ANTIPLATELETS, NSAIDS, VITAMIN_K_ANTAGONISTS
from fhir_mapping.facts.model import Fact
from fhir_mapping.predictors.anticoagulated import HIGH_INR, HIGH_INR_DAYS, LOW_INR, VERY_HIGH_INR
from fhir_mapping.predictors.measurements import day_of
from fhir_mapping.predictors.taking import current

LOWEST_VALVE_INR = 2.0
"""The bottom of the lowest usual range for a mechanical valve (ESC 2025)."""
LOW_INR_DAYS = 30
"""Our limit on how long one low result goes on raising a card."""
_HAIR = 0.001
"""Added to or taken from a result such as ">8", to put it on the right side of a limit."""


def _how_to_reverse(chart: Chart, figures: Mapping[str, Any]) -> Iterator[str]:
    yield "With no bleeding, UK guidance gives oral vitamin K, 1 to 5 mg."
    if chart["mechanical_valve"].value:
        yield "There is a mechanical valve: agree any reversal, and the restart, with a specialist."


_VERY_HIGH = Message(
    "{Subject} with an INR of {inr}: stop it, look for bleeding and consider vitamin K today",
    _how_to_reverse,
)
_HIGH_BEFORE_ANOTHER = Message(
    "{Subject} ordered with an INR of {inr}: wait until it has fallen, and look for bleeding"
)
_HIGH = Message("{Subject} with an INR of {inr}: withhold it, look for bleeding and repeat the INR")
_LOW = Message(
    "{Subject} with a mechanical valve and an INR of {inr}, below its range: review the dose",
    lambda chart, figures: ["Check against this patient's own target, and repeat the INR soon."],
)
_VERY_LOW = Message(
    "{Subject} with a mechanical valve and an INR of {inr}: review the dose and heparin cover today"
)


def _inr_within(chart: Chart, days: int) -> float | None:
    """Returns the latest INR if it is recent enough.

    A result such as ">8" counts as just over 8, and "<1.5" as just under 1.5.
    """
    inr = chart["inr"]
    if inr.value is None or day_of(inr) < chart.today - days:
        return None
    if not inr.options:
        return float(inr.value)
    return float(inr.value + (_HAIR if inr.value < max(inr.options) else -_HAIR))


def _as_reported(inr: float) -> str:
    nearest = round(inr, 2)
    if abs(inr - nearest) < _HAIR / 2:
        return f"{nearest:g}"
    return f"{'over' if inr > nearest else 'under'} {nearest:g}"


@reads("inr")
def inr_within_14_days(case: Case) -> float | None:
    return _inr_within(case.chart, HIGH_INR_DAYS)


@reads("inr")
def inr_within_30_days(case: Case) -> float | None:
    return _inr_within(case.chart, LOW_INR_DAYS)


@reads("inr")
def last_inr(case: Case) -> tuple[Fact, ...]:
    return case.chart["inr"].evidence


@reads()
def drafts_that_add_to_it(case: Case) -> tuple[Fact, ...]:
    """Returns the drafts of drugs that raise the INR, or add to the bleeding from a high one."""
    if not case.ordering:
        return ()
    raising = (row.drug for row in WARFARIN_INTERACTIONS if row.inr == "raise")
    entries = current(case.chart, (*raising, *ANTIPLATELETS, *NSAIDS))
    return tuple(entry for entry in entries if entry.kind == "draft")


@rule(
    "inr-high",
    "High INR",
    about=about(
        "treatment",
        lambda taken: [t for t in taken if t.drug in VITAMIN_K_ANTAGONISTS or t.is_draft],
        "No vitamin K antagonist is taken.",
    ),
    inputs=(inr_within_14_days, last_inr, drafts_that_add_to_it),
    chart=WARNING + CRITICAL,
    order=WARNING + CRITICAL,
    source=UK_HIGH_INR,
    each_event_is_news=True,
)
def inr_high(
    treatment: Treatment,
    inr_within_14_days: float | None,
    last_inr: tuple[Fact, ...],
    drafts_that_add_to_it: tuple[Fact, ...],
) -> Verdict:
    """The latest INR, within 14 days, is over 5, on a vitamin K antagonist or when any
    anticoagulant is ordered. It is critical over 8."""
    inr = inr_within_14_days
    if inr is None:
        return not_applicable("There is no INR from the last 14 days.")
    if inr <= HIGH_INR:
        return PASSED
    message = _VERY_HIGH if inr > VERY_HIGH_INR else _HIGH
    return found(
        message if treatment.drug in VITAMIN_K_ANTAGONISTS else _HIGH_BEFORE_ANOTHER,
        "critical" if inr > VERY_HIGH_INR else "warning",
        evidence=last_inr,
        also_about=drafts_that_add_to_it,
        inr=_as_reported(inr),
    )


@rule(
    "inr-low",
    "Low INR with a mechanical valve",
    about=EACH_VITAMIN_K_ANTAGONIST,
    inputs=(inr_within_30_days, last_inr, taken_before),
    chart=INFO + WARNING,
    order=INFO + WARNING,
    source=OUR_JUDGEMENT,
    each_event_is_news=True,
)
def inr_low(
    treatment: Treatment,
    mechanical_valve: bool,
    inr_within_30_days: float | None,
    last_inr: tuple[Fact, ...],
    taken_before: dict[str, Treatment],
) -> Verdict:
    """A mechanical valve, and the latest INR, within 30 days, is under 2.0. It is a warning under
    1.5. Not on a first order."""
    inr = inr_within_30_days
    if not mechanical_valve:
        return not_applicable("No mechanical valve is on record.")
    if treatment.drug not in taken_before:
        return not_applicable("It is about to be started.")
    if inr is None:
        return not_applicable("There is no INR from the last 30 days.")
    if inr < LOW_INR:
        return found(_VERY_LOW, "warning", evidence=last_inr, inr=_as_reported(inr))
    is_low = inr < LOWEST_VALVE_INR
    return found(_LOW, evidence=last_inr, inr=_as_reported(inr)) if is_low else PASSED
