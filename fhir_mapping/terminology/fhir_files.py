"""The maps as FHIR: reads a site's ValueSets and ConceptMaps, and writes ValueSets.

A `compose` must list codes, or filter ICD or ATC by `is-a`. A ConceptMap's target is skipped if it
depends on anything else. An RxNorm, dm+d or ATC target that is in no map makes its source an
`other_medicine`.
"""

from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import Path
from typing import Any

import msgspec
from fhir.resources.R4B.conceptmap import ConceptMap
from fhir.resources.R4B.valueset import ValueSet, ValueSetComposeInclude, ValueSetExpansionContains
from pydantic import ValidationError

from fhir_mapping.json_errors import NOT_JSON
from fhir_mapping.terminology.changes import Change
from fhir_mapping.terminology.index import OTHER_MEDICINE, REMOVED, Entry, Terminology, is_drug
from fhir_mapping.terminology.systems import HIERARCHICAL, system_key
from fhir_mapping.terminology.tables import SiteFileError

CONCEPT_SYSTEM = "urn:riskcards:concept"
"""A ConceptMap's target system when its target codes are our concept ids."""

# Whatever has the source code also has the target. That is not so for narrower or inexact.
_IMPLYING = frozenset({"equivalent", "equal", "wider", "subsumes"})


def fhir_changes(path: Path, known: Terminology) -> list[Change]:
    """Returns the changes in a ValueSet or ConceptMap, looking standard targets up in `known`."""
    try:
        resource = msgspec.json.decode(path.read_text(encoding="utf-8-sig"))
        match resource:
            case {"resourceType": "ValueSet"}:
                return list(_value_set(path, ValueSet.model_validate(resource), known))
            case {"resourceType": "ConceptMap"}:
                return list(_concept_map(path, ConceptMap.model_validate(resource), known))
    except OSError as error:
        raise SiteFileError(path, f"cannot be read: {error.strerror}.") from None
    except NOT_JSON as error:
        raise SiteFileError(path, f"the file is not JSON in UTF-8 ({error}).") from None
    except ValidationError as error:
        first = error.errors()[0]
        where = f"{path}, {'.'.join(map(str, first['loc'])) or 'top level'}"
        raise SiteFileError(where, f"not valid FHIR R4: {first['msg']}.") from None
    raise SiteFileError(path, "the resourceType is not ValueSet or ConceptMap.")


def _value_set(path: Path, value_set: ValueSet, known: Terminology) -> Iterator[Change]:
    labels = (path.name.partition(".")[0], value_set.id or "")
    ids = [label.lower().replace("-", "_") for label in labels]
    concept = next((each for each in ids if each in {*known.concept_ids, OTHER_MEDICINE}), None)
    if concept is None:
        raise SiteFileError(
            path, "name the file after the concept that it adds to, such as heart_failure.json."
        )
    expansion, compose = value_set.expansion, value_set.compose
    if expansion:
        listed = list(_contained(f"{path}, expansion", expansion.contains or []))
        if expansion.offset or (expansion.total or 0) > len(listed):
            raise SiteFileError(path, "the expansion is only one page of the value set.")
        for where, item in listed:
            if item.code and not item.abstract:
                yield Change(where, concept, item.system or "", item.code, item.display or "")
    elif compose:
        for index, part in enumerate(compose.include or []):
            yield from _composed(f"{path}, compose.include.{index}", concept, part, remove=False)
        for index, part in enumerate(compose.exclude or []):
            yield from _composed(f"{path}, compose.exclude.{index}", concept, part, remove=True)
    else:
        raise SiteFileError(path, "the ValueSet has neither an expansion nor a compose.")


def _contained(
    parent: str, items: Sequence[ValueSetExpansionContains]
) -> Iterator[tuple[str, ValueSetExpansionContains]]:
    for index, item in enumerate(items):
        where = f"{parent}.contains.{index}"
        yield where, item
        yield from _contained(where, item.contains or [])


def _composed(
    where: str, concept: str, part: ValueSetComposeInclude, *, remove: bool
) -> Iterator[Change]:
    system, filters = part.system or "", part.filter or []
    if part.concept and not part.valueSet:
        for item in part.concept:
            yield Change(where, concept, system, item.code or "", item.display or "", remove)
    elif (
        system_key(system) in HIERARCHICAL
        and not part.valueSet
        and [(each.property, each.op) for each in filters] == [("concept", "is-a")]
    ):
        yield Change(where, concept, system, f"{filters[0].value}*", "", remove)
    else:
        raise SiteFileError(where, "this needs a terminology server. Use the set's $expand result.")


def _concept_map(path: Path, concept_map: ConceptMap, known: Terminology) -> Iterator[Change]:
    for number, group in enumerate(concept_map.group or []):
        if not group.source or not group.target:
            raise SiteFileError(f"{path}, group.{number}", "it needs a source and a target system.")
        for index, element in enumerate(group.element or []):
            where = f"{path}, group.{number}.element.{index}"
            for target in element.target or []:
                remove = target.equivalence == "disjoint" and group.target == CONCEPT_SYSTEM
                usable = (target.equivalence in _IMPLYING or remove) and not target.dependsOn
                if not usable or not target.code:
                    continue
                for concept in _target_concepts(known, group.target, target.code):
                    # The dose is read from a product's name, and a local one may lack the strength.
                    product = is_drug(concept) and known.display(group.target, target.code)
                    display = product or element.display or ""
                    yield Change(where, concept, group.source, element.code or "", display, remove)


def _target_concepts(known: Terminology, system: str, code: str) -> list[str]:
    if system == CONCEPT_SYSTEM:
        return [code]
    concepts = sorted(known.concepts(system, code) - {REMOVED})
    # A SNOMED CT id may be a diagnosis, so it does not show that the source is a medicine.
    medicine = known.system_name(system) != "snomed" and known.identifies_medicine(system, code)
    return concepts or ([OTHER_MEDICINE] if medicine else [])


def value_set(terminology: Terminology, concept: str) -> ValueSet:
    """Returns one map's codes as a ValueSet. A category becomes an is-a filter."""
    compose = {"include": _parts(terminology.codes(concept))}
    listed = {entry[:2] for entry in terminology.codes(concept)}
    # An exclude outranks every include, so it must not cover a code that the site put back.
    if excluded := [
        entry
        for entry in terminology.excluded(concept)
        if entry.system in HIERARCHICAL
        and not any(s == entry.system and c.startswith(entry.code.rstrip("*")) for s, c in listed)
    ]:
        compose["exclude"] = _parts(excluded)
    return ValueSet.model_validate(
        {
            "id": concept.replace("_", "-"),
            "url": f"urn:riskcards:value-set:{concept}",
            "version": terminology.version,
            "name": concept.title().replace("_", ""),
            "status": "draft",
            "description": f"The codes that riskcards reads as {concept}. Model-labelled, and "
            "not reviewed by a clinician.",
            "copyright": "Each code system keeps its own terms. See the riskcards NOTICE file.",
            **({"compose": compose} if compose["include"] else {}),
        }
    )


def _parts(entries: Sequence[Entry]) -> list[dict[str, Any]]:
    parts: list[dict[str, Any]] = []
    for system, group in groupby(sorted(entries), key=lambda entry: entry.system):
        uri, concepts = Terminology.uri(system), []
        for _, code, display in group:
            if system in HIERARCHICAL and code.endswith("*"):
                is_a = {"property": "concept", "op": "is-a", "value": code[:-1]}
                parts.append({"system": uri, "filter": [is_a]})
            else:
                concepts.append({"code": code, "display": display or None})
        if concepts:
            parts.append({"system": uri, "concept": concepts})
    return parts
