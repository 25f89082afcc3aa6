"""Shares decisions with the service's store, in both directions. Only keyed hashes enter it."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from datetime import timedelta
from typing import NamedTuple
from uuid import UUID

from cds_service.advice import RULES_VERSION
from cds_service.advice.concerns import Grounds
from cds_service.advice.site import Site
from cds_service.cohort.columns import LISTS
from cds_service.cohort.memory import decisions
from cds_service.cohort.memory.model import Decision, Entry, ThisRun
from cds_service.cohort.memory.statuses import REASONS, status_for
from cds_service.cohort.workers import CohortError
from cds_service.cohort.worklists import Card, RowKey, Seen
from cds_service.settings import NOT_MY_PATIENT, SettingsError
from cds_service.settings.schema import Settings
from cds_service.store.database import StoreDown
from cds_service.store.engines import sqlite_file
from cds_service.store.history import Answer, CardRow, FeedbackRow, History
from cds_service.store.opening import open_store
from cds_service.trust.keyring import Keyring, load_keyring
from fhir_mapping.dates import SECONDS_A_DAY

_BATCH = 500


class Caller(NamedTuple):
    """How one source's EHR names itself in hook calls."""

    issuer: str
    tenant: str
    fhir_server: str


class SharedStore(NamedTuple):
    history: History
    keyring: Keyring
    callers: Mapping[str, Caller]
    """By source."""

    def link(self, site: Site, run: ThisRun) -> "CardLink":
        return CardLink(self, site, run)


@contextmanager
def shared_store(settings: Settings, callers: Mapping[str, Caller]) -> Iterator[SharedStore]:
    """Open a store that exists already. To make one would hide a mistake in the settings."""
    file = sqlite_file(settings.database_url.get_secret_value())
    if not settings.store or (file and not file.exists()):
        raise CohortError(
            "--store needs the service's settings, and these name no store that exists."
        )
    try:
        keyring = load_keyring(settings)
        store = open_store(settings, keyring.fingerprint)
        with closing(store.database):
            if not store.is_up():
                raise StoreDown
            yield SharedStore(store.history, keyring, callers)
    except SettingsError as error:
        raise CohortError(str(error)) from None
    except StoreDown:
        raise CohortError("the store is down, so the earlier results were kept.") from None


class CardLink:
    def __init__(self, store: SharedStore, site: Site, run: ThisRun) -> None:
        self._store, self._site, self._run = store, site, run
        self._answers: defaultdict[bytes, list[Answer]] = defaultdict(list)
        for issuer, tenant in {caller[:2] for caller in store.callers.values()}:
            for answer in store.history.answers(issuer, tenant, run.edition):
                self._answers[answer.patient].append(answer)
        self._cards: list[CardRow] = []
        self._feedback: list[FeedbackRow] = []
        self._ended: list[str] = []
        self.shown = self.silenced = 0
        """How many rows show a card's answer, and how many cards a row's decision silences."""

    def exchange(self, seen: Seen, entries: Mapping[RowKey, Entry]) -> None:
        """Show the patient's answers to cards on their rows, and silence what their rows settle."""
        caller = self._store.callers[seen.source]
        patient = self._store.keyring.patient(*caller, seen.ids[0])
        for row, listed in seen.rows.items():
            topic, worklist = LISTS[row[0]].topic, LISTS[row[0]].worklist
            if topic.card and worklist is topic.worklist:
                answers = [a for a in self._answers.get(patient, ()) if a.topic == topic.card.code]
                self._show_answer(entries[row], patient, listed.grounds, answers)
        for entry in entries.values():
            if entry.silences and not (entry.decision and entry.decision.is_shared):
                self._ended += entry.silences
                entry.silences = []
        for card in seen.cards:
            if card.rows and all(row in seen.rows for row in card.rows):
                self._silence(caller, patient, card, [entries[row] for row in card.rows])
        if max(len(self._cards), len(self._ended)) >= _BATCH:
            self._flush()

    def _show_answer(
        self, entry: Entry, patient: bytes, now: Grounds, answers: list[Answer]
    ) -> None:
        """Show a card's answer on its row, unless the row has a later decision of its own."""
        run = self._run
        if entry.decision and entry.decision.card not in ("", *(a.card for a in answers)):
            decisions.replace_decision(entry, None, "the card's silence has ended", run)
        factors = self._store.keyring.factors(patient, now.factors) if answers else ()
        hashed = Grounds(now.rank, frozenset(factors))
        covering = [a for a in answers if Grounds(a.rank, frozenset(a.factors)).covers(hashed)]
        if not (answer := max(covering, key=lambda answer: answer.given, default=None)):
            return
        decision = entry.decision
        if decision and not decision.card and decision.given >= answer.given:
            self._ended += [each.card for each in covering]
            return
        self.shown += 1
        if not (decision and decision.card == answer.card):
            days_ago = max(run.edition - answer.given, 0) // SECONDS_A_DAY
            days = (answer.silent_until - answer.given) / SECONDS_A_DAY
            day, status = run.as_of - timedelta(days_ago), status_for(answer.detail)
            shown = Decision(status, day, answer.given, now, answer.card, days)
            decisions.replace_decision(entry, shown, "answered since on a card", run)

    def _silence(self, caller: Caller, patient: bytes, card: Card, entries: list[Entry]) -> None:
        """Silence a card if every row that it speaks of is settled, until the first one lapses."""
        run, keyring = self._run, self._store.keyring
        made = [entry.decision for entry in entries if entry.decision]
        if not card.grounds.silenceable or not all(decisions.is_settled(e, run) for e in entries):
            return
        are_all_from_cards = all(each.card for each in made)
        is_personal = any(REASONS.get(each.status) == NOT_MY_PATIENT for each in made)
        if are_all_from_cards or is_personal:
            return
        ends = [each.given + int(decisions.days_of(each, run) * SECONDS_A_DAY) for each in made]
        reason = REASONS.get(made[ends.index(min(ends))].status, "other")
        factors = sorted(keyring.factors(patient, card.grounds.factors))
        # The same decisions give the same uuid, so a silence that a hook call has ended stays so.
        parts = [card.topic, *factors, *(f"{each.status} {each.given}" for each in made)]
        uuid = str(UUID(bytes=keyring.pseudonym("decision", patient, *parts)))
        given = max(each.given for each in made)
        self._cards.append(
            CardRow(
                uuid=uuid,
                made=given,
                fate="worklist",
                issuer=caller.issuer,
                tenant=caller.tenant,
                service="cohort",
                topic=card.topic,
                outcome=card.outcome,
                rank=card.grounds.rank,
                silenceable=True,
                patient=patient,
                viewer=None,
                factors=factors,
                suggestions={},
                guideline=self._site.guideline,
                rules_version=RULES_VERSION,
                terminology_version=self._site.terminology.version,
            )
        )
        self._feedback.append(
            FeedbackRow(uuid, "overridden", reason, given, patient, None, min(ends))
        )
        self.silenced += 1
        for entry, decision in zip(entries, made, strict=True):
            entry.silences = [*dict.fromkeys((*entry.silences, uuid))]
            decision.is_shared = True

    def finish(self) -> str:
        self._flush()
        return (
            f"Store: {self.shown:,} row(s) show an answer to a card, and decisions on rows silence "
            f"{self.silenced:,} card(s)."
        )

    def _flush(self) -> None:
        self._store.history.add_decisions(self._cards, self._feedback, self._ended)
        self._cards, self._feedback, self._ended = [], [], []
