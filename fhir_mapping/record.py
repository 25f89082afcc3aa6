"""One patient's facts, by concept, with what is missing from them."""

from collections import defaultdict
from collections.abc import Iterable

from msgspec.structs import replace

from fhir_mapping.facts.model import Fact, Gap, Measurement, Person, RecordItem
from fhir_mapping.facts.notices import warnings_joined
from fhir_mapping.searches import EVERYTHING, PATIENT


class Record:
    """The same whatever the order of the items, and however often one is repeated."""

    __slots__ = ("facts", "gaps", "incomplete", "items", "patient_id", "person")

    def __init__(self, patient_id: str, items: Iterable[RecordItem]) -> None:
        self.patient_id = patient_id
        self.items = tuple(items)
        facts: defaultdict[str, list[Fact]] = defaultdict(list)
        people: set[Person] = set()
        gaps: set[Gap] = set()
        for item in self.items:
            if isinstance(item, Fact):
                for concept in item.concepts:
                    facts[concept].append(item)
            elif isinstance(item, Person):
                people.add(item)
            elif isinstance(item, Gap):
                gaps.add(item)
        self.person = _one_person(people)
        if len({(p.born, p.female) for p in people if p.born and p.female is not None}) > 1:
            facts.clear()
            text = "Different people have this patient id, so their records cannot be told apart."
            gaps.add(Gap("unread", EVERYTHING, text))
        elif not people and not any(
            gap.kind != "caveat" and gap.sources >= PATIENT for gap in gaps
        ):
            gaps.add(Gap("unread", PATIENT, "There is no Patient resource."))
        self.facts = dict(facts)
        gaps = gaps and warnings_joined(gaps)
        self.gaps = tuple(sorted(gaps, key=lambda gap: (gap.text, gap.kind, sorted(gap.sources))))
        self.incomplete = frozenset().union(*(g.sources for g in gaps if g.kind != "caveat"))
        """The searches in which something could not be read."""

    @property
    def has_unusable_results(self) -> bool:
        return bool([item for item in self.items if type(item) is Measurement and item.problem])


def _one_person(people: set[Person]) -> Person | None:
    """Of several copies of a Patient, what they agree on. A death in any of them stands."""
    if len(people) <= 1:
        return next(iter(people), None)
    births = {person.born for person in people} - {None}
    sexes = {person.female for person in people} - {None}
    return replace(
        max(people, key=lambda person: (person.deceased, repr(person))),
        born=births.pop() if len(births) == 1 else None,
        female=sexes.pop() if len(sexes) == 1 else None,
    )
