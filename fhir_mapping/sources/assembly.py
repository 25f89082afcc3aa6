"""Makes a record from all that a source holds under one patient id."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

from fhir_mapping.facts.model import Gap, Item, Person, Product, RecordItem
from fhir_mapping.reader import is_a_patient, joined
from fhir_mapping.record import DIFFERENT_PEOPLE, Record
from fhir_mapping.sources.tally import has_a_patient


class Mark(Item, frozen=True):
    """Something learnt about a patient id while reading. It never reaches the record."""

    meaning: Literal["whole record", "deleted", "shared id"]


WHOLE_RECORD, DELETED, SHARED_ID = Mark("whole record"), Mark("deleted"), Mark("shared id")
Filed = RecordItem | Mark
"""What is filed under a patient id."""


@dataclass(frozen=True)
class Shared:
    """What the source as a whole adds to each record."""

    for_everybody: list[RecordItem]
    lacking: list[Gap]
    """The types that an export lacks. A whole record that sits beside the export lacks nothing."""


def record_from(
    key: str, filed: list[Filed], shared: Shared, products: Mapping[str, Product]
) -> Record | None:
    """Return None if the items only mention a patient, of whom there is no Patient resource."""
    if not has_a_patient(filed):
        return None
    items: list[Any] = [item for item in filed if type(item) is not Mark]
    marks = {item for item in filed if type(item) is Mark} if len(items) < len(filed) else ()
    if SHARED_ID in marks:
        items = [item for item in items if type(item) is Person]
        items.append(DIFFERENT_PEOPLE)
    if WHOLE_RECORD not in marks:
        items += shared.lacking
    return Record(key, joined(items + shared.for_everybody, products))


def is_stray(key: str, filed: list[Filed]) -> bool:
    """Whether an id that gave no record is a patient who should have been assessed."""
    return is_a_patient(key) and DELETED not in filed
