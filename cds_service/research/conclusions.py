"""What a study shows: which score did best, and whether the difference matters.

Scores apply to different patients, and C is higher in a more varied group. So they are ranked by
their difference in C from the reference, which is measured on the same patients.
"""

from collections.abc import Iterable
from math import isfinite

from cds_service.research.follow import Exclusion
from cds_service.research.resampling import Estimate
from cds_service.research.results import Conclusion, Difference, ScoreResult, StudyResult
from scores.local.score import FEWEST_EVENTS

SMALL_DIFFERENCE_IN_C = 0.02
"""Our limit. It is 2 more pairs of patients in 100 put in the right order."""
_C_BY_CHANCE = 0.5
_UNREADABLE = (Exclusion.UNREADABLE, Exclusion.AGE_OR_SEX, Exclusion.UNSCORED)


def conclude(study: StudyResult) -> Conclusion:
    unreadable = sum(step.patients for step in study.excluded if step.label in _UNREADABLE)
    ranked = [score for score in study.scores if isfinite(score.overall.harrell_c.value)]
    if not ranked:
        return Conclusion(study=study.id, unreadable=unreadable)
    # A score with few events can come first by luck, so it competes only if all have few.
    trusted = [score for score in ranked if score.overall.events >= FEWEST_EVENTS]
    contenders = trusted or ranked
    best = max(contenders, key=lambda score: _gain(score).value)
    challenger = _leader(score for score in contenders if score.c_over_reference)
    local = _leader(score for score in ranked if score.id.startswith("local_"))
    return Conclusion(
        study=study.id,
        unreadable=unreadable,
        best=best.id,
        challenger=challenger.id if challenger else None,
        difference=_difference(challenger),
        local=local.id if local else None,
        local_difference=_difference(local),
        may_be_chance=bool(trusted) and not best.overall.harrell_c.low > _C_BY_CHANCE,
        also_ahead=[s.id for s in trusted if s is not best and _gain(s).low > 0],
        risks_too_low=[s.id for s in trusted if s.overall.observed_over_expected.low > 1],
        risks_too_high=[s.id for s in trusted if s.overall.observed_over_expected.high < 1],
    )


def _gain(score: ScoreResult) -> Estimate:
    """The reference gains nothing over itself."""
    return score.c_over_reference or Estimate(0)


def _leader(scores: Iterable[ScoreResult]) -> ScoreResult | None:
    return max(scores, key=lambda score: _gain(score).value, default=None)


def _difference(score: ScoreResult | None) -> Difference:
    if score is None or score.overall.events < FEWEST_EVENTS:
        return "too-few-events"
    gain = _gain(score)
    beyond_chance = gain.low > 0 or gain.high < 0
    if not beyond_chance:
        return "within-chance"
    return "small" if abs(gain.value) < SMALL_DIFFERENCE_IN_C else "matters"
