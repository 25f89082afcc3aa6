"""A site's changes to the maps, and the CSV that lists them."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from fhir_mapping.terminology.tables import SiteFileError, read_table

_COLUMNS = {
    "concept": {"conceptid"},
    "system": {"codesystem", "systemuri"},
    "code": set(),
    "display": {"description", "term"},
    "action": set(),
    "finding": set(),
}


class Change(NamedTuple):
    """One code put into a concept or taken out, as the file spells it."""

    where: str
    concept: str
    system: str
    code: str
    display: str
    remove: bool = False


def csv_changes(path: Path) -> Iterator[Change]:
    for where, row in read_table(path, _COLUMNS, [("concept",), ("system",), ("code",)]):
        # In an audit's report, an empty concept is a row that nobody has decided on.
        if not row["concept"] and "finding" not in row:
            raise SiteFileError(where, "the concept is empty.")
        action = row.get("action", "").lower()
        if action not in ("", "add", "remove"):
            raise SiteFileError(where, f"the action {row['action']!r} is not add or remove.")
        for concept in filter(None, row["concept"].split("+")):
            display = row.get("display", "")
            yield Change(where, concept, row["system"], row["code"], display, action == "remove")
