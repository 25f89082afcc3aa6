"""Finding the concepts, the name and the status in coded fields."""

import math
from functools import lru_cache

from fhir_mapping.resources import Base, CodeableConcept, Quantity, Status, each_of
from fhir_mapping.terminology import Terminology

NONE: frozenset[str] = frozenset()
LONGEST_LABEL = 120
NEVER_TRUE = ("refuted", "ruled-out", "entered-in-error")
POSSIBLE = ("provisional", "differential", "unconfirmed")
OVER = ("resolved", "inactive", "remission")
_SEMANTIC_TAGS = ("(disorder)", "(finding)", "(procedure)", "(situation)")
_TELLING = frozenset(NEVER_TRUE + POSSIBLE + OVER)


def coded(code: CodeableConcept, terminology: Terminology) -> frozenset[str]:
    """Returns the concepts of all of a field's codings."""
    found = NONE
    for coding in code.coding:
        if coding.code and (concepts := terminology.concepts(coding.system, coding.code)):
            found = found | concepts if found else concepts
    return found


def diagnosis_by_name(code: CodeableConcept, terminology: Terminology) -> frozenset[str]:
    """Returns the concepts that a whole display names, or the text if no coding is standard."""
    found = NONE
    for coding in code.coding:
        if coding.display and (named := terminology.diagnosis_named(coding.display)):
            found |= named
    named = terminology.diagnosis_named(code.text) if code.text else NONE
    return found | named if named and not has_standard_coding(code, terminology) else found


@lru_cache(maxsize=1024)
def starting(concepts: frozenset[str], prefix: str | tuple[str, ...]) -> frozenset[str]:
    """Returns the concepts whose ids begin with the prefix."""
    return frozenset(concept for concept in concepts if concept.startswith(prefix))


def has_standard_coding(code: CodeableConcept, terminology: Terminology) -> bool:
    for coding in code.coding:
        if coding.code and terminology.is_standard(coding.system, coding.code):
            return True
    return False


def names_of(code: CodeableConcept) -> list[str]:
    names = [code.text] if code.text else []
    for coding in code.coding:
        if coding.display and coding.display != code.text:
            names.append(coding.display)
    return names


def label_of(code: CodeableConcept, terminology: Terminology) -> str:
    """Returns the record's own words, or else ours for the code, or else the code."""
    if code.text:
        return shortened(code.text)
    names = names_of(code) or [
        terminology.display(c.system, c.code) or c.code for c in code.coding if c.code
    ]
    return shortened(names[0]) if names else "Unnamed"


def shortened(text: str) -> str:
    text = text.strip()
    if text.endswith(_SEMANTIC_TAGS):
        text = text[: text.rindex("(")].rstrip()
    return text if len(text) <= LONGEST_LABEL else text[: LONGEST_LABEL - 1] + "…"


def status_of(status: Status) -> str:
    """Returns a status spelt as FHIR's codes are, or "" if there is none."""
    if not isinstance(status, CodeableConcept):
        return status.strip().lower().replace(" ", "-").replace("_", "-") if status else ""
    for coding in status.coding:
        if coding.code and "hl7.org" in (coding.system or ""):
            return status_of(coding.code)
    # A local code such as "5" or "R" says nothing, but its display may.
    words = [status_of(word) for word in (*(c.code for c in status.coding), *names_of(status))]
    return next(filter(_TELLING.__contains__, words), next(filter(None, words), ""))


def category_codes(category: tuple[CodeableConcept, ...] | CodeableConcept) -> set[str]:
    categories = each_of(category)
    return {c.code.strip().lower() for each in categories for c in each.coding if c.code}


def number_in(quantity: Quantity | None) -> float | None:
    if quantity is None or quantity.value is None:
        return None
    try:
        number = float(quantity.value)
    except ValueError:
        return None
    return number if math.isfinite(number) else None


def reference_to(resource: Base) -> str:
    kind = type(resource).__name__
    return f"{kind}/{resource.id}" if resource.id else kind


def id_in(reference: str) -> str:
    """Returns the id that a relative, absolute, versioned or urn: reference ends in."""
    path = reference.strip().partition("/_history/")[0].rstrip("/")
    return path.rpartition(":" if path.startswith("urn:") else "/")[2]
