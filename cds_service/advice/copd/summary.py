"""What stands behind the advice on COPD: the factors, the risk and what was assumed."""

from dataclasses import replace

from cds_service.advice.assessment import Assessment
from cds_service.advice.copd.decision import SCORE, Ground, decide
from cds_service.advice.explanation import already_ordered, assumptions, factors, not_counted
from cds_service.advice.model import Advice, Factor, Line, Summary
from cds_service.advice.wording import chance, figure, result_text
from fhir_mapping.predictors import PREDICTORS
from fhir_mapping.predictors.lungs import OBSTRUCTION_UNDER_PERCENT
from scores.copd import haroon_2015
from scores.model import Result

OVER_PREDICTS_ABOVE_PERCENT = 10

_SECOND = haroon_2015.SCORE
_BY_SPIROMETRY = (
    f"Obstruction is an FEV1/FVC under {OBSTRUCTION_UNDER_PERCENT / 100:.2f} after a "
    "bronchodilator."
)
_BY_SYMPTOMS = (
    "NICE NG115: suspect COPD in somebody over 35 who has smoked and has chronic cough, regular "
    "sputum or wheeze. The COPD scores do not count these symptoms."
)
_BASES = {
    Ground.OBSTRUCTION_CONFIRMED: _BY_SPIROMETRY,
    Ground.OBSTRUCTION_UNCONFIRMED: _BY_SPIROMETRY,
    Ground.OBSTRUCTION_CODED: _BY_SPIROMETRY,
    Ground.OBSTRUCTION_PARTLY_READ: _BY_SPIROMETRY,
    Ground.INHALER_WITHOUT_DIAGNOSIS: "In the RETHINC trial, long-acting bronchodilators did no "
    "better than placebo in smokers with symptoms but no obstruction.",
    Ground.SYMPTOMS: _BY_SYMPTOMS,
    Ground.SYMPTOMS_SMOKING_UNKNOWN: _BY_SYMPTOMS,
}
"""The grounds on which no score decides."""


def explain(assessment: Assessment, advice: Advice) -> Summary:
    chart, results = assessment.chart, assessment.scores
    present = tuple(factors(chart, SCORE, ("asthma",)))
    ids = {factor.id for factor in present} - {"age"}
    ids |= {name for name in ("current_smoker", "chest_symptoms", "lama") if chart[name].value}
    decision = decide(assessment)
    result, ground = results[SCORE.id], decision.ground
    summary = Summary(
        _BASES.get(ground, _BY_SPIROMETRY),
        cautions=(*advice.cautions, *already_ordered(chart, advice)),
        factors=present,
        doubts=not_counted(chart, ("copd",)),
        factor_ids=frozenset(ids),
    )
    if ground is Ground.TEST_MAY_BE_UNREAD and (symptoms := decision.evidence):
        also = Factor("chest_symptoms", PREDICTORS["chest_symptoms"].label, symptoms)
        return replace(summary, basis=_BY_SYMPTOMS, factors=(*present, also))
    if ground in _BASES or not result.ends:
        return summary
    second = (
        f"{result_text(_SECOND, results[_SECOND.id])} points (cut-point {haroon_2015.CUT_POINT:g})"
    )
    raised = ground in (Ground.OVER_CUT_POINT, Ground.TEST_MAY_BE_UNREAD)
    return replace(
        summary,
        basis=f"TargetCOPD (Haroon 2017), at a cut-point of {assessment.site.copd_cut_point:g}%. "
        "Its two age coefficients are unconfirmed.",
        risks=(_risk(result),) if raised else (),
        other_scores=(Line(_SECOND.name, second + _why_it_differs(results[_SECOND.id], raised)),),
        assumed=assumptions(results, [SCORE.id]),
        score=SCORE.id,
    )


def _why_it_differs(second: Result, raised: bool) -> str:
    if not raised or second.value is None or second.value >= haroon_2015.CUT_POINT:
        return ""
    return (
        ". It is under its cut-point, but leaves out age, breathlessness and antibiotics, and so "
        "does not overrule TargetCOPD"
    )


def _risk(result: Result) -> Line:
    assert result.ends
    least = result.ends[0]
    shown = figure(SCORE, least)
    if shown.bound == "over":
        text = f"over {shown.digits} in 100 ({SCORE.cohort})."
    else:
        text = f"{chance(least, result.value is None)} ({SCORE.cohort})."
    if least > OVER_PREDICTS_ABOVE_PERCENT:
        text += f" The model overestimates above {OVER_PREDICTS_ABOVE_PERCENT}%."
    return Line("Undiagnosed COPD", text)
