"""The declaration of the topic."""

from cds_service.advice.anticoagulant_safety import (
    bleeding,
    combinations,
    doses,
    doubts,
    elsewhere,
    inr_limits,
    monitoring,
    ordering,
    supply,
    valves,
    warfarin,
)
from cds_service.advice.anticoagulant_safety.alternatives import with_alternatives
from cds_service.advice.anticoagulant_safety.options import DRUG_CHOICE_RULES
from cds_service.advice.anticoagulant_safety.treatments import treatments_in
from cds_service.advice.anticoagulant_safety.worklist import FINDINGS, REGISTER
from cds_service.advice.assessment import Assessment
from cds_service.advice.model import Advice
from cds_service.advice.orders import ANTICOAGULATION_REVIEW, CREATININE
from cds_service.advice.scope import not_a_living_adult
from cds_service.advice.topic import CardTopic, Listing, OrderCheck, Topic

# The rules that rule a drug out come before those on duplicates and doses, which read them.
RULES = (
    valves.doac_with_mechanical_valve,
    inr_limits.inr_high,
    bleeding.recent_bleed,
    bleeding.severe_thrombocytopenia,
    bleeding.haemoglobin_fall,
    *(rule for rule in DRUG_CHOICE_RULES if rule is not valves.doac_with_mechanical_valve),
    combinations.duplicate_anticoagulant,
    elsewhere.possible_duplicate,
    doses.dose_too_high,
    doses.wrong_frequency,
    doses.dose_too_low,
    bleeding.bleeding_lesion,
    combinations.combination_overdue,
    inr_limits.inr_low,
    warfarin.warfarin_interaction,
    combinations.antiplatelet_or_nsaid,
    warfarin.unstable_inr,
    warfarin.inr_overdue,
    supply.supply_lapsed,
    monitoring.kidney_test_due,
    doses.dose_not_checked,
    combinations.no_gastroprotection,
    supply.treatment_unconfirmed,
    monitoring.monitoring_due,
    ordering.verify_record,
    doubts.checks_incomplete,  # It comes last, since it reads how the others ended.
)

ANTICOAGULATION_SERVICE = Listing(
    "af-anticoagulation",
    "patient-view",
    "Stroke prevention in atrial fibrillation",
    "Asks for an anticoagulation review when a patient with atrial fibrillation is at risk of "
    "stroke and no anticoagulant is found, and checks the safety of any that is being taken.",
)
_ORDER_DESCRIPTION = (
    "Checks a draft anticoagulant, or a drug that interacts with one, against the patient's other "
    "medicines, results and history. It never places or changes an order."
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
    if chart["anticoagulant"].value is False and not treatments_in(chart):
        return "No current anticoagulant is on record."
    return None


def _decide(assessment: Assessment) -> Advice:
    if reason := _out_of_scope(assessment):
        return Advice("not-applicable", (reason,), applies=False)
    if assessment.chart["anticoagulant"].value is None:
        return Advice("verify-record", ("It is not known whether an anticoagulant is taken.",))
    return Advice("treated", (), orders=(ANTICOAGULATION_REVIEW,))


ANTICOAGULANT_SAFETY = Topic(
    "anticoagulant_safety",
    "Anticoagulant safety",
    predictors=("deceased", "age", "atrial_fibrillation", *doubts.USUALLY_ANTICOAGULATED),
    decide=_decide,
    raises_no_card=lambda assessment: bool(_out_of_scope(assessment)),
    rules=RULES,
    reconcile=with_alternatives,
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
    worklist=FINDINGS,
    register=REGISTER,
    json_fields=lambda assessment: {"label": assessment.site.region},
)
