"""Files become records."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import date
from pathlib import Path

from fhir_mapping.facts.model import Product, RecordItem
from fhir_mapping.reader import is_a_patient, joined
from fhir_mapping.record import Record
from fhir_mapping.sources.files import Piece, batches, files_in, is_ndjson
from fhir_mapping.sources.intake import Intake
from fhir_mapping.sources.tally import Problem, is_known
from fhir_mapping.terminology import Terminology


def record_from(
    key: str, items: list[RecordItem], shared: list[RecordItem], products: Mapping[str, Product]
) -> Record | None:
    """None if the items only mention a patient, of whom there is no Patient resource."""
    return Record(key, joined(items + shared, products)) if is_known(items) else None


@dataclass(frozen=True)
class Population:
    records: list[Record]
    problems: list[Problem]
    strays: int
    """How many patients have resources but no Patient. They are not assessed."""


def read_population(
    paths: Iterable[Path],
    terminology: Terminology,
    aliases: Mapping[str, str] | None = None,
    unsupported: frozenset[str] = frozenset(),
    as_of: date | None = None,
) -> Population:
    """Everybody in these files and folders, in order of id. All their facts are held in memory.

    With `as_of`, the records will do for that date and later ones only.
    """
    paths = list(paths)
    files = files_in(paths)
    intake = Intake(terminology, aliases or {}, unsupported, as_of)
    for file in files:
        for batch in batches(Piece(file)):
            intake.add(batch)
    found = intake.finish()
    tally, items = found.tally, found.items
    shared = tally.shared(found.untold)
    problems = found.problems + ([] if tally.is_one_patient else found.untold_problems)
    if len(tally.known) > 1 and any(map(is_ndjson, files)):
        shared += (absent := tally.absent_kinds(unsupported))
        problems += [Problem(str(paths[0]), 0, gap.text) for gap in absent]
    made = (record_from(key, items[key], shared, found.products) for key in sorted(items))
    records = [record for record in made if record]
    strays = items.keys() - {record.patient_id for record in records}
    return Population(records, problems, sum(map(is_a_patient, strays)))
