"""The manifest of a Bulk Data export, as a server sends it or as it is saved beside the files."""

import gzip
import re
import zlib
from datetime import UTC, date, datetime
from pathlib import Path
from typing import NamedTuple

import msgspec

from fhir_mapping.json_errors import NOT_JSON

FILE_PREFIX = "riskcards-export."
"""The name of each file that riskcards downloads begins with this."""
STATE_FILE = ".riskcards-export"
"""A download's folder holds this for as long as its export could be resumed."""

_OPERATION = re.compile(r"(/Patient|/Group/[^/]+)?/(\$|%24)export.*")


class Item(msgspec.Struct, omit_defaults=True):
    """One file of an export."""

    url: str
    type: str = ""
    count: int | float | str | None = None

    @property
    def expected(self) -> int | None:
        """How many resources the server says that it holds. Some servers quote the number."""
        whole = re.fullmatch(r"([0-9]{1,18})(\.0)?", str(self.count))
        return int(whole[1]) if whole else None


class Link(msgspec.Struct):
    relation: str
    url: str


class Shortfall(NamedTuple):
    """Something that an export lacks. The text names no patient."""

    text: str
    resource_type: str | None = None
    """None if it could be in any."""
    refused: bool = False
    """Whether the server would not give all of this type, perhaps because it keeps none."""


class Filter(msgspec.Struct, frozen=True):
    """`_typeFilter` queries for Observations. One that matches any of them is exported."""

    name: str = "none"
    """Filters with the same name differ only in how far back they reach."""
    queries: tuple[str, ...] = ()
    serves_from: date = date.min
    """The earliest as-of date for which they leave out nothing that counts."""

    def reaches_as_far_as(self, other: "Filter") -> bool:
        return self.serves_from <= other.serves_from


NO_FILTER = Filter()


class Notes(msgspec.Struct):
    """What riskcards adds to the manifest of an export that it downloaded."""

    number: int
    """0 for a full export, and one more for each that adds to it."""
    wanted: str
    """Identifies what was asked for, before the server refused any of it."""
    types: list[str]
    filter: Filter
    members: list[str] | None = None
    """For a Group, the ids of those whose records the folder holds."""
    complete_until: str | None = None
    """The `_since` for the next update."""
    finished: bool = False
    shortfalls: list[Shortfall] = []


class Manifest(msgspec.Struct, rename="camel", omit_defaults=True):
    transaction_time: str
    request: str | None = None
    requires_access_token: bool | None = None
    output: list[Item] | None = None
    deleted: list[Item] | None = None
    error: list[Item] | None = None
    outcome: list[Item] | None = None  # version 4's name for `error`
    link: list[Link] | None = None
    riskcards: Notes | None = None

    @property
    def outcomes(self) -> list[Item]:
        return [*(self.error or ()), *(self.outcome or ())]

    @property
    def time(self) -> float | None:
        return moment(self.transaction_time)

    @property
    def server(self) -> str:
        """The base that the export was asked of, or "" if the manifest does not say."""
        return _OPERATION.sub("", self.request or "")

    @property
    def is_update(self) -> bool:
        """Whether it holds only what had changed since some earlier export."""
        is_added = bool(self.riskcards and self.riskcards.number)
        return is_added or bool(re.search(r"[?&]_since=[^&]", self.request or ""))


def read_manifest(path: Path) -> Manifest | None:
    """Return None if the file cannot be read, or is not the manifest of an export."""
    try:
        data = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
        return msgspec.json.decode(data.decode("utf-8-sig"), type=Manifest)
    except (OSError, EOFError, zlib.error, *NOT_JSON):
        return None


def moment(instant: object) -> float | None:
    """Return a FHIR instant as a POSIX time, or None if it is not one. No zone means UTC."""
    try:
        parsed = datetime.fromisoformat(instant) if isinstance(instant, str) else None
        return parsed.replace(tzinfo=parsed.tzinfo or UTC).timestamp() if parsed else None
    except ValueError:
        return None
