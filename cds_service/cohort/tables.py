"""Puts the rows of every table in order on disk, to be read whole or for one practice."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from msgspec import msgpack

from cds_service.cohort import spill
from cds_service.cohort.cells import Cells
from cds_service.cohort.columns import LISTS, PRACTICE, RANK
from cds_service.cohort.ordering import Line, merged, save_run

_MOST_ROWS_HELD = 20_000
_decode = msgpack.Decoder(Cells).decode


@dataclass(frozen=True)
class SortedTables:
    """A worker can be sent this."""

    path: Path
    added_columns: dict[tuple[str, str], list[str]]
    """The columns that staff added, by table and practice."""

    def rows(self, table: str, practice: str | None = None) -> Iterator[Cells]:
        """Yield a table's rows, ranked from 1."""
        own = "" if practice is None else "AND practice = :practice"
        query = f"SELECT cells FROM rows WHERE name = :table {own} ORDER BY rowid"
        with closing(spill.finished_database(self.path)) as database:
            found = database.execute(query, {"table": table, "practice": practice})
            for rank, (data,) in enumerate(found, 1):
                cells = _decode(data)
                cells[RANK] = rank
                yield cells

    def added(self, table: str, practice: str | None = None) -> list[str]:
        chosen = (
            columns
            for (name, whose), columns in self.added_columns.items()
            if name == table and practice in (None, whose)
        )
        return sorted({column for columns in chosen for column in columns})


class Tables:
    """Takes rows in any order. Those of equal rank stay in the order that they came in."""

    def __init__(self, folder: Path) -> None:
        self.counts: Counter[str] = Counter()
        self.practices: set[str] = set()
        self._folder = folder
        self._held: defaultdict[str, list[Line]] = defaultdict(list)
        self._runs: defaultdict[str, list[Path]] = defaultdict(list)
        self._added: defaultdict[tuple[str, str], set[str]] = defaultdict(set)
        self._ours = {name: frozenset(each.on_sheet) for name, each in LISTS.items()}
        self._total = 0

    def add(self, table: str, rank: list[Any], cells: Cells) -> None:
        practice = str(cells[PRACTICE])
        self.practices.add(practice)
        if table in self._ours and (added := cells.keys() - self._ours[table]):
            self._added[table, practice] |= added
        self.counts[table] += 1
        self._total += 1
        data = msgpack.encode((practice, msgpack.encode(cells)))
        self._held[table].append(([*rank, self._total], data))
        if self._total % _MOST_ROWS_HELD == 0:
            self._spill()

    def _spill(self) -> None:
        for table, lines in self._held.items():
            self._runs[table].append(save_run(self._folder, lines))
        self._held.clear()

    def sorted(self) -> SortedTables:
        self._spill()
        path = spill.save(self._folder, [])
        with closing(spill.new_database(path)) as database, database:
            database.execute("CREATE TABLE rows (name TEXT, practice TEXT, cells BLOB)")
            database.execute("CREATE INDEX by_name ON rows (name)")
            database.execute("CREATE INDEX by_practice ON rows (name, practice)")
            for table, runs in self._runs.items():
                rows = ((table, *msgpack.decode(data)) for data in merged(runs))
                database.executemany("INSERT INTO rows VALUES (?, ?, ?)", rows)
        return SortedTables(path, {key: [*added] for key, added in self._added.items()})
