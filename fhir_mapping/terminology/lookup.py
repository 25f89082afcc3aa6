"""What a code, a word or a concept id finds in the maps."""

from itertools import groupby
from typing import NamedTuple

from fhir_mapping.terminology import Terminology
from fhir_mapping.terminology.names import name_key
from fhir_mapping.terminology.systems import NAME


class Match(NamedTuple):
    concept: str
    system: str
    code: str
    display: str


def lookup(terminology: Terminology, query: str) -> tuple[list[Match], list[Match]]:
    """Returns how a record that says `query` would be read, and the map rows that mention it.

    The query is a code in any system, `system|code`, a name, or a concept id.
    """
    query = query.strip()
    rows = [
        Match(concept, *entry)
        for concept in sorted(terminology.concept_ids)
        for entry in (
            *((NAME, name, "") for name in terminology.names(concept)),
            *terminology.codes(concept),
        )
    ]
    system, bar, code = query.rpartition("|")
    systems = [system] if bar else sorted({row.system for row in rows} - {NAME, "dmd"})
    read_as = [
        Match(concept, each, code, terminology.display(each, code) or "")
        for each in systems
        for concept in sorted(terminology.concepts(each, code))
    ]
    named = terminology.diagnosis_named(query) | terminology.medicine_named(query)
    read_as += [Match(concept, NAME, query, "") for concept in sorted(named)]
    if query in terminology.concept_ids:
        return read_as, [row for row in rows if row.concept == query]
    wanted = name_key(query)
    if not any(map(str.isalpha, wanted)):
        return read_as, []
    return read_as, [
        row for row in rows if wanted in name_key(row.code if row.system == NAME else row.display)
    ]


def first_of_each_concept(matches: list[Match], most: int = 3) -> list[Match]:
    """Returns each concept's rows with the shortest names, which are the most general."""
    groups = groupby(matches, key=lambda match: match.concept)
    return [
        match
        for _, group in groups
        for match in sorted(group, key=lambda row: len(row.display or row.code))[:most]
    ]
