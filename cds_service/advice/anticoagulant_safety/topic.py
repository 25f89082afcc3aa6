"""The declaration of the topic."""

from collections.abc import Collection, Iterator

from cds_service.advice.anticoagulant_safety import (
    bleeding,
    combinations,
    contraindications,
    doses,
    doubts,
    monitoring,
    ordering,
    valves,
)
from cds_service.advice.assessment import Assessment
from cds_service.advice.model import Advice, urgency_rank
from cds_service.advice.orders import ANTICOAGULATION_REVIEW, CREATININE
from cds_service.advice.scope import not_a_living_adult
from cds_service.advice.topic import CardTopic, Listing, OrderCheck, Row, Topic, Worklist
from fhir_mapping.facts.model import Gap

RULES = (
    valves.doac_with_mechanical_valve,
    bleeding.recent_bleed,
    bleeding.severe_thrombocytopenia,
    combinations.duplicate_anticoagulant,
    contraindications.anticoagulant_in_pregnancy,
    contraindications.anticoagulant_allergy,
    valves.doac_with_mitral_stenosis,
    valves.confirm_valve_type,
    doses.kidney_contraindication,
    doses.interaction_contraindication,
    doses.dose_too_high,
    doses.dose_too_low,
    combinations.antiplatelet_or_nsaid,
    monitoring.unstable_inr,
    monitoring.kidney_test_due,
    monitoring.treatment_unconfirmed,
    ordering.verify_record,
    doubts.checks_incomplete,  # It comes last, since it reads how the others ended.
)

ANTICOAGULATION_SERVICE = Listing(
    "af-anticoagulation",
    "patient-view",
    "Stroke prevention in atrial fibrillation",
    "Asks for an anticoagulation review when a patient with atrial fibrillation is at risk of "
    "stroke and no anticoagulant is found, and checks the safety of one that is being taken.",
)
_ORDER_DESCRIPTION = (
    "Checks a draft anticoagulant, antiplatelet or NSAID against the patient's other medicines, "
    "kidney function and history. It never places or changes an order."
)
_AT_SIGNING = Listing(
    "anticoagulant-order-check",
    "order-sign",
    "Anticoagulant order check",
    _ORDER_DESCRIPTION,
    other_hooks=("order-select",),
)
# The CDS Hooks Sandbox keys services by their address, so each hook needs an id of its own.
_AT_SELECTING = Listing(
    "anticoagulant-order-select",
    "order-select",
    "Anticoagulant order check, on selecting",
    _ORDER_DESCRIPTION,
    part_of=_AT_SIGNING.id,
)


def _out_of_scope(assessment: Assessment) -> str | None:
    chart = assessment.chart
    if reason := not_a_living_adult(chart):
        return reason
    if chart["atrial_fibrillation"].value is False:
        return "No atrial fibrillation or flutter on record."
    return "No anticoagulant is taken." if chart["anticoagulant"].value is False else None


def _decide(assessment: Assessment) -> Advice:
    if reason := _out_of_scope(assessment):
        return Advice("not-applicable", (reason,), applies=False)
    if assessment.chart["anticoagulant"].value is None:
        return Advice("verify-record", ("It is not known whether an anticoagulant is taken.",))
    return Advice("treated", (), orders=(ANTICOAGULATION_REVIEW,))


def _rows(assessment: Assessment, advice: Advice, shared: Collection[Gap]) -> Iterator[Row]:
    """A row for each finding. A patient's rows stay together, ranked by the most pressing."""
    for finding in advice.findings:
        worst = advice.findings[0]
        place = [check.id for check in advice.checks].index(worst.id)
        urgency = finding.indicator or "routine"
        cells = (finding.id, urgency, finding.headline, " | ".join(finding.details))
        yield Row([urgency_rank(worst.indicator), place], cells)


ANTICOAGULANT_SAFETY = Topic(
    "anticoagulant_safety",
    "Anticoagulant safety",
    predictors=("deceased", "age", "atrial_fibrillation", *doubts.USUALLY_ANTICOAGULATED),
    out_of_scope=_out_of_scope,
    decide=_decide,
    rules=RULES,
    orders=(ANTICOAGULATION_REVIEW, CREATININE),
    listing=ANTICOAGULATION_SERVICE,
    card=CardTopic("anticoagulantSafety", "Anticoagulant safety"),
    order_check=OrderCheck(
        (_AT_SIGNING, _AT_SELECTING),
        CardTopic("anticoagulantOrder", "Anticoagulant order check"),
        ("treatment_elsewhere",),
        ordering.needs_check,
        ordering.check_orders,
    ),
    worklist=Worklist("safety.csv", ("Finding", "Urgency", "Reason", "Key factors"), _rows),
    json_fields=lambda assessment: {"label": assessment.site.region},
)
