"""The ways that a record says it is not whole."""

from msgspec.structs import replace

from fhir_mapping.facts.codes import status_of
from fhir_mapping.facts.entry_dates import Read
from fhir_mapping.facts.model import Entries, Gap, Medicine, RecordItem, Unmatched
from fhir_mapping.resources import (
    NO_CODE,
    Base,
    Clinical,
    CodeableConcept,
    Element,
    Extension,
    Issue,
    OperationOutcome,
    Unreadable,
)
from fhir_mapping.searches import CONDITIONS, EVERYTHING, MEDICINES, described, searches_for_type
from fhir_mapping.terminology import Terminology

_EPIC_NO_RESULTS = "4101"
_EPIC_WITHHELD = ("59204", "59205")
# From the International Patient Summary: its own codes, and SNOMED's "No information available".
_NO_INFORMATION = ("no-problem-info", "no-medication-info", "1287211007")
_SECTIONS = {"11450-4": CONDITIONS, "10160-0": MEDICINES}
_WITHHELD = "The EHR may have withheld (suppressed) some {}."
_WARNED = "The EHR warned that its {} may be incomplete."
# Whether these are taken decides no treatment status and no safety warning.
_BACKGROUND_DRUGS = frozenset(
    f"drug_{name}"
    for name in ("antihypertensive", "hypertension_only", "diabetes_only", "ppi", "h2_blocker")
)
_GP_CONNECT_WARNINGS = {
    "confidential-items": "Some items were withheld as confidential.",
    "data-in-transit": "The record is still being transferred from another practice.",
    "data-awaiting-filing": "Some items are waiting to be filed.",
}


def no_information(code: CodeableConcept) -> bool:
    for coding in code.coding:  # noqa: SIM110, as any() would take three times as long
        if coding.code in _NO_INFORMATION:
            return True
    return False


def unreadable_date(reference: str, sources: frozenset[str]) -> Gap:
    return Gap("caveat", sources, f"{reference} has a date that cannot be read.")


def skipped(found: Unreadable, sources: frozenset[str]) -> Gap:
    """Returns the gap for an unreadable resource: in its type's searches, or else `sources`."""
    name = (
        f"{found.type}/{found.id[:80]}"
        if found.type and found.id
        else f"One {found.type or 'entry'}"
    )
    text = f"{name} could not be read and was skipped: {found.cause[:200]}."
    if own := searches_for_type(found.type or ""):
        return Gap("skipped", own, text)
    # An order that needs a lost Medication is left unidentified, and the other two hold no facts.
    if found.type in ("Medication", "List", "Composition"):
        return Gap("caveat", MEDICINES if found.type == "Medication" else sources, text)
    return Gap("skipped", sources, text)


def modified(found: Base) -> Gap:
    """Returns the gap left by a `modifierExtension`, which may reverse a resource's meaning."""
    cause = "it has a modifierExtension, which may change its meaning"
    return skipped(Unreadable(found.id, type=type(found).__name__, cause=cause), EVERYTHING)


def _says_nothing(item: RecordItem) -> bool:
    return isinstance(item, Entries) or (isinstance(item, Unmatched) and not item.unread_in)


def _is_a_background_drug(item: RecordItem) -> bool:
    return isinstance(item, Medicine) and bool(item.concepts) and item.concepts <= _BACKGROUND_DRUGS


def read_modified(
    read: Read, found: Clinical, terminology: Terminology, out: list[RecordItem]
) -> None:
    """Leaves a gap in place of a modified resource's facts, unless it would have given none."""
    would_give: list[RecordItem] = []
    read(found, terminology, would_give)
    if lost := [item for item in would_give if not _says_nothing(item)]:
        gap = modified(found)
        out.append(replace(gap, kind="caveat") if all(map(_is_a_background_drug, lost)) else gap)


def _codes(issue: Issue) -> list[str | None]:
    return [coding.code for coding in issue.details.coding]


def says_no_results(outcome: OperationOutcome) -> bool:
    return any(_EPIC_NO_RESULTS in _codes(issue) for issue in outcome.issue)


def says_withheld(outcome: OperationOutcome) -> bool:
    return any(
        issue.code == "suppressed" or not set(_EPIC_WITHHELD).isdisjoint(_codes(issue))
        for issue in outcome.issue
    )


def outcome_in_results(outcome: OperationOutcome, sources: frozenset[str]) -> Gap | None:
    """Returns the gap for a notice among results. Epic often warns, so a warning is a caveat."""
    severities = {status_of(i.severity) for i in outcome.issue if _EPIC_NO_RESULTS not in _codes(i)}
    if severities & {"error", "fatal"}:
        text = f"The EHR reported an error in its search for {described(sources)}."
        return Gap("unread", sources, text)
    if says_withheld(outcome):
        return Gap("caveat", sources, _WITHHELD)
    if "warning" in severities:
        return Gap("caveat", sources, _WARNED)
    return None


def warnings_joined(gaps: set[Gap]) -> set[Gap]:
    """Returns the gaps, with one sentence for all the searches that drew the same warning."""
    joined = {gap for gap in gaps if gap.text not in (_WITHHELD, _WARNED)}
    for text in {gap.text for gap in gaps - joined}:
        sources = frozenset().union(*(gap.sources for gap in gaps if gap.text == text))
        joined.add(Gap("caveat", sources, text.format(described(sources))))
    return joined


class List(Clinical, frozen=True):
    extension: tuple[Extension, ...] = ()


def read_list(found: List, _: Terminology, out: list[RecordItem]) -> None:
    for extension in found.extension:
        if text := _GP_CONNECT_WARNINGS.get(extension.value_code or ""):
            out.append(Gap("caveat", EVERYTHING, text))


class Section(Element, frozen=True):
    code: CodeableConcept = NO_CODE
    empty_reason: CodeableConcept | None = None


class Composition(Clinical, frozen=True):
    section: tuple[Section, ...] = ()


def read_composition(found: Composition, _: Terminology, out: list[RecordItem]) -> None:
    """A summary's section may be empty because nobody asked, or because it was withheld."""
    for section in found.section:
        if section.empty_reason and status_of(section.empty_reason) != "nilknown":
            for coding in section.code.coding:
                if sources := _SECTIONS.get(coding.code or ""):
                    text = f"The summary leaves out its {described(sources)}."
                    out.append(Gap("unread", sources, text))
