"""Patients whose records were merged, as `Patient.link` tells."""

from collections import defaultdict
from collections.abc import Container, Iterable, Iterator

from fhir_mapping.facts.model import Person, RecordItem

Merge = tuple[str, str]
"""The id of a replaced record, and the id of the record that replaced it."""


def merges_in(items: Iterable[RecordItem]) -> Iterator[Merge]:
    """Yields the merges that the Patients state. It is enough for one of the two to say so."""
    for person in items:
        if type(person) is Person:
            yield from ((old, person.id) for old in person.replaces)
            yield from ((person.id, new) for new in person.replaced_by)


def survivors(merges: Iterable[Merge], patients: Container[str]) -> dict[str, str]:
    """Returns the id under which each replaced id's items belong, following chains of merges.

    `patients` are the ids that have a Patient in the input. A record is left where it is if its
    replacement is not among them, if it has two, or if the links go round in a circle.
    """
    replacements: defaultdict[str, set[str]] = defaultdict(set)
    for old, new in merges:
        if new in patients and new != old:
            replacements[old].add(new)
    following = {old: next(iter(new)) for old, new in replacements.items() if len(new) == 1}
    ends: dict[str, str | None] = {}
    for key in following:
        chain: set[str] = set()
        while key in following and key not in ends and key not in chain:
            chain.add(key)
            key = following[key]
        ends |= dict.fromkeys(chain, None if key in chain else ends.get(key, key))
    return {old: new for old, new in ends.items() if new}
