"""CHA2DS2-VA (2024 ESC guidelines): CHA2DS2-VASc without its point for sex."""

from scores.checks import AdultAge, checked
from scores.model import Score
from scores.points import Bands, Flag, PointsTable
from scores.populations import HAS_AF

POINTS = PointsTable(
    Flag("heart_failure", "Heart failure or left ventricular dysfunction", 1),
    Flag("hypertension", "Hypertension", 1),
    Bands("age", "Age", {0: 0, 65: 1, 75: 2}),
    Flag("diabetes", "Diabetes", 1),
    Flag("stroke_tia_or_embolism", "Stroke, TIA or thromboembolism", 2),
    Flag("vascular_disease", "Vascular or coronary disease", 1),
)


@checked
def cha2ds2_va(
    *,
    age: AdultAge,
    heart_failure: bool,
    hypertension: bool,
    diabetes: bool,
    stroke_tia_or_embolism: bool,
    vascular_disease: bool,
) -> int:
    """0 to 8 points. Vascular disease here includes angina and any coronary disease."""
    return int(POINTS.total(locals()))


SCORE = Score(
    id="cha2ds2_va",
    name="CHA2DS2-VA",
    topic="stroke",
    unit="points",
    formula=cha2ds2_va,
    table=POINTS,
    outcome="Ischaemic stroke or systemic embolism, without anticoagulation",
    horizon_years=1,
    population="Adults with atrial fibrillation",
    citation="European Society of Cardiology. 2024 guidelines on atrial fibrillation.",
    c_statistic="None available to us",
    limits=(
        "No event rates are given: the ATRIA paper predates this score, and CHA2DS2-VASc's rates "
        "do not carry over to it.",
        "Its vascular disease is wider than CHA2DS2-VASc's, so a man can score higher on it.",
    ),
    renamed={
        "heart_failure": "heart_failure_or_low_lvef",
        "vascular_disease": "vascular_or_coronary_disease",
    },
    requires=(HAS_AF,),
)
