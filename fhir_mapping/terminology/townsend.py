"""A site's table of Townsend deprivation scores, which QStroke uses.

Case and spaces in a place are ignored, a decimal comma is accepted, and an empty or NA score is
skipped. Two different scores for one place are refused.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from fhir_mapping.terminology.tables import SiteFileError, read_table

_COLUMNS = {
    "postcode": {"postalcode", "pcds", "zip", "zipcode"},
    "area": {"areacode", "geocode", "lsoa", "lsoacode", "lsoa11cd", "lsoa21cd", "oa", "datazone"},
    "townsend": {"townsendscore", "townsenddeprivationscore", "townsendindex", "tds", "score"},
}
_NO_SCORE = frozenset({"", "na", "n/a", "#n/a", "nan", "null", "none", "-"})
_SUMMARY_ROWS = frozenset({"total", "grand total", "average", "mean"})
# No score reaches a thousand, so a comma can only be a decimal mark.
_NUMBER = re.compile(r"[-+]?(?:\d+[.,]?\d*|[.,]\d+)(?:[eE][-+]?\d+)?")
# Our own bounds, well outside QStroke's -7 to 11, to catch a column of ranks or percentages.
LOWEST, HIGHEST = -15, 25


@dataclass(frozen=True)
class TownsendTable:
    by_postcode: Mapping[str, float]
    by_area: Mapping[str, float]

    def lookup(self, postcode: str | None, areas: Sequence[str]) -> float | None:
        """The score of the postcode, else of the first area that has one."""
        scores = [self.by_postcode.get(_key(postcode or ""))]
        scores += [self.by_area.get(_key(area)) for area in areas]
        return next((score for score in scores if score is not None), None)


def load_townsend(path: Path) -> TownsendTable:
    """Reads a CSV of scores. A row with a postcode is filed under that, any other by its area."""
    tables: dict[str, dict[str, float]] = {"postcode": {}, "area": {}}
    for where, row in read_table(path, _COLUMNS, [("postcode", "area"), ("townsend",)]):
        kind = "postcode" if row.get("postcode") else "area"
        place = row.get(kind, "")
        if row["townsend"].lower() in _NO_SCORE or place.lower() in _SUMMARY_ROWS:
            continue
        score = _score(where, row["townsend"])
        if not place:
            raise SiteFileError(where, "the row has a score but no postcode or area.")
        earlier = tables[kind].setdefault(_key(place), score)
        if earlier != score:
            raise SiteFileError(where, f"{place!r} has the score {earlier} on an earlier line.")
    if not any(tables.values()):
        raise SiteFileError(path, "the file has no scores.")
    return TownsendTable(tables["postcode"], tables["area"])


def _key(place: str) -> str:
    return "".join(place.upper().split())


def _score(where: str, cell: str) -> float:
    text = cell.replace("−", "-")
    if not _NUMBER.fullmatch(text):
        raise SiteFileError(where, f"the score {cell!r} is not a plain number such as -2.5.")
    score = float(text.replace(",", "."))
    if not LOWEST <= score <= HIGHEST:
        raise SiteFileError(where, f"{cell} is not a Townsend score ({LOWEST} to {HIGHEST}).")
    return score
