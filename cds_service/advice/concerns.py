"""What calls for a card, and the grounds by which an earlier answer is judged to cover it."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, NamedTuple

from cds_service.advice.model import Advice, Finding, Indicator, Summary, Urgency, urgency_rank

if TYPE_CHECKING:
    from cds_service.advice.assessment import Assessment
    from cds_service.advice.topic import Topic

# The store keeps ranks made from these, so that they can be compared with later cards.
_RANKS: dict[Urgency, int] = {None: -1, "info": 0, "warning": 1, "critical": 2}


class Concern(NamedTuple):
    """Something that calls for a card: a topic's outcome, or else its findings."""

    indicator: Indicator
    topic: "Topic"
    findings: tuple[Finding, ...]


class Grounds(NamedTuple):
    """What somebody has seen when they answer a card or a row of a list."""

    rank: int
    """Within a topic, a higher rank is more pressing."""
    factors: frozenset[str]
    """The ids of the risk factors or findings that they saw."""
    silenceable: bool = True

    def covers(self, later: "Grounds") -> bool:
        """Whether the later grounds hold nothing new."""
        return later.rank <= self.rank and later.factors <= self.factors


def concerns_of(assessment: "Assessment", topics: Iterable["Topic"]) -> list[Concern]:
    """Return them most pressing first. One card is about the first, and names the rest."""
    found = []
    for topic in topics:
        advice = assessment.advice(topic.id)
        if advice.indicator:
            found.append(Concern(advice.indicator, topic, ()))
        if (findings := advice.card_findings) and findings[0].indicator:
            found.append(Concern(findings[0].indicator, topic, findings))
    return sorted(found, key=lambda concern: urgency_rank(concern.indicator))


def outcome_grounds(advice: Advice, summary: Summary) -> Grounds:
    rank = 2 * advice.weight + _RANKS[advice.indicator]
    return Grounds(rank, summary.factor_ids, advice.indicator != "critical")


def finding_grounds(findings: Sequence[Finding]) -> Grounds:
    """Returns the grounds of a card about findings.

    Beside a hazard, a doubt adds no factor, so that a failed search does not end the hazard's
    silence.
    """
    hazards = [finding for finding in findings if not finding.is_doubt]
    factors = frozenset(each for finding in hazards or findings for each in finding.factor_ids)
    urgency = findings[0].indicator
    return Grounds(_RANKS[urgency], factors, urgency != "critical")


def with_the_rest(own: Grounds, assessment: "Assessment", rest: Iterable[Concern]) -> Grounds:
    """Adds the card's other concerns to its grounds, so that a silence hides nothing new."""
    factors = set(own.factors)
    for concern in rest:
        factors.update(each for f in concern.findings if not f.is_doubt for each in f.factor_ids)
        if not concern.findings:
            factors.add(f"{concern.topic.id} {assessment.advice(concern.topic.id).outcome}")
    return own._replace(factors=frozenset(factors))
