"""Our own measure. It needs no recorded score, so every practice has a denominator."""

from cds_service.advice import Assessment
from cds_service.advice.stroke_prevention.decision import Outcome
from cds_service.advice.stroke_prevention.risk import Tier, standing_of
from cds_service.cohort.measures.model import Measure, Result, Verdict, outside_af


def _judge(assessment: Assessment) -> Verdict | None:
    if not (risk := standing_of(assessment)):
        return outside_af(assessment.chart)
    if risk.highest is not Tier.RECOMMEND:
        return None
    advice = assessment.anticoagulation
    if risk.lowest is not Tier.RECOMMEND:
        return Result.UNKNOWN, "The record leaves the risk in doubt."
    results: dict[str, Result] = {
        Outcome.TREATED: Result.NUMERATOR,
        Outcome.EXCEPTION: Result.EXCLUDED,
        Outcome.VERIFY_RECORD: Result.UNKNOWN,
    }
    return results.get(advice.outcome, Result.DENOMINATOR_ONLY), f"{advice.title}."


ANTICOAGULATED = Measure(
    "Guideline",
    "Anticoagulated, where the guideline recommends it for AF",
    "This is no official measure. The score is computed, and treatment must be current.",
    _judge,
)
