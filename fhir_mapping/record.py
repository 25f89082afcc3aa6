"""One patient's facts, by concept, with what is missing from them."""

from collections import defaultdict
from collections.abc import Iterable
from itertools import chain
from typing import Any

from msgspec.structs import replace

from fhir_mapping.drugs import AS_ORDERED
from fhir_mapping.facts.linking import doses_as_ordered, linked, needs_linking, visits_by_id
from fhir_mapping.facts.model import (
    Diagnosis,
    Fact,
    Gap,
    Measurement,
    Medicine,
    Person,
    RecordItem,
    Unmatched,
    Visit,
)
from fhir_mapping.facts.notices import warnings_joined
from fhir_mapping.facts.unmatched import mostly_unread
from fhir_mapping.searches import EVERYTHING, PATIENT

DIFFERENT_PEOPLE = Gap(
    "unread",
    EVERYTHING,
    "Different people have this patient id, so their records cannot be told apart.",
)
_NO_PATIENT = Gap("unread", PATIENT, "There is no Patient resource.")
_MERGED_AWAY = Gap(
    "unread", EVERYTHING - PATIENT, "This record was merged into another, which may hold more."
)


class Record:
    """One patient's facts and gaps. Neither the order of the items nor repeats matter."""

    __slots__ = (
        "as_read",
        "facts",
        "gaps",
        "has_unusable_results",
        "incomplete",
        "items",
        "patient_id",
        "person",
        "visits",
    )

    def __init__(self, patient_id: str, items: Iterable[RecordItem]) -> None:
        """The items may include those of records that were merged into this one."""
        self.patient_id = patient_id
        self.as_read = tuple(items)
        """The items before their diagnoses were linked to Encounters and to each other."""
        self.items = self.as_read
        by_type: defaultdict[type, list[Any]] = defaultdict(list)
        for item in self.items:
            by_type[type(item)].append(item)
        self.visits = visits_by_id(by_type[Visit])
        """The Encounters that took place, by id."""
        if any(map(needs_linking, by_type[Diagnosis])):
            by_type[Diagnosis] = linked(by_type[Diagnosis], self.visits)
            self.items = tuple(chain.from_iterable(by_type.values()))
        facts: defaultdict[str, list[Fact]] = defaultdict(list)
        for fact in chain(by_type[Diagnosis], by_type[Measurement], by_type[Medicine]):
            for concept in fact.concepts:
                facts[concept].append(fact)
        for dose in doses_as_ordered(by_type[Medicine]) if facts.pop(AS_ORDERED, None) else ():
            for concept in dose.concepts:
                facts[concept].append(dose)
        people: set[Person] = set(by_type[Person])
        gaps: set[Gap] = set(by_type[Gap])
        if [item for item in by_type[Unmatched] if item.unread_in is not None]:
            gaps.update(mostly_unread(self.items))
        copies = {person for person in people if person.id == patient_id} or people
        self.person = _one_person(copies)
        if len(people) > 1 and _are_different_people(copies, people - copies):
            facts.clear()
            gaps.add(DIFFERENT_PEOPLE)
        elif not people and not any(g.kind != "caveat" and g.sources >= PATIENT for g in gaps):
            gaps.add(_NO_PATIENT)
        if any(person.replaced_by for person in copies):
            gaps.add(_MERGED_AWAY)
        self.facts = dict(facts)
        gaps = gaps and warnings_joined(gaps)
        self.gaps = tuple(sorted(gaps, key=lambda gap: (gap.text, gap.kind, sorted(gap.sources))))
        self.incomplete = frozenset().union(*(g.sources for g in gaps if g.kind != "caveat"))
        """The searches in which something could not be read."""
        self.has_unusable_results = bool([fact for fact in by_type[Measurement] if fact.problem])


def _are_different_people(copies: set[Person], replaced: set[Person]) -> bool:
    """Copies of a Patient must agree on birth date and sex. A merged record may have one slip."""
    known = {(p.born, p.female) for p in copies if p.born and p.female is not None}
    if len(known) > 1:
        return True
    names = {(person.name or "").casefold() for person in copies}
    return any(
        old.born not in (None, born)
        and (old.female not in (None, female) or (old.name and old.name.casefold() not in names))
        for born, female in known
        for old in replaced
    )


def _one_person(people: set[Person]) -> Person | None:
    """Merges copies of a Patient into one.

    A birth date or sex on which they disagree becomes unknown, and a death in any of them stands.
    """
    if len(people) <= 1:
        return next(iter(people), None)
    births = {person.born for person in people} - {None}
    sexes = {person.female for person in people} - {None}
    return replace(
        max(people, key=lambda person: (person.deceased, repr(person))),
        born=births.pop() if len(births) == 1 else None,
        female=sexes.pop() if len(sexes) == 1 else None,
    )
