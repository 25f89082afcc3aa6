"""What a worker sends back about one patient: their rows, and why any earlier row has gone."""

from collections.abc import Collection, Iterable, Iterator
from datetime import date
from typing import Any

from msgspec import Struct

from cds_service.advice import Assessment
from cds_service.advice.concerns import (
    Grounds,
    concerns_of,
    finding_grounds,
    outcome_grounds,
    with_the_rest,
)
from cds_service.advice.scope import DIED
from cds_service.advice.services import SERVICES
from cds_service.cohort.cells import Cells, Day
from cds_service.cohort.columns import BORN, GAPS, LISTS, PATIENT_ID
from cds_service.cohort.measures import Measured
from cds_service.cohort.members import Member
from fhir_mapping.facts.model import Gap

RowKey = tuple[str, str]
"""The name of a list, and the item that tells the row from the patient's others on it."""

_SEXES = {True: "female", False: "male", None: "unknown"}


class Listed(Struct, array_like=True):
    """One of a patient's rows. Several lines share one if they are about the same item."""

    rank: list[Any]
    lines: list[Cells]
    grounds: Grounds


class Card(Struct, array_like=True):
    """The card that opening the chart would raise."""

    topic: str
    outcome: str
    grounds: Grounds
    rows: list[RowKey]
    """The rows that say what it says."""


class Seen(Struct, array_like=True):
    source: str
    ids: list[str]
    """The patient's own, and then those of records that were merged into theirs."""
    practice: str
    who: Cells
    has_gaps: bool
    rows: dict[RowKey, Listed]
    gone: dict[RowKey, str | None]
    """Why each remembered row is not among `rows`. None if the record could not tell."""
    measured: list[Measured]
    cards: list[Card]


def ids_of(member: Member) -> list[str]:
    person = member.record.person
    return [*dict.fromkeys((member.record.patient_id, *(person.replaces if person else ())))]


def rows_of(assessment: Assessment, shared: Collection[Gap]) -> dict[RowKey, Listed]:
    """Return a patient's rows on every list. `shared` are the gaps that everybody's record has."""
    found: dict[RowKey, Listed] = {}
    if _has_died(assessment):
        return found
    for name, each in LISTS.items():
        worklist = each.worklist
        for row in worklist.rows(assessment, assessment.advice(each.topic.id), shared):
            cells: Cells = {
                column: Day(cell) if isinstance(cell, date) else cell
                for column, cell in zip(worklist.columns, row.cells, strict=True)
                if cell is not None and cell != ""
            }
            key = name, str(cells[worklist.item]) if worklist.item else ""
            if same := found.get(key):
                same.lines.append(cells)
                factors = same.grounds.factors | row.grounds.factors
                same.grounds = same.grounds._replace(factors=factors)
            else:
                found[key] = Listed([*row.rank], [cells], row.grounds)
    return found


def _has_died(assessment: Assessment) -> bool:
    """A death after the as-of date counts too, since the people on a list get letters."""
    person = assessment.chart.record.person
    return bool(person and person.deceased)


def why_gone(assessment: Assessment, keys: Iterable[RowKey]) -> dict[RowKey, str | None]:
    return {key: _why_gone(assessment, *key) for key in keys}


def _why_gone(assessment: Assessment, name: str, item: str) -> str | None:
    if _has_died(assessment):
        return DIED
    if name not in LISTS:
        return "This list is no longer made."
    each = LISTS[name]
    return each.worklist.why_not(assessment, assessment.advice(each.topic.id), item)


def who_is(assessment: Assessment, member: Member) -> Cells:
    chart, key = assessment.chart, member.record.patient_id
    cells: Cells = {
        "Identifier": key,
        "Age": chart["age"].value,
        "Sex": _SEXES[chart["female"].value],
        "Clinician": member.clinician,
        GAPS: " ".join(assessment.gaps()),
        PATIENT_ID: key,
    }
    if person := member.record.person:
        if born := person.born:
            cells[BORN] = (
                Day(date.fromordinal(born.first)) if born.first == born.last else born.text
            )
        cells |= {
            "Identifier": person.identifier or key,
            "Name": person.name,
            "Record status": "inactive" if person.inactive else None,
            "Phone": person.phone,
            "Email": person.email,
            "Address": person.address,
        }
    return {column: cell for column, cell in cells.items() if cell is not None and cell != ""}


def cards_of(assessment: Assessment) -> Iterator[Card]:
    for service in SERVICES.values():
        if service.checks_orders or not (concerns := concerns_of(assessment, service.topics)):
            continue
        first, *rest = concerns
        advice, summary = assessment.advice(first.topic.id), assessment.summary(first.topic.id)
        if first.findings:
            own = finding_grounds(first.findings)
        else:
            assert summary
            own = outcome_grounds(advice, summary)
        rows = [
            (concern.topic.worklist.file.removesuffix(".csv"), item)
            for concern in concerns
            if concern.topic.worklist
            for item in [f.id for f in concern.findings if concern is first or not f.is_doubt]
            or [""] * (not concern.findings)
        ]
        assert first.topic.card
        grounds = with_the_rest(own, assessment, rest)
        yield Card(first.topic.card.code, str(advice.outcome), grounds, rows)
