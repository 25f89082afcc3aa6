"""How a topic is declared. Every surface loops over the topics, and knows none by name."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

from msgspec.structs import replace

from cds_service.advice.checking import findings_of, none_apply, run_rules
from cds_service.advice.model import Advice, Finding, Order, Summary
from cds_service.advice.rule import Case, Rule
from cds_service.advice.scoring import predictors_of
from cds_service.advice.worklist import Worklist
from fhir_mapping.needs import searches_for
from fhir_mapping.sources.drafts import Drafts
from scores.catalogue import BY_ID
from scores.model import Score

if TYPE_CHECKING:
    from cds_service.advice.assessment import Assessment


@dataclass(frozen=True)
class Listing:
    """A CDS Hooks service as discovery lists it. Topics that share one share its card."""

    id: str
    hook: str
    title: str
    description: str
    other_hooks: tuple[str, ...] = ()
    """The hooks that it also answers, without being listed under them."""
    part_of: str | None = None
    """The service with which this one is switched off."""


class CardTopic(NamedTuple):
    """A card's `source.topic`. Epic remembers overrides by the code: letters and digits only."""

    code: str
    display: str


@dataclass(frozen=True)
class OrderCheck:
    """How a topic checks draft orders."""

    listings: tuple[Listing, ...]
    card: CardTopic
    predictors: tuple[str, ...]
    """What it reads, besides what the topic's rules do."""
    concerns: Callable[[Drafts], bool]
    """Whether any selected draft needs checking. If none does, the chart is not fetched."""
    advise: Callable[["Assessment", tuple[Rule, ...], Drafts], Sequence[Advice]]
    """Gives one piece of advice for each card, or one with no findings if none is due."""


@dataclass(frozen=True, eq=False)
class Topic:
    id: str
    """Its key in the JSON."""
    title: str
    predictors: tuple[str, ...]
    """What it reads, besides what its scores and rules do. Prefetch and fetches follow."""
    decide: Callable[["Assessment"], Advice]
    raises_no_card: Callable[["Assessment"], bool] = lambda assessment: False
    """Whether the record so far rules out any card of its own, so that its searches can stop."""
    explain: Callable[["Assessment", Advice], Summary] | None = None
    """Unset for a topic that speaks only through its rules' findings."""
    scores: tuple[str, ...] = ()
    rules: tuple[Rule, ...] = ()
    """Most pressing first. They are run whenever the advice applies."""
    reconcile: Callable[[Case, Sequence[Finding]], tuple[Finding, ...]] | None = None
    """Adds to its findings what can be said only once all the rules have run."""
    orders: tuple[Order, ...] = ()
    """All that its advice may offer."""
    listing: Listing | None = None
    """Unset for a topic that raises no card."""
    card: CardTopic | None = None
    order_check: OrderCheck | None = None
    worklist: Worklist | None = None
    register: Worklist | None = None
    """A list of everybody whom it covers, whether or not anything is wrong."""
    json_fields: Callable[["Assessment"], Mapping[str, Any]] | None = None
    """Gives its own fields of the JSON."""
    disagreements: Callable[["Assessment"], Mapping[str, list[str]]] | None = None
    """Gives sentences on where its scores differ, by what the scores predict."""
    rate_withheld: Callable[["Assessment", Score], str | None] | None = None
    """Gives a sentence on why a score's rate or risk must not be shown, if so."""

    @cached_property
    def searches(self) -> frozenset[str]:
        scored = (name for score in self.scores for name in predictors_of(BY_ID[score]))
        pending = (order.pending for order in self.orders)
        own = searches_for(["deceased", *self.predictors, *scored, *pending])
        return own.union(*(rule.searches for rule in self.rules))

    @cached_property
    def card_rules(self) -> tuple[Rule, ...]:
        return tuple(rule for rule in self.rules if any(rule.chart))

    def advise(self, assessment: "Assessment") -> Advice:
        advice = self.decide(assessment)
        if not self.rules:
            return advice
        if not advice.applies:
            return replace(advice, checks=none_apply(self.rules, advice.reasons[0]))
        case = Case(assessment.chart, assessment.site)
        checks = run_rules(self.card_rules if assessment.cards_only else self.rules, case)
        findings = findings_of(checks)
        if self.reconcile:
            findings = self.reconcile(case, findings)
        return replace(advice, checks=checks, findings=findings)
