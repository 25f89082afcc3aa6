"""Orders lines without holding them: each bucket writes a sorted run, and they are merged."""

import heapq
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from msgspec import msgpack

from cds_service.cohort.spill import save

Line = tuple[Any, bytes]
"""What it sorts by, and its text."""

_BLOCK_BYTES = 2**14
_LENGTH_BYTES = 8
_decode = msgpack.Decoder(list[Line]).decode


def save_run(folder: Path, lines: list[Line]) -> Path:
    return save(folder, _blocks(sorted(lines)))


def _blocks(lines: list[Line]) -> Iterator[bytes]:
    start = size = 0
    for end, (_, text) in enumerate(lines, 1):
        size += len(text)
        if size >= _BLOCK_BYTES or end == len(lines):
            block = msgpack.encode(lines[start:end])
            yield len(block).to_bytes(_LENGTH_BYTES) + block
            start, size = end, 0


def _read_run(path: Path) -> Iterator[Line]:
    """Yield a run's lines. It is closed between blocks, as there may be too many to keep open."""
    position, size = 0, path.stat().st_size
    while position < size:
        with path.open("rb") as file:
            file.seek(position)
            lines = _decode(file.read(int.from_bytes(file.read(_LENGTH_BYTES))))
            position = file.tell()
        yield from lines


def merged(runs: Sequence[Path]) -> Iterable[bytes]:
    return (text for _, text in heapq.merge(*map(_read_run, runs)))
