"""CHA2DS2-VA (2024 ESC guidelines): CHA2DS2-VASc without its point for sex."""

from inspect import unwrap

from scores.checks import AdultAge, checked
from scores.model import Score
from scores.populations import HAS_AF
from scores.stroke.cha2ds2_vasc import cha2ds2_vasc

_with_sex = unwrap(cha2ds2_vasc)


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
    points: int = _with_sex(
        age=age,
        female=False,
        heart_failure=heart_failure,
        hypertension=hypertension,
        diabetes=diabetes,
        stroke_tia_or_embolism=stroke_tia_or_embolism,
        vascular_disease=vascular_disease,
    )
    return points


SCORE = Score(
    id="cha2ds2_va",
    name="CHA2DS2-VA",
    topic="stroke",
    unit="points",
    formula=cha2ds2_va,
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
