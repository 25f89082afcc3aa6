"""Whether to look for undiagnosed COPD. The first rule that fits decides."""

from cds_service.advice.model import Advice, Outcome
from cds_service.advice.scoring import Results, predictors_of
from cds_service.advice.wording import cited_first, number_text, range_text
from fhir_mapping.chart import Chart
from fhir_mapping.facts.model import Measurement
from fhir_mapping.needs import searches_for
from fhir_mapping.predictors.events import COPD_LOOK_BACK_MONTHS
from fhir_mapping.predictors.measurements import is_post_bronchodilator
from fhir_mapping.timeline import is_since
from scores.catalogue import BY_ID
from scores.model import Status

SCORE = BY_ID["targetcopd"]
OBSTRUCTION_UNDER_PERCENT = 70
OVER_PREDICTS_ABOVE_PERCENT = 10
READS = (
    "deceased",
    "palliative_care",
    "asthma",
    "fev1_fvc",
    "spirometry_done",
    *predictors_of(SCORE),
)
_LOW_RISK_RESTS_ON = searches_for([*predictors_of(SCORE), "fev1_fvc"])


def out_of_scope(results: Results) -> str | None:
    chart = results.chart
    if chart["deceased"].value:
        return "The patient has died."
    if results[SCORE.id].status is Status.NOT_APPLICABLE:
        return f"{results[SCORE.id].reason}."
    if chart["palliative_care"].value:
        return f"Palliative care: {cited_first(chart['palliative_care'].evidence)}."
    return None


def advise(results: Results, cut_point: float) -> Advice:
    if reason := out_of_scope(results):
        return Advice(Outcome.NOT_APPLICABLE, (reason,))
    chart, doubt = results.chart, results[SCORE.id].reason
    advice = _obstruction(chart) or _recent_test(chart) or _by_risk(results, cut_point)
    if not doubt or advice.outcome is Outcome.RECENTLY_TESTED:
        return advice
    # The patient may be outside the ages, or have COPD already. Say so only if a card was due.
    return Advice(
        Outcome.VERIFY_RECORD,
        (f"{doubt}.", *advice.reasons),
        "Possible undiagnosed COPD, but the record is incomplete: check it before arranging "
        "spirometry",
        advice.indicator and "info",
        scope_unknown=True,
    )


def _obstruction(chart: Chart) -> Advice | None:
    ratio = chart["fev1_fvc"]
    if ratio.value is None or max(ratio.options or (ratio.value,)) >= OBSTRUCTION_UNDER_PERCENT:
        return None
    smoking = chart["smoking_status"]
    if chart["asthma"].value and smoking.value == "never" and not smoking.options:
        return None
    found = f"Obstruction, with no diagnosis of COPD: {cited_first(ratio.evidence)}."
    if any(isinstance(f, Measurement) and is_post_bronchodilator(f) for f in ratio.evidence):
        headline = (
            "Airflow obstruction after bronchodilator, but no COPD diagnosis: review symptoms "
            "and confirm the diagnosis"
        )
        return Advice(Outcome.OBSTRUCTION_UNDIAGNOSED, (found,), headline, "warning")
    return Advice(
        Outcome.OBSTRUCTION_UNDIAGNOSED,
        (found, "Not confirmed: the record does not show that it followed a bronchodilator."),
        "Airflow obstruction on spirometry, but no COPD diagnosis: confirm with "
        "post-bronchodilator spirometry",
        "info",
    )


def _recent_test(chart: Chart) -> Advice | None:
    since = chart.months_ago(COPD_LOOK_BACK_MONTHS)
    tests = [fact for fact in chart["fev1_fvc"].evidence if is_since(fact.when, since)]
    if not (tests or chart["spirometry_done"].value):
        return None
    reason = (
        f"Spirometry within 3 years: {cited_first(tests or chart['spirometry_done'].evidence)}."
    )
    if chart.is_complete(frozenset({"lungs"})):
        return Advice(Outcome.RECENTLY_TESTED, (reason,))
    return Advice(Outcome.VERIFY_RECORD, (reason, "Its results could not all be read."))


def _by_risk(results: Results, cut_point: float) -> Advice:
    chart, result = results.chart, results[SCORE.id]
    assert result.ends is not None
    low, high = result.range or result.ends
    least = result.ends[0]
    against = f"the cut-point of {cut_point:g}%"
    risk = number_text(SCORE, least)
    if least >= cut_point:
        risk = risk if result.value is not None or " " in risk else f"at least {risk}"
        return Advice(
            Outcome.CASE_FIND,
            (f"TargetCOPD risk is {risk}, at or above {against}.",),
            f"Risk of undiagnosed COPD {risk}: ask about cough, phlegm, wheeze and "
            "breathlessness; spirometry if present",
            "info",
        )
    span = range_text(SCORE, (low, high))
    if high < cut_point and chart.is_complete(_LOW_RISK_RESTS_ON):
        risk = span if result.value is None else risk
        return Advice(Outcome.LOW_RISK, (f"TargetCOPD risk is {risk}, below {against}.",))
    reason = f"TargetCOPD risk could be {span}, on either side of {against}."
    if high < cut_point:
        reason = f"TargetCOPD risk is {span}, but part of the record could not be read."
    ask = "confirm smoking status" if chart["smoking_status"].options else "check the record"
    salbutamol = chart["salbutamol_prescriptions"]
    signs = chart["dyspnoea"].value or salbutamol.value or salbutamol.evidence
    return Advice(
        Outcome.VERIFY_RECORD,
        (reason,),
        f"Breathlessness or salbutamol on record, and COPD risk is uncertain ({span}): {ask}",
        "info" if signs else None,
    )
