"""The cards that were made, the feedback on them, and the silences that it began."""

from collections.abc import Collection, Sequence
from typing import Literal, NamedTuple

from sqlalchemy import Update, bindparam, select, update

from cds_service.store.backlog import Backlog
from cds_service.store.database import Database
from cds_service.store.engines import insert_new
from cds_service.store.tables import cards, feedback

Fate = Literal["shown", "silenced", "silent-mode", "worklist"]
"""What became of a card. A "worklist" row is no card, but a decision made on a list."""


class CardRow(NamedTuple):
    uuid: str
    made: int
    fate: Fate
    issuer: str
    tenant: str
    service: str
    topic: str
    outcome: str
    rank: int
    silenceable: bool
    patient: bytes
    viewer: bytes | None
    factors: list[str]
    suggestions: dict[str, str]
    guideline: str
    rules_version: str
    terminology_version: str


class FeedbackRow(NamedTuple):
    card: str
    outcome: str
    detail: str
    """The override reason's code, or the kind of suggestion accepted."""
    given: int
    patient: bytes
    only_viewer: bytes | None
    silent_until: int


class Silence(NamedTuple):
    card: str
    topic: str
    rank: int
    factors: list[str]
    only_viewer: bytes | None


class Answer(NamedTuple):
    """A clinician's answer that still silences its card for everybody."""

    card: str
    patient: bytes
    topic: str
    rank: int
    factors: list[str]
    detail: str
    given: int
    silent_until: int


_ANSWERS = (
    select(
        *(feedback.c.card, feedback.c.patient, cards.c.topic, cards.c.rank, cards.c.factors),
        *(feedback.c.detail, feedback.c.given, feedback.c.silent_until),
    )
    .join(cards, cards.c.uuid == feedback.c.card)
    .where(cards.c.fate == "shown", feedback.c.only_viewer.is_(None))
)
_SILENCES = (
    select(feedback.c.card, cards.c.topic, cards.c.rank, cards.c.factors, feedback.c.only_viewer)
    .join(cards, cards.c.uuid == feedback.c.card)
    .where(feedback.c.patient == bindparam("patient"), feedback.c.silent_until > bindparam("now"))
)
_SHOWN = select(cards).where(cards.c.uuid.in_(bindparam("uuids")), cards.c.fate == "shown")


def _ending(card_uuids: Collection[str]) -> Update:
    return update(feedback).where(feedback.c.card.in_(card_uuids)).values(silent_until=0)


class History:
    """Reads and writes cards and feedback. Each method raises `StoreDown` when the store is."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._add_cards = insert_new(database.engine, cards)
        self._add_feedback = insert_new(database.engine, feedback)
        self.backlog = Backlog(self._add_late_cards, database.closed)

    def silences(self, patient: bytes, now: int) -> list[Silence]:
        with self._database.quick() as connection:
            rows = connection.execute(_SILENCES, {"patient": patient, "now": now})
            return [Silence._make(row) for row in rows]

    def silences_begun_by(self, card_uuids: Collection[str], now: int) -> list[FeedbackRow]:
        """The feedback on these cards whose silence still runs."""
        columns = (feedback.c[name] for name in FeedbackRow._fields)
        running = feedback.c.card.in_(card_uuids), feedback.c.silent_until > now
        with self._database.quick() as connection:
            rows = connection.execute(select(*columns).where(*running))
            return [FeedbackRow._make(row) for row in rows]

    def end_silences(self, card_uuids: Collection[str]) -> None:
        with self._database.quick() as connection:
            connection.execute(_ending(card_uuids))

    def add_cards(self, rows: Sequence[CardRow]) -> None:
        with self._database.quick() as connection:
            connection.execute(self._add_cards, [row._asdict() for row in rows])

    def _add_late_cards(self, rows: Sequence[CardRow]) -> None:
        with self._database.durable() as connection:
            connection.execute(self._add_cards, [row._asdict() for row in rows])

    def shown(self, uuids: Collection[str], issuer: str, tenant: str) -> dict[str, CardRow]:
        """Returns those of the cards that were shown at this site. Another site's are not found."""
        self.backlog.flush()
        query = _SHOWN.where(cards.c.issuer == issuer, cards.c.tenant == tenant)
        with self._database.durable() as connection:
            rows = connection.execute(query, {"uuids": list(uuids)})
            return {row.uuid: CardRow._make(row) for row in rows}

    def answers(self, issuer: str, tenant: str, now: int) -> list[Answer]:
        site = (cards.c.issuer == issuer, cards.c.tenant == tenant)
        with self._database.durable() as connection:
            rows = connection.execute(_ANSWERS.where(*site, feedback.c.silent_until > now))
            return [Answer._make(row) for row in rows]

    def add_decisions(
        self, made: Sequence[CardRow], answers: Sequence[FeedbackRow], ended: Collection[str]
    ) -> None:
        """Begin the silences that decisions on a list call for, and end those that they replace."""
        with self._database.durable() as connection:
            connection.execute(_ending(ended))
            if made:
                connection.execute(self._add_cards, [row._asdict() for row in made])
                connection.execute(self._add_feedback, [row._asdict() for row in answers])

    def add_feedback(self, rows: Sequence[FeedbackRow]) -> None:
        """Writes feedback to disk before returning. What is already there is left as it is."""
        # One order of locking, so that two batches cannot deadlock.
        ordered = sorted(rows, key=lambda row: row[:3])
        with self._database.durable() as connection:
            connection.execute(self._add_feedback, [row._asdict() for row in ordered])
