"""Rules on a vitamin K antagonist: its INRs, and the drugs that move them."""

from collections.abc import Iterator, Mapping
from typing import Any

from cds_service.advice.anticoagulant_safety.labels.interactions import WARFARIN_INTERACTIONS
from cds_service.advice.anticoagulant_safety.labels.model import WarfarinInteraction
from cds_service.advice.anticoagulant_safety.monitoring import INR_EVERY_DAYS
from cds_service.advice.anticoagulant_safety.sources import (
    LABEL_TABLES,
    NICE,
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
    LIST,
    NOT_SHOWN,
    PASSED,
    WARNING,
    Case,
    Message,
    Verdict,
    found,
    not_applicable,
    not_checked,
    reads,
    rule,
)
from cds_service.advice.wording import cited
from fhir_mapping.chart import Chart
from fhir_mapping.drugs import ANTIPLATELETS, NSAIDS, VITAMIN_K_ANTAGONISTS, drug_name
from fhir_mapping.facts.model import Fact, Measurement
from fhir_mapping.predictors.anticoagulated import HIGH_INR, HIGH_INR_DAYS, LOW_INR, VERY_HIGH_INR
from fhir_mapping.predictors.inrs import RAISED_INR
from fhir_mapping.predictors.measurements import day_of
from fhir_mapping.predictors.taking import current
from fhir_mapping.searches import ONLY, listed

STABLE_FROM_PERCENT = 65
"""NICE's least time in range for good control."""
LOWEST_VALVE_INR = 2.0
"""The bottom of the lowest usual range for a mechanical valve (ESC 2025)."""
LOW_INR_DAYS = 30
"""Our limit on how long one low result goes on raising a card."""
INR_GRACE_DAYS, FIRST_INR_DAYS = 28, 14
"""Our limits: how late an INR may be, and how soon after starting one should be on record."""

_HAIR = 0.001


def _advice(chart: Chart, figures: Mapping[str, Any]) -> Iterator[str]:
    for row in figures["rows"]:
        when = "within 3 days" if row.inr == "raise" else "after a week"
        name = drug_name(row.drug).capitalize()
        yield f"{name} can {row.inr} the INR: check it {when}. {row.advice}"
    yield from (f"Latest: {cited(inr)}." for inr in chart["inr"].evidence[:1])


def _how_to_reverse(chart: Chart, figures: Mapping[str, Any]) -> Iterator[str]:
    yield "With no bleeding, UK guidance gives oral vitamin K, 1 to 5 mg."
    if chart["mechanical_valve"].value:
        yield "There is a mechanical valve: agree any reversal, and the restart, with a specialist."


def _how_control_is_judged(chart: Chart, figures: Mapping[str, Any]) -> list[str]:
    return [
        "Time from 2.0 to 3.0 over 6 months, by Rosendaal's method. NICE also calls control poor "
        "with one INR over 8, two over 5 or two under 1.5."
    ]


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
_UNSTABLE = Message(
    "{Subject} with INR in range {percent}% of the time: review control, or the drug",
    _how_control_is_judged,
)
_EXTREMES = Message(
    "{Subject} with very high or low INRs within 6 months: review control, or the drug",
    lambda chart, figures: ["NICE: one INR over 8, two over 5 or two under 1.5 is poor control."],
)
_OVERDUE = Message("{Subject} with no INR in 16 weeks: check the INR, or confirm who does")
_INTERACTS = Message("{Subject} with {drugs}, which can change the INR: check it", _advice)


def _inr_within(chart: Chart, days: int) -> float | None:
    """A result such as ">8" counts as just over 8, and "<1.5" as just under 1.5."""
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
    """The drafts of drugs that raise the INR, or that add to the bleeding from a high one."""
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


@reads("time_in_range", "extreme_inrs", searches=ONLY["blood"])
def control(case: Case) -> tuple[float | None, tuple[Fact, ...], tuple[Fact, ...]]:
    """The time in range, the INRs behind it, and those that are extreme by NICE's criteria."""
    share, extreme = case.chart["time_in_range"], case.chart["extreme_inrs"]
    return share.value, share.evidence, extreme.evidence


