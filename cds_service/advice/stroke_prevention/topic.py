"""The declaration of the topic."""

from cds_service.advice.anticoagulant_safety.topic import ANTICOAGULATION_SERVICE
from cds_service.advice.assessment import Assessment
from cds_service.advice.guidelines import GUIDELINES
from cds_service.advice.model import Advice
from cds_service.advice.possible import verify_if_it_turns_on_words
from cds_service.advice.scope import not_a_living_adult
from cds_service.advice.stroke_prevention import (
    comparison,
    context,
    decision,
    prescribing,
    summary,
    wording,
)
from cds_service.advice.stroke_prevention.outlook import NO_TREATED_RISK_WITH, rate_withheld
from cds_service.advice.stroke_prevention.risk import AT_ANY_SCORE
from cds_service.advice.stroke_prevention.tests_due import ORDERS
from cds_service.advice.stroke_prevention.worklist import WORKLIST
from cds_service.advice.topic import CardTopic, Topic

_AF_IN_WORDS = "Possible AF, in words only, and no anticoagulant found: confirm the diagnosis"
_OTHER_IN_WORDS = "AF, and a possible diagnosis could change the anticoagulation advice: confirm it"


def _raises_no_card(assessment: Assessment) -> bool:
    chart = assessment.chart
    if not_a_living_adult(chart) or chart["anticoagulant"].value:
        return True
    fibrillation = chart["atrial_fibrillation"]
    return fibrillation.value is False and not fibrillation.options


def _decide(assessment: Assessment) -> Advice:
    headline = _OTHER_IN_WORDS if assessment.chart["atrial_fibrillation"].value else _AF_IN_WORDS
    return verify_if_it_turns_on_words(assessment, _as_recorded, headline)


def _as_recorded(assessment: Assessment) -> Advice:
    return wording.in_words(assessment, decision.decide(assessment))


STROKE_PREVENTION = Topic(
    "anticoagulation",
    "Stroke prevention",
    predictors=(
        *decision.PREDICTORS,
        *AT_ANY_SCORE,
        *context.PREDICTORS,
        *NO_TREATED_RISK_WITH,
        *prescribing.PREDICTORS,
    ),
    scores=(
        *summary.COMPARED,
        *(guideline.score for guideline in GUIDELINES.values()),
        *(guideline.bleeding_score for guideline in GUIDELINES.values()),
    ),
    decide=_decide,
    raises_no_card=_raises_no_card,
    explain=summary.explain,
    orders=ORDERS,
    listing=ANTICOAGULATION_SERVICE,
    card=CardTopic("anticoagulation", "Stroke prevention in AF"),
    worklist=WORKLIST,
    disagreements=comparison.disagreements,
    json_fields=prescribing.json_fields,
    rate_withheld=rate_withheld,
)
