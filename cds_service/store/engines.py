"""How SQLite and PostgreSQL are connected to, and where they differ."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from sqlalchemy import Engine, Insert, Table, create_engine, event, make_url
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.exc import ArgumentError, DBAPIError

from cds_service.settings import SettingsError

# A card must not wait long for the store. Feedback may.
QUICK_SECONDS = 1.0
DURABLE_SECONDS = 5.0
# However many threads a worker has, it stays well within PostgreSQL's usual 100 connections.
_QUICK_CONNECTIONS = 8
_DURABLE_CONNECTIONS = 2
_QUICK = {"sqlite": "PRAGMA synchronous=NORMAL", "postgresql": "SET synchronous_commit=off"}
_DURABLE = {"sqlite": "PRAGMA synchronous=FULL"}


def sqlite_file(url: str) -> Path | None:
    return Path(url.removeprefix("sqlite:///")) if url.startswith("sqlite:") else None


def quick_engine(url: str) -> Engine:
    """Returns an engine whose statements commit one by one, without waiting for the disk.

    SQLite's write lock is then never held while a thread waits for the interpreter.
    """
    return _engine(
        url,
        _QUICK,
        QUICK_SECONDS,
        pool_size=_QUICK_CONNECTIONS,
        isolation_level="AUTOCOMMIT",
        pool_reset_on_return=None,
    )


def durable_engine(url: str, patience: float | None = None) -> Engine:
    """Returns an engine whose commits reach the disk. `patience` limits each statement's wait."""
    return _engine(url, _DURABLE, patience, pool_size=_DURABLE_CONNECTIONS, pool_pre_ping=True)


def upsert(engine: Engine, table: Table) -> sqlite.Insert | postgresql.Insert:
    """An insert that can be told what to do on a conflict."""
    return sqlite.insert(table) if engine.name == "sqlite" else postgresql.insert(table)


def insert_new(engine: Engine, table: Table) -> Insert:
    """An insert that skips a row whose key is already there."""
    return upsert(engine, table).on_conflict_do_nothing()


def cause(error: Exception) -> str:
    """Returns the first line of the driver's message. Later lines may quote a row."""
    reported = error.orig if isinstance(error, DBAPIError) else error
    return str(reported).partition("\n")[0]


def _engine(url: str, set_up: Mapping[str, str], patience: float | None, **options: Any) -> Engine:
    try:
        if file := sqlite_file(url):
            address = make_url("sqlite://").set(
                database=str(file), query={"timeout": str(patience or 60)}
            )
        else:
            address = make_url(url)
            address = address.set(query={"connect_timeout": "2", **address.query})
        engine = create_engine(
            address, hide_parameters=True, max_overflow=0, pool_timeout=patience or 60, **options
        )
    except (ArgumentError, ValueError):
        raise SettingsError(
            "database_url: cannot be read; percent-encode any @, : or / in the password"
        ) from None
    except ImportError:
        raise SettingsError(
            "database_url: PostgreSQL needs the postgres extra: pip install '.[postgres]'"
        ) from None

    @event.listens_for(engine, "do_connect")
    def connect(dialect: Any, _: object, arguments: list[Any], keywords: dict[str, Any]) -> Any:
        if file:
            connection = dialect.connect(*arguments, **keywords)
        else:
            from cds_service.store.postgresql import ImpatientConnection

            connection = ImpatientConnection.connect(*arguments, **keywords)
            connection.patience = patience
        if statement := set_up.get(engine.name):
            connection.execute(statement)
            connection.commit()
        return connection

    return engine