@rule(
    "unstable-inr",
    "INR control",
    about=EACH_VITAMIN_K_ANTAGONIST,
    inputs=(control,),
    chart=INFO,
    order=NOT_SHOWN,
    source=NICE,
)
def unstable_inr(
    control: tuple[float | None, tuple[Fact, ...], tuple[Fact, ...]],
    mechanical_valve: bool,
    valve_of_unknown_type: bool,
) -> Verdict:
    """Over 6 months, time in range is under 65%, or there is one INR over 8, two over 5 or two
    under 1.5. Not with a valve that may be mechanical, whose target is higher."""
    time_in_range, inrs, extreme_inrs = control
    if mechanical_valve or valve_of_unknown_type:
        return not_applicable("A mechanical valve has a target of its own.")
    if time_in_range is not None and time_in_range < STABLE_FROM_PERCENT:
        return found(_UNSTABLE, evidence=inrs, percent=int(time_in_range))
    if extreme_inrs:
        return found(_EXTREMES, evidence=extreme_inrs)
    if time_in_range is None:
        return not_checked("There are too few INRs in the last 6 months.")
    return PASSED


@reads("inr")
def days_since_inr(case: Case) -> int | None:
    """A result that cannot be used still shows that the INR was tested."""
    chart, inr = case.chart, case.chart["inr"]
    days = [day_of(inr), *(fact.when.first for fact in inr.set_aside if fact.when)]
    return chart.today - max(days) if max(days) else None


@reads()
def today(case: Case) -> int:
    return case.chart.today


@rule(
    "inr-overdue",
    "INR testing",
    about=EACH_VITAMIN_K_ANTAGONIST,
    inputs=(days_since_inr, last_inr, today),
    chart=LIST + INFO,
    order=NOT_SHOWN,
    source=OUR_JUDGEMENT,
    orders=(),
)
def inr_overdue(
    treatment: Treatment, days_since_inr: int | None, last_inr: tuple[Fact, ...], today: int
) -> Verdict:
    """No INR in 16 weeks. It raises a card only if this record has had INRs, since another service
    may hold them."""
    if days_since_inr is not None and days_since_inr <= INR_EVERY_DAYS + INR_GRACE_DAYS:
        return PASSED
    began = treatment.history.began
    was_raised = any(isinstance(inr, Measurement) and inr.low >= RAISED_INR for inr in last_inr)
    if began and today - began.first <= FIRST_INR_DAYS and not was_raised:
        return not_applicable("It has only just been started.")
    return found(_OVERDUE, None if days_since_inr is None else "info", evidence=last_inr)


def interactions_in(chart: Chart) -> list[WarfarinInteraction]:
    return [row for row in WARFARIN_INTERACTIONS if current(chart, (row.drug,))]


@reads()
def drugs_that_move_the_inr(case: Case) -> dict[WarfarinInteraction, tuple[Fact, ...]]:
    return {row: current(case.chart, (row.drug,)) for row in interactions_in(case.chart)}


@rule(
    "warfarin-interaction",
    "Drugs that change the INR",
    about=EACH_VITAMIN_K_ANTAGONIST,
    inputs=(drugs_that_move_the_inr,),
    chart=NOT_SHOWN,
    order=INFO,
    source=LABEL_TABLES,
)
def warfarin_interaction(
    drugs_that_move_the_inr: dict[WarfarinInteraction, tuple[Fact, ...]],
) -> Verdict:
    """A vitamin K antagonist and a drug in warfarin's table, when either is ordered."""
    rows = drugs_that_move_the_inr
    if not rows:
        return PASSED
    entries = tuple(entry for each in rows.values() for entry in each)
    return found(
        _INTERACTS,
        evidence=entries,
        also_about=entries,
        changes=(row.drug for row in rows),
        drugs=listed(drug_name(row.drug) for row in rows) if len(rows) < 3 else "several drugs",
        rows=rows,
    )
