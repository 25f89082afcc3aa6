"""What a clinician does at the demo's EHR: open a chart, draft an order, answer a card."""

import time
from collections import defaultdict
from dataclasses import dataclass, field
from datetime import UTC, date, datetime
from threading import Lock

from cds_service.demo.drafts import Draft
from cds_service.demo.ehr import DemoEhr, Tickets
from cds_service.fire import Call, FireError, Harness
from cds_service.fire.records import Json, Records, at
from cds_service.store.history import History

GUIDELINES = {"acc-aha-2023": "ACC/AHA", "esc-2024": "ESC", "nice-ng196": "NICE"}
"""Those on offer, the default first."""
_DAY_SECONDS = 24 * 3600


@dataclass(frozen=True)
class Shown:
    patient_id: str
    service: str
    card: Json
    draft: Draft | None
    """The order that the card is about. None for a card about the chart."""


@dataclass(frozen=True)
class Answer:
    shown: Shown
    suggestion: Json | None
    """The one that was accepted. None for an override."""
    label: str
    """Of the suggestion, or of the override reason."""
    comment: str
    call: Call


@dataclass(frozen=True)
class Silence:
    """A card that the service holds back, for the longest time that any answer to it earned."""

    answers: list[Answer]
    days: int
    until: date
    still_offered: list[tuple[Json, Json]]
    """The suggestions that can still be accepted, each after its card."""


@dataclass(frozen=True)
class Visit:
    """The calls that opening a chart or signing an order made, and the earlier answers to them."""

    draft: Draft | None
    calls: list[Call]
    answers: list[Answer]
    silences: list[Silence]

    @property
    def ok(self) -> bool:
        return all(call.ok for call in self.calls)

    @property
    def cards(self) -> list[Json]:
        return [card for call in self.calls for card in call.cards]

    def answers_to(self, card: Json) -> list[Answer]:
        """A card has a new uuid at each call, so it is known by its topic."""
        return [each for each in self.answers if each.shown.card["source"] == card["source"]]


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
    """By patient."""
    _filed: set[str] = field(default_factory=set)
    """The ids of the orders that accepted suggestions have put in the charts."""
    _answering: Lock = field(default_factory=Lock)
    """A double click sends two requests at once."""

    def visit(
        self, patient_id: str, draft: Draft | None = None, order: Json | None = None
    ) -> Visit:
        """Fire patient-view or, with a draft and its MedicationRequest, order-sign."""
        context: Json = self.ehr.hook_context(patient_id) | {"draft_orders": order}
        services = self.harness.select(hook="order-sign" if draft else "patient-view")
        calls = [self.harness.fire(service, **context) for service in services]
        for call in calls:
            for card in call.cards:
                shown = Shown(patient_id, call.service, card, draft)
                self.cards.issue(shown, _DAY_SECONDS, card["uuid"])
        answers = [each for each in self.answers[patient_id] if each.shown.draft == draft]
        silences = (
            self._silence([each for each in answers if each.shown.service == call.service])
            for call in calls
            if call.ok and not call.cards
        )
        return Visit(draft, calls, answers, [each for each in silences if each])

    def accept(self, shown: Shown, suggestion: Json) -> None:
        """Send the feedback and place the suggestion's orders, unless they are placed already."""
        item = {"outcome": "accepted", "acceptedSuggestions": [{"id": suggestion["uuid"]}]}
        with self._answering:
            if self._is_ordered(shown.patient_id, suggestion):
                return
            call = self._send(shown, item)
            self.answers[shown.patient_id].append(
                Answer(shown, suggestion, suggestion["label"], "", call)
            )
            signed = {"status": "active", "intent": "order"}
            for proposal in at(suggestion, "actions", "resource"):
                order = proposal | signed | {"requester": {"reference": self.ehr.user}}
                created = self.ehr.charts[shown.patient_id].create(order["resourceType"], order)
                self._filed.add(created["id"])

    def override(self, shown: Shown, reason: Json | None, comment: str) -> None:
        """`reason` is one of the card's, or None for any other."""
        why = {key: value for key, value in (("reason", reason), ("userComment", comment)) if value}
        item = {"outcome": "overridden"} | ({"overrideReason": why} if why else {})
        label = reason["display"] if reason else "Other"
        with self._answering:
            answers = self.answers[shown.patient_id]
            if all((a.shown, a.label, a.comment) != (shown, label, comment) for a in answers):
                answers.append(Answer(shown, None, label, comment, self._send(shown, item)))

    def reset(self, patient_id: str) -> None:
        """CDS Hooks has no way to take feedback back, so this goes straight to the store."""
        with self._answering:
            answers, chart = self.answers.pop(patient_id, []), self.ehr.charts[patient_id]
            self.history.end_silences([each.shown.card["uuid"] for each in answers])
            chart.records = Records(e for e in chart.records if e.resource["id"] not in self._filed)

    def _silence(self, answers: list[Answer]) -> Silence | None:
        """The store has the last word on how long these answers silence their card."""
        if not answers:
            return None
        uuids = [each.shown.card["uuid"] for each in answers]
        running = self.history.silences_begun_by(uuids, int(time.time()))
        if not running:
            return None
        longest, shown = max(running, key=lambda row: row.silent_until), answers[-1].shown
        return Silence(
            answers,
            round((longest.silent_until - longest.given) / _DAY_SECONDS),
            date.fromtimestamp(longest.silent_until),
            [
                (shown.card, suggestion)
                for suggestion in shown.card.get("suggestions", ())
                if not self._is_ordered(shown.patient_id, suggestion)
            ],
        )

    def _is_ordered(self, patient_id: str, suggestion: Json) -> bool:
        """Whether the same orders are in the chart, from this card or another made the same day."""
        placed = [
            (entry.resource.get("code"), entry.resource.get("authoredOn"))
            for entry in self.ehr.charts[patient_id].records
            if entry.resource.get("status") == "active"
        ]
        proposals = at(suggestion, "actions", "resource")
        return all((each["code"], each["authoredOn"]) in placed for each in proposals)

    def _send(self, shown: Shown, item: Json) -> Call:
        now = f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}"
        item = {"card": shown.card["uuid"], **item, "outcomeTimestamp": now}
        call = self.harness.feedback(shown.service, [item])
        if not call.ok:
            raise FireError(f"The feedback was not recorded. {call.problems[0]}")
        return call
