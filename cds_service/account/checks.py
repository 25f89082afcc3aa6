"""What each topic's rules checked, what they could not, and why."""

from collections import Counter
from dataclasses import dataclass

from msgspec.structs import replace

from cds_service.account.verdicts import bedside_topics
from cds_service.advice import Assessment
from cds_service.advice.explanation import checklist
from cds_service.advice.model import Advice, Line, Status
from cds_service.advice.topic import Topic

_COUNTED_AS = {
    Status.FINDING: "found something",
    Status.NOT_CHECKED: "not checked",
    Status.PASSED: "passed",
    Status.NOT_APPLICABLE: "did not apply",
}


@dataclass(frozen=True)
class Checks:
    topic: Topic
    tally: str
    """Such as "2 not checked, 14 passed, 9 did not apply"."""
    not_checked: list[Line]
    settled: list[Line]
    """The lines on the checks that passed, and on those that did not apply."""


def checks(assessment: Assessment) -> list[Checks]:
    """Returns each topic's checks, except for a topic that has no rules or does not apply."""
    advised = ((topic, assessment.advice(topic.id)) for topic in bedside_topics(assessment))
    return [_of(topic, advice) for topic, advice in advised if advice.applies and advice.checks]


def _of(topic: Topic, advice: Advice) -> Checks:
    counts = Counter(check.status for check in advice.checks)
    tally = (f"{counts[status]} {words}" for status, words in _COUNTED_AS.items() if counts[status])
    undone = tuple(check for check in advice.checks if check.status is Status.NOT_CHECKED)
    not_checked = checklist(replace(advice, checks=undone))
    settled = [line for line in checklist(advice) if line not in not_checked]
    return Checks(topic, ", ".join(tally), not_checked, settled)
