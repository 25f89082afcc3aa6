"""Short-lived state of SMART launches, shared between workers. The caller encrypts it."""

import time

from sqlalchemy import ColumnElement, delete, select

from cds_service.store.database import Database
from cds_service.store.engines import upsert
from cds_service.store.tables import launches

MAX_SIGN_INS = 5_000
_SIGN_IN = "/pending"
_SIGNING_IN = launches.c.key.endswith(_SIGN_IN)


class Launches:
    """Each method raises `StoreDown` when the store is. An expired entry reads as None."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def put(self, key: str, data: bytes, expires: float) -> None:
        """Replaces any entry under the key. `expires` is in seconds since 1970.

        Anyone can begin a sign-in, so past `MAX_SIGN_INS` unfinished ones the oldest give way.
        """
        values = {"data": data, "expires": int(expires)}
        statement = upsert(self._database.engine, launches).values(key=key, **values)
        with self._database.durable() as connection:
            if key.endswith(_SIGN_IN):
                connection.execute(delete(launches).where(_surplus_sign_ins()))
            connection.execute(statement.on_conflict_do_update(index_elements=["key"], set_=values))

    def get(self, key: str) -> bytes | None:
        with self._database.quick() as connection:
            data: bytes | None = connection.scalar(select(launches.c.data).where(_live(key)))
        return data

    def take(self, key: str) -> bytes | None:
        """Read and remove in one step: of several callers, only one gets the data."""
        taken = delete(launches).where(_live(key)).returning(launches.c.data)
        with self._database.durable() as connection:
            data: bytes | None = connection.scalar(taken)
        return data


def _live(key: str) -> ColumnElement[bool]:
    return (launches.c.key == key) & (launches.c.expires > int(time.time()))


def _surplus_sign_ins() -> ColumnElement[bool]:
    newest_first = select(launches.c.expires).where(_SIGNING_IN).order_by(launches.c.expires.desc())
    first_too_many = newest_first.offset(MAX_SIGN_INS - 1).limit(1).correlate(None)
    return _SIGNING_IN & (launches.c.expires <= first_too_many.scalar_subquery())
