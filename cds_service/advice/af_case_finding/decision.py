"""The signs of uncoded AF, and of treatment that may not be needed. They raise no card."""

from collections.abc import Iterator
from typing import NamedTuple

from cds_service.advice.anticoagulant_safety import indications
from cds_service.advice.anticoagulant_safety.labels.model import AF
from cds_service.advice.anticoagulant_safety.worklist import entries_of
from cds_service.advice.assessment import Assessment, once
from cds_service.advice.model import Advice
from cds_service.advice.scope import not_a_living_adult
from cds_service.advice.stroke_prevention.risk import UNSURE_VALVES, Tier, standing_of
from cds_service.advice.wording import cited_first
from fhir_mapping.drugs import AF_DRUGS, ORAL_ANTICOAGULANTS
from fhir_mapping.facts.model import AF_HINT, Diagnosis, Fact
from fhir_mapping.predictors.taking import current
from fhir_mapping.searches import CONDITIONS, MEDICINES, PROCEDURES
from fhir_mapping.timeline import may_be_since, newest_first

AFTER_A_TISSUE_VALVE_MONTHS = 6
"""Our limit on how long a new tissue valve explains an anticoagulant."""

PREDICTORS = (
    *("age", "anticoagulant", "af_ablation", "cardioversion", "heart_failure", "tissue_valve"),
    *("mechanical_valve", "antiphospholipid_syndrome", *UNSURE_VALVES, *indications.PREDICTORS),
)
_SEARCHES = CONDITIONS | PROCEDURES | MEDICINES
STRENGTH = ("words", "ablation", "cardioversion", "anticoagulant", "drug", "low-risk", "digoxin")
"""The signs, strongest first, by our own judgement."""
_POSSIBLE_AF = (
    "possible-af",
    "AF may be uncoded",
    "No AF code, but signs of it: check the notes, and code AF or the other indication",
)
_LOW_RISK_TREATED = (
    "low-risk-treated",
    "Anticoagulated at low risk",
    "Low-risk AF, anticoagulated with no other indication found: check that it is still needed",
)


class Sign(NamedTuple):
    id: str
    words: str
    evidence: tuple[Fact, ...]

    def __str__(self) -> str:
        return f"{self.words}: {cited_first(self.evidence, 2)}."


def decide(assessment: Assessment) -> Advice:
    chart = assessment.chart
    if reason := not_a_living_adult(chart):
        return Advice("not-applicable", (reason,), applies=False)
    has_af = chart["atrial_fibrillation"].value
    if signs := signs_of(assessment):
        outcome, title, headline = _LOW_RISK_TREATED if has_af else _POSSIBLE_AF
        return Advice(outcome, tuple(map(str, signs)), title, headline=headline)
    if has_af is None or not chart.is_complete(_SEARCHES):
        return Advice("verify-record", ("The record could not be read in full.",), applies=False)
    if chart["anticoagulant"].value is None:
        doubt = "It is not known whether an anticoagulant is taken."
        return Advice("verify-record", (doubt,), applies=False)
    reason = "AF is coded, and is not being treated at low risk." if has_af else "No sign of AF."
    return Advice("not-applicable", (reason,), applies=False)


@once
def signs_of(assessment: Assessment) -> tuple[Sign, ...]:
    """Return them strongest first. If the diagnoses are unread, AF may be coded, so none counts."""
    has_af = assessment.chart["atrial_fibrillation"].value
    if has_af is None:
        return ()
    return tuple(_treated_at_low_risk(assessment) if has_af else _signs_of_af(assessment))


def _signs_of_af(assessment: Assessment) -> Iterator[Sign]:
    chart = assessment.chart
    hints = newest_first(chart.facts(Diagnosis, (AF_HINT,)))
    if possible := (*chart["atrial_fibrillation"].set_aside, *hints):
        yield Sign("words", "AF is mentioned or unconfirmed", possible)
    if chart["af_ablation"].value:
        yield Sign("ablation", "Ablation for AF", chart["af_ablation"].evidence)
    if chart["cardioversion"].value:
        yield Sign("cardioversion", "Cardioversion", chart["cardioversion"].evidence)
    if medicines := _unexplained_anticoagulants(assessment):
        yield Sign("anticoagulant", "An anticoagulant with no indication", medicines)
    if medicines := current(chart, AF_DRUGS):
        is_digoxin_alone = all("drug_digoxin" in medicine.concepts for medicine in medicines)
        if is_digoxin_alone and chart["heart_failure"].value:
            yield Sign("digoxin", "Digoxin, which may be for heart failure", medicines)
        else:
            yield Sign("drug", "A drug used for AF", medicines)


def _treated_at_low_risk(assessment: Assessment) -> Iterator[Sign]:
    risk = standing_of(assessment)
    if not risk or risk.highest is not Tier.LOW:
        return
    # A thrombosis of any age may be why treatment goes on.
    if assessment.chart["venous_thrombosis"].value is not False:
        return
    if medicines := _unexplained_anticoagulants(assessment):
        yield Sign("low-risk", "Anticoagulated, although the guideline does not ask it", medicines)


def _unexplained_anticoagulants(assessment: Assessment) -> tuple[Fact, ...]:
    """Return the entries for oral anticoagulants that only AF could be the reason for."""
    chart = assessment.chart
    if not chart["anticoagulant"].value or not chart.is_complete(CONDITIONS | PROCEDURES):
        return ()
    if any(chart[name].value for name in UNSURE_VALVES):
        return ()
    since = chart.months_ago(AFTER_A_TISSUE_VALVE_MONTHS)
    if any(may_be_since(fact.when, since) for fact in chart["tissue_valve"].evidence):
        return ()
    return tuple(
        medicine
        for entry in entries_of(assessment)
        if entry.treatment.drug in ORAL_ANTICOAGULANTS and set(entry.indications) <= {AF}
        for medicine in entry.treatment.cited
    )
