"""Patients' facts on disk, arranged so that any share of the patients can be read back.

A patient's id hashes to one of `SLOTS` slots. A spill file holds the slots in order, and then their
offsets. A bucket is a range of slots, so its size can be chosen once the input has been read.
"""

import os
import shutil
import tempfile
from array import array
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from zlib import crc32

from msgspec import msgpack

from fhir_mapping.facts.model import RecordItem

SLOTS = 4096
PREFIX = ".riskcards-work-"
_BUFFER_BYTES = 2**18
_OFFSET = array("Q").itemsize

_encode = msgpack.Encoder().encode
_decode = msgpack.Decoder(list[tuple[str, list[RecordItem]]]).decode


@contextmanager
def private_folder(parent: Path | None = None) -> Iterator[Path]:
    """A folder that only its owner can read, removed however the block ends."""
    folder = Path(tempfile.mkdtemp(prefix=PREFIX, dir=parent)).absolute()
    try:
        yield folder
    finally:
        remove(folder)


def remove(folder: Path) -> None:
    """It is moved first, so a task that is still running can add nothing, and fails instead."""
    with suppress(OSError):
        folder = folder.rename(f"{folder}-old")
    shutil.rmtree(folder, ignore_errors=True)


def save(folder: Path, parts: Iterable[bytes]) -> Path:
    """Under a new name each time, so a task that is run twice cannot spoil its first result."""
    descriptor, name = tempfile.mkstemp(dir=folder)
    with os.fdopen(descriptor, "wb", _BUFFER_BYTES) as file:
        file.writelines(parts)
    return Path(name)


def spill(folder: Path, items: Mapping[str, list[RecordItem]]) -> Path:
    slots: list[list[tuple[str, list[RecordItem]]]] = [[] for _ in range(SLOTS)]
    for patient in items.items():
        slots[crc32(patient[0].encode()) % SLOTS].append(patient)
    return save(folder, _parts(slots))


def _parts(slots: list[list[tuple[str, list[RecordItem]]]]) -> Iterator[bytes]:
    offsets = array("Q", [0])
    for slot in slots:
        part = _encode(slot) if slot else b""
        offsets.append(offsets[-1] + len(part))
        yield part
    yield offsets.tobytes()


def buckets(count: int) -> list[range]:
    count = min(count, SLOTS)
    return [range(SLOTS * n // count, SLOTS * (n + 1) // count) for n in range(count)]


def gathered(files: Sequence[Path], bucket: range) -> Iterator[tuple[str, list[RecordItem]]]:
    """Each patient with all of their items, by slot and then by id. One slot is decoded at once."""
    slots: list[list[memoryview]] = [[] for _ in bucket]
    for path in files:
        with path.open("rb") as file:
            file.seek((bucket.start - SLOTS - 1) * _OFFSET, os.SEEK_END)
            offsets = array("Q", file.read((len(bucket) + 1) * _OFFSET))
            first = file.seek(offsets[0])
            data = memoryview(file.read(offsets[-1] - first))
        for slot, start, end in zip(slots, offsets, offsets[1:], strict=False):
            if end > start:
                slot.append(data[start - first : end - first])
    for slot in filter(None, slots):
        patients: defaultdict[str, list[RecordItem]] = defaultdict(list)
        for part in slot:
            for key, items in _decode(part):
                patients[key] += items
        yield from sorted(patients.items())
