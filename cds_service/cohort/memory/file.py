"""The memory on disk: a SQLite file, which each run reads and then replaces whole."""

import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import msgspec
from msgspec import msgpack

from cds_service.cohort import spill
from cds_service.cohort.memory.model import Edit, Entry, Programme
from cds_service.cohort.workers import CohortError
from cds_service.cohort.worklists import RowKey

MEMORY = "riskcards-memory.db"
_SCHEMA = """
CREATE TABLE programme (data BLOB);
CREATE TABLE entries (source TEXT, patient TEXT, list TEXT, item TEXT, data BLOB);
CREATE UNIQUE INDEX by_patient ON entries (source, patient, list, item);
"""
_OF_A_PATIENT = "FROM entries WHERE source = ? AND patient = ?"
_decode_entry = msgpack.Decoder(Entry).decode
_decode_edit = msgpack.Decoder(Edit).decode


class Memory:
    """A memory that no longer changes. Workers read it too."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database

    def programme(self) -> Programme:
        found = self._database.execute("SELECT data FROM programme").fetchone()
        return msgpack.decode(found[0], type=Programme) if found else Programme(1)

    def keys(self, source: str, patient: str) -> list[RowKey]:
        query = f"SELECT list, item {_OF_A_PATIENT}"
        return self._database.execute(query, (source, patient)).fetchall()

    def entries(self, source: str, patient: str) -> dict[RowKey, Entry]:
        found = self._database.execute(
            f"SELECT list, item, data {_OF_A_PATIENT}", (source, patient)
        )
        return {(name, item): _decode_entry(data) for name, item, data in found}

    def patients(self) -> Iterator[tuple[str, str]]:
        return self._database.execute("SELECT DISTINCT source, patient FROM entries")


@contextmanager
def remembered(out: Path) -> Iterator[Memory]:
    """Open the memory in a folder. It is empty before the first run."""
    path = (out / MEMORY).absolute()
    try:
        is_kept = path.exists()
        with closing(spill.finished_database(path) if is_kept else sqlite3.connect("")) as database:
            if not is_kept:
                database.executescript(_SCHEMA)
            yield Memory(database)
    except (sqlite3.DatabaseError, msgspec.DecodeError) as error:
        raise CohortError(
            f"could not use {path} ({error}). Nothing was changed. If the disk is not full, "
            "restore it from a backup, or move it away to go on from what the workbooks say."
        ) from None


class NextMemory:
    """The memory that this run will leave, with its working notes."""

    def __init__(self, folder: Path) -> None:
        self.path = spill.save(folder, [])
        self._database = spill.new_database(self.path)
        self._database.execute("ATTACH ? AS notes", (str(spill.save(folder, [])),))
        self._database.executescript(f"""{_SCHEMA}
            PRAGMA notes.journal_mode = OFF; PRAGMA notes.synchronous = OFF;
            CREATE TABLE notes.edits (source TEXT, patient TEXT, data BLOB);
            CREATE INDEX notes.edits_by_patient ON edits (source, patient);
            CREATE TABLE notes.done (source TEXT, patient TEXT, PRIMARY KEY (source, patient));
        """)

    def add_edits(self, source: str, patient: str, edits: Iterable[Edit]) -> None:
        rows = ((source, patient, msgpack.encode(edit)) for edit in edits)
        self._database.executemany("INSERT INTO edits VALUES (?, ?, ?)", rows)

    def take_edits(self, source: str, patient: str) -> list[Edit]:
        """Return a patient's edits, and note that the patient has been dealt with."""
        self._database.execute("INSERT OR IGNORE INTO done VALUES (?, ?)", (source, patient))
        query = "SELECT data FROM edits WHERE source = ? AND patient = ? ORDER BY rowid"
        return [_decode_edit(data) for (data,) in self._database.execute(query, (source, patient))]

    def is_done(self, source: str, patient: str) -> bool:
        query = "SELECT 1 FROM done WHERE source = ? AND patient = ?"
        return bool(self._database.execute(query, (source, patient)).fetchone())

    def patients_with_edits_not_taken(self) -> int:
        query = "SELECT count(*) FROM (SELECT source, patient FROM edits EXCEPT SELECT * FROM done)"
        return int(self._database.execute(query).fetchone()[0])

    def add(self, source: str, patient: str, key: RowKey, entry: Entry) -> None:
        row = (source, patient, *key, msgpack.encode(entry))
        self._database.execute("INSERT OR REPLACE INTO entries VALUES (?, ?, ?, ?, ?)", row)

    def finish(self, programme: Programme) -> None:
        self._database.execute("INSERT INTO programme VALUES (?)", (msgpack.encode(programme),))
        self._database.commit()

    def close(self) -> None:
        self._database.close()
