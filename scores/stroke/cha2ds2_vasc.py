"""CHA2DS2-VASc (Lip 2010)."""

from scores.checks import AdultAge, checked
from scores.model import Score
from scores.points import Bands, Flag, PointsTable
from scores.populations import HAS_AF
from scores.stroke import atria_cohort

TABLE_4 = (
    # events, person-years, rate
    (1, 2493, 0.04),  # 0 points
    (21, 3806, 0.55),
    (46, 5560, 0.83),
    (121, 7305, 1.66),
    (193, 6898, 2.80),
    (175, 4057, 4.31),
    (85, 1783, 4.77),
    (24, 498, 4.82),
    (14, 179, 7.82),
    (5, 30, 16.62),  # 9 points
)

POINTS = PointsTable(
    Flag("heart_failure", "Heart failure or left ventricular dysfunction", 1),
    Flag("hypertension", "Hypertension", 1),
    Bands("age", "Age", {0: 0, 65: 1, 75: 2}),
    Flag("diabetes", "Diabetes", 1),
    Flag("stroke_tia_or_embolism", "Stroke, TIA or thromboembolism", 2),
    Flag("vascular_disease", "Vascular disease", 1),
    Flag("female", "Female sex", 1),
)


@checked
def cha2ds2_vasc(
    *,
    age: AdultAge,
    female: bool,
    heart_failure: bool,
    hypertension: bool,
    diabetes: bool,
    stroke_tia_or_embolism: bool,
    vascular_disease: bool,
) -> int:
    """0 to 9 points. Heart failure includes left ventricular dysfunction."""
    return int(POINTS.total(locals()))


SCORE = Score(
    id="cha2ds2_vasc",
    name="CHA2DS2-VASc",
    topic="stroke",
    unit="points",
    formula=cha2ds2_vasc,
    table=POINTS,
    outcome=atria_cohort.OUTCOME,
    horizon_years=1,
    population="Adults with non-valvular atrial fibrillation",
    citation="Lip GYH, et al. Refining clinical risk stratification for predicting stroke and "
    "thromboembolism in atrial fibrillation using a novel risk factor-based approach: the Euro "
    "Heart Survey on Atrial Fibrillation. Chest 2010;137(2):263-72.",
    c_statistic="0.70 (95% CI 0.68-0.72) in the ATRIA cohort; 0.68 (0.66-0.70) in ATRIA-CVRN",
    limits=(
        "Calls most people high risk: 81% of the ATRIA cohort's person-years scored 2 or more.",
        *atria_cohort.LIMITS,
    ),
    renamed={"heart_failure": "heart_failure_or_low_lvef"},
    requires=(HAS_AF,),
    rates=atria_cohort.pooled_rates(TABLE_4),
)
