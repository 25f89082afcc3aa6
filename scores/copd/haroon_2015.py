"""TargetCOPD's forerunner (Haroon 2015): a sum of log odds ratios."""

from typing import Literal

from scores.checks import ADULT_AGES, Count, checked
from scores.model import Score
from scores.points import Bands, Choice, Flag, PointsTable, Row
from scores.populations import NO_COPD

CUT_POINT = 2.5

POINTS = PointsTable(
    Choice(
        "smoking_status",
        "Smoking",
        {
            "never": Row("Never smoked", 0),
            "ex": Row("Ex-smoker", 1.55),
            "current": Row("Current smoker", 2.46),
            "unrecorded": Row("Smoking not recorded", 0.89),
        },
    ),
    Flag("asthma", "Asthma", 0.75),
    Bands(
        "respiratory_infections",
        "Chest infections in 3 years",
        {0: 0, 1: 0.94, 2: 1.46},
        "{label}: {band}",
    ),
    Bands(
        "salbutamol_prescriptions",
        "Salbutamol prescriptions in 3 years",
        {0: 0, 1: 1.93},
        "{label}: {band}",
    ),
)


@checked
def haroon_2015(
    *,
    smoking_status: Literal["never", "ex", "current", "unrecorded"],
    asthma: bool,
    respiratory_infections: Count,
    salbutamol_prescriptions: Count,
) -> float:
    """0 to 6.6 points. Lower respiratory infections and salbutamol are from the past 3 years."""
    return float(round(POINTS.total(locals()), 2))  # Rounding removes only float noise.


SCORE = Score(
    id="haroon_2015",
    name="Haroon 2015",
    topic="copd",
    unit="points",
    formula=haroon_2015,
    table=POINTS,
    outcome="Undiagnosed COPD",
    horizon_years=None,
    population="People in primary care with no diagnosis of COPD",
    citation="Haroon S, et al. BMJ Open Respir Res 2015;2:e000060.",
    c_statistic="0.85 in its own study; 0.70 in the TargetCOPD sample",
    limits=(
        "The weights and the lower age limit come from one public implementation, and were not "
        "checked against the article.",
        "It has no intercept, so it gives no probability.",
        f"At the cut-point of {CUT_POINT}, sensitivity was 63.2% and specificity 87.4%. Current "
        "smoking alone (2.46) falls just short.",
    ),
    renamed={"smoking_status": "recorded_smoking_status"},
    ages=(35, ADULT_AGES[1]),
    requires=(NO_COPD,),
)
