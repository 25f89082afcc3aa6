"""Diagnoses that only their words suggest never count, so advice that turns on one says so."""

from collections import defaultdict
from collections.abc import Callable, Sequence

from msgspec.structs import replace

from cds_service.advice.assessment import Assessment
from cds_service.advice.model import Advice, Line
from cds_service.advice.wording import cited_first, lower_first
from fhir_mapping.facts.model import Diagnosis

MOST_QUOTED = 3
MOST_TRIED_ALONE = 12
"""Our limit, as each is another assessment. Beyond it they are tried only all together."""


def verify_if_it_turns_on_words(
    assessment: Assessment, decide: Callable[[Assessment], Advice], headline: str
) -> Advice:
    """Returns the advice, or `verify-record` if a possible diagnosis could change its card."""
    advice, possible = decide(assessment), assessment.chart.possible_diagnoses()
    if not possible:
        return advice

    def supposing(confirmed: Sequence[Diagnosis]) -> Advice:
        chart = assessment.chart.supposing(confirmed)
        return decide(Assessment(chart, assessment.site, assessment.topics))

    without = supposing(())
    for confirmed in _suppositions(possible):
        other = supposing(confirmed)
        if other.outcome != without.outcome and (other.indicator or without.indicator):
            return _verify(without, other, confirmed, headline)
    return advice if advice.outcome == without.outcome else without


def _suppositions(possible: Sequence[Diagnosis]) -> list[Sequence[Diagnosis]]:
    """Returns the sets of entries to try confirming: each diagnosis alone, and then all.

    Trying them alone lets the card quote the one that matters.
    """
    alike: defaultdict[frozenset[str], list[Diagnosis]] = defaultdict(list)
    for fact in possible:
        alike[fact.concepts].append(fact)
    alone = alike.values() if 1 < len(alike) <= MOST_TRIED_ALONE else ()
    return [*alone, possible]


def _verify(without: Advice, other: Advice, facts: Sequence[Diagnosis], headline: str) -> Advice:
    text = f"{cited_first(facts, MOST_QUOTED)}. If confirmed: {lower_first(other.title)}."
    if without.indicator:
        text += f" If not: {lower_first(without.title)}."
    lines = (Line("Not counted", text, tuple(facts[:MOST_QUOTED])), *without.cautions)
    is_urgent = without.indicator == other.indicator == "warning"
    return replace(
        without,
        outcome="verify-record",
        reasons=tuple(map(str, lines)),
        title="Check the record first",
        applies=True,
        headline=headline,
        indicator="warning" if is_urgent else "info",
        weight=1,
        cautions=lines,
        next_step="Confirm the diagnosis and code it, or correct the entry.",
        orders=(),
    )
