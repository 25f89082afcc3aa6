"""The tests that an anticoagulant needs, when each is due, and the rules on those that are."""

from collections.abc import Iterator, Mapping
from datetime import date
from typing import Any, NamedTuple

from cds_service.advice.anticoagulant_safety import clearance
from cds_service.advice.anticoagulant_safety.sources import EHRA, OUR_JUDGEMENT
from cds_service.advice.anticoagulant_safety.treatments import (
    EACH_DOAC,
    EACH_FULL_DOSE_DOAC,
    Treatment,
)
from cds_service.advice.orders import CREATININE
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
    reads,
    rule,
)
from fhir_mapping.chart import Chart
from fhir_mapping.dates import months_before
from fhir_mapping.drugs import DOACS, VITAMIN_K_ANTAGONISTS
from fhir_mapping.facts.model import Fact
from fhir_mapping.predictors.measurements import day_of, is_recent
from fhir_mapping.searches import listed

YEARLY = 12
OLD_OR_FRAIL_MONTHS, OLD_FROM_AGE = 6, 75
"""Sources give 4 or 6 months. We take the longer."""
REDUCED_CLEARANCE = 60
"""At or below this many mL/min, the kidneys are tested every clearance / 10 months."""
INR_EVERY_DAYS = 84
"""The longest interval in the UK, for a stable patient."""

# Each yearly test: the results that show it was done, and the flag that says it is on order.
_YEARLY_TESTS = {
    "blood count": (("haemoglobin", "platelets"), "blood_count_ordered"),
    "liver tests": (("alt", "ast", "bilirubin"), None),
    "weight": (("weight",), None),
}
_KIDNEY_TESTS = "kidney tests"


class Monitoring(NamedTuple):
    test: str
    last: date | None
    due: date | None
    """When it is next due. None means that it has not been done, and so is due now."""
    is_due: bool
    """Whether it is due now. It is not while an order for it is pending."""


def monitoring_for(chart: Chart, treatment: Treatment) -> tuple[Monitoring, ...]:
    if treatment.drug in VITAMIN_K_ANTAGONISTS:
        last = _last_done(chart, ("inr",))
        due = last and date.fromordinal(last.toordinal() + INR_EVERY_DAYS)
        return (Monitoring("INR", last, due, not due or due < chart.as_of),)
    return _for_a_doac(chart) if treatment.drug in DOACS else ()


def _for_a_doac(chart: Chart) -> tuple[Monitoring, ...]:
    yearly = [_every(chart, YEARLY, test, *shown_by) for test, shown_by in _YEARLY_TESTS.items()]
    if chart["on_dialysis"].value:
        return tuple(yearly)
    results = ("creatinine", "egfr")
    kidneys = _every(chart, _kidney_months(chart), _KIDNEY_TESTS, results, "creatinine_ordered")
    return (kidneys, *yearly)


def _kidney_months(chart: Chart) -> int:
    """Returns the months between kidney tests: the longest, if the clearance is a range."""
    kidneys = clearance.clearance_of(chart)
    is_old_or_frail = kidneys.age[0] >= OLD_FROM_AGE or chart["frailty"].value
    months, best = OLD_OR_FRAIL_MONTHS if is_old_or_frail else YEARLY, kidneys.ml_min[1]
    return min(months, max(1, int(best / 10))) if best <= REDUCED_CLEARANCE else months


def _last_done(chart: Chart, results: tuple[str, ...]) -> date | None:
    day = max(day_of(chart[name]) for name in results)
    return date.fromordinal(min(day, chart.today)) if day else None


def _every(
    chart: Chart, months: int, test: str, results: tuple[str, ...], ordered: str | None
) -> Monitoring:
    last = _last_done(chart, results)
    due = last and date.fromordinal(months_before(last, -months))
    is_pending = bool(ordered and chart[ordered].value)
    return Monitoring(test, last, due, (not due or due < chart.as_of) and not is_pending)


def _when_last_done(chart: Chart, figures: Mapping[str, Any]) -> Iterator[str]:
    for each in figures["due"]:
        last = f"last on {each.last}, due on {each.due}" if each.last else "no recent result"
        yield f"{each.test.capitalize()}: {last}."


_KIDNEY_TEST_DUE = Message("{Subject} with no creatinine in 12 months: check kidney function")
_TESTS_DUE = Message("{Subject} with routine monitoring due: {tests}", _when_last_done)


@reads("creatinine", "egfr", searches=frozenset({"kidney"}))
def old_creatinine(case: Case) -> tuple[Fact, ...] | None:
    """Returns None if the kidneys were tested in 12 months, and else any older creatinine."""
    chart = case.chart
    # A reported eGFR shows that a creatinine was measured.
    tested = is_recent(chart, chart["creatinine"]) or is_recent(chart, chart["egfr"])
    return None if tested else chart["creatinine"].evidence


@rule(
    "kidney-test-due",
    "Kidney test",
    about=EACH_FULL_DOSE_DOAC,
    inputs=(old_creatinine,),
    chart=INFO,
    order=INFO,
    source=OUR_JUDGEMENT,
    orders=(CREATININE,),
)
def kidney_test_due(
    old_creatinine: tuple[Fact, ...] | None, on_dialysis: bool, creatinine_ordered: bool
) -> Verdict:
    """A DOAC with no creatinine or eGFR in 12 months, and none on order. Not on dialysis, which
    settles the dose."""
    if old_creatinine is None:
        return PASSED
    if on_dialysis:
        return not_applicable("Dialysis settles the dose.")
    if creatinine_ordered:
        return not_applicable("A creatinine has been ordered.")
    return found(_KIDNEY_TEST_DUE, evidence=old_creatinine)


@reads(
    *(*clearance.PREDICTORS, "frailty", "creatinine_ordered", "blood_count_ordered"),
    *(name for results, _ in _YEARLY_TESTS.values() for name in results),
    searches=frozenset({"kidney", "body", "blood", "liver"}),
)
def tests_due(case: Case) -> list[Monitoring]:
    """Returns the tests that are due, except a kidney test that `kidney-test-due` asked for."""
    is_asked_for = case.has_found(kidney_test_due)
    due = [each for each in _for_a_doac(case.chart) if each.is_due]
    return [each for each in due if not (is_asked_for and each.test == _KIDNEY_TESTS)]


@rule(
    "monitoring-due",
    "Routine monitoring",
    about=EACH_DOAC,
    inputs=(tests_due,),
    chart=LIST,
    order=NOT_SHOWN,
    source=EHRA,
)
def monitoring_due(tests_due: list[Monitoring]) -> Verdict:
    """On a DOAC: weight, blood count and liver tests yearly. Kidney tests yearly, or every 6 months
    from age 75 or if frail, or every clearance / 10 months at 60 mL/min or less."""
    if not tests_due:
        return PASSED
    return found(_TESTS_DUE, evidence=(), due=tests_due, tests=listed(t.test for t in tests_due))
