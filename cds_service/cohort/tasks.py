"""The two things that a worker does: spill some of the input, and gather a bucket's records.

Both read only files that no longer change and write only new ones, so either can be run again.
"""

import gc
import pickle
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import date
from functools import lru_cache
from io import BytesIO
from itertools import chain
from pathlib import Path
from typing import Any

from msgspec import Struct, msgpack

from cds_service.advice.site import Site
from cds_service.cohort import spill
from cds_service.cohort.products import Links, links_in, products_in
from cds_service.cohort.workers import CohortError
from fhir_mapping.facts.model import RecordItem
from fhir_mapping.reader import is_a_patient
from fhir_mapping.record import Record
from fhir_mapping.sources.files import Batch, Piece, batches, is_gzipped, is_ndjson
from fhir_mapping.sources.intake import Intake
from fhir_mapping.sources.population import record_from
from fhir_mapping.sources.tally import Problem, Tally
from fhir_mapping.terminology import Terminology, default_terminology

SMALLEST_TASK, LARGEST_TASK = 2**20, 128 * 2**20
SPILL_AFTER_ITEMS, SPILL_AFTER_BYTES = 60_000, 128 * 2**20
"""These two bound a reading worker's memory."""
CHECK_EVERY_BYTES = 8 * 2**20
"""Counting what is held takes a look at every patient, so it is not done for each batch."""
_GZIP_RATIO = 10
_COST_OF_A_FILE, _COST_OF_A_LINE = 4096, 1024


class Notes(Struct):
    """What a spill holds that is no one patient's."""

    links: Links
    untold: list[RecordItem]
    problems: list[Problem]
    untold_problems: list[Problem]


@dataclass
class Spilled:
    files: list[Path] = field(default_factory=list)
    notes: list[Path] = field(default_factory=list)
    tally: Tally = field(default_factory=Tally)
    lines: int = 0


@dataclass(frozen=True)
class Share:
    """What one reading task is given: a part of a large file, or some whole ones."""

    pieces: list[Piece]
    weight: int
    """About how many bytes of JSON."""


def size_of(path: Path) -> int:
    try:
        return path.stat().st_size
    except OSError:
        return 0  # reading it will give the cause


def shares(files: Sequence[Path], workers: int) -> list[Share]:
    """Several for each worker, so that none is left with a long one at the end."""
    weights = [size_of(f) * (_GZIP_RATIO if is_gzipped(f) else 1) + _COST_OF_A_FILE for f in files]
    target = min(max(sum(weights) // (8 * workers), SMALLEST_TASK), LARGEST_TASK)
    found: list[Share] = []
    small: list[Piece] = []
    gathered = 0
    for path, weight in zip(files, weights, strict=True):
        if small and gathered + weight > target:
            found.append(Share(small, gathered))
            small, gathered = [], 0
        if weight > target and is_ndjson(path) and not is_gzipped(path):
            starts = range(0, weight, weight // -(-weight // target) + 1)
            ends = [*starts[1:], None]
            found += [Share([Piece(path, *r)], starts.step) for r in zip(starts, ends, strict=True)]
        else:
            small.append(Piece(path))
            gathered += weight
    found += [Share(small, gathered)] if small else []
    # A gzipped file cannot be divided, so a long one must not start last.
    return sorted(found, key=lambda share: -max(share.weight, target + 1))


class _Pickler(pickle.Pickler):
    def reducer_override(self, value: object) -> Any:
        """A worker has the standard code lists already, or can load them as fast."""
        is_standard = type(value) is Terminology and value is default_terminology()
        return (default_terminology, ()) if is_standard else NotImplemented


def sent(folder: Path, value: object) -> Path:
    """Workers load it once, where an argument would be sent again with every task."""
    _Pickler(data := BytesIO()).dump(value)
    return spill.save(folder, [data.getvalue()])


@lru_cache(maxsize=2)
def _received(path: Path) -> Any:
    try:
        return pickle.loads(path.read_bytes())
    except (FileNotFoundError, PermissionError) as error:
        raise CohortError(
            f"a worker cannot read {path.parent} ({error.strerror}). Workers must run as the same "
            "user, and see the same folders at the same paths."
        ) from None


@contextmanager
def _no_collection() -> Iterator[None]:
    """A task makes many lists and no cycles, so looking for cycles only costs time."""
    gc.disable()
    try:
        yield
    finally:
        gc.enable()


def spill_share(site_file: Path, as_of: date | None, share: Share) -> Spilled:
    site: Site = _received(site_file)
    folder, result = site_file.parent, Spilled()
    remaining = chain.from_iterable(map(batches, share.pieces))

    @_no_collection()
    def spill_from(first: Batch) -> None:
        options = (site.prefetch_aliases, site.unsupported_resources, as_of, as_of is None)
        intake = Intake(site.terminology, *options)
        size = unchecked = 0
        for batch in chain([first], remaining):
            intake.add(batch)
            result.lines += len(batch.data)
            size += batch.size
            unchecked += batch.size + _COST_OF_A_LINE * len(batch.data)
            if unchecked >= CHECK_EVERY_BYTES:
                unchecked = 0
                if size >= SPILL_AFTER_BYTES or intake.held() >= SPILL_AFTER_ITEMS:
                    break
        found = intake.finish()
        notes = Notes(links_in(found), found.untold, found.problems, found.untold_problems)
        result.files.append(spill.spill(folder, found.items))
        result.notes.append(spill.save(folder, [msgpack.encode(notes)]))
        result.tally.add(found.tally)

    for first in remaining:
        spill_from(first)
    return result


def notes_in(path: Path) -> Notes:
    return msgpack.decode(path.read_bytes(), type=Notes)


@dataclass(frozen=True)
class Reduction:
    function: Callable[[Iterable[Record], Site], Any]
    site_file: Path
    files: Sequence[Path]
    products: Path
    shared: list[RecordItem]


@_no_collection()
def reduce_bucket(reduction_file: Path, bucket: range) -> tuple[Any, list[str]]:
    """The function's result, and the ids of the patients who have resources but no Patient."""
    reduction: Reduction = _received(reduction_file)
    strays: list[str] = []

    def records() -> Iterator[Record]:
        with products_in(reduction.products) as products:
            for key, items in spill.gathered(reduction.files, bucket):
                if record := record_from(key, items, reduction.shared, products):
                    yield record
                elif is_a_patient(key):
                    strays.append(key)

    return reduction.function(records(), _received(reduction.site_file)), strays
