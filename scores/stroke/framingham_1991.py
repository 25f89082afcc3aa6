"""The Framingham stroke equation (Anderson 1991): a Weibull model of the time to a stroke."""

from math import exp, expm1, log
from typing import Annotated

from scores.checks import Positive, Systolic, checked, whole
from scores.model import Score
from scores.populations import NO_STROKE

AGES = (30, 74)
SIGMA = exp(-0.4312)


@checked
def framingham_1991(
    *,
    age: Annotated[int, whole(*AGES)],
    female: bool,
    systolic_bp: Systolic,
    cholesterol_ratio: Positive,
    current_smoker: bool,
    diabetes: bool,
    lvh: bool,
    years: Annotated[int, whole(4, 12)] = 10,
) -> float:
    """The risk in % of stroke or TIA. A smoker has smoked in the past year; `lvh` is on the ECG."""
    mu = (
        26.5116
        + 0.2019 * female
        - 2.3741 * log(age)
        - 2.4643 * log(systolic_bp)
        - 0.3914 * current_smoker
        - 0.0229 * log(cholesterol_ratio)
        - 0.3087 * diabetes
        - 0.2627 * (diabetes and female)
        - 0.2355 * lvh
    )
    return -100 * expm1(-exp((log(years) - mu) / SIGMA))


SCORE = Score(
    id="framingham_1991",
    name="Framingham 1991 stroke",
    topic="stroke",
    unit="%",
    formula=framingham_1991,
    outcome="First stroke or TIA",
    horizon_years=10,
    cohort="Framingham cohort",
    population="The general population of Framingham, Massachusetts",
    citation="Anderson KM, Odell PM, Wilson PW, Kannel WB. Cardiovascular disease risk profiles. "
    "Am Heart J 1991;121:293-8.",
    c_statistic="ROC 0.798 in women and 0.788 in men aged 35-74, in QStroke's validation cohort",
    limits=(
        "Atrial fibrillation is not an input, so it understates the risk of people who have it.",
        "The coefficients agree between two unrelated implementations, but were not checked "
        "against the article.",
        "It gives 4 to 12 years.",
        "We leave out people with an earlier stroke or TIA, as the QStroke paper did.",
    ),
    ages=AGES,
    requires=(NO_STROKE,),
)
