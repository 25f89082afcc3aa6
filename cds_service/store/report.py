"""Cards, acceptance and override reasons, by month and topic."""

from collections import Counter
from dataclasses import dataclass, field
from datetime import date, timedelta

from sqlalchemy import BigInteger, ColumnElement, Connection, func, literal_column, select
from sqlalchemy.exc import SQLAlchemyError

from cds_service.settings import SettingsError
from cds_service.settings.schema import Settings
from cds_service.store.engines import cause, durable_engine, sqlite_file
from cds_service.store.tables import cards, feedback

_EPOCH = date(1970, 1, 1)


@dataclass
class Tally:
    """Counts of cards. Feedback counts in the month (UTC) when its card was shown."""

    month: str
    topic: str
    shown: int = 0
    accepted: int = 0
    overridden: int = 0
    silenced: int = 0
    silent_mode: int = 0
    accepted_suggestions: Counter[str] = field(default_factory=Counter)
    override_reasons: Counter[str] = field(default_factory=Counter)


def read_tallies(
    settings: Settings, issuer: str | None = None, tenant: str | None = None
) -> list[Tally]:
    """Counts the store's cards, without the secret key and read-only. Raises `SettingsError`."""
    url = settings.database_url.get_secret_value()
    if (file := sqlite_file(url)) and not file.exists():
        raise SettingsError(
            f"There is no store at {file}. `riskcards serve` makes one; "
            "name another with --config or RISKCARDS_DATABASE_URL."
        )
    engine = durable_engine(url)
    try:
        with engine.connect() as connection:
            return _tallies(connection, issuer, tenant)
    except SQLAlchemyError as error:
        raise SettingsError(f"database_url: the store cannot be read: {cause(error)}") from None
    finally:
        engine.dispose()


def _tallies(connection: Connection, issuer: str | None, tenant: str | None) -> list[Tally]:
    chosen: list[ColumnElement[bool]] = [cards.c.fate != "worklist"]
    if issuer is not None:
        chosen.append(cards.c.issuer == issuer)
    if tenant is not None:
        chosen.append(cards.c.tenant == tenant)
    day = cards.c.made // literal_column("86400", BigInteger)
    count = func.count(cards.c.uuid.distinct())
    made = select(day, cards.c.topic, count).where(*chosen).group_by(day, cards.c.topic)
    answered = made.join_from(cards, feedback, feedback.c.card == cards.c.uuid)
    found: dict[tuple[str, str], Tally] = {}

    def tally(days: int, topic: str) -> Tally:
        month = f"{_EPOCH + timedelta(days):%Y-%m}"
        return found.setdefault((month, topic), Tally(month, topic))

    for query, column in ((made, cards.c.fate), (answered, feedback.c.outcome)):
        for days, topic, n, name in connection.execute(query.add_columns(column).group_by(column)):
            row, total = tally(days, topic), name.replace("-", "_")
            setattr(row, total, getattr(row, total) + n)
    details = (feedback.c.outcome, feedback.c.detail)
    for days, topic, n, outcome, detail in connection.execute(
        answered.add_columns(*details).group_by(*details)
    ):
        row = tally(days, topic)
        (row.accepted_suggestions if outcome == "accepted" else row.override_reasons)[detail] += n
    return [found[key] for key in sorted(found)]
