"""What advice is made of. Surfaces lay these out, and never take a sentence apart."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Literal

from msgspec import Struct

from fhir_mapping.facts.model import Fact

Indicator = Literal["info", "warning", "critical"]
Urgency = Indicator | None
"""None is for what appears on lists and in the app, and never on a card."""

OrderKind = Literal["review", "spirometry", "test"]

_MOST_PRESSING_FIRST: tuple[Urgency, ...] = ("critical", "warning", "info", None)


def urgency_rank(urgency: Urgency) -> int:
    """A sort key that puts the most pressing first."""
    return _MOST_PRESSING_FIRST.index(urgency)


class Line(Struct, frozen=True):
    """A sentence, with the words that lead it apart so that a surface can stress them."""

    lead: str
    text: str
    cites: tuple[Fact, ...] = ()

    def __str__(self) -> str:
        return f"{self.lead}: {self.text}" if self.lead else self.text


@dataclass(frozen=True)
class Factor:
    """Something that a score found present."""

    id: str
    label: str
    evidence: tuple[Fact, ...] = ()
    points: float | None = None
    """What it adds to the score. None if it adds nothing, or the score has no points."""


@dataclass(frozen=True)
class DrugOption:
    """One drug that could be prescribed, or that could not."""

    drug: str
    choice: str
    """One of "dose", "avoid" and "missing"."""
    text: str
    """The dose, or why to avoid the drug, or what is missing. It may quote the chart."""
    each_mg: float | None = None
    per_day: float | None = None


@dataclass(frozen=True)
class Prescribing:
    """The drugs to choose among. Nothing here is an order."""

    heading: str
    note: str
    """A sentence to read before the options, if one is needed."""
    options: tuple[DrugOption, ...]
    results: tuple[Line, ...]
    """The tests that the doses rest on, and those to have before the first dose."""

    @property
    def lines(self) -> list[Line]:
        """Drugs with nothing to tell them apart share a line, and those to avoid come last."""
        drugs: dict[str, list[str]] = {}
        for option in sorted(self.options, key=lambda option: option.choice == "avoid"):
            drugs.setdefault(option.text, []).append(option.drug)
        return [Line(", ".join(names).capitalize(), text) for text, names in drugs.items()]


@dataclass(frozen=True)
class Order:
    """What a card may offer to order: a review or a test, and never a drug."""

    id: str
    kind: OrderKind
    label: str
    description: str
    """Epic shows this in place of the label."""
    pending: str
    """The predictor that says it has been ordered already, and so is not to be offered."""
    coding: tuple[str, str, str] | None = None
    """The system, code and display."""


@dataclass(frozen=True)
class Finding:
    """What a rule found wrong."""

    id: str
    indicator: Urgency
    headline: str
    """The finding and the ask in under 140 characters, with no text from the chart."""
    details: tuple[str, ...]
    medicines: tuple[Fact, ...]
    """The entries that it is about."""
    identity: tuple[object, ...]
    """Two findings that have the same identity say the same of the same drugs."""
    factor_ids: frozenset[str]
    """The ids of what it rests on. One that the clinician has not seen ends a silence."""
    orders: tuple[Order, ...] | None = None
    """What its card offers, if that is not what the advice does."""
    caveat: str | None = None
    """What to say of the rule's source wherever the finding is shown."""
    is_doubt: bool = False
    """It says that something could not be checked, rather than that something is wrong."""
    rules_out: str = ""
    """Why the drug that it is about must not be used, or "" if it does not rule it out."""
    asks_for: str = ""
    """What would settle whether the drug can be used, or "" if nothing is in question."""

    @property
    def drugs_ruled_out(self) -> frozenset[str]:
        """The concepts of the drug that it rules out, if any. Its subject's entries come last."""
        return self.medicines[-1].concepts if self.rules_out else frozenset()


class Status(StrEnum):
    FINDING = "finding"
    PASSED = "passed"
    NOT_APPLICABLE = "not-applicable"
    NOT_CHECKED = "not-checked"


class Check(Struct, frozen=True):
    """How one rule ended for one patient."""

    id: str
    title: str
    status: Status
    reason: str
    findings: tuple[Finding, ...] = ()
    unread: frozenset[str] = frozenset()
    """The searches that it rests on and that failed or were cut short."""
    partly_read: tuple[Fact, ...] = ()
    """What those searches did hold. Something newer may have been missed, so it was not used."""
    for_cards: bool = False
    """Whether a finding of this rule could have raised a card."""


class Advice(Struct, frozen=True):
    """One topic's answer for one patient."""

    outcome: str
    reasons: tuple[str, ...]
    """Sentences, which may quote the chart."""
    title: str = ""
    """The outcome in a few words, for a heading."""
    applies: bool = True
    headline: str = ""
    """The finding and the ask in under 140 characters, with no text from the chart."""
    indicator: Urgency = None
    """How a card would show the outcome. None when the outcome raises no card."""
    weight: int = 0
    """How pressing the outcome is among the topic's own. A heavier one ends a silence."""
    cautions: tuple[Line, ...] = ()
    """The reasons that the headline does not already give."""
    next_step: str = ""
    orders: tuple[Order, ...] = ()
    scope_unknown: frozenset[str] = frozenset()
    """When it is unknown whether the topic applies, the searches that would settle it."""
    checks: tuple[Check, ...] = ()
    findings: tuple[Finding, ...] = ()
    """The findings of the checks, most pressing first."""

    @property
    def card_findings(self) -> tuple[Finding, ...]:
        return tuple(finding for finding in self.findings if finding.indicator)


@dataclass(frozen=True)
class Summary:
    """What stands behind a piece of advice, for a card, a page, a note or a terminal to lay out."""

    basis: str
    """The guideline or paper that the advice follows."""
    cautions: tuple[Line, ...] = ()
    """The lines to be read before anything else."""
    factors: tuple[Factor, ...] = ()
    risks: tuple[Line, ...] = ()
    other_scores: tuple[Line, ...] = ()
    doubts: tuple[str, ...] = ()
    assumed: tuple[str, ...] = ()
    notices: tuple[str, ...] = ()
    score: str | None = None
    """The id of the score that decided."""
    factor_ids: frozenset[str] = frozenset()
    """What the advice rests on. A silence ends when there is one that was not there before."""
    factors_heading: str = "Risk factors"
    risks_heading: str = ""
    prescribing: Prescribing | None = None
