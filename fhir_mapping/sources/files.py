"""Finding and opening JSON and NDJSON files, gzipped or not."""

import codecs
import gzip
import os
import sys
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from io import BufferedIOBase, BufferedReader, BytesIO, FileIO
from pathlib import Path
from typing import NamedTuple

from fhir_mapping.client.manifest import read_manifest
from fhir_mapping.sources.earlier_results import results_among
from fhir_mapping.sources.wrong_formats import wrong_format

MAX_DOCUMENT_BYTES = 512 * 2**20
"""For one JSON file or one NDJSON line, after decompression."""
_BATCH_BYTES = 2**17  # so that a batch and its resources stay in the processor's cache
_FAULTS = (OSError, EOFError, zlib.error)
_NDJSON = (".ndjson", ".jsonl")
_SUFFIXES = (".json", *_NDJSON)
_DOWNLOAD_LOG = "log.ndjson"


@dataclass(frozen=True, slots=True)
class Document:
    """A JSON file or an NDJSON line. With a `fault`, it stands for the rest of the file."""

    path: Path
    line: int | None
    data: bytes
    fault: str | None = None

    @property
    def origin(self) -> str:
        return f"{self.path}, line {self.line}" if self.line else str(self.path)

    def why_unreadable(self, decoder_said: str) -> str:
        wrong = None if self.line or self.fault else wrong_format(self.data, ndjson=False)
        cause = self.fault or wrong or decoder_said
        cause = cause.replace("Object missing required field resourceType", "it is not FHIR")
        return cause.replace("Input data was truncated", "it is cut short")


class Piece(NamedTuple):
    """A file or, of plain NDJSON, the lines that begin in a range of bytes."""

    path: Path
    start: int = 0
    end: int | None = None


class Batch(NamedTuple):
    """Neighbouring lines or one JSON file, as they were read."""

    path: Path
    first_line: int | None
    """Counted from the start of the piece. None for a whole file."""
    data: list[bytes]
    size: int
    fault: str | None = None

    @property
    def lines(self) -> range:
        """The numbers of its lines. A JSON file is line 0, and a fault has no lines."""
        first = self.first_line or 0
        return range(first, first if self.fault else first + len(self.data))

    def document(self, index: int) -> Document | None:
        """Returns one line or file of the batch, or None for a blank line."""
        data = self.data[index].removeprefix(codecs.BOM_UTF8)
        if self.first_line and not self.fault and (data.isspace() or not data):
            return None
        return Document(self.path, self.first_line and self.first_line + index, data, self.fault)


def _plain_name(name: str) -> str:
    return name.lower().removesuffix(".gz")


def is_ndjson(path: Path) -> bool:
    return _plain_name(path.name).endswith(_NDJSON)


def is_gzipped(path: Path) -> bool:
    return path.suffix.lower() == ".gz"


def is_manifest(path: Path) -> bool:
    """Whether it is named manifest.json, or has a name like that and is an export's manifest."""
    name = _plain_name(path.name)
    if "manifest" not in name or not name.endswith(".json"):
        return False
    return name == "manifest.json" or read_manifest(path) is not None


def files_in(paths: Iterable[Path]) -> list[Path]:
    """Return the files that may hold resources, among these paths and beneath them."""
    return [path for path in everything_in(paths) if not is_manifest(path)]


def everything_in(paths: Iterable[Path]) -> list[Path]:
    """Return each path, with a folder replaced by the FHIR files and manifests beneath it.

    A folder that cannot be listed is kept, so that reading it gives a fault.
    """
    found: list[Path] = []
    for path in paths:
        found += sorted(_files_under(path)) if path.is_dir() else [path]
    return list(dict.fromkeys(found))


def _files_under(root: Path) -> list[Path]:
    found: list[Path] = []
    errors: list[OSError] = []
    seen: set[Path] = set()
    for folder, folders, names in os.walk(root, onerror=errors.append, followlinks=True):
        if (real := Path(folder).resolve()) in seen:
            folders.clear()
            continue
        seen.add(real)
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        results = results_among(Path(folder), names)
        found += [
            Path(folder, name)
            for name in names
            if _plain_name(name).endswith(_SUFFIXES)
            and _plain_name(name) != _DOWNLOAD_LOG
            and not name.startswith(".")
            and name not in results
        ]
    return found + [Path(error.filename) for error in errors]


def open_file(path: Path) -> gzip.GzipFile | BufferedReader:
    if is_gzipped(path):
        return gzip.GzipFile(path)
    return BufferedReader(FileIO(path), _BATCH_BYTES)


def documents(paths: Iterable[Path]) -> Iterator[Document]:
    """Yields each file or line. It never raises: what cannot be read has a `fault` instead."""
    for path in files_in(paths):
        for batch in batches(Piece(path)):
            yield from filter(None, map(batch.document, range(len(batch.data))))


def batches(piece: Piece) -> Iterator[Batch]:
    """Yields a piece in batches. It never raises: if reading fails, the last has a `fault`."""
    path, position, end = piece
    by_line, number = is_ndjson(path), 1
    try:
        with open_file(path) as file:
            if not by_line:
                whole = _within_limit(file.read(MAX_DOCUMENT_BYTES + 1))
                yield Batch(path, None, [whole], len(whole))
                return
            if wrong := wrong_format(file.peek(_BATCH_BYTES), ndjson=True):
                if position:
                    return  # the first piece speaks for the file
                raise OSError(wrong)
            if position:
                position = _next_line_from(file, position, end)
            for lines, size in _lines(file, sys.maxsize if end is None else end - position):
                yield Batch(path, number, lines, size)
                number += len(lines)
    except _FAULTS as error:
        yield Batch(path, number if number > 1 else None, [b""], 0, _why(error))


def _lines(file: BufferedIOBase, room: int) -> Iterator[tuple[list[bytes], int]]:
    """Yields batches of the lines that begin in the next `room` bytes, with their size.

    A fault is raised only after every line before it has been yielded.
    """
    while room > 0 and (block := file.read1(min(room, _BATCH_BYTES))):
        lines, size = BytesIO(block).readlines(), len(block)
        if not block.endswith(b"\n"):
            begun = lines.pop()
            size -= len(begun)
            try:
                most = MAX_DOCUMENT_BYTES + 1 - len(begun)
                lines.append(_within_limit(begun + file.readline(most)))
            except _FAULTS:
                if lines:
                    yield lines, size
                raise
            size += len(lines[-1])
        yield lines, size
        room -= size


def _why(error: Exception) -> str:
    if isinstance(error, EOFError):
        return "it is cut short"
    if isinstance(error, gzip.BadGzipFile | zlib.error):
        return "it is named .gz, but is not gzipped or is damaged"
    return getattr(error, "strerror", None) or str(error)


def _within_limit(data: bytes) -> bytes:
    if len(data) > MAX_DOCUMENT_BYTES:
        raise OSError(f"it is over the limit of {MAX_DOCUMENT_BYTES >> 20} MB")
    return data


def _next_line_from(file: BufferedIOBase, start: int, end: int | None) -> int:
    """Moves past the line that began before `start`, giving up at `end`."""
    position = file.seek(start - 1)
    while (end is None or position < end) and (rest := file.readline(_BATCH_BYTES)):
        position += len(rest)
        if rest.endswith(b"\n"):
            break
    return position
