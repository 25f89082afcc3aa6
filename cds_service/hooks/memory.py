"""Decides which cards an earlier answer has silenced, and records every card."""

import time

from cds_service.advice import RULES_VERSION
from cds_service.advice.concerns import Grounds
from cds_service.hooks.model import Alert, Reply
from cds_service.store.database import StoreDown
from cds_service.store.history import CardRow, Fate, History, Silence
from cds_service.trust.clients import Caller
from cds_service.trust.keyring import Keyring


def fate_without_memory(caller: Caller) -> Fate:
    return "silent-mode" if caller.settings.silent_mode else "shown"


def remember(
    history: History, keyring: Keyring, caller: Caller, service_id: str, reply: Reply
) -> list[Fate]:
    """Records the cards, and returns each one's fate in order. It goes by the real clock.

    Raises `StoreDown`. The cards are then recorded later, each under a new uuid that says so.
    """
    now = int(time.time())
    base = reply.fhir_server or ""
    patient = keyring.patient(caller.issuer, caller.tenant, base, reply.patient_id)
    # Users and factors are hashed with the patient, so that rows cannot be compared across charts.
    viewer = keyring.pseudonym("user", patient, reply.user_id) if reply.user_id else None
    rows = [
        CardRow(
            uuid=alert.card.uuid,
            made=now,
            fate=fate_without_memory(caller),
            issuer=caller.issuer,
            tenant=caller.tenant,
            service=service_id,
            topic=alert.topic,
            outcome=alert.outcome,
            rank=alert.rank,
            silenceable=_silenceable(alert),
            patient=patient,
            viewer=viewer,
            factors=keyring.factors(patient, alert.factors),
            suggestions=dict(alert.suggestion_kinds),
            guideline=caller.site.guideline,
            rules_version=RULES_VERSION,
            terminology_version=caller.site.terminology.version,
        )
        for alert in reply.alerts
    ]
    try:
        return _record(history, rows, patient, viewer, now, reply.has_gaps)
    except StoreDown:
        for index, alert in enumerate(reply.alerts):
            alert.card.uuid = late_uuid(alert.card.uuid, keyring, caller)
            rows[index] = rows[index]._replace(uuid=alert.card.uuid)
        history.backlog.add(rows)
        raise


def late_uuid(uuid: str, keyring: Keyring, caller: Caller) -> str:
    """Returns the uuid with a keyed mark as its last group.

    By the mark, every worker and node can tell a card that is not recorded yet from an unknown one.
    """
    start = uuid[:24]
    return start + keyring.pseudonym("late", caller.issuer, caller.tenant, start)[:6].hex()


def _record(
    history: History,
    made: list[CardRow],
    patient: bytes,
    viewer: bytes | None,
    now: int,
    has_gaps: bool,
) -> list[Fate]:
    rows = list(made)
    silences = history.silences(patient, now) if any(row.silenceable for row in rows) else []
    outgrown = set()
    for index, row in enumerate(rows):
        for silence in silences:
            if not row.silenceable or silence.topic != row.topic:
                continue
            if not _covers(silence, row):
                outgrown.add(silence.card)
            elif silence.only_viewer in (None, viewer):
                rows[index] = row._replace(fate="silenced")
    # A card made from part of the record may seem new only because of what was not read.
    if outgrown and not has_gaps:
        history.end_silences(outgrown)
    history.add_cards(rows)
    return [row.fate for row in rows]


def _silenceable(alert: Alert) -> bool:
    return alert.silenceable and alert.card.indicator != "critical"


def _covers(silence: Silence, card: CardRow) -> bool:
    """Whether the card says nothing that the clinician had not seen when they answered."""
    seen = Grounds(silence.rank, frozenset(silence.factors))
    return seen.covers(Grounds(card.rank, frozenset(card.factors)))
