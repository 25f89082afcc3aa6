"""What a source's records refer to: Medications, organisations and practitioners.

Some EHRs make a Medication for each order, so they are kept on disk.
"""

import sqlite3
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from functools import lru_cache
from pathlib import Path
from typing import TypeVar

from msgspec import Struct, msgpack

from cds_service.cohort import spill
from fhir_mapping.drugs import UNIDENTIFIED
from fhir_mapping.facts.codes import id_in
from fhir_mapping.facts.model import Link, Medicine, Product
from fhir_mapping.facts.products import UNKNOWN_PRODUCT
from fhir_mapping.sources.directory import Directory
from fhir_mapping.sources.intake import Reading

_encode = msgpack.Encoder(order="deterministic").encode  # so that equal products are equal bytes
_decode_product = msgpack.Decoder(Product).decode
_decode_links = msgpack.Decoder(tuple[Link, ...]).decode

Value = TypeVar("Value")


class Referents(Struct):
    """The rows that some of the input adds to the tables."""

    products: list[tuple[str, bytes]]
    wanted: list[tuple[str, bool]]
    """The Medication ids referred to, and whether the reference leaves the drug unidentified."""
    directory: list[tuple[str, bytes]]


def referents_in(found: Reading) -> Referents:
    has_medicines = any(kind.startswith("Medication") for kind in found.tally.counts)
    references = {
        (item.medication, UNIDENTIFIED in item.concepts)
        for items in (found.items.values() if has_medicines else ())
        for item in items
        if type(item) is Medicine and item.medication
    }
    return Referents(
        [(name, _encode(product)) for name, product in found.products.items()],
        [(id_in(reference), needed) for reference, needed in references],
        [(key, _encode(links)) for key, links in found.directory],
    )


class ReferentTables:
    """They are written by the one process that runs the pipeline."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._database = spill.new_database(path)
        self._database.executescript(
            "CREATE TABLE products (id TEXT PRIMARY KEY, value BLOB) WITHOUT ROWID;"
            "CREATE TABLE directory (id TEXT PRIMARY KEY, value BLOB) WITHOUT ROWID;"
            "CREATE TABLE wanted (id TEXT PRIMARY KEY, needed INTEGER) WITHOUT ROWID;"
        )

    def close(self) -> None:
        self._database.close()

    def add(self, rows: Referents) -> None:
        """Add rows, with the same result in any order.

        As in `add_product`, two different Medications with one id identify nothing.
        """
        unknown = _encode(UNKNOWN_PRODUCT)
        with self._database as database:
            database.executemany(
                "INSERT INTO products VALUES (?, ?) "
                "ON CONFLICT (id) DO UPDATE SET value = ? WHERE value != excluded.value",
                ((name, product, unknown) for name, product in sorted(rows.products)),
            )
            database.executemany(
                "INSERT INTO wanted VALUES (?, ?) "
                "ON CONFLICT (id) DO UPDATE SET needed = needed OR excluded.needed",
                sorted(rows.wanted),
            )
            database.executemany(
                "INSERT INTO directory VALUES (?, ?) "
                "ON CONFLICT (id) DO UPDATE SET value = max(value, excluded.value)",
                rows.directory,
            )

    def missing_medications(self, needed_only: bool = False) -> Iterable[str]:
        """Yield the ids that are referred to but absent, or only those with no other name."""
        rows = self._database.execute(
            "SELECT id FROM wanted WHERE needed >= ? AND id NOT IN (SELECT id FROM products)",
            (needed_only,),
        )
        return (name for (name,) in rows)


class _Table(Mapping[str, Value]):
    def __init__(
        self, database: sqlite3.Connection, name: str, decode: Callable[[bytes], Value]
    ) -> None:
        self._database, self._name, self._decode = database, name, decode
        self._find = lru_cache(maxsize=4096)(self._look_up)

    def _look_up(self, key: str) -> Value | None:
        query = f"SELECT value FROM {self._name} WHERE id = ?"
        row = self._database.execute(query, [key]).fetchone()
        return self._decode(row[0]) if row else None

    def __getitem__(self, key: str) -> Value:
        if (value := self._find(key)) is None:
            raise KeyError(key)
        return value

    def __iter__(self) -> Iterator[str]:
        return (key for (key,) in self._database.execute(f"SELECT id FROM {self._name}"))

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def __bool__(self) -> bool:
        return any(True for _ in self)


@contextmanager
def tables_in(path: Path) -> Iterator[tuple[Mapping[str, Product], Directory]]:
    """Open the finished tables: the products by Medication id, and the directory."""
    with closing(spill.finished_database(path)) as database:
        yield (
            _Table(database, "products", _decode_product),
            _Table(database, "directory", _decode_links),
        )
