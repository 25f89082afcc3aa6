"""Entries whose codes are in no map. Some are none of our concepts, and some cannot be read."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import TypeGuard

from msgspec.structs import replace

from fhir_mapping.facts.codes import NONE, names_of, shortened
from fhir_mapping.facts.model import (
    AF_HINT,
    IN_WORDS,
    Diagnosis,
    Gap,
    Measurement,
    RecordItem,
    Unmatched,
    UnmatchedKind,
)
from fhir_mapping.facts.notices import no_information
from fhir_mapping.resources import CodeableConcept, Coding
from fhir_mapping.searches import CONDITIONS
from fhir_mapping.terminology import Terminology

_CURE = 'The site can map the codes that "riskcards terminology audit" lists, in code_files.'
_NO_PROBLEM_LIST = Gap("unread", CONDITIONS, "The record says that it has no problem list.")
_NO_KNOWN_PROBLEMS = "no-known-problems"  # from the International Patient Summary
_NO_CODE_SYSTEMS = ("data-absent-reason", "NullFlavor", "absent-unknown")
# What converters write where a diagnosis had no name, or where it was withheld.
_NOT_A_NAME = re.compile(
    r"\W*(unk|(asked,? but |temporarily )?unknown|null|masked|redacted|other|no information"
    r"|not available|problem|transfer.degraded record entry( \(.*)?)?\W*",
    re.IGNORECASE,
)


def says_nothing(coding: Coding) -> bool:
    """Whether it has no code, or one that says only that there is no code."""
    return not coding.code or any(name in (coding.system or "") for name in _NO_CODE_SYSTEMS)


def readable_code(code: CodeableConcept, terminology: Terminology) -> str | None:
    """Returns a code that would be in a map if it were one of our concepts, or None."""
    for coding in code.coding:
        if coding.code and terminology.is_covered(coding.system, coding.code):
            return coding.code
    return None


def diagnosis_in_words(code: CodeableConcept, terminology: Terminology) -> frozenset[str]:
    """Returns the diagnoses that a field's words mention, with `IN_WORDS` if there are any.

    ICD is mapped whole, so the title of an unmapped ICD code is known to be something else.
    """
    found, text = NONE, code.text
    for coding in code.coding:
        if coding.display and (mentioned := terminology.diagnosis_mentioned(coding.display)):
            if not terminology.is_classification(coding.system):
                found |= mentioned
            elif coding.display == text:
                text = None
    if text and (mentioned := terminology.diagnosis_mentioned(text)):
        found |= mentioned
    return found and found | {IN_WORDS}


def unmatched_diagnosis(code: CodeableConcept, terminology: Terminology) -> Unmatched | Gap:
    """Returns what is kept of a Condition that gave no concept by its codes, names or words."""
    if no_information(code):
        return _NO_PROBLEM_LIST
    if readable := readable_code(code, terminology):
        return Unmatched("diagnoses", readable)
    if any(coding.code == _NO_KNOWN_PROBLEMS for coding in code.coding):
        return Unmatched("diagnoses", _NO_KNOWN_PROBLEMS)
    codings = [coding for coding in code.coding if not says_nothing(coding)]
    name = next((n for n in names_of(code) if not _NOT_A_NAME.fullmatch(shortened(n))), None)
    if name is None:
        fault = f"a code in {_system_of(codings[0])} that cannot be read" if codings else "no code"
        cure = _CURE if codings else "Correct it in the EHR."
        return Gap("skipped", CONDITIONS, f"A diagnosis has no name, and {fault}. {cure}")
    if not codings or any(terminology.knows_system(coding.system) for coding in codings):
        return Unmatched("diagnoses", shortened(name))
    lost = unread("diagnoses", code, CONDITIONS)
    return replace(lost, is_plain_english=terminology.is_plain_english(name))


def unread(kind: UnmatchedKind, code: CodeableConcept, sources: frozenset[str]) -> Unmatched:
    """Returns the item for an entry that cannot be read, and that these searches could need."""
    coding = next((each for each in code.coding if not says_nothing(each)), None)
    if coding is None:
        return Unmatched(kind, shortened(code.text or ""), "words alone", sources)
    return Unmatched(kind, shortened(coding.code or ""), _system_of(coding), sources)


def _system_of(coding: Coding) -> str:
    return shortened(coding.system) if coding.system else "an unnamed system"


def mostly_unread(items: Sequence[RecordItem]) -> Iterator[Gap]:
    """Yields a gap for the diagnoses, and for the results, if over half their codes are unread.

    Each code counts once, so that neither repeats nor a monitor's readings decide. One local code
    with a name that can be read does not show how the record is coded.
    """
    unmatched = {item for item in items if type(item) is Unmatched}
    matched: dict[UnmatchedKind, set[object]] = {
        "diagnoses": {(i.concepts, i.label) for i in items if _is_a_condition(i)},
        "results": {item.label for item in items if type(item) is Measurement},
    }
    for kind, read in matched.items():
        of_kind = [each for each in unmatched if each.kind == kind]
        lost = [each for each in of_kind if each.unread_in]
        is_a_stray = len(lost) == 1 and lost[0].is_plain_english
        if not is_a_stray and 2 * len(lost) > len(of_kind) + len(read):
            systems = Counter(each.unread_in or "" for each in lost)
            commonest = max(sorted(systems), key=systems.__getitem__)
            text = f"Most {kind} have no code that can be read. They are in {commonest}. {_CURE}"
            yield Gap("skipped", NONE.union(*(each.sources for each in lost)), text)


def _is_a_condition(item: RecordItem) -> TypeGuard[Diagnosis]:
    return (
        type(item) is Diagnosis
        and item.reference.startswith("Condition")
        and AF_HINT not in item.concepts
    )
