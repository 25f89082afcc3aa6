"""A population's Medications, by id. Some EHRs make one for each order, so they are on disk."""

import sqlite3
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from functools import lru_cache
from pathlib import Path

from msgspec import Struct, msgpack

from fhir_mapping.drugs import UNIDENTIFIED
from fhir_mapping.facts.codes import id_in
from fhir_mapping.facts.medicines import UNKNOWN_PRODUCT
from fhir_mapping.facts.model import Medicine, Product
from fhir_mapping.sources.intake import Reading

_encode = msgpack.Encoder(order="deterministic").encode  # so that equal products are equal bytes
_decode = msgpack.Decoder(Product).decode


class Links(Struct):
    """What some of the input said of Medications."""

    products: list[tuple[str, bytes]]
    wanted: list[tuple[str, bool]]
    """The ids referred to, and whether the reference leaves the drug unidentified."""


def links_in(found: Reading) -> Links:
    references = {
        (item.medication, UNIDENTIFIED in item.concepts)
        for items in (found.items.values() if _has_medicines(found) else ())
        for item in items
        if type(item) is Medicine and item.medication
    }
    return Links(
        [(name, _encode(product)) for name, product in found.products.items()],
        [(id_in(reference), needed) for reference, needed in references],
    )


def _has_medicines(found: Reading) -> bool:
    return any(map(found.tally.counts.get, ("MedicationRequest", "MedicationStatement", "Bundle")))


class ProductTable:
    """Written by the one process that runs the pipeline."""

    def __init__(self, path: Path) -> None:
        path.touch(0o600)
        self.path = path
        self._database = sqlite3.connect(path)
        self._database.executescript(
            "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF;"
            "CREATE TABLE products (id TEXT PRIMARY KEY, product BLOB) WITHOUT ROWID;"
            "CREATE TABLE wanted (id TEXT PRIMARY KEY, needed INTEGER) WITHOUT ROWID;"
        )

    def close(self) -> None:
        self._database.close()

    def add(self, links: Links) -> None:
        """As in `add_product`, two different Medications with one id could each be the one."""
        unknown = _encode(UNKNOWN_PRODUCT)
        with self._database as database:
            database.executemany(
                "INSERT INTO products VALUES (?, ?) "
                "ON CONFLICT (id) DO UPDATE SET product = ? WHERE product != excluded.product",
                ((name, product, unknown) for name, product in sorted(links.products)),
            )
            database.executemany(
                "INSERT INTO wanted VALUES (?, ?) "
                "ON CONFLICT (id) DO UPDATE SET needed = needed OR excluded.needed",
                sorted(links.wanted),
            )

    def missing(self, needed_only: bool = False) -> Iterable[str]:
        """Ids that are referred to but absent. With `needed_only`, those with no other name."""
        rows = self._database.execute(
            "SELECT id FROM wanted WHERE needed >= ? AND id NOT IN (SELECT id FROM products)",
            (needed_only,),
        )
        return (name for (name,) in rows)


class _Products(Mapping[str, Product]):
    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database
        self._find = lru_cache(maxsize=4096)(self._look_up)

    def _look_up(self, name: str) -> Product | None:
        row = self._database.execute("SELECT product FROM products WHERE id = ?", [name]).fetchone()
        return _decode(row[0]) if row else None

    def __getitem__(self, name: str) -> Product:
        if (product := self._find(name)) is None:
            raise KeyError(name)
        return product

    def __iter__(self) -> Iterator[str]:
        return (name for (name,) in self._database.execute("SELECT id FROM products"))

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def __bool__(self) -> bool:
        return any(True for _ in self)


@contextmanager
def products_in(path: Path) -> Iterator[Mapping[str, Product]]:
    """A finished table. Opened as immutable it takes no locks, which shared storage may lack."""
    with closing(sqlite3.connect(f"{path.as_uri()}?mode=ro&immutable=1", uri=True)) as database:
        yield _Products(database)
