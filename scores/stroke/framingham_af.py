"""Framingham's two 5-year scores for new-onset atrial fibrillation (Wang 2003)."""

from math import exp, pow
from typing import Annotated

from scores.checks import Systolic, checked, whole
from scores.model import Requirement, Score
from scores.points import Bands, Flag, PointsTable
from scores.populations import HAS_AF

AGES = (55, 94)
Age = Annotated[int, whole(*AGES)]

# fmt: off
# Each age at which a band starts, and its points.
FIGURE_1_AGES = {
    0: 0, 60: 1, 63: 2, 67: 3, 72: 4, 75: 5, 78: 6, 82: 7, 86: 8, 91: 9, 94: 10,
}
FIGURE_1_RISKS = (
     5,  5,  6,  6,  7,  8,  9,  9, 11, 12, 13, 14, 16, 18, 19, 21,  # 0-15 points
    24, 26, 28, 31, 34, 37, 41, 44, 48, 51, 55, 59, 63, 67, 71, 75,  # 16-31
)
FIGURE_2_AGES = {
    0: 0, 56: 1, 57: 2, 58: 3, 60: 4, 61: 5, 62: 6, 63: 7, 64: 8, 66: 9, 67: 10,
    68: 11, 69: 12, 70: 13, 72: 14, 73: 15, 74: 16, 75: 17, 76: 18, 78: 19, 79: 20, 80: 21,
    81: 22, 82: 23, 84: 24, 85: 25, 86: 26, 87: 27, 88: 28, 89: 29, 90: 30, 92: 31, 93: 32,
    94: 33,
}
FIGURE_2_RISKS = (
     8,  9, 10, 10, 11, 12, 13, 15, 16, 17, 19, 20, 22, 24, 26, 28,  # 0-15 points
    30, 32, 35, 37, 40, 43, 46, 49, 52, 55, 58, 61, 65, 68, 71, 75, 78,  # 16-32; then over 80%
)
# fmt: on

_IN_MMHG = "{label} {band} (mmHg)"
FIGURE_1 = PointsTable(
    Bands("age", "Age", FIGURE_1_AGES),
    Flag("female", "Female sex", 6),
    Bands("systolic_bp", "Systolic pressure", {0: 0, 120: 1, 140: 2, 160: 3, 180: 4}, _IN_MMHG),
    Flag("diabetes", "Diabetes", 5),
    Flag("stroke_or_tia", "Stroke or TIA", 6),
)
FIGURE_2 = PointsTable(
    Bands("age", "Age", FIGURE_2_AGES),
    Bands("systolic_bp", "Systolic pressure", {0: 0, 120: 1, 140: 2, 160: 3, 180: 5}, _IN_MMHG),
    Flag("diabetes", "Diabetes", 4),
    Flag("current_smoker", "Current smoker", 5),
    Flag("heart_failure_or_infarction", "Heart failure or myocardial infarction", 6),
    Flag("heart_murmur", "Significant heart murmur", 4),
    Flag("lvh", "Left ventricular hypertrophy on ECG", 2),
)


@checked
def stroke(
    *, age: Age, female: bool, systolic_bp: Systolic, diabetes: bool, stroke_or_tia: bool
) -> float:
    """The 5-year risk of stroke in %, by the Cox model."""
    x = (
        0.029065 * age
        + 0.650715 * female
        + 0.006130 * systolic_bp
        + 0.589268 * diabetes
        + 0.631572 * stroke_or_tia
    )
    return 100 * (1 - pow(0.8571, exp(x - 3.5637737294)))


@checked
def stroke_points(
    *, age: Age, female: bool, systolic_bp: Systolic, diabetes: bool, stroke_or_tia: bool
) -> int:
    """0 to 31 points, by Figure 1."""
    return int(FIGURE_1.total(locals()))


@checked
def stroke_or_death(
    *,
    age: Age,
    systolic_bp: Systolic,
    diabetes: bool,
    current_smoker: bool,
    heart_failure_or_infarction: bool,
    heart_murmur: bool,
    lvh: bool,
) -> float:
    """The 5-year risk of stroke or death in %, by the Cox model. `lvh` is on the ECG."""
    x = (
        0.075673 * age
        + 0.006062 * systolic_bp
        + 0.333309 * diabetes
        + 0.492189 * current_smoker
        + 0.503179 * heart_failure_or_infarction
        + 0.355479 * heart_murmur
        + 0.167387 * lvh
    )
    return 100 * (1 - pow(0.5225, exp(x - 6.9394616667)))


@checked
def stroke_or_death_points(
    *,
    age: Age,
    systolic_bp: Systolic,
    diabetes: bool,
    current_smoker: bool,
    heart_failure_or_infarction: bool,
    heart_murmur: bool,
    lvh: bool,
) -> int:
    """0 to 59 points, by Figure 2."""
    return int(FIGURE_2.total(locals()))


_POPULATION = (
    "705 people with new-onset atrial fibrillation or flutter in Framingham, Massachusetts, not "
    "on warfarin"
)
_CITATION = (
    "Wang, et al. A risk score for predicting stroke or death in individuals with new-onset "
    "atrial fibrillation in the community: the Framingham Heart Study. JAMA 2003."
)
_LIMITS = (
    "Derived at the onset of atrial fibrillation, in people who had no stroke or TIA and did not "
    "die in its first 30 days. It may not hold for long-standing atrial fibrillation.",
    "The value is the Cox model's risk. Its coefficients come from a public implementation "
    "that credits the Framingham study's spreadsheet.",
)
_REQUIRES = (
    HAS_AF,
    Requirement(
        "stroke_or_tia_since_af",
        must_be=False,
        reason="Stroke or TIA since atrial fibrillation began; derived in people without one",
        doubt="A stroke or TIA since atrial fibrillation began could not be ruled out",
    ),
    Requirement(
        "significant_mitral_stenosis",
        must_be=False,
        reason="Mitral stenosis; derived in people without rheumatic mitral stenosis",
        doubt="Mitral stenosis could not be ruled out",
    ),
)

STROKE = Score(
    id="framingham_af_stroke",
    name="Framingham AF stroke",
    topic="stroke",
    unit="%",
    formula=stroke,
    outcome="Ischaemic or haemorrhagic stroke, without anticoagulation",
    horizon_years=5,
    cohort="Framingham cohort",
    population=_POPULATION,
    citation=_CITATION,
    c_statistic="0.66 in the derivation cohort",
    limits=(*_LIMITS, "It rests on 83 strokes."),
    ages=AGES,
    requires=_REQUIRES,
    table=FIGURE_1,
    points=stroke_points,
    points_risks=FIGURE_1_RISKS,
)

STROKE_OR_DEATH = Score(
    id="framingham_af_stroke_or_death",
    name="Framingham AF stroke or death",
    topic="stroke",
    unit="%",
    formula=stroke_or_death,
    outcome="Stroke or death from any cause, without anticoagulation",
    horizon_years=5,
    cohort="Framingham cohort",
    population=_POPULATION,
    citation=_CITATION,
    c_statistic="0.70 in the derivation cohort",
    limits=(
        *_LIMITS,
        "Most events were deaths, so the effect of anticoagulation on stroke does not apply.",
        "Copies of Figure 2 give 4 or 5 points for a systolic pressure of 180 or more. We use 5, "
        "which is nearer the Cox model. The value does not depend on it.",
        "The points table stops at 32. From 33 points its risk is over 80%.",
    ),
    ages=AGES,
    requires=_REQUIRES,
    table=FIGURE_2,
    points=stroke_or_death_points,
    points_risks=FIGURE_2_RISKS,
)
