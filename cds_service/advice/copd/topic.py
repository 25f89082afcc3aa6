"""The declaration of the topic."""

from cds_service.advice.assessment import Assessment
from cds_service.advice.copd import comparison, decision, summary, wording
from cds_service.advice.copd.worklist import WORKLIST
from cds_service.advice.model import Advice
from cds_service.advice.possible import verify_if_it_turns_on_words
from cds_service.advice.topic import CardTopic, Listing, Topic

_IN_WORDS = "A possible diagnosis could change whether to look for COPD: confirm it"


def _decide(assessment: Assessment) -> Advice:
    return verify_if_it_turns_on_words(assessment, _as_recorded, _IN_WORDS)


def _as_recorded(assessment: Assessment) -> Advice:
    return wording.in_words(assessment, decision.decide(assessment))


COPD = Topic(
    "copd",
    "COPD",
    predictors=decision.PREDICTORS,
    scores=("targetcopd", "haroon_2015"),
    decide=_decide,
    raises_no_card=lambda assessment: bool(decision.outside_scope(assessment.chart)),
    explain=summary.explain,
    orders=(wording.REVIEW, wording.SPIROMETRY),
    listing=Listing(
        "copd-case-finding",
        "patient-view",
        "COPD case-finding",
        "Finds people from age 35 who may have undiagnosed COPD, by spirometry on record, by "
        "symptoms and inhalers, and by the TargetCOPD score.",
    ),
    card=CardTopic("copd", "COPD case-finding"),
    worklist=WORKLIST,
    disagreements=comparison.disagreements,
)
