"""How to reach a patient, and who looks after them. No advice rests on these fields."""

from typing import Any

from fhir_mapping.facts.codes import shortened
from fhir_mapping.facts.model import Link

_BEST_USE_FIRST = {"mobile": 0, "home": 1}
_MOST_CLINICIANS = 5


def objects_in(field: Any) -> list[dict[str, Any]]:
    """Returns the JSON objects in a field of any shape, so that a malformed one spoils nothing."""
    return [each for each in (field if type(field) is list else [field]) if type(each) is dict]


def text_in(value: Any) -> str | None:
    return shortened(str(value)) or None if type(value) in (str, int) else None


def links_in(field: Any) -> tuple[Link, ...]:
    """Returns a field's references. One with no display shows its identifier instead."""
    links = []
    for each in objects_in(field)[:_MOST_CLINICIANS]:
        reference = each.get("reference")
        identifiers = [text_in(found.get("value")) for found in objects_in(each.get("identifier"))]
        display = text_in(each.get("display")) or next(filter(None, identifiers), None)
        links.append(Link(reference if type(reference) is str else None, display))
    return tuple(link for link in links if link.reference or link.display)


def best_contact(telecom: Any, *systems: str) -> str | None:
    """Returns the current contact point that ranks first, a mobile before a landline."""
    current = [
        point
        for point in objects_in(telecom)
        if point.get("system") in systems
        and text_in(point.get("value"))
        and point.get("use") != "old"
        and not any(period.get("end") for period in objects_in(point.get("period")))
    ]
    return text_in(min(current, key=_preference)["value"]) if current else None


def _preference(point: dict[str, Any]) -> tuple[float, int]:
    rank = point.get("rank")
    use = _BEST_USE_FIRST.get(str(point.get("use")), len(_BEST_USE_FIRST))
    return rank if type(rank) is int else float("inf"), use
