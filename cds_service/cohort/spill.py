"""Values on disk, arranged so that those of any share of the keys can be read back.

A key, such as a patient's id, hashes to one of `SLOTS` slots. A spill file holds the slots in
order, and then their offsets. A bucket is a range of slots, so its size can be chosen once the
input has been read.
"""

import os
import shutil
import sqlite3
import tempfile
from array import array
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar
from zlib import crc32

from msgspec import msgpack

from fhir_mapping.sources.assembly import Filed

SLOTS = 4096
PREFIX = ".riskcards-work-"
_BUFFER_BYTES = 2**18
_OFFSET = array("Q").itemsize

_encode = msgpack.Encoder().encode
_decode_patients = msgpack.Decoder(list[tuple[str, list[Filed]]]).decode

Value = TypeVar("Value")


@contextmanager
def private_folder(parent: Path | None = None) -> Iterator[Path]:
    """A folder that only its owner can read, removed however the block ends."""
    folder = Path(tempfile.mkdtemp(prefix=PREFIX, dir=parent)).absolute()
    try:
        yield folder
    finally:
        remove(folder)


def remove(folder: Path) -> None:
    """Delete a folder. It is moved first, so that a task still running can add nothing to it."""
    with suppress(OSError):
        folder = folder.rename(f"{folder}-old")
    shutil.rmtree(folder, ignore_errors=True)


def save(folder: Path, parts: Iterable[bytes]) -> Path:
    """Under a new name each time, so a task that is run twice cannot spoil its first result."""
    descriptor, name = tempfile.mkstemp(dir=folder)
    with os.fdopen(descriptor, "wb", _BUFFER_BYTES) as file:
        file.writelines(parts)
    return Path(name)


def new_database(path: Path) -> sqlite3.Connection:
    """Open a scratch database for the one process that writes it."""
    database = sqlite3.connect(path)
    database.executescript("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF;")
    return database


def finished_database(path: Path) -> sqlite3.Connection:
    """Open a database as immutable, so that it takes no locks, which shared storage may lack."""
    return sqlite3.connect(f"{path.as_uri()}?mode=ro&immutable=1", uri=True)


def slot_of(key: str) -> int:
    return crc32(key.encode()) % SLOTS


def by_key(folder: Path, keys: Iterable[str], values: Iterable[object]) -> Path:
    """Write a spill file, with each value in the slot of the key that is given beside it."""
    return by_hash(folder, map(slot_of, keys), values)


def by_hash(folder: Path, hashes: Iterable[int], values: Iterable[object]) -> Path:
    """Write a spill file, with each value in the slot that its hash picks."""
    slots: list[list[object]] = [[] for _ in range(SLOTS)]
    for hashed, value in zip(hashes, values, strict=True):
        slots[hashed % SLOTS].append(value)
    return save(folder, _parts(slots))


def _parts(slots: list[list[object]]) -> Iterator[bytes]:
    offsets = array("Q", [0])
    for slot in slots:
        part = _encode(slot) if slot else b""
        offsets.append(offsets[-1] + len(part))
        yield part
    yield offsets.tobytes()


def buckets(count: int) -> list[range]:
    count = min(count, SLOTS)
    return [range(SLOTS * n // count, SLOTS * (n + 1) // count) for n in range(count)]


def slots_in(
    files: Sequence[Path], bucket: range, decode: Callable[[Any], list[Value]]
) -> Iterator[list[Value]]:
    """Yield the values of each slot of a bucket, from all the files. One is decoded at a time."""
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
        values: list[Value] = []
        for part in slot:
            values += decode(part)
        yield values


def patients_in(files: Sequence[Path], bucket: range) -> Iterator[tuple[str, list[Filed]]]:
    """Yield each patient id of a bucket with all of its items, by slot and then by id."""
    for slot in slots_in(files, bucket, _decode_patients):
        patients: defaultdict[str, list[Filed]] = defaultdict(list)
        for key, items in slot:
            patients[key] += items
        yield from sorted(patients.items())
