"""CHADS2 (Gage 2001)."""

from scores.checks import AdultAge, checked
from scores.model import Score
from scores.points import Bands, Flag, PointsTable
from scores.populations import HAS_AF
from scores.stroke import atria_cohort

TABLE_4 = (
    # events, person-years, rate
    (22, 6126, 0.36),  # 0 points
    (121, 10084, 1.20),
    (253, 9757, 2.59),
    (178, 4782, 3.72),
    (81, 1309, 6.19),
    (19, 450, 4.23),
    (11, 101, 10.84),  # 6 points
)

POINTS = PointsTable(
    Flag("heart_failure", "Heart failure", 1),
    Flag("hypertension", "Hypertension", 1),
    Bands("age", "Age", {0: 0, 75: 1}),
    Flag("diabetes", "Diabetes", 1),
    Flag("stroke_or_tia", "Stroke or TIA", 2),
)


@checked
def chads2(
    *, age: AdultAge, heart_failure: bool, hypertension: bool, diabetes: bool, stroke_or_tia: bool
) -> int:
    """0 to 6 points."""
    return int(POINTS.total(locals()))


SCORE = Score(
    id="chads2",
    name="CHADS2",
    topic="stroke",
    unit="points",
    formula=chads2,
    table=POINTS,
    outcome=atria_cohort.OUTCOME,
    horizon_years=1,
    population="Adults with non-valvular atrial fibrillation",
    citation="Gage BF, Waterman AD, Shannon W, et al. Validation of clinical classification "
    "schemes for predicting stroke: results from the National Registry of Atrial Fibrillation. "
    "JAMA 2001;285(22):2864-70.",
    c_statistic="0.69 (95% CI 0.67-0.71) in the ATRIA cohort; 0.66 (0.64-0.69) in ATRIA-CVRN",
    limits=(
        "Ignores sex, vascular disease and ages 65-74, so a score of 0 or 1 can hide a risk that "
        "current guidelines would treat.",
        *atria_cohort.LIMITS,
    ),
    requires=(HAS_AF,),
    rates=atria_cohort.pooled_rates(TABLE_4),
)
