"""What a clinician does at the demo's EHR: open a chart, draft an order, answer a card."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime

from cds_service.advice.model import Advice
from cds_service.demo.ehr import DemoEhr, Tickets
from cds_service.fire import Call, FireError, Harness
from cds_service.fire.records import Json
from cds_service.settings.schema import SILENCE_DAYS
from cds_service.store.history import History

GUIDELINES = {"acc-aha-2023": "ACC/AHA", "esc-2024": "ESC", "nice-ng196": "NICE"}
"""Those on offer, the default first."""
_CARD_SECONDS = 24 * 3600


@dataclass(frozen=True)
class Shown:
    patient_id: str
    service: str
    card: Json


@dataclass(frozen=True)
class Answer:
    shown: Shown
    accepted: bool
    label: str
    """Of the suggestion, or of the override reason."""
    days: float
    """How long it silences the card, if it does."""
    call: Call


@dataclass(frozen=True)
class Visit:
    """The calls that opening a chart or signing an order made, and the answers given before."""

    calls: list[Call]
    answers: list[Answer]

    @property
    def cards(self) -> list[Json]:
        return [card for call in self.calls for card in call.cards]

    def answers_to(self, card: Json) -> list[Answer]:
        return [each for each in self.answers if each.shown.card["summary"] == card["summary"]]

    @property
    def silences(self) -> list[Answer]:
        """The last answer for each service that has had no card since. Charts do not change."""
        quiet = {call.service for call in self.calls if call.ok and not call.cards}
        last = {each.shown.service: each for each in self.answers if each.shown.service in quiet}
        return list(last.values())

    def at_odds_with(self, advice: Mapping[str, Advice]) -> list[str]:
        """The services whose reply is not what the whole record gives, by id.

        A service sees only what its searches find, which a missing status or code can escape.
        """
        silenced = {each.shown.service for each in self.silences}
        return [
            call.service
            for call in self.calls
            if call.ok
            and call.service not in silenced
            and (call.cards or advice[call.service].indicator)
            and advice[call.service].outcome not in call.outcomes
        ]


@dataclass
class Workstation:
    """One hospital's. Each guideline has its own, as a guideline is a setting of a site."""

    ehr: DemoEhr
    harness: Harness
    history: History
    app_url: str
    """The SMART app's launch URL."""
    cards: Tickets = field(default_factory=Tickets)
    """Each `Shown`, by its card's uuid."""
    answers: defaultdict[str, list[Answer]] = field(default_factory=lambda: defaultdict(list))

    def visit(self, patient_id: str, draft: Json | None = None) -> Visit:
        """Fire patient-view or, with a draft order, order-sign."""
        context: Json = self.ehr.hook_context(patient_id) | {"draft_orders": draft}
        services = self.harness.select(hook="order-sign" if draft else "patient-view")
        calls = [self.harness.fire(service, **context) for service in services]
        for call in calls:
            for card in call.cards:
                self.cards.issue(Shown(patient_id, call.service, card), _CARD_SECONDS, card["uuid"])
        return Visit(calls, list(self.answers[patient_id]))

    def accept(self, shown: Shown, suggestion: Json) -> None:
        item = {"outcome": "accepted", "acceptedSuggestions": [{"id": suggestion["uuid"]}]}
        call = self._send(shown, item)
        answer = Answer(shown, True, suggestion["label"], SILENCE_DAYS["accepted"], call)
        self.answers[shown.patient_id].append(answer)

    def override(self, shown: Shown, reason: Json) -> None:
        call = self._send(shown, {"outcome": "overridden", "overrideReason": {"reason": reason}})
        answer = Answer(shown, False, reason["display"], SILENCE_DAYS[reason["code"]], call)
        self.answers[shown.patient_id].append(answer)

    def reset(self, patient_id: str) -> None:
        """CDS Hooks has no way to take feedback back, so this goes straight to the store."""
        self.history.end_silences([each.shown.card["uuid"] for each in self.answers[patient_id]])
        self.answers[patient_id].clear()

    def _send(self, shown: Shown, item: Json) -> Call:
        now = f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}"
        item = {"card": shown.card["uuid"], **item, "outcomeTimestamp": now}
        call = self.harness.feedback(shown.service, [item])
        if not call.ok:
            raise FireError(f"The feedback was not recorded. {call.problems[0]}")
        return call
