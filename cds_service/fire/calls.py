"""What came of a hook call, and whether that is what was expected."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from cds_service.fire.records import FireError, Json, at

OUTCOME_EXTENSION = "org.riskcards.outcome"
NO_CARD, ANY_CARD, NEEDS_DATA = "no-card", "card", "412"


class Fetch(NamedTuple):
    """One request to the harness's FHIR server."""

    query: str
    """Relative to the base, as it was sent."""
    status: int
    resources: int
    started: float
    """By `time.monotonic`."""


@dataclass
class Call:
    service: str
    hook: str
    request: Json = field(repr=False)
    status: int | None = None
    """None when no answer came."""
    reply: Any = field(default=None, repr=False)
    seconds: float = 0.0
    problems: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    fetches: list[Fetch] = field(default_factory=list, repr=False)
    """What the service asked of the harness's FHIR server."""

    @property
    def ok(self) -> bool:
        return not self.problems

    @property
    def cards(self) -> list[Json]:
        return [card for card in at(self.reply, "cards") if isinstance(card, dict)]

    @property
    def outcomes(self) -> list[str]:
        return [str(outcome) for outcome in at(self.cards, "extension", OUTCOME_EXTENSION)]


def expect(calls: list[Call], expected: str) -> None:
    """Add a problem to the calls, all for one patient, that fall short of `[SERVICE=]OUTCOME`.

    `no-card` and `412` must hold for each call. `card` or an outcome must come from at least one.
    """
    service, _, wanted = expected.rpartition("=")
    calls = [call for call in calls if service in ("", call.service)]
    if not calls:
        raise FireError(f"Nothing can meet {expected}: no service {service} was called.")
    if wanted == NEEDS_DATA:
        failing = [call for call in calls if call.status != 412]
        for call in calls:
            if call.status == 412:
                call.problems = [p for p in call.problems if not p.startswith("HTTP 412")]
    elif wanted in (NO_CARD, "no card"):
        failing = [call for call in calls if call.cards]
    else:
        met = any(call.cards if wanted == ANY_CARD else wanted in call.outcomes for call in calls)
        failing = [] if met else calls
    for call in failing:
        got = ", ".join(call.outcomes) or ("a card with no outcome" if call.cards else "no card")
        call.problems.append(f"Expected {wanted}, got {got}")
