"""Rules that say when the other rules could not be trusted to stay silent."""

from collections.abc import Iterator, Mapping
from typing import Any

from cds_service.advice.anticoagulant_safety.sources import OUR_JUDGEMENT
from cds_service.advice.anticoagulant_safety.treatments import treatments
from cds_service.advice.model import Check
from cds_service.advice.rule import (
    INFO,
    PASSED,
    Case,
    Message,
    Verdict,
    found,
    not_applicable,
    reads,
    rule,
)
from cds_service.advice.wording import cited, lower_first
from fhir_mapping.chart import Chart
from fhir_mapping.facts.model import Fact
from fhir_mapping.searches import MEDICINES, described, listed

USUALLY_ANTICOAGULATED = ("mechanical_valve", "recent_venous_thrombosis", "treatment_elsewhere")
"""With one of these, medicines that could not be read are likely to hold an anticoagulant."""


def _what_was_missed(chart: Chart, figures: Mapping[str, Any]) -> Iterator[str]:
    checks: list[Check] = figures["checks"]
    yield f"Not fully checked: {listed(lower_first(check.title) for check in checks)}."
    for result in dict.fromkeys(fact for check in checks for fact in check.partly_read):
        yield f"Read, but perhaps not the latest: {cited(result)}."


_INCOMPLETE = Message(
    "Anticoagulant not fully checked, as the {unread} could not be read: check it yourself",
    _what_was_missed,
)
_MUCH_UNREAD = "record"
_MOST_SEARCHES_NAMED = 2


@reads()
def unfinished_checks(case: Case) -> list[Check]:
    return [check for check in case.checks if check.for_cards and check.unread]


@reads()
def signs_of_anticoagulation(case: Case) -> tuple[Fact, ...] | None:
    """Returns the anticoagulants seen or, if the medicines are unread, a need for one."""
    chart = case.chart
    if taken := case.value_of(treatments):
        return tuple(entry for treatment in taken for entry in treatment.cited)
    if chart.is_complete(MEDICINES):
        return None
    needs = (chart[name] for name in USUALLY_ANTICOAGULATED)
    return tuple(fact for need in needs if need.value for fact in need.evidence[:1]) or None


@rule(
    "checks-incomplete",
    "Completeness of the record",
    inputs=(unfinished_checks, signs_of_anticoagulation),
    chart=INFO,
    order=INFO,
    source=OUR_JUDGEMENT,
    orders=(),
    is_doubt=True,
)
def checks_incomplete(
    unfinished_checks: list[Check], signs_of_anticoagulation: tuple[Fact, ...] | None
) -> Verdict:
    """The patient takes an anticoagulant, or has a clear need for one, and a search that a check
    for a card rests on failed or was cut short."""
    if signs_of_anticoagulation is None:
        return not_applicable("No anticoagulant was seen.")
    if not unfinished_checks:
        return PASSED
    unread = frozenset[str]().union(*(check.unread for check in unfinished_checks))
    return found(
        _INCOMPLETE,
        evidence=signs_of_anticoagulation,
        unread=described(unread) if len(unread) <= _MOST_SEARCHES_NAMED else _MUCH_UNREAD,
        checks=unfinished_checks,
    )
