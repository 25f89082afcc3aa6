"""The ATRIA stroke risk score (Singer 2013)."""

from scores.checks import AdultAge, checked
from scores.model import Score
from scores.points import Bands, BandsByFlag, Flag, PointsTable
from scores.populations import HAS_AF
from scores.stroke import atria_cohort

TABLE_4 = (
    # events, person-years, rate
    (2, 2652, 0.08),  # 0 points
    (12, 2819, 0.43),
    (14, 1419, 0.99),
    (13, 1780, 0.73),
    (19, 2960, 0.64),
    (36, 3614, 0.99),  # 5 points
    (83, 4346, 1.91),
    (119, 4768, 2.50),
    (151, 3913, 3.86),
    (104, 2400, 4.33),
    (75, 1181, 6.35),  # 10 points
    (31, 501, 6.18),
    (20, 183, 10.95),
    (4, 53, 7.52),
    (2, 12, 16.36),
    (0, 7, 0.0),  # 15 points
)

TABLE_3 = PointsTable(
    BandsByFlag(
        "prior_stroke",
        "Age and prior stroke",
        if_no=Bands("age", "Age", {0: 0, 65: 3, 75: 5, 85: 6}, "Age {band} with no prior stroke"),
        if_yes=Bands("age", "Age", {0: 8, 65: 7, 75: 7, 85: 9}, "Age {band} with a prior stroke"),
    ),
    Flag("female", "Female sex", 1),
    Flag("diabetes", "Diabetes", 1),
    Flag("heart_failure", "Heart failure", 1),
    Flag("hypertension", "Hypertension", 1),
    Flag("proteinuria", "Proteinuria", 1),
    Flag("kidney_impairment", "eGFR under 45 or end-stage kidney disease", 1),
)


@checked
def atria(
    *,
    age: AdultAge,
    prior_stroke: bool,
    female: bool,
    diabetes: bool,
    heart_failure: bool,
    hypertension: bool,
    proteinuria: bool,
    kidney_impairment: bool,
) -> int:
    """0 to 15 points. The stroke is ischaemic; kidney impairment is eGFR under 45 or ESRD."""
    return int(TABLE_3.total(locals()))


def _band(points: int) -> str:
    return "low" if points <= 5 else "moderate" if points == 6 else "high"


SCORE = Score(
    id="atria",
    name="ATRIA",
    topic="stroke",
    unit="points",
    formula=atria,
    table=TABLE_3,
    outcome=atria_cohort.OUTCOME,
    horizon_years=1,
    population="10,927 adults with non-valvular atrial fibrillation in Kaiser Permanente Northern "
    "California, while off warfarin",
    citation="Singer DE, Chang Y, Borowsky LH, et al. A new risk scheme to predict ischemic "
    "stroke and other thromboembolism in atrial fibrillation: the ATRIA study stroke risk score. "
    "J Am Heart Assoc 2013;2(3):e000250.",
    c_statistic="0.73 (95% CI 0.71-0.75) in the ATRIA cohort; 0.70 (0.67-0.72) in ATRIA-CVRN",
    limits=(
        "A TIA does not count as a prior stroke.",
        "After a stroke, age under 65 scores one point more than 65-84.",
        "A missing eGFR or urine test counts as normal, as in the paper.",
        *atria_cohort.LIMITS,
    ),
    renamed={"prior_stroke": "ischaemic_stroke"},
    requires=(HAS_AF,),
    rates=atria_cohort.pooled_rates(TABLE_4, _band),
)
