"""What advice is made of."""

from dataclasses import dataclass
from enum import StrEnum


class Outcome(StrEnum):
    NOT_APPLICABLE = "not-applicable"
    TREATED = "treated"
    EXCEPTION = "exception"
    LOW_RISK = "low-risk"
    RECENTLY_TESTED = "recently-tested"
    VERIFY_RECORD = "verify-record"
    CONSIDER_REVIEW = "consider-review"
    RECOMMEND_REVIEW = "recommend-review"
    CASE_FIND = "case-find"
    OBSTRUCTION_UNDIAGNOSED = "obstruction-undiagnosed"


@dataclass(frozen=True)
class Advice:
    outcome: Outcome
    reasons: tuple[str, ...]
    """Sentences, which may quote the chart."""
    headline: str = ""
    """The finding and the ask in under 140 characters, with no text from the chart."""
    indicator: str | None = None
    """How a card would show it: info or warning. None when there is no card."""
    scope_unknown: bool = False
    """What could not be read might put the patient outside this topic, or inside it."""
