"""When each resource was written down. Only a study of the past needs to know."""

from collections.abc import Callable
from typing import Any

from msgspec.structs import replace

from fhir_mapping.dates import parse_when
from fhir_mapping.facts.model import Diagnosis, Entries, Measurement, Medicine, RecordItem
from fhir_mapping.terminology import Terminology

Read = Callable[[Any, Terminology, list[RecordItem]], None]


def with_entry_dates(read: Read) -> Read:
    """Wraps a reader so that it also notes when each resource was written."""

    def read_dated(found: Any, terminology: Terminology, out: list[RecordItem]) -> None:
        written, happened = found.dates()
        # Only the day is wanted, and days repeat, so most are already parsed.
        entered = parse_when(text[:10]) if (text := written or happened) else None
        so_far = out.pop() if out and type(out[-1]) is Entries else None
        start = len(out)
        read(found, terminology, out)
        for at in range(start, len(out) if written and entered else 0):
            if (
                isinstance(fact := out[at], Diagnosis | Measurement | Medicine)
                and not fact.recorded
            ):
                out[at] = replace(fact, recorded=entered)
        if entered and found.about:
            first, last = entered.last, entered.first
            if isinstance(so_far, Entries):
                first, last = min(first, so_far.first), max(last, so_far.last)
            so_far = Entries(first, last)
        if so_far:
            out.append(so_far)

    return read_dated
