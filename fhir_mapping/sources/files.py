"""Finding and opening JSON and NDJSON files, gzipped or not."""

import codecs
import gzip
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from io import BufferedIOBase
from pathlib import Path

MAX_DOCUMENT_BYTES = 512 * 2**20
"""For one JSON file or one NDJSON line, after decompression."""
_NDJSON = (".ndjson", ".jsonl")
_SUFFIXES = (".json", *_NDJSON)
_EXPORT_METADATA = ("manifest.json", "log.ndjson")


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


def _plain_name(path: Path) -> str:
    return path.name.lower().removesuffix(".gz")


def is_ndjson(path: Path) -> bool:
    return _plain_name(path).endswith(_NDJSON)


def is_gzipped(path: Path) -> bool:
    return path.suffix.lower() == ".gz"


def files_in(paths: Iterable[Path]) -> list[Path]:
    """Each path, with a folder replaced by the FHIR files anywhere beneath it."""
    found: list[Path] = []
    for path in paths:
        if not path.is_dir():
            found.append(path)
            continue
        found += sorted(
            member
            for member in path.rglob("*")
            if _plain_name(member).endswith(_SUFFIXES)
            and _plain_name(member) not in _EXPORT_METADATA
            and not any(part.startswith(".") for part in member.relative_to(path).parts)
            and not member.is_dir()
        )
    return list(dict.fromkeys(found))


def open_file(path: Path) -> BufferedIOBase:
    return gzip.GzipFile(path) if is_gzipped(path) else path.open("rb")


def documents(paths: Iterable[Path]) -> Iterator[Document]:
    """Never raises: a file that cannot be read to its end gives a document with a fault."""
    for path in files_in(paths):
        yield from documents_of(path)


def documents_of(path: Path) -> Iterator[Document]:
    by_line, number = is_ndjson(path), 0
    try:
        with open_file(path) as file:
            read = file.readline if by_line else file.read
            while (data := read(MAX_DOCUMENT_BYTES + 1)) or not (by_line or number):
                number += 1
                if len(data) > MAX_DOCUMENT_BYTES:
                    raise OSError(f"it is over the limit of {MAX_DOCUMENT_BYTES >> 20} MB")
                data = data.removeprefix(codecs.BOM_UTF8)
                if not (by_line and (data.isspace() or not data)):
                    yield Document(path, number if by_line else None, data)
    except (OSError, EOFError, zlib.error) as error:
        cause = (
            "it is cut short" if isinstance(error, EOFError) else getattr(error, "strerror", None)
        )
        yield Document(path, number + 1 if by_line and number else None, b"", cause or str(error))
