"""Each topic's advice under a short title, in the card's own sentences."""

from dataclasses import dataclass

from cds_service.advice.explanation import factor_text
from cds_service.advice.model import Advice, Summary
from cds_service.advice.topic import Topic
from cds_service.smart.page.state import State
from fhir_mapping.chart import Chart
from fhir_mapping.values import Basis


@dataclass(frozen=True)
class Verdict:
    id: str
    topic: str
    title: str
    advice: Advice
    summary: Summary | None
    """None where the topic does not apply."""
    was: str | None
    """The title without the edits, if they change the outcome."""

    @property
    def lead(self) -> str:
        return self.advice.headline if self.advice.indicator else " ".join(self.advice.reasons)

    @property
    def cautions(self) -> list[str]:
        """Those that the lead does not give."""
        in_lead = () if self.advice.indicator else self.advice.cautions
        lines = self.summary.cautions if self.summary else ()
        return [str(line) for line in lines if line not in in_lead]

    @property
    def in_full(self) -> bool:
        """With nothing to do and no risk to weigh, one line is enough."""
        return bool(self.summary and (self.advice.indicator or self.summary.risks))

    def factors(self, chart: Chart) -> list[str]:
        return [
            factor_text(factor) + " (edited)" * (chart[factor.id].basis is Basis.ENTERED)
            for factor in (self.summary.factors if self.summary else ())
        ]


def verdicts(state: State) -> list[Verdict]:
    """Those that need action come first, and those that do not apply come last."""
    topics = state.assessment.topics.values()
    found = [_verdict(state, topic) for topic in topics if topic.explain]
    return sorted(found, key=lambda each: (not each.advice.indicator, not each.summary))


def _verdict(state: State, topic: Topic) -> Verdict:
    assessment = state.assessment
    advice, recorded = assessment.advice(topic.id), state.recorded.advice(topic.id)
    beside = (each for each in assessment.topics.values() if each.listing == topic.listing)
    has_findings = any(assessment.advice(each.id).findings for each in beside)
    reassures = advice.applies and not advice.indicator
    return Verdict(
        topic.id,
        topic.title,
        f"{advice.title}, but see the finding above"
        if reassures and has_findings
        else advice.title,
        advice,
        assessment.summary(topic.id) if advice.applies else None,
        None if recorded.outcome == advice.outcome else recorded.title,
    )


def without_edits(state: State, advice: list[Verdict]) -> list[str]:
    """What the record itself gives, where the edits overturn it."""
    return [
        *(f"Safety: {finding.headline}" for finding in state.hidden_findings),
        *(f"{verdict.topic}: {verdict.was}" for verdict in advice if verdict.was),
    ]
