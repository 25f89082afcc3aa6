"""A record as it stood on the index date, with all that was learnt later taken out.

This is stricter than a chart's as-of date, which goes by when a thing happened and trusts today's
statuses and undated diagnoses.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date

from msgspec.structs import replace

from fhir_mapping.dates import When, parse_when
from fhir_mapping.facts.linking import dated_by_visits
from fhir_mapping.facts.model import Diagnosis, Measurement, Medicine, Person, RecordItem, Visit
from fhir_mapping.predictors.taking import as_it_stood
from fhir_mapping.record import Record


@dataclass(frozen=True)
class Rewound:
    record: Record
    undated: int
    """Diagnoses that cannot be placed before or after the index date."""
    recorded_later: int
    """Diagnoses that began before the index date, but were not written down until after it."""


def middle(when: When) -> int:
    return (when.first + when.last) // 2


def rewind(record: Record, index_date: date) -> Rewound:
    day = index_date.toordinal()
    kept: list[RecordItem] = [*record.gaps, *_visits_by(record, day)]
    undated, recorded_later = set(), set()
    if record.person:
        kept.append(_alive(record.person))
    for fact in _unlinked_facts(record):
        when, written = fact.when, _written(fact, record)
        if when and written and when.first <= day and written.last <= day:
            kept.append(_as_it_stood(fact, day))
        elif isinstance(fact, Diagnosis) and fact.origin != "reason":
            if fact.reference.startswith("Patient/"):
                kept.append(fact)  # ethnicity, which has no date and needs none
            elif not when or not written or max(when.first, written.first) <= day:
                undated.add(fact)
            elif when.last <= day or (fact.origin == "encounter" and when.first <= day):
                recorded_later.add(fact)
    return Rewound(Record(record.patient_id, kept), len(undated), len(recorded_later))


def _visits_by(record: Record, day: int) -> Iterator[Visit]:
    """Yields the Encounters that had begun. One still going on has no end or diagnoses yet."""
    for visit in record.visits.values():
        start, end = parse_when(visit.start), parse_when(visit.end)
        if start and start.last <= day:
            yield replace(visit, end=None, diagnoses=()) if end and end.last > day else visit


def _unlinked_facts(record: Record) -> list[Diagnosis | Measurement | Medicine]:
    """Returns the facts, dated by their Encounters but not weighed against later entries."""
    if not record.facts:
        return []
    diagnoses = [item for item in record.as_read if isinstance(item, Diagnosis)]
    others = [item for item in record.as_read if isinstance(item, Measurement | Medicine)]
    return [*dated_by_visits(diagnoses, record.visits), *others]


def _written(fact: Diagnosis | Measurement | Medicine, record: Record) -> When | None:
    """Returns when it was written. One dated by its Encounter was coded when that ended."""
    if isinstance(fact, Diagnosis) and fact.origin == "encounter" and fact.encounter:
        return parse_when(record.visits[fact.encounter].end) or fact.when
    return fact.recorded or fact.when


def _as_it_stood(fact: Diagnosis | Measurement | Medicine, day: int) -> RecordItem:
    if isinstance(fact, Medicine):
        return as_it_stood(fact, day)
    if isinstance(fact, Diagnosis) and fact.certain and (fact.status or fact.abated):
        over = fact.abated and fact.abated.last <= day
        return fact if over else replace(fact, status=None, abated=None)
    return fact


def _alive(person: Person) -> Person:
    """Returns the person as alive. If only a birth year is given, its middle stands in."""
    born = person.born
    if born and born.first < born.last:
        born = parse_when(date.fromordinal(middle(born)).isoformat())
    return replace(person, born=born, deceased=False, died=None)
