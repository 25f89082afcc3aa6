"""What stands behind the advice on COPD: the factors, the risk and what was assumed."""

from cds_service.advice.assessment import Assessment
from cds_service.advice.copd.decision import SCORE, Outcome
from cds_service.advice.explanation import assumptions, factors, not_counted
from cds_service.advice.model import Advice, Line, Summary
from cds_service.advice.wording import chance, figure, score_text
from scores.copd import haroon_2015
from scores.model import Result

OVER_PREDICTS_ABOVE_PERCENT = 10


def explain(assessment: Assessment, advice: Advice) -> Summary:
    chart, results = assessment.chart, assessment.scores
    present = tuple(factors(chart, SCORE, ("asthma",)))
    ids = frozenset(factor.id for factor in present) - {"age"}
    if chart["current_smoker"].value:
        ids |= {"current_smoker"}
    if advice.outcome == Outcome.OBSTRUCTION_UNDIAGNOSED:
        basis = "Obstruction is an FEV1/FVC under 0.70 after a bronchodilator."
        return Summary(basis, advice.cautions, present, score=SCORE.id, factor_ids=ids)
    second = f"{score_text(results, haroon_2015.SCORE)} (cut-point {haroon_2015.CUT_POINT:g})"
    return Summary(
        f"TargetCOPD (Haroon 2017), at a cut-point of {assessment.site.copd_cut_point:g}%. Its two "
        "age coefficients are unconfirmed.",
        cautions=advice.cautions,
        factors=present,
        risks=(_risk(results[SCORE.id]),) if advice.outcome == Outcome.CASE_FIND else (),
        other_scores=(Line(haroon_2015.SCORE.name, second),),
        doubts=not_counted(chart, ("copd",)),
        assumed=assumptions(results, [SCORE.id]),
        score=SCORE.id,
        factor_ids=ids,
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
