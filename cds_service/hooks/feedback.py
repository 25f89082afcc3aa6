"""Takes feedback on cards: https://cds-hooks.hl7.org/2.0/#feedback

A comment is never kept, and a reason is kept only if it is one of ours: both may be free text.
"""

import json
import time
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, Literal

import msgspec
from msgspec import Struct

from cds_service.hooks.memory import late_uuid
from cds_service.hooks.overrides import OVERRIDE_REASONS
from cds_service.settings import NOT_MY_PATIENT, SILENCE_DAYS
from cds_service.store.database import StoreDown
from cds_service.store.history import CardRow, FeedbackRow, History
from cds_service.trust.clients import Caller
from cds_service.trust.keyring import Keyring
from cds_service.web.errors import CallError
from fhir_mapping.dates import SECONDS_A_DAY

MAX_ITEMS = 10_000
_REASONS = frozenset(reason.code for reason in OVERRIDE_REASONS)
_SETTLES_THE_TOPIC = ("review", "spirometry")


class _Coding(Struct):
    code: str | None = None


class _Override(Struct):
    reason: _Coding | None = None


class _Accepted(Struct):
    id: str


class _Item(Struct, rename="camel"):
    card: str
    outcome: str
    outcome_timestamp: datetime | None = None
    accepted_suggestions: list[_Accepted] | None = None
    override_reason: _Override | None = None
    override_reasons: _Override | list[_Override] | None = None
    """Epic is reported to use the plural."""


class _Batch(Struct):
    feedback: list[Any]


@dataclass(frozen=True)
class Receipt:
    outcomes: list[str]
    """The outcome of each item that was recorded."""
    problems: list[tuple[Literal["invalid", "not-found"], str]]
    """An issue code and a message for each item that was not recorded."""


def receive(history: History, keyring: Keyring, caller: Caller, body: bytes) -> Receipt:
    """Record every good item, whatever is wrong with the others.

    Raises `StoreDown`, also when a card is still in the backlog of another worker.
    """
    receipt = Receipt([], [])
    items: dict[int, _Item] = {}
    for index, sent in enumerate(_batch(body)):
        try:
            items[index] = _item(sent)
        except (msgspec.ValidationError, ValueError) as error:
            receipt.problems.append(("invalid", f"feedback[{index}]: {error}"))
    uuids = {item.card for item in items.values() if item.card.isprintable()}
    cards = history.shown(uuids, caller.issuer, caller.tenant)
    rows: list[FeedbackRow] = []
    for index, item in items.items():
        if item.card in cards:
            rows += _rows(item, cards[item.card], caller)
            receipt.outcomes.append(item.outcome)
        else:
            message = f"feedback[{index}]: there is no record of showing this card to this client"
            receipt.problems.append(("not-found", message))
    if rows:
        history.add_feedback(rows)
    if any(uuid == late_uuid(uuid, keyring, caller) for uuid in uuids - cards.keys()):
        raise StoreDown
    return receipt


def _batch(body: bytes) -> list[Any]:
    try:
        # A comment that was cut off within a character must not cost the whole batch.
        batch = msgspec.convert(json.loads(body.decode("utf-8-sig", "replace")), _Batch).feedback
    except (msgspec.ValidationError, ValueError) as error:
        raise CallError(400, "structure", f"The body is not CDS Hooks feedback: {error}") from None
    except RecursionError:
        raise CallError(400, "too-costly", "The body is nested too deeply.") from None
    if len(batch) > MAX_ITEMS:
        raise CallError(413, "too-long", f"Send at most {MAX_ITEMS:,} feedback items at a time.")
    return batch


def _item(sent: object) -> _Item:
    item = msgspec.convert(sent, _Item)
    if item.outcome not in ("accepted", "overridden"):
        raise ValueError("`outcome` must be accepted or overridden")
    if item.outcome == "accepted" and not item.accepted_suggestions:
        raise ValueError("`acceptedSuggestions` is required when the outcome is accepted")
    item.card = item.card.lower()
    return item


def _rows(item: _Item, card: CardRow, caller: Caller) -> Iterator[FeedbackRow]:
    given = _when(item.outcome_timestamp, card)
    periods = SILENCE_DAYS | caller.settings.silence_days
    for detail in _details(item, card):
        if item.outcome == "accepted":
            days = periods["accepted"] if detail in _SETTLES_THE_TOPIC else 0
        else:
            days = periods.get(detail, periods["other"])
        personal = detail == NOT_MY_PATIENT
        silences = days and card.silenceable and (card.viewer or not personal)
        yield FeedbackRow(
            card=card.uuid,
            outcome=item.outcome,
            detail=detail,
            given=given,
            patient=card.patient,
            only_viewer=card.viewer if personal else None,
            silent_until=given + int(days * SECONDS_A_DAY) if silences else 0,
        )


def _details(item: _Item, card: CardRow) -> set[str]:
    if item.outcome == "accepted":
        accepted = item.accepted_suggestions or []
        return {card.suggestions.get(each.id.lower(), "other") for each in accepted}
    given = item.override_reason or item.override_reasons or []
    overrides = given if isinstance(given, list) else [given]
    codes = {override.reason.code for override in overrides if override.reason}
    return {code if code and code in _REASONS else "other" for code in codes} or {"none"}


def _when(stated: datetime | None, card: CardRow) -> int:
    """When the clinician answered: not before the card was made, and not in the future."""
    now = time.time()
    if stated is None:
        return int(now)
    return int(max(card.made, min(now, stated.replace(tzinfo=stated.tzinfo or UTC).timestamp())))
