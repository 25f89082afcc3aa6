"""QStroke (Hippisley-Cox 2013): a Cox model for each sex, with most terms varying by age."""

from functools import cache
from math import exp, expm1, inf, log
from typing import Annotated, Literal

from scores.checks import Finite, Positive, Systolic, checked, whole
from scores.model import Score
from scores.populations import NO_STROKE
from scores.stroke.qstroke_coefficients import MEN, WOMEN

Smoking = Literal["never", "ex", "light", "moderate", "heavy"]
"""Light is under 10 a day, moderate 10-19 and heavy 20 or more."""

Ethnicity = Literal[
    "white_or_unrecorded",
    "indian",
    "pakistani",
    "bangladeshi",
    "other_asian",
    "black_caribbean",
    "black_african",
    "chinese",
    "other",
]

# The ranges that ClinRisk's release accepts.
AGES = (25, 84)
BMI_KG_M2 = (20, 40)
CHOLESTEROL_RATIO = (1, 12)
SYSTOLIC_MMHG = (70, 210)
TOWNSEND = (-7, 11)


@checked
def qstroke(
    *,
    age: Annotated[int, whole(*AGES)],
    female: bool,
    ethnicity: Ethnicity,
    smoking: Smoking,
    bmi: Positive,
    systolic_bp: Systolic,
    cholesterol_ratio: Positive,
    townsend: Finite,
    atrial_fibrillation: bool,
    heart_failure: bool,
    coronary_heart_disease: bool,
    valvular_disease: bool,
    treated_hypertension: bool,
    diabetes_type1: bool,
    diabetes_type2: bool,
    kidney_disease: bool,
    rheumatoid_arthritis: bool,
    family_history_chd: bool,
    years: Annotated[int, whole(1, 15)] = 10,
) -> float:
    """The risk in % of a first stroke or TIA. Measurements are clamped to the model's ranges."""
    model = WOMEN if female else MEN
    centre = model.centres
    beta = _log_hazard_ratios(age, female)
    m = _clamp(bmi, BMI_KG_M2) / 10
    a = (
        beta["age"]
        + model.ethnicity[ethnicity]
        + beta["smoking_" + smoking]
        + beta["bmi_1"] * (1 / (m * m) - centre["bmi_1"])
        + beta["bmi_2"] * (log(m) / (m * m) - centre["bmi_2"])
        + beta["systolic_bp"] * (_clamp(systolic_bp, SYSTOLIC_MMHG) - centre["systolic_bp"])
        + beta["cholesterol_ratio"]
        * (_clamp(cholesterol_ratio, CHOLESTEROL_RATIO) - centre["cholesterol_ratio"])
        + beta["townsend"] * (_clamp(townsend, TOWNSEND) - centre["townsend"])
        + beta["atrial_fibrillation"] * atrial_fibrillation
        + beta["heart_failure"] * heart_failure
        + beta["coronary_heart_disease"] * coronary_heart_disease
        + beta["valvular_disease"] * valvular_disease
        + beta["treated_hypertension"] * treated_hypertension
        + beta["diabetes_type1"] * diabetes_type1
        + beta["diabetes_type2"] * diabetes_type2
        + beta["kidney_disease"] * kidney_disease
        + beta["rheumatoid_arthritis"] * rheumatoid_arthritis
        + beta["family_history_chd"] * family_history_chd
    )
    return -100 * expm1(log(model.survival[int(years) - 1]) * exp(a))


@cache
def _log_hazard_ratios(age: int, female: bool) -> dict[str, float]:
    """Each term's coefficient at this age, with its two age interactions folded in."""
    model = WOMEN if female else MEN
    d = age / 10
    age_1, age_2 = (d**2, d**3) if female else (1 / d, log(d) / d)
    age_1 -= model.centres["age_1"]
    age_2 -= model.centres["age_2"]
    terms = {"age": (0.0, *model.age), **model.terms}
    return {term: main + by_1 * age_1 + by_2 * age_2 for term, (main, by_1, by_2) in terms.items()}


def _clamp(value: float, limits: tuple[int, int]) -> float:
    low, high = limits
    return low if value < low else high if value > high else value


def _bmi_turning_point(age: int, female: bool) -> float:
    """Where the slope of (b1 + b2 ln m) / m² is zero, which is at ln m = 1/2 - b1/b2."""
    beta = _log_hazard_ratios(age, female)
    log_m = 0.5 - beta["bmi_1"] / beta["bmi_2"]
    return 10 * exp(log_m) if log_m < log(BMI_KG_M2[1] / 10) else inf


SCORE = Score(
    id="qstroke",
    name="QStroke",
    topic="stroke",
    unit="%",
    formula=qstroke,
    outcome="First ischaemic stroke or TIA, without anticoagulation",
    horizon_years=10,
    cohort="UK general practice",
    population="3.5 million people in general practice in England and Wales, with or without "
    "atrial fibrillation, with no earlier stroke or TIA and on no anticoagulant at entry",
    citation="Hippisley-Cox J, Coupland C, Brindle P. Derivation and validation of QStroke score "
    "for predicting risk of ischaemic stroke in primary care and comparison with other risk "
    "scores: a prospective open cohort study. BMJ 2013;346:f2573.",
    c_statistic="In atrial fibrillation, 0.65 (95% CI 0.62-0.67) in women and 0.71 (0.69-0.73) in "
    "men. In the whole validation cohort, ROC 0.877 and 0.866",
    limits=(
        "Its ethnic groups and Townsend deprivation score are the UK's. The paper says that it "
        "needs adapting and validating for use elsewhere.",
        "It gives 1 to 15 years, but the paper validates only 10.",
        "It over-predicts in high-risk women with atrial fibrillation.",
        "In old age some factors lower the risk, such as type 1 diabetes in women from 74.",
        "Measurements are clamped: BMI to {}-{}, systolic pressure to {}-{} mmHg, the cholesterol "
        "ratio to {}-{} and Townsend to between {} and {}.".format(
            *BMI_KG_M2, *SYSTOLIC_MMHG, *CHOLESTEROL_RATIO, *TOWNSEND
        ),
        "The paper sets no treatment threshold.",
    ),
    renamed={"kidney_disease": "advanced_kidney_disease"},
    ages=AGES,
    requires=(NO_STROKE,),
    notice="QStroke here is an independent implementation of ClinRisk's 2013 coefficients, which "
    "ClinRisk has not checked. It was derived in the UK.",
    turning_points={"bmi": _bmi_turning_point},
)
