"""Rules on whether an anticoagulant that is listed is really being taken."""

from cds_service.advice.anticoagulant_safety.sources import OUR_JUDGEMENT
from cds_service.advice.anticoagulant_safety.treatments import (
    EACH_ORAL_ANTICOAGULANT,
    Treatment,
    treatments,
)
from cds_service.advice.anticoagulant_safety.warfarin import days_since_inr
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
from fhir_mapping.drugs import ORAL_ANTICOAGULANTS, VITAMIN_K_ANTAGONISTS
from fhir_mapping.facts.model import Medicine
from fhir_mapping.predictors.inrs import RAISED_INR
from fhir_mapping.predictors.measurements import day_of
from fhir_mapping.searches import MEDICINES, ONLY
from fhir_mapping.timeline import may_be_since

LAPSED_AFTER_DAYS = 60
"""Our choice: two monthly supplies missed."""
UNCONFIRMED_AFTER_MONTHS = 15
"""Our choice: a yearly review, with three months to spare."""

_LAPSED = Message("{Subject} supply ran out {days} days ago: ask whether it is being taken")
_UNCONFIRMED = Message(
    "{Subject} with no order, issue or INR in 15 months: confirm that it is taken"
)


@reads(searches=MEDICINES | ONLY["dispenses"])
def days_without_supply(case: Case) -> dict[str, int]:
    """Returns the days since each drug's supply ran out, if known. They are negative until then."""
    ran_out = {each.drug: each.history.supply_ran_out for each in case.value_of(treatments)}
    return {drug: case.chart.today - day for drug, day in ran_out.items() if day}


@rule(
    "supply-lapsed",
    "Supply",
    about=EACH_ORAL_ANTICOAGULANT,
    inputs=(days_without_supply, days_since_inr),
    chart=INFO,
    order=NOT_SHOWN,
    source=OUR_JUDGEMENT,
)
def supply_lapsed(
    treatment: Treatment,
    days_without_supply: dict[str, int],
    inr: float | None,
    days_since_inr: int | None,
) -> Verdict:
    """The record shows issues or dispenses, and the last ran out over 60 days ago. A raised INR in
    those 60 days shows that a vitamin K antagonist is being taken."""
    days, last_supply = days_without_supply.get(treatment.drug), treatment.history.last_supply
    if days is None or not last_supply:
        return not_applicable("The record shows no issue or dispense of known length.")
    is_recent = days_since_inr is not None and days_since_inr <= LAPSED_AFTER_DAYS
    is_working = treatment.drug in VITAMIN_K_ANTAGONISTS and is_recent and (inr or 0) >= RAISED_INR
    if days <= LAPSED_AFTER_DAYS or is_working:
        return PASSED
    supplied = [last_supply.when.text] if last_supply.when else []
    return found(_LAPSED, evidence=(last_supply,), changes=supplied, days=days)


@reads("inr", searches=MEDICINES)
def confirmed_drugs(case: Case) -> frozenset[str]:
    """Returns the oral anticoagulants with an entry in 15 months. An INR confirms them all."""
    chart = case.chart
    since = chart.months_ago(UNCONFIRMED_AFTER_MONTHS)
    if day_of(chart["inr"]) >= since:
        return frozenset(ORAL_ANTICOAGULANTS)
    entries = chart.facts(Medicine, ORAL_ANTICOAGULANTS)
    return frozenset[str]().union(*(e.concepts for e in entries if may_be_since(e.when, since)))


@rule(
    "treatment-unconfirmed",
    "Continued use",
    about=EACH_ORAL_ANTICOAGULANT,
    inputs=(confirmed_drugs,),
    chart=LIST,
    order=NOT_SHOWN,
    source=OUR_JUDGEMENT,
)
def treatment_unconfirmed(treatment: Treatment, confirmed_drugs: frozenset[str]) -> Verdict:
    """No order, issue or INR in 15 months."""
    return PASSED if treatment.drug in confirmed_drugs else found(_UNCONFIRMED)
