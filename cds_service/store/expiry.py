"""Removes old rows, a few at a time so that calls are not held up."""

import time

from sqlalchemy import Column, ColumnElement, Connection, delete, exists, select

from cds_service.store.tables import cards, feedback, launches, tokens
from fhir_mapping.dates import SECONDS_A_DAY

_BATCH = 500
_PAUSE_SECONDS = 0.02


def expire(connection: Connection, now: float, retention_days: int) -> None:
    """A card and its feedback go together, and only once every silence that they began is over."""
    cut_off = int(now) - retention_days * SECONDS_A_DAY
    kept = feedback.alias()
    silencing = exists().where(kept.c.card == cards.c.uuid, kept.c.silent_until > int(now))
    orphaned = ~exists().where(cards.c.uuid == feedback.c.card)
    _remove(connection, tokens.c.digest, tokens.c.expires < int(now))
    _remove(connection, launches.c.key, launches.c.expires < int(now))
    _remove(connection, cards.c.uuid, (cards.c.made < cut_off) & ~silencing)
    _remove(connection, feedback.c.card, (feedback.c.given < cut_off) & orphaned)


def _remove(connection: Connection, key: Column[object], old: ColumnElement[bool]) -> None:
    batch = select(key).where(old).limit(_BATCH).correlate(None)
    while connection.execute(delete(key.table).where(key.in_(batch))).rowcount >= _BATCH:
        time.sleep(_PAUSE_SECONDS)
