"""When each resource was written down. Only a study of the past needs to know."""

from collections.abc import Callable
from typing import Any

from msgspec.structs import replace

from fhir_mapping import resources as fhir
from fhir_mapping.dates import parse_when
from fhir_mapping.facts.model import Diagnosis, Entries, Measurement, Medicine, RecordItem
from fhir_mapping.terminology import Terminology

Read = Callable[[Any, Terminology, list[RecordItem]], None]


def _dates(found: fhir.Clinical) -> tuple[str | None, str | None]:
    """When it was written, and when what it describes happened."""
    match found:
        case fhir.Observation():
            period = found.effective_period
            taken = found.effective_date_time or found.effective_instant
            return found.issued, taken or period.end or period.start
        case fhir.Condition():
            onset = found.onset_date_time or found.onset_period.start
            return found.recorded_date or found.asserted_date, onset
        case fhir.Procedure():
            return None, found.performed_date_time or found.performed_period.start
        case fhir.MedicationRequest():
            return found.authored_on, None
        case fhir.MedicationStatement():
            return found.date_asserted, found.effective_date_time or found.effective_period.start
        case fhir.AllergyIntolerance():
            return found.recorded_date or found.asserted_date, found.onset_date_time
    return None, None


def with_entry_dates(read: Read) -> Read:
    """Also sets `recorded` on the facts, and notes the day of a resource that gives none."""

    def read_dated(found: Any, terminology: Terminology, out: list[RecordItem]) -> None:
        written, happened = _dates(found)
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
