"""A record as it stood on the index date, with all that was learnt later taken out.

This is stricter than a chart's as-of date, which goes by when a thing happened and trusts today's
statuses and undated diagnoses.
"""

from dataclasses import dataclass
from datetime import date

from msgspec.structs import replace

from fhir_mapping.dates import When, parse_when
from fhir_mapping.facts.model import Diagnosis, Measurement, Medicine, Person, RecordItem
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
    kept: list[RecordItem] = list(record.gaps)
    undated, recorded_later = set(), set()
    if record.person:
        kept.append(_alive(record.person))
    for fact in record.items if record.facts else ():
        if not isinstance(fact, Diagnosis | Measurement | Medicine):
            continue
        when, written = fact.when, fact.recorded or fact.when
        if when and written and when.first <= day and written.last <= day:
            kept.append(_as_it_stood(fact, day))
        elif isinstance(fact, Diagnosis):
            if fact.reference.startswith("Patient/"):
                kept.append(fact)  # ethnicity, which has no date and needs none
            elif not when or not written or max(when.first, written.first) <= day:
                undated.add(fact)
            elif when.last <= day:
                recorded_later.add(fact)
    return Rewound(Record(record.patient_id, kept), len(undated), len(recorded_later))


def _as_it_stood(fact: Diagnosis | Measurement | Medicine, day: int) -> RecordItem:
    if isinstance(fact, Medicine):
        return as_it_stood(fact, day)
    if isinstance(fact, Diagnosis) and fact.certain and (fact.status or fact.abated):
        over = fact.abated and fact.abated.last <= day
        return fact if over else replace(fact, status=None, abated=None)
    return fact


def _alive(person: Person) -> Person:
    """Research extracts often give only the year of birth. Its middle stands in for the day."""
    born = person.born
    if born and born.first < born.last:
        born = parse_when(date.fromordinal(middle(born)).isoformat())
    return replace(person, born=born, deceased=False, died=None)
