"""Bring a manifest's files to disk, each whole or not at all."""

import codecs
import gzip
import hashlib
import io
import re
import zlib
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from multiprocessing.pool import ThreadPool
from pathlib import Path
from typing import Any

import msgspec

from fhir_mapping.client.bases import is_same_origin
from fhir_mapping.client.bulk.connection import Connection
from fhir_mapping.client.bulk.errors import BulkError, Transient
from fhir_mapping.client.bulk.folder import count_lines, whole_file
from fhir_mapping.client.bulk.tokens import SignInError
from fhir_mapping.client.manifest import FILE_PREFIX, Manifest
from fhir_mapping.client.transport import CHUNK_BYTES
from fhir_mapping.json_errors import NOT_JSON

_FILE_SECONDS = 12 * 3600.0
_MAX_LINE_BYTES = 64 * 2**20


@dataclass(slots=True)
class Download:
    """One file of a manifest. Afterwards it has either a number of `lines` or a `failure`."""

    url: str = field(repr=False)
    resource_type: str
    path: Path
    expected: int | None
    authorised: bool
    section: str
    """The list of the manifest that it is in: "output", "deleted" or "error"."""
    lines: int | None = None
    failure: BulkError | None = None

    @property
    def is_data(self) -> bool:
        """Whether it holds resources or deletions, rather than the server's messages."""
        return self.resource_type != "OperationOutcome"


class _Resource(msgspec.Struct, rename="camel"):
    resource_type: str


def plan(manifest: Manifest, base: str, export_id: str, folder: Path) -> list[Download]:
    """Name each file so that it is known again in a fresh manifest, with newly signed links."""
    sections = {"output": manifest.output, "deleted": manifest.deleted, "error": manifest.outcomes}
    items = [(item, section) for section, listed in sections.items() for item in listed or ()]
    unsigned = Counter(item.url.partition("?")[0] for item, _ in items)
    downloads = []
    for item, section in items:
        address = item.url.partition("?")[0]
        identity = (
            export_id,
            manifest.transaction_time,
            address if unsigned[address] == 1 else item.url,
        )
        digest = hashlib.sha256(msgspec.json.encode(identity)).hexdigest()[:16]
        kind = item.type if re.fullmatch(r"[A-Za-z]{1,64}", item.type) else "Resource"
        kind = {"error": "OperationOutcome", "deleted": "Bundle"}.get(section, kind)
        # Messages get another suffix, so that whoever reads the folder's NDJSON finds only data.
        suffix = "log" if kind == "OperationOutcome" else "ndjson"
        path = folder / f"{FILE_PREFIX}{kind}.{digest}.{suffix}"
        required = manifest.requires_access_token
        authorised = is_same_origin(item.url, base) if required is None else required
        downloads.append(Download(item.url, kind, path, item.expected, authorised, section))
    return downloads


def download_all(
    connection: Connection,
    downloads: Sequence[Download],
    threads: int,
    progress: Callable[[str], None],
) -> None:
    """Fetch the files that are not on disk yet."""
    done = 0
    # Unlike an executor's, this pool's threads do not hold the process open after Ctrl-C.
    with ThreadPool(threads) as pool:
        for download in pool.imap_unordered(lambda each: _obtain(connection, each), downloads):
            done += download.failure is None
            progress(f"Downloaded {done} of {len(downloads)} files")


def _obtain(connection: Connection, download: Download) -> Download:
    if download.path.exists():
        download.lines = count_lines(download.path)
        return download
    try:
        download.lines = connection.retrying(lambda: _download(connection, download))
        if download.lines < (download.expected or 0):  # it may have been cut between two lines
            download.lines = connection.retrying(lambda: _download(connection, download))
    except SignInError:
        raise
    except BulkError as error:
        if download.lines is None:
            download.failure = error
    return download


def _download(connection: Connection, download: Download) -> int:
    headers = {"Accept": "application/fhir+ndjson"}
    with (
        whole_file(download.path) as file,
        connection.open(
            "GET", download.url, headers, authorised=download.authorised, seconds=_FILE_SECONDS
        ) as response,
    ):
        if response.status_code != 200:
            raise Transient(f"the server answered {response.status_code}")
        response.raw.auto_close = False
        count, line = 0, b""
        for count, line in enumerate(_lines(response.raw), 1):
            connection.check_open()
            if count == 1:
                _check_first(line, download)
            file.write(line)
        if line and not line.endswith(b"\n"):
            if _resource_type(line) is None:
                raise Transient("the file was cut short")
            file.write(b"\n")
    return count


def _lines(raw: Any) -> Iterator[bytes]:
    """The lines that are not blank. urllib3's gzip decoder would not notice a missing end."""
    stream = io.BufferedReader(raw, CHUNK_BYTES)
    try:
        for _ in range(2):  # a stored .gz file may be compressed again on the way
            if stream.peek(2).startswith(b"\x1f\x8b"):
                unpacked: Any = gzip.GzipFile(fileobj=stream, mode="rb")
                stream = io.BufferedReader(unpacked, CHUNK_BYTES)
        if stream.peek(3).startswith(codecs.BOM_UTF8):
            stream.read(3)
        while line := stream.readline(_MAX_LINE_BYTES):
            if len(line) == _MAX_LINE_BYTES:
                raise BulkError(f"a line is longer than {_MAX_LINE_BYTES // 2**20} MB")
            if not line.isspace():
                yield line
    except (EOFError, gzip.BadGzipFile, zlib.error):
        raise Transient("the compressed file was cut short or damaged") from None


def _check_first(line: bytes, download: Download) -> None:
    """A sign-in page or an error can come with status 200. A bad resource is the reader's job."""
    if not line.lstrip().startswith(b"{") or line.strip() == b"{":
        raise Transient("the reply was not NDJSON")
    if _resource_type(line) == "OperationOutcome" != download.resource_type:
        raise Transient("the server sent an OperationOutcome in place of the data")


def _resource_type(line: bytes) -> str | None:
    try:
        return msgspec.json.decode(line, type=_Resource).resource_type
    except NOT_JSON:
        return None
