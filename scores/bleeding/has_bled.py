"""HAS-BLED (Pisters 2010)."""

from scores.checks import AdultAge, Systolic, checked
from scores.model import Rate, Score
from scores.points import Above, Flag, PointsTable
from scores.populations import HAS_AF

HIGH_SYSTOLIC_MMHG = 160
"""A pressure above this scores. A diagnosis of hypertension alone does not."""

COHORT = "Euro Heart Survey"
RATES = (
    Rate(0, 0, 1.13, COHORT, "low to moderate"),
    Rate(1, 1, 1.02, COHORT, "low to moderate"),
    Rate(2, 2, 1.88, COHORT, "low to moderate"),
    Rate(3, 3, 3.74, COHORT, "high"),
    Rate(4, 4, 8.70, COHORT, "high"),
    Rate(5, 5, 12.50, COHORT, "high"),
)

POINTS = PointsTable(
    Above(
        "systolic_bp",
        f"Systolic pressure over {HIGH_SYSTOLIC_MMHG} mmHg",
        1,
        limit=HIGH_SYSTOLIC_MMHG,
    ),
    Flag("severe_kidney_disease", "Severe kidney disease", 1),
    Flag("liver_disease", "Liver disease", 1),
    Flag("any_stroke", "Stroke", 1),
    Flag("bleeding_or_anaemia", "Prior bleeding or anaemia", 1),
    Flag("labile_inr", "Labile INR", 1),
    Above("age", "Age over 65", 1, limit=65),
    Flag("antiplatelet_or_nsaid", "Antiplatelet or NSAID", 1),
    Flag("alcohol", "Alcohol misuse", 1),
)


@checked
def has_bled(
    *,
    age: AdultAge,
    systolic_bp: Systolic,
    severe_kidney_disease: bool,
    liver_disease: bool,
    any_stroke: bool,
    bleeding_or_anaemia: bool,
    labile_inr: bool,
    antiplatelet_or_nsaid: bool,
    alcohol: bool,
) -> int:
    """0 to 9 points.

    Kidney: dialysis, a transplant, or creatinine of 200 µmol/L or more. Liver: chronic disease, or
    bilirubin above twice normal together with AST, ALT or ALP above three times. Labile INR: time
    in range under 60%. Alcohol: eight or more drinks a week.
    """
    return int(POINTS.total(locals()))


SCORE = Score(
    id="has_bled",
    name="HAS-BLED",
    topic="bleeding",
    unit="points",
    formula=has_bled,
    table=POINTS,
    outcome="Major bleeding",
    horizon_years=1,
    population="3,978 people with atrial fibrillation in the Euro Heart Survey",
    citation="Pisters R, Lane DA, Nieuwlaat R, et al. A novel user-friendly score (HAS-BLED) to "
    "assess 1-year risk of major bleeding in patients with atrial fibrillation: the Euro Heart "
    "Survey. Chest 2010;138(5):1093-1100.",
    c_statistic="0.72 for the derivation cohort's risk factors, and similar for the score",
    limits=(
        "It rests on 53 bleeds, and has no usable rate above 5 points. High risk is 3 or more; "
        "the name of the band below is ours.",
        "The cohort included people on no anticoagulant.",
        "Age scores above 65. Some sources count 65 itself.",
        "The alcohol item is eight or more drinks a week. Recorded misuse stands in for it.",
        "It shows what can be modified. It is no reason by itself to withhold anticoagulation.",
    ),
    renamed={"alcohol": "alcohol_misuse"},
    requires=(HAS_AF,),
    rates=RATES,
    modifiable=("systolic_bp", "labile_inr", "antiplatelet_or_nsaid", "alcohol_misuse"),
)
