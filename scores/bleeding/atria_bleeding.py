"""The ATRIA bleeding score (Fang 2011)."""

from scores.checks import AdultAge, checked
from scores.model import Rate, Score
from scores.points import Bands, Flag, PointsTable
from scores.populations import HAS_AF

COHORT = "ATRIA cohort on warfarin"
RATES = (
    Rate(0, 3, 0.76, COHORT, "low"),
    Rate(4, 4, 2.62, COHORT, "intermediate"),
    Rate(5, 10, 5.76, COHORT, "high"),
)

POINTS = PointsTable(
    Flag("low_haemoglobin", "Low haemoglobin", 3),
    Flag("egfr_under_30_or_dialysis", "eGFR under 30 or dialysis", 3),
    Bands("age", "Age", {0: 0, 75: 2}),
    Flag("prior_bleeding", "Prior bleeding", 1),
    Flag("hypertension", "Hypertension", 1),
)


@checked
def atria_bleeding(
    *,
    age: AdultAge,
    low_haemoglobin: bool,
    egfr_under_30_or_dialysis: bool,
    prior_bleeding: bool,
    hypertension: bool,
) -> int:
    """0 to 10 points. Low haemoglobin is under 13 g/dL in men and 12 in women."""
    return int(POINTS.total(locals()))


SCORE = Score(
    id="atria_bleeding",
    name="ATRIA bleeding",
    topic="bleeding",
    unit="points",
    formula=atria_bleeding,
    table=POINTS,
    outcome="Major bleeding, on warfarin",
    horizon_years=1,
    population="9,186 adults with atrial fibrillation in Kaiser Permanente Northern California, "
    "while on warfarin",
    citation="Fang MC, Go AS, Chang Y, et al. A new risk scheme to predict warfarin-associated "
    "hemorrhage: the ATRIA study. J Am Coll Cardiol 2011;58(4):395-401.",
    c_statistic="0.74 for the points and 0.69 for the bands, in its own cohort",
    limits=(
        "Derived on warfarin, before DOACs.",
        "The paper counts any earlier bleed. Major bleeding stands in for it, so the score can be "
        "one point low.",
    ),
    renamed={"prior_bleeding": "major_bleeding"},
    requires=(HAS_AF,),
    rates=RATES,
    modifiable=("low_haemoglobin", "hypertension"),
)
