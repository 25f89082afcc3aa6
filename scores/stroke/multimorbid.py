"""The multi-morbid index (Lip 2021)."""

from scores.checks import AdultAge, checked
from scores.model import Rate, Score
from scores.points import Bands, Flag, PointsTable

WITH_AF = "US claims cohort with AF"
WITHOUT_AF = "US claims cohort without AF"
TABLE_2 = (
    Rate(0, 0, 2.46, WITH_AF, "low"),
    Rate(1, 4, 3.79, WITH_AF, "medium"),
    Rate(5, 47, 7.38, WITH_AF, "high"),
    Rate(0, 0, 0.14, WITHOUT_AF, "low", with_af=False),
    Rate(1, 4, 0.24, WITHOUT_AF, "medium", with_af=False),
    Rate(5, 47, 1.86, WITHOUT_AF, "high", with_af=False),
)

POINTS = PointsTable(
    Bands("age", "Age", {0: 0, 55: 4, 65: 8, 75: 12}),
    Flag("female", "Female sex", 1),
    Flag("prior_stroke", "Stroke or TIA", 19),
    Flag("hypertension", "Hypertension", 2),
    Flag("diabetes", "Diabetes", 2),
    Flag("heart_failure", "Heart failure", 1),
    Flag("vascular_disease", "Vascular disease", 1),
    Flag("valvular_disease", "Valvular disease", 1),
    Flag("coronary_heart_disease", "Coronary heart disease", 1),
    Flag("chronic_kidney_disease", "Chronic kidney disease", 1),
    Flag("sleep_apnoea", "Sleep apnoea", 1),
    Flag("copd_or_bronchiectasis", "COPD or bronchiectasis", 1),
    Flag("alcohol_misuse", "Alcohol misuse", 1),
    Flag("major_bleeding", "Major bleeding", 1),
    Flag("inflammatory_disease", "Inflammatory disease", 1),
    Flag("lipid_disorder", "Lipid disorder", 1),
)


@checked
def multimorbid_index(
    *,
    age: AdultAge,
    female: bool,
    prior_stroke: bool,
    hypertension: bool,
    diabetes: bool,
    heart_failure: bool,
    vascular_disease: bool,
    valvular_disease: bool,
    coronary_heart_disease: bool,
    chronic_kidney_disease: bool,
    sleep_apnoea: bool,
    copd_or_bronchiectasis: bool,
    alcohol_misuse: bool,
    major_bleeding: bool,
    inflammatory_disease: bool,
    lipid_disorder: bool,
) -> int:
    """0 to 47 points."""
    return int(POINTS.total(locals()))


SCORE = Score(
    id="multimorbid_index",
    name="Multi-morbid index",
    topic="stroke",
    unit="points",
    formula=multimorbid_index,
    table=POINTS,
    outcome="Stroke recorded in insurance claims, without anticoagulation",
    horizon_years=1,
    population="6.5 million adults in two US health plans, with or without atrial fibrillation, "
    "on no anticoagulant",
    citation="Lip GYH, Tran G, Genaidy A, et al. Improving dynamic stroke risk prediction in "
    "non-anticoagulated patients with and without atrial fibrillation: comparing common clinical "
    "risk scores and machine learning algorithms. Eur Heart J Qual Care Clin Outcomes "
    "2022;8(5):548-56.",
    c_statistic="0.845 (95% CI 0.843-0.848) in the validation sample, 98% of whom had no atrial "
    "fibrillation",
    limits=(
        "Strokes were counted from claims, and the rates are far above the ATRIA cohort's "
        "reviewed events.",
        "The bands are coarse: everyone aged 65 or more is high risk.",
        "The paper gives the range as 0-44, but its weights add up to 47. We extend the top band.",
        "The paper's code lists were not available to us. We count a TIA as a prior stroke, as "
        "CHA2DS2-VASc does, and alcohol only when misuse is recorded.",
    ),
    renamed={"prior_stroke": "stroke_or_tia"},
    rates=TABLE_2,
)
