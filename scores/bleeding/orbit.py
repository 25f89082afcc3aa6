"""The ORBIT bleeding score (O'Brien 2015)."""

from scores.checks import AdultAge, checked
from scores.model import Rate, Score
from scores.points import Bands, Flag, PointsTable
from scores.populations import HAS_AF

COHORT = "ORBIT-AF registry"
RATES = (
    Rate(0, 0, 1.7, COHORT, "low"),
    Rate(1, 1, 2.3, COHORT, "low"),
    Rate(2, 2, 2.9, COHORT, "low"),
    Rate(3, 3, 4.7, COHORT, "medium"),
    Rate(4, 4, 6.8, COHORT, "high"),
    Rate(5, 5, 9.0, COHORT, "high"),
    Rate(6, 6, 12.3, COHORT, "high"),
    Rate(7, 7, 14.9, COHORT, "high"),
)

POINTS = PointsTable(
    Bands("age", "Age", {0: 0, 75: 1}),
    Flag("anaemia", "Anaemia", 2),
    Flag("bleeding_history", "Prior bleeding", 2),
    Flag("egfr_under_60", "eGFR under 60", 1),
    Flag("antiplatelet", "Antiplatelet", 1),
)


@checked
def orbit(
    *, age: AdultAge, anaemia: bool, bleeding_history: bool, egfr_under_60: bool, antiplatelet: bool
) -> int:
    """0 to 7 points.

    Anaemia is any of: haemoglobin under 13 g/dL (men) or 12 (women), haematocrit under 40% or 36%,
    or a history of anaemia. Bleeding is gastrointestinal or intracranial.
    """
    return int(POINTS.total(locals()))


SCORE = Score(
    id="orbit",
    name="ORBIT",
    topic="bleeding",
    unit="points",
    formula=orbit,
    table=POINTS,
    outcome="Major bleeding, on anticoagulation",
    horizon_years=1,
    population="7,411 people with atrial fibrillation on an oral anticoagulant, at 176 US sites",
    citation="O'Brien EC, Simon DN, Thomas LE, et al. The ORBIT bleeding score: a simple bedside "
    "score to assess bleeding risk in atrial fibrillation. Eur Heart J 2015;36(46):3258-64.",
    c_statistic="0.65 (95% CI 0.60-0.69), pooled over seven studies (Wang C, et al. Oncotarget "
    "2017;8:109703-11)",
    limits=(
        "The rate for each score comes from one secondary source. Those for the bands are "
        "confirmed: 2.4 (low), 4.7 (medium) and 8.1 (high) per 100 person-years.",
        "It leaves out blood pressure, alcohol and NSAIDs, which are still worth acting on.",
    ),
    renamed={"bleeding_history": "major_bleeding"},
    requires=(HAS_AF,),
    rates=RATES,
    modifiable=("anaemia", "antiplatelet"),
)
