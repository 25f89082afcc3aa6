"""A decision on stroke prevention, in words."""

from typing import NamedTuple

from cds_service.advice.anticoagulant_safety.treatments import doubt_about
from cds_service.advice.assessment import Assessment
from cds_service.advice.model import Advice, Line
from cds_service.advice.scope import not_a_living_adult
from cds_service.advice.stroke_prevention.decision import Decision, Ground, Outcome, Reason
from cds_service.advice.stroke_prevention.risk import if_confirmed, standing_of
from cds_service.advice.stroke_prevention.tests_due import orders_for
from cds_service.advice.wording import cited_first, named, result_text
from fhir_mapping.chart import Chart
from fhir_mapping.predictors import PREDICTORS
from fhir_mapping.searches import CONDITIONS, PATIENT, described, listed
from scores.catalogue import BY_ID


class _Meaning(NamedTuple):
    title: str
    weight: int = 0
    ask: str = ""


_OUTCOMES = {
    Outcome.RECOMMEND_REVIEW: _Meaning(
        "Review anticoagulation", 3, "{none}: review anticoagulation"
    ),
    Outcome.CONSIDER_REVIEW: _Meaning(
        "Consider an anticoagulation review", 2, "{none}: consider an anticoagulation review"
    ),
    Outcome.VERIFY_RECORD: _Meaning("Check the record first", 1),
    Outcome.TREATED: _Meaning("Already treated"),
    Outcome.EXCEPTION: _Meaning("An exception to anticoagulation is recorded"),
    Outcome.LOW_RISK: _Meaning("Below the threshold for anticoagulation"),
    Outcome.NOT_APPLICABLE: _Meaning("Anticoagulation advice for AF does not apply"),
}
_SCOPE_UNKNOWN = (
    "Could not tell whether this patient needs stroke prevention for AF: check the record"
)


class _Words(NamedTuple):
    """Templates for a reason: its sentence in two parts, and how it ends a headline."""

    lead: str
    text: str
    ask: str = ""
    most_cited: int = 1


_TREATMENT_UNKNOWN = "treatment unknown: check whether an anticoagulant is being taken"
_GROUNDS = {
    Ground.NO_AF: _Words("", "No atrial fibrillation or flutter on record."),
    Ground.AF_ONLY_POSSIBLE: _Words("AF is only a possible diagnosis", "{cited}."),
    Ground.DIAGNOSES_UNREAD: _Words(
        "", "No AF was found, but the diagnoses could not all be read."
    ),
    Ground.PATIENT_UNREAD: _Words("", "The patient's details could not be read."),
    Ground.PERHAPS_A_CHILD: _Words(
        "", "The birth date does not show whether the patient is 18 yet."
    ),
    Ground.ANTICOAGULATED: _Words("On an anticoagulant", "{cited}.", most_cited=2),
    Ground.EXCEPTION: _Words("{label}", "{cited}."),
    Ground.BELOW_THRESHOLD: _Words("", "{risk} is below the threshold."),
    Ground.ENTRY_IN_DOUBT: _Words("", "", _TREATMENT_UNKNOWN),
    Ground.MEDICINES_UNREAD: _Words(
        "Treatment is unknown", "the medicines could not all be read.", _TREATMENT_UNKNOWN
    ),
    Ground.ON_HOLD: _Words(
        "On hold", "{cited}.", "anticoagulant on hold: check whether and when to restart it", 2
    ),
    Ground.TREATED_ELSEWHERE: _Words(
        "Perhaps treated elsewhere",
        "{cited}.",
        "signs of anticoagulation but no current order: check whether it is being taken",
        3,
    ),
    Ground.EXCEPTION_IN_DOUBT: _Words(
        "{label}",
        "{cited}. A mechanical valve or a later stroke could not be ruled out.",
        "a reason not to anticoagulate in an incomplete record: check that it still holds",
    ),
    Ground.VALVE_UNSURE: _Words(
        "{label}",
        "{cited}. A mechanical valve or significant mitral stenosis needs anticoagulation at any "
        "score.",
        "{brief}",
    ),
    Ground.RISK_UNSURE: _Words(
        "The advice could change",
        "{causes}.",
        "stroke risk uncertain from this record: check the risk factors",
    ),
    Ground.REASON_MAY_BE_UNREAD: _Words(
        "A review may be due",
        "no anticoagulant is ordered, but the {unread} could not all be read, and may show "
        "treatment elsewhere or a reason to hold back.",
        "record incomplete: check whether an anticoagulation review is needed",
    ),
    Ground.FACTOR_POSSIBLE: _Words(
        "{label} is possible",
        "{cited}. The guideline counts it, but it is not diagnosed. {if_confirmed}",
        "possible {brief} would change the advice: confirm it",
        3,
    ),
    Ground.HAZARD: _Words(
        "{label}", "{cited}.", "{brief}, {none}: ask a specialist if and when to treat"
    ),
    Ground.ON_DIALYSIS: _Words(
        "On dialysis",
        "{cited}. The guideline says only that warfarin or apixaban might be reasonable (class "
        "2b).",
        "on dialysis, {none}: weigh it up with the kidney team",
    ),
    Ground.RECENT_EMBOLISM: _Words(
        "{label}", "{cited}.", "{brief}, {none}: review anticoagulation urgently"
    ),
    Ground.ONLY_AFTER_SURGERY: _Words(
        "AF was recorded only within 30 days after heart surgery",
        "{cited}.",
        "seen only after heart surgery, {none}: confirm whether AF recurred",
    ),
}
_ON_HOLD_FOR_A_CAUSE = "{brief}, anticoagulant on hold: ask a specialist if and when to restart it"
_AFTER_SURGERY_WITH_A_VALVE = (
    "{none}: review now, as the valve needs one even if the AF has settled"
)
_FIND_THE_CAUSE = "{brief}, {none}: find the cause before treating"
_FIND_THE_DATE = "{brief}, {none}: find the date before treating"
_HAZARD_ASKS = {
    "very_low_haemoglobin": _FIND_THE_CAUSE,
    "very_low_platelets": _FIND_THE_CAUSE,
    "undated_bleed": _FIND_THE_DATE,
    "undated_stroke": _FIND_THE_DATE,
}
# What a headline calls a predictor, where its label will not do.
_BRIEFLY = {
    "undated_intracranial_bleed": "intracranial haemorrhage",
    "undated_bleed": "major bleed (date unknown)",
    "undated_stroke": "stroke (date unknown)",
    "varices": "varices",
    "recent_bleed": "recent major bleed",
    "recent_stroke": "stroke within 14 days",
    "valve_of_unknown_type": "valve prosthesis of unknown type: check whether it is mechanical",
    "mitral_stenosis": "mitral stenosis: check its cause and severity",
}


