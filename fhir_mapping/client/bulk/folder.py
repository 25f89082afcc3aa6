"""The private folder of an export: files that appear whole, and the state that resumes it."""

import math
import os
import tempfile
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

import msgspec

from fhir_mapping.client.bulk.errors import BulkError
from fhir_mapping.client.manifest import FILE_PREFIX, NO_FILTER, STATE_FILE, Filter

MANIFEST_SUFFIX = ".manifest.json"


class State(msgspec.Struct):
    """An export that is under way. The files themselves show how far the download has got."""

    base: str
    request: str
    status_url: str
    left_out: dict[str, bool]  # as `kick_off` gives them
    failed_files: int | None = None  # at the end of the last run that got that far
    nonce: str = ""  # tells its files from those of an export that had the same addresses
    started: float = math.inf
    filter: Filter = NO_FILTER
    members: list[str] | None = None  # of the Group, when it began


@contextmanager
def writing_to(folder: Path) -> Iterator[None]:
    """Make `folder` if need be, and report any failure to write within the block."""
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        yield
    except OSError as error:
        raise BulkError(f"cannot write to {folder}: {error.strerror}") from None


@contextmanager
def whole_file(path: Path) -> Iterator[BinaryIO]:
    """Write an owner-only file that gets its name only once all of it is on disk."""
    descriptor, name = tempfile.mkstemp(".part", FILE_PREFIX, path.parent)
    try:
        with os.fdopen(descriptor, "wb") as file:
            yield file
            file.flush()
            os.fsync(descriptor)
        Path(name).replace(path)
    finally:
        Path(name).unlink(missing_ok=True)


def remove_other_exports(folder: Path, keep: Collection[Path]) -> None:
    """Files of an earlier export must not mix with this one's. No one else's are touched."""
    for path in folder.glob(f"{FILE_PREFIX}*"):
        if path not in keep:
            path.unlink()


def count_lines(path: Path) -> int:
    with path.open("rb") as file:
        return sum(1 for _ in file)


def load_state(folder: Path) -> State | None:
    try:
        state = msgspec.json.decode((folder / STATE_FILE).read_bytes(), type=State)
    except (FileNotFoundError, msgspec.DecodeError, UnicodeError):
        return None
    # The first release did not save when an export began.
    state.started = min(state.started, (folder / STATE_FILE).stat().st_mtime)
    return state


def save_state(folder: Path, state: State) -> None:
    with whole_file(folder / STATE_FILE) as file:
        file.write(msgspec.json.encode(state))


def forget_state(folder: Path) -> None:
    (folder / STATE_FILE).unlink(missing_ok=True)
