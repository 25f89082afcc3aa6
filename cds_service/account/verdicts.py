"""The findings and each topic's advice, in the card's own sentences."""

from dataclasses import dataclass

from cds_service.account.treatment import is_supposed
from cds_service.advice import Assessment
from cds_service.advice.explanation import factor_text
from cds_service.advice.model import Advice, Finding, Summary, urgency_rank
from cds_service.advice.stroke_prevention.decision import Outcome
from cds_service.advice.stroke_prevention.outlook import outlook_of
from cds_service.advice.topic import Topic


@dataclass(frozen=True)
class Verdict:
    id: str
    topic: str
    title: str
    advice: Advice
    summary: Summary | None
    """None where the topic does not apply."""
    factors: list[str]
    caveat: str | None
    """What its figures do not allow for."""

    @property
    def lead(self) -> str:
        return self.advice.headline if self.advice.indicator else " ".join(self.advice.reasons)

    @property
    def cautions(self) -> list[str]:
        """The cautions that the lead does not give, and then the doubts."""
        if not self.summary:
            return []
        lines = [text for text in map(str, self.summary.cautions) if text not in self.lead]
        return [*lines, *self.summary.doubts]

    @property
    def in_full(self) -> bool:
        """Whether it needs more than one line, as it has something to do or a risk to weigh."""
        return bool(self.summary and (self.advice.indicator or self.summary.risks))


def bedside_topics(assessment: Assessment) -> list[Topic]:
    """Returns the topics that can raise a card. The others only make lists for a programme."""
    return [topic for topic in assessment.topics.values() if topic.listing]


def findings(assessment: Assessment) -> list[tuple[Topic, Finding]]:
    """Returns the findings of those topics, most pressing first."""
    found = [
        (topic, finding)
        for topic in bedside_topics(assessment)
        for finding in assessment.advice(topic.id).findings
    ]
    return sorted(found, key=lambda pair: urgency_rank(pair[1].indicator))


def verdicts(assessment: Assessment) -> list[Verdict]:
    """Returns each topic's verdict: those that need action first, the inapplicable last."""
    found = [_verdict(assessment, topic) for topic in bedside_topics(assessment) if topic.explain]
    return sorted(found, key=lambda each: (not each.advice.indicator, not each.summary))


def _verdict(assessment: Assessment, topic: Topic) -> Verdict:
    advice = assessment.advice(topic.id)
    title = advice.title or topic.title
    if advice.outcome == Outcome.TREATED and is_supposed(assessment.chart):
        title = "Assessed as if treated"
    beside = [each for each in assessment.topics.values() if each.listing == topic.listing]
    reassures = advice.applies and not advice.indicator
    if reassures and any(assessment.advice(each.id).card_findings for each in beside):
        title += ", but see the finding above"
    summary = assessment.summary(topic.id) if advice.applies else None
    entered = assessment.chart.edits.keys() | assessment.chart.implied.keys()
    factors = [
        factor_text(factor)
        + " (edited)" * (factor.id in entered)
        + (f" {factor.points:+g}" if factor.points else "")
        for factor in (summary.factors if summary else ())
    ]
    caveat = _treated_figures_caveat(assessment) if advice.outcome == Outcome.TREATED else None
    return Verdict(topic.id, topic.title, title, advice, summary, factors, caveat)


def _treated_figures_caveat(assessment: Assessment) -> str | None:
    """The figures on treatment come from trials and cohorts, and suppose a suitable regimen."""
    outlook = outlook_of(assessment)
    levels = {each.indicator for each in assessment.anticoagulant_safety.card_findings}
    if not outlook or outlook.treated is None or levels.isdisjoint(("warning", "critical")):
        return None
    return (
        "Figures with an anticoagulant suppose a suitable drug and dose. "
        "They do not allow for the problem found here."
    )
