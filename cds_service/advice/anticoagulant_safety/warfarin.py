"""Rules on a vitamin K antagonist: its control, its testing, and the drugs that move the INR."""

from collections.abc import Iterator, Mapping
from typing import Any

from cds_service.advice.anticoagulant_safety.inr_limits import last_inr
from cds_service.advice.anticoagulant_safety.labels.interactions import WARFARIN_INTERACTIONS
from cds_service.advice.anticoagulant_safety.labels.model import WarfarinInteraction
from cds_service.advice.anticoagulant_safety.monitoring import INR_EVERY_DAYS
from cds_service.advice.anticoagulant_safety.sources import (
    LABEL_TABLES,
    NICE,
    OUR_JUDGEMENT,
)
from cds_service.advice.anticoagulant_safety.treatments import (
    EACH_VITAMIN_K_ANTAGONIST,
    Treatment,
)
from cds_service.advice.rule import (
    INFO,
    LIST,
    NOT_SHOWN,
    PASSED,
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
from fhir_mapping.drugs import drug_name
from fhir_mapping.facts.model import Fact, Measurement
from fhir_mapping.predictors.inrs import RAISED_INR
from fhir_mapping.predictors.measurements import day_of
from fhir_mapping.predictors.taking import current
from fhir_mapping.searches import ONLY, listed

STABLE_FROM_PERCENT = 65
"""NICE's least time in range for good control."""
INR_GRACE_DAYS, FIRST_INR_DAYS = 28, 14
"""Our limits: how late an INR may be, and how soon after starting one should be on record."""


def _advice(chart: Chart, figures: Mapping[str, Any]) -> Iterator[str]:
    for row in figures["rows"]:
        when = "within 3 days" if row.inr == "raise" else "after a week"
        name = drug_name(row.drug).capitalize()
        yield f"{name} can {row.inr} the INR: check it {when}. {row.advice}"
    yield from (f"Latest: {cited(inr)}." for inr in chart["inr"].evidence[:1])


def _how_control_is_judged(chart: Chart, figures: Mapping[str, Any]) -> list[str]:
    return [
        "Time from 2.0 to 3.0 over 6 months, by Rosendaal's method. NICE also calls control poor "
        "with one INR over 8, two over 5 or two under 1.5."
    ]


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


@reads("time_in_range", "extreme_inrs", searches=ONLY["blood"])
def control(case: Case) -> tuple[float | None, tuple[Fact, ...], tuple[Fact, ...]]:
    """Returns the time in range, the INRs behind it, and those that NICE calls extreme."""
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
    """Returns the days since the last INR. An unusable result still shows that it was tested."""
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
