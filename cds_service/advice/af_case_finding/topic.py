"""The declaration of the topic, and its list. It has no service, so no hook call runs it."""

from collections.abc import Collection, Iterator

from cds_service.advice.af_case_finding import decision
from cds_service.advice.assessment import Assessment
from cds_service.advice.concerns import Grounds
from cds_service.advice.model import Advice
from cds_service.advice.topic import Topic
from cds_service.advice.worklist import Row, Worklist
from fhir_mapping.facts.model import Gap

_SCORE = "cha2ds2_vasc"


def _rows(assessment: Assessment, advice: Advice, shared: Collection[Gap]) -> Iterator[Row]:
    """Those who would be untreated if AF were confirmed come first, by the score it would give."""
    if not advice.applies:
        return
    signs, chart = decision.signs_of(assessment), assessment.chart
    ends = assessment.what_if({"atrial_fibrillation": True}).scores[_SCORE].ends
    points = ends[0] if ends else None
    is_treated = chart["anticoagulant"].value
    rank = [bool(is_treated), -(points or 0), decision.STRENGTH.index(signs[0].id)]
    cells = (
        advice.outcome,
        advice.headline,
        " | ".join(advice.reasons),
        points,
        {True: "yes", False: "no", None: "unknown"}[is_treated],
    )
    yield Row(rank, cells, Grounds(0, frozenset(sign.id for sign in signs)))


AF_CASE_FINDING = Topic(
    "af_case_finding",
    "AF case-finding",
    predictors=decision.PREDICTORS,
    scores=(_SCORE,),
    decide=decision.decide,
    worklist=Worklist(
        "af-case-finding.csv",
        ("Outcome", "Reason", "Key factors", "CHA2DS2-VASc with AF", "Anticoagulated"),
        _rows,
    ),
)
