"""Rules on the tests and follow-up that an anticoagulant needs."""

from cds_service.advice.anticoagulant_safety.sources import NICE, OUR_JUDGEMENT
from cds_service.advice.anticoagulant_safety.treatments import (
    EACH_FULL_DOSE_DOAC,
    EACH_ORAL_ANTICOAGULANT,
    EACH_VITAMIN_K_ANTAGONIST,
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
    not_checked,
    reads,
    rule,
)
from fhir_mapping.drugs import ORAL_ANTICOAGULANTS
from fhir_mapping.facts.model import Fact, Medicine
from fhir_mapping.predictors.measurements import is_recent, results
from fhir_mapping.searches import MEDICINES
from fhir_mapping.timeline import may_be_since

STABLE_FROM_PERCENT = 65
"""NICE's least time in range for good control."""
UNCONFIRMED_AFTER_MONTHS = 15
"""Our choice: a yearly review, with three months to spare."""

_UNSTABLE = Message(
    "{Subject} with INR in range {percent}% of the time: review control, or the drug",
    lambda chart, figures: ["Time from 2.0 to 3.0 over 6 months, by Rosendaal's method."],
)
_KIDNEY_TEST_DUE = Message("{Subject} with no creatinine in 12 months: check kidney function")
_UNCONFIRMED = Message(
    "{Subject} with no order, issue or INR in 15 months: confirm that it is taken"
)


@rule(
    "unstable-inr",
    "INR control",
    about=EACH_VITAMIN_K_ANTAGONIST,
    chart=INFO,
    order=NOT_SHOWN,
    source=NICE,
)
def unstable_inr(
    time_in_range: float | None, mechanical_valve: bool, valve_of_unknown_type: bool
) -> Verdict:
    """Rosendaal time in range is under 65% over 6 months. Not with a valve that may be
    mechanical, whose target is higher."""
    if mechanical_valve or valve_of_unknown_type:
        return not_applicable("A mechanical valve has a target of its own.")
    if time_in_range is None:
        return not_checked("There are too few INRs in the last 6 months.")
    if time_in_range < STABLE_FROM_PERCENT:
        return found(_UNSTABLE, percent=int(time_in_range))
    return PASSED


@reads("creatinine", "egfr", searches=frozenset({"kidney"}))
def old_creatinine(case: Case) -> tuple[Fact, ...] | None:
    """The last creatinine, if any, when the kidneys were not tested in 12 months. Else None."""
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
    old_creatinine: tuple[Fact, ...] | None, on_dialysis: bool, atrial_fibrillation: bool
) -> Verdict:
    """A DOAC with no creatinine or eGFR in 12 months. Not on dialysis, which settles the dose."""
    if not atrial_fibrillation:
        return not_applicable("The label's rules are read only for atrial fibrillation.")
    if old_creatinine is None or on_dialysis:
        return PASSED
    return found(_KIDNEY_TEST_DUE, evidence=old_creatinine)


@reads(searches=MEDICINES | {"blood"})
def confirmed_drugs(case: Case) -> frozenset[str]:
    """The oral anticoagulants with an entry in 15 months. An INR confirms any of them."""
    chart = case.chart
    if results(chart, "obs_inr", UNCONFIRMED_AFTER_MONTHS):
        return frozenset(ORAL_ANTICOAGULANTS)
    since = chart.months_ago(UNCONFIRMED_AFTER_MONTHS)
    entries = chart.facts(Medicine, ORAL_ANTICOAGULANTS)
    return frozenset[str]().union(*(e.concepts for e in entries if may_be_since(e.when, since)))


@rule(
    "treatment-unconfirmed",
    "Still being taken",
    about=EACH_ORAL_ANTICOAGULANT,
    inputs=(confirmed_drugs,),
    chart=LIST,
    order=NOT_SHOWN,
    source=OUR_JUDGEMENT,
)
def treatment_unconfirmed(treatment: Treatment, confirmed_drugs: frozenset[str]) -> Verdict:
    """No order, issue or INR in 15 months."""
    return PASSED if treatment.drug in confirmed_drugs else found(_UNCONFIRMED)
