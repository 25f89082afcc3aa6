"""The TargetCOPD score (Haroon 2017): a logistic model of undiagnosed COPD."""

from math import exp, log
from typing import Annotated, Literal

from scores.checks import Count, checked, whole
from scores.model import Score
from scores.populations import NO_COPD

AGES = (40, 79)
CUT_POINT_PERCENT = 7.5
SMOKING = {"never": 0.0, "ex": 0.51, "current": 1.60}

# Recalled, and not checked against the paper's Table 3. See the limits below.
AGE_CUBED = 1.43e-4
AGE_CUBED_LOG_AGE = -3.18e-5


@checked
def targetcopd(
    *,
    age: Annotated[int, whole(*AGES)],
    smoking_status: Literal["never", "ex", "current"],
    dyspnoea: bool,
    salbutamol_prescriptions: Count,
    antibiotic_prescribed: bool,
) -> float:
    """The chance in % of undiagnosed COPD. Symptoms and prescriptions are from the past 3 years.

    The antibiotics are amoxicillin, clarithromycin, co-amoxiclav, erythromycin, doxycycline and
    cefalexin.
    """
    x = (
        -6.16
        + (AGE_CUBED + AGE_CUBED_LOG_AGE * log(age)) * age**3
        + SMOKING[smoking_status]
        + 0.72 * dyspnoea
        + 0.99 * (salbutamol_prescriptions > 0)
        + 0.045 * salbutamol_prescriptions
        + 0.47 * antibiotic_prescribed
    )
    return 100 / (1 + exp(-x))


SCORE = Score(
    id="targetcopd",
    name="TargetCOPD",
    topic="copd",
    unit="%",
    formula=targetcopd,
    outcome="Undiagnosed COPD: symptoms, with obstruction on post-bronchodilator spirometry",
    horizon_years=None,
    cohort="TargetCOPD trial, UK general practice",
    ceiling_percent=30,
    population="2,398 people with no diagnosis of COPD, in a case-finding trial in general "
    "practices in the West Midlands, UK",
    citation="Haroon S, Adab P, Riley RD, et al. Predicting risk of undiagnosed COPD: development "
    "and validation of the TargetCOPD score. Eur Respir J 2017;49:1602191.",
    c_statistic="0.74 (95% CI 0.68-0.80) in the validation sample",
    limits=(
        "Its two age coefficients (1.43e-4 and -3.18e-5) are recalled and unchecked: they agree "
        "with a refit to the paper's case counts, but the printed table was not available to us.",
        "Those two terms nearly cancel, so their rounding matters: a computed 7.5% could be "
        "6.5-8.6% at age 60, and 5.4-10.4% at 79.",
        f"At the paper's cut-point of {CUT_POINT_PERCENT}%, sensitivity and specificity were both "
        "68.8%, and about 7 people were assessed for each case found.",
        "It over-predicts from 10% to 30%, and has few data above that.",
    ),
    ages=AGES,
    requires=(NO_COPD,),
)
