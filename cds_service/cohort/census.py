"""What each patient adds to the population's figures. Every figure is a sum of whole numbers."""

from collections import Counter
from typing import Any

from cds_service.advice import Assessment
from cds_service.advice.copd import decision as copd
from cds_service.advice.guidelines import GUIDELINES
from cds_service.advice.scope import not_a_living_adult
from cds_service.advice.stroke_prevention.decision import REVIEWS, Outcome
from cds_service.advice.stroke_prevention.outlook import outlook_of
from cds_service.advice.stroke_prevention.risk import Standing, Tier, standing, standing_of
from cds_service.cohort.unread import unread_in
from fhir_mapping.values import Basis

Census = Counter[tuple[Any, ...]]

MILLIONTHS = 10**6
"""Expected events are counted in these, since a sum of floats would depend on its order."""
AGE_BANDS = (18, 55, 65, 75, 85)
TOP_POINTS = 6
CUT_POINTS = (2.5, 5.0, 7.5, 10.0, 15.0, 20.0)
RECORDED = {
    "adults": ("smoking_status", "systolic_bp", "bmi", "cholesterol_ratio", "ethnicity"),
    "af": ("systolic_bp", "weight", "egfr", "haemoglobin"),
}
_CARE: dict[str, str] = {
    Outcome.TREATED: "treated",
    Outcome.EXCEPTION: "exception",
    Outcome.VERIFY_RECORD: "unclear",
}
_BY_COPD_RISK = (copd.Outcome.CASE_FIND, copd.Outcome.LOW_RISK, copd.Outcome.VERIFY_RECORD)


def cut_points(own: float) -> list[float]:
    return sorted({*CUT_POINTS, own})


def count(assessment: Assessment, census: Census) -> None:
    chart = assessment.chart
    census["patients",] += 1
    census["with caveats",] += any(gap.kind == "caveat" for gap in chart.record.gaps)
    census["read in part",] += bool(chart.record.incomplete)
    for each in unread_in(chart):
        census["unread", *each] += 1
    for topic in assessment.topics:
        census[topic, str(assessment.advice(topic).outcome)] += 1
    if not_a_living_adult(chart):
        return
    age = chart["age"].value
    band = age and max(start for start in AGE_BANDS if start <= age)
    risk = standing_of(assessment)
    groups = ("adults", "af") if risk else ("adults",)
    for group in groups:
        census[group,] += 1
        census[group, "aged", band] += 1
        census[group, "af unknown", band] += chart["atrial_fibrillation"].value is None
        for name in RECORDED[group]:
            if chart[name].basis in (Basis.RECORDED, Basis.DERIVED):
                census[group, "recorded", name] += 1
        if not chart.record.incomplete:
            census[group, "read in full"] += 1
    for name in {each.id for each in assessment.findings}:
        census["finding", name] += 1
    if chart["atrial_fibrillation"].value is None:
        census["af unknown",] += 1
    if risk:
        _count_care(assessment, risk, census)
        _count_agreement(assessment, risk, census)
    if assessment.copd.outcome in _BY_COPD_RISK and not assessment.copd.scope_unknown:
        _count_copd(assessment, census)


def _count_care(assessment: Assessment, risk: Standing, census: Census) -> None:
    chart, outcome = assessment.chart, assessment.anticoagulation.outcome
    is_in_doubt = chart["anticoagulant"].value is None or chart["treatment_elsewhere"].value
    care = _CARE.get(outcome, "unclear" if is_in_doubt else "untreated")
    tier = risk.lowest if risk.lowest is risk.highest else None
    census["care", "tier", tier, care] += 1
    points = assessment.scores["cha2ds2_vasc"].value
    census["care", "points", points and min(int(points), TOP_POINTS), care] += 1
    if outcome not in REVIEWS:
        return
    if chart["antiplatelet"].value:
        census["antiplatelet alone",] += 1
    outlook = outlook_of(assessment)
    if not (outlook and outlook.stroke):
        census["no stroke rate",] += 1
        return
    census["with a stroke rate", str(outcome)] += 1
    census["stroke cohort", outlook.stroke.cohort, outlook.stroke.score.id] += 1
    census["strokes", str(outcome)] += _events(outlook.stroke.percent)
    if outlook.treated is not None:
        census["preventable", str(outcome)] += _events(outlook.stroke.percent - outlook.treated)


def _count_agreement(assessment: Assessment, own: Standing, census: Census) -> None:
    """Count where each other guideline agrees, if both apply and neither is in doubt."""
    if own.lowest is not own.highest:
        return
    for guideline in GUIDELINES.values():
        if guideline is not assessment.guideline:
            other = standing(assessment.scores, guideline)
            if other.guideline is guideline and other.lowest is other.highest:
                says = (own.lowest is Tier.RECOMMEND, other.lowest is Tier.RECOMMEND)
                census[("agreement", guideline.id, *says)] += 1


def _count_copd(assessment: Assessment, census: Census) -> None:
    ends = assessment.scores[copd.SCORE.id].ends
    if not ends:
        return  # The patient is outside the score's ages.
    risk = ends[0]
    for cut_point in (0, *cut_points(assessment.site.copd_cut_point)):
        if risk < cut_point:
            break
        census["copd flagged", cut_point] += 1
        census["copd cases", cut_point] += _events(risk)


def _events(percent: float) -> int:
    return round(percent / 100 * MILLIONTHS)
