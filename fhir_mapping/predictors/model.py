"""What a predictor declares, and the values that many of them share."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

from fhir_mapping.facts.model import IN_WORDS, Fact
from fhir_mapping.timeline import Timeline
from fhir_mapping.values import Basis, Value

EITHER = (False, True)
NO = Value(False, Basis.ABSENT)
ASSUMED_NO = Value(False, Basis.ASSUMED, options=EITHER)
UNKNOWN = Value(None, Basis.UNKNOWN, options=EITHER)

Read = Callable[[Timeline], Value]


@dataclass(frozen=True)
class Need:
    """How much of one Observation concept a predictor reads. A live search stops there.

    `Need("obs_inr", months=12)` is every INR of the last year, and `Need("obs_weight", months=60,
    latest=1)` is the newest usable weight of the last five.
    """

    concept: str
    months: int | None = None
    """How far back it looks. None is for ever."""
    latest: int | None = None
    """How many of the newest usable results are enough. None is all of them."""


@dataclass(frozen=True)
class Predictor:
    id: str
    label: str
    read: Read
    sources: frozenset[str] = frozenset()
    """The searches that it reads facts from."""
    parts: tuple[str, ...] = ()
    """The predictors that it is built on."""
    kind: Literal["flag", "number", "choice"] = "flag"
    unit: str = ""
    limits: tuple[float, float] | None = None
    choices: tuple[str, ...] = ()
    concepts: tuple[str, ...] = ()
    """The concepts that it looks for. For a flag, an entry of any of them can make it true.

    If it names any, a record with none of them, or of its `needs`, must read like an empty one.
    """
    needs: tuple[Need, ...] = ()
    """What it reads of the Observation searches among its sources.

    A search of which it names no concept is read whole, which is safe but slow on a long record.
    """
    is_history: bool = False
    """Whether it is true for anybody who ever had one of its concepts."""
    implies: tuple[str, ...] = ()
    """A yes to it is a yes to one of these: the first, unless another is a yes already."""
    is_eponym: bool = False
    """Whether its label begins with a person's name, which keeps its capital in a sentence."""


def flag(
    chart: Timeline,
    evidence: Sequence[Fact],
    sources: frozenset[str],
    set_aside: tuple[Fact, ...] = (),
) -> Value:
    """Returns true on any evidence. With none, it is false only if the sources were read in full.

    A diagnosis that only its words suggest leaves it false, but with both options.
    """
    if evidence:
        return Value(True, Basis.RECORDED, tuple(evidence))
    if not chart.is_complete(sources):
        return Value(None, Basis.UNKNOWN, (), EITHER, set_aside)
    if not set_aside:
        return NO
    if any(IN_WORDS in fact.concepts for fact in set_aside):
        return Value(False, Basis.ASSUMED, (), EITHER, set_aside)
    return Value(False, Basis.ABSENT, set_aside=set_aside)


def cut_short(chart: Timeline, sources: frozenset[str]) -> frozenset[str]:
    """Returns those of the searches that failed or stopped early, rather than lost one resource."""
    if chart.is_complete(sources):
        return frozenset()
    failed = (gap.sources for gap in chart.record.gaps if gap.kind == "unread")
    return sources & frozenset[str]().union(*failed)
