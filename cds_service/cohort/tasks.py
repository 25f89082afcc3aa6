"""The two main tasks of a worker: reading a share of the input, and assessing a bucket of it.

Both read only files that no longer change and write only new ones, so either can be run again.
"""

import gc
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import date
from itertools import chain
from pathlib import Path
from typing import Any

from msgspec import Struct, msgpack

from cds_service.advice.site import Site
from cds_service.cohort import spill
from cds_service.cohort.members import Member, Origin, member_of
from cds_service.cohort.referents import Referents, referents_in, tables_in
from cds_service.cohort.repeats import judged_batches, save_fingerprints
from cds_service.cohort.sending import receive
from cds_service.cohort.shares import Share
from fhir_mapping.facts.merges import Merge
from fhir_mapping.facts.model import RecordItem
from fhir_mapping.sources.assembly import Shared, is_stray, record_from
from fhir_mapping.sources.files import Batch
from fhir_mapping.sources.fingerprints import SCHEME
from fhir_mapping.sources.intake import Intake
from fhir_mapping.sources.losses import Problem, SavedPage
from fhir_mapping.sources.tally import Tally
from fhir_mapping.sources.versions import Verdict

SPILL_AFTER_ITEMS, SPILL_AFTER_BYTES = 60_000, 128 * 2**20
"""A worker writes what it holds to disk at either limit, which bounds its memory."""
CHECK_EVERY_BYTES = 8 * 2**20
"""Counting what is held takes a look at every patient, so it is not done for each batch."""
_COST_OF_A_LINE = 1024


class Notes(Struct):
    """What was read along with a spill file, and is no one patient's."""

    referents: Referents
    pages: list[SavedPage]
    merges: list[Merge]
    unowned: list[RecordItem]
    problems: list[Problem]
    unowned_problems: list[Problem]


@dataclass
class Spilled:
    """Where a reading task left its results. The three lists have one file for each spill."""

    items: list[Path] = field(default_factory=list)
    fingerprints: list[Path] = field(default_factory=list)
    notes: list[Path] = field(default_factory=list)
    tally: Tally = field(default_factory=Tally)
    lines: int = 0
    fingerprint_scheme: int = SCHEME


@contextmanager
def _without_garbage_collection() -> Iterator[None]:
    """A task makes many lists and no cycles, so looking for cycles only costs time."""
    gc.disable()
    try:
        yield
    finally:
        gc.enable()


def read_share(site_file: Path, as_of: date | None, verdicts: Path | None, share: Share) -> Spilled:
    """Turn a share of the input into spill files. With no `as_of`, whole histories are kept."""
    site: Site = receive(site_file)
    spilled = Spilled()
    remaining = judged_batches(share, verdicts)
    for first in remaining:
        intake = Intake(
            site.terminology,
            site.prefetch_aliases,
            site.unsupported_resources,
            as_of,
            entry_dates=as_of is None,
        )
        with _without_garbage_collection():
            spilled.lines += _fill(intake, chain([first], remaining))
            _spill(intake, site_file.parent, spilled)
    return spilled


def _fill(intake: Intake, batches: Iterable[tuple[Batch, list[Verdict]]]) -> int:
    """Read batches until the intake holds as much as it may, and return the number of lines."""
    lines = size = unchecked = 0
    for batch, verdicts in batches:
        intake.add(batch, verdicts)
        lines += len(batch.data)
        size += batch.size
        unchecked += batch.size + _COST_OF_A_LINE * len(batch.data)
        if unchecked >= CHECK_EVERY_BYTES:
            unchecked = 0
            if size >= SPILL_AFTER_BYTES or intake.held() >= SPILL_AFTER_ITEMS:
                break
    return lines


def _spill(intake: Intake, folder: Path, spilled: Spilled) -> None:
    found = intake.finish()
    notes = Notes(
        referents_in(found),
        found.pages,
        found.merges,
        found.unowned,
        found.problems,
        found.unowned_problems,
    )
    spilled.items.append(spill.by_key(folder, found.items.keys(), found.items.items()))
    spilled.fingerprints.append(save_fingerprints(folder, found.fingerprints))
    spilled.notes.append(spill.save(folder, [msgpack.encode(notes)]))
    spilled.tally.add(found.tally)


def notes_in(path: Path) -> Notes:
    return msgpack.decode(path.read_bytes(), type=Notes)


@dataclass(frozen=True)
class Assignment:
    """What every assessing task of one source needs."""

    function: Callable[[Iterable[Member], Site], Any]
    site_file: Path
    item_files: Sequence[Path]
    replaced_ids: frozenset[str]
    """The ids whose items have been copied to the patients that they were merged into."""
    tables: Path
    shared: Shared
    origin: Origin


@_without_garbage_collection()
def assess_bucket(assignment_file: Path, bucket: range) -> tuple[Any, list[str]]:
    """Return the function's result, and the ids that have resources but no Patient."""
    job: Assignment = receive(assignment_file)
    strays: list[str] = []

    def members() -> Iterator[Member]:
        with tables_in(job.tables) as (products, directory):
            for key, items in spill.patients_in(job.item_files, bucket):
                if key in job.replaced_ids:
                    continue
                if record := record_from(key, items, job.shared, products):
                    yield member_of(record, job.origin, directory)
                elif is_stray(key, items):
                    strays.append(key)

    return job.function(members(), receive(job.site_file)), strays