def in_words(assessment: Assessment, decision: Decision) -> Advice:
    chart, outcome = assessment.chart, decision.outcome
    meaning = _OUTCOMES[outcome]
    lines = tuple(dict.fromkeys(line_for(assessment, reason) for reason in decision.reasons))
    reasons = tuple(map(str, lines))
    if not meaning.weight:
        return Advice(outcome, reasons, meaning.title, outcome is not Outcome.NOT_APPLICABLE)
    scope = frozenset[str]()
    if decision.scope_unknown:
        headline = _SCOPE_UNKNOWN
        scope = PATIENT if chart["atrial_fibrillation"].value else PATIENT | CONDITIONS
    else:
        risk, none = _risk(assessment), _none_found(chart)
        first = decision.reasons[0] if decision.reasons else None
        ask = _ask(chart, first) if first else meaning.ask
        brief = _briefly(first.predictor) if first and first.predictor else None
        headline = f"AF, {risk}, {ask.format(none=none, brief=brief)}"
        if outcome is not Outcome.VERIFY_RECORD:
            reasons = (f"AF, {risk}, and {none}.", *reasons)
    return Advice(
        outcome,
        reasons,
        meaning.title,
        headline=headline,
        indicator=decision.indicator,
        weight=meaning.weight,
        cautions=lines,
        orders=() if outcome is Outcome.VERIFY_RECORD else orders_for(assessment),
        scope_unknown=scope,
    )


def line_for(assessment: Assessment, reason: Reason) -> Line:
    chart, ground = assessment.chart, reason.ground
    if ground is Ground.NOT_A_LIVING_ADULT:
        return Line("", not_a_living_adult(chart) or "")
    if ground is Ground.ENTRY_IN_DOUBT:
        return doubt_about(reason.evidence[0])
    words = _GROUNDS[ground]
    text = words.text.format(
        cited=cited_first(reason.evidence, words.most_cited),
        risk=_risk(assessment) if ground is Ground.BELOW_THRESHOLD else "",
        causes=_causes_of_doubt(chart) if ground is Ground.RISK_UNSURE else "",
        if_confirmed=_if_confirmed(assessment) if ground is Ground.FACTOR_POSSIBLE else "",
        unread=described(reason.unread) if reason.unread else "",
    )
    label = PREDICTORS[reason.predictor].label if reason.predictor else ""
    return Line(words.lead.format(label=label), text, reason.evidence[: words.most_cited])


def _ask(chart: Chart, reason: Reason) -> str:
    if reason.ground is Ground.ON_HOLD and reason.predictor:
        return _ON_HOLD_FOR_A_CAUSE
    if reason.ground is Ground.ONLY_AFTER_SURGERY and chart["mechanical_valve"].value:
        return _AFTER_SURGERY_WITH_A_VALVE
    return _HAZARD_ASKS.get(reason.predictor) or _GROUNDS[reason.ground].ask


def _briefly(predictor: str) -> str:
    return _BRIEFLY.get(predictor) or named(predictor)


def _if_confirmed(assessment: Assessment) -> str:
    risk = standing_of(assessment)
    assert risk
    score = BY_ID[risk.guideline.score]
    result = if_confirmed(assessment.chart, risk.possible)[score.id]
    factors = listed([named(factor) for factor in risk.possible])
    return f"With {factors}, {score.name} is {result_text(score, result, with_range=False)}."


def _none_found(chart: Chart) -> str:
    entered = "anticoagulant" in chart.edits
    return "no anticoagulant, as entered" if entered else "no anticoagulant found in this record"


def _risk(assessment: Assessment) -> str:
    """Names the score, or the condition that outweighs it, without quoting the chart."""
    risk = standing_of(assessment)
    assert risk
    if risk.overriding:
        return named(risk.overriding[0])
    score = BY_ID[risk.guideline.score]
    horizon = f"{score.horizon_years}-year " if score.unit == "%" else ""
    value = result_text(score, assessment.scores[score.id], with_range=False)
    return f"{horizon}{score.name} {value}"


def _causes_of_doubt(chart: Chart) -> str:
    details = (("age", "age"), ("female", "sex"))
    unknown = [word for name, word in details if chart[name].value is None]
    causes = [f"the record does not settle the patient's {listed(unknown)}"] if unknown else []
    if chart.record.incomplete or not causes:
        causes.append("part of the record could not be read")
    return listed(causes)
