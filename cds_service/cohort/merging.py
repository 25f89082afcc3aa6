"""Brings the items of merged patients together, although their ids fall in different buckets."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path

from cds_service.cohort import spill
from cds_service.cohort.workers import Workers
from fhir_mapping.facts.merges import Merge, survivors
from fhir_mapping.sources.assembly import Filed
from fhir_mapping.sources.tally import has_a_patient


def merge_patients(
    merges: Collection[Merge], files: Sequence[Path], buckets: list[range], workers: Workers
) -> tuple[frozenset[str], list[Path]]:
    """Return the ids that were replaced, and spill files with their items under the new ids."""
    replacements = {new: new for _, new in merges}
    found = workers.map(partial(_with_a_patient, files), _by_bucket(replacements, buckets), 8)
    moves = survivors(merges, {key for keys in found for key in keys})
    copied = workers.map(partial(_copy_items, files), _by_bucket(moves, buckets), 8)
    return frozenset(moves), list(copied)


_Work = tuple[range, Mapping[str, str]]


def _by_bucket(ids: Mapping[str, str], buckets: list[range]) -> list[_Work]:
    bucket_of = {slot: bucket for bucket in buckets for slot in bucket}
    found: dict[range, dict[str, str]] = {}
    for key, value in ids.items():
        found.setdefault(bucket_of[spill.slot_of(key)], {})[key] = value
    return list(found.items())


def _selected(files: Sequence[Path], work: _Work) -> Iterator[tuple[str, list[Filed]]]:
    bucket, ids = work
    return ((ids[key], items) for key, items in spill.patients_in(files, bucket) if key in ids)


def _with_a_patient(files: Sequence[Path], work: _Work) -> list[str]:
    return [key for key, items in _selected(files, work) if has_a_patient(items)]


def _copy_items(files: Sequence[Path], work: _Work) -> Path:
    moved = list(_selected(files, work))
    return spill.by_key(files[0].parent, [key for key, _ in moved], moved)
