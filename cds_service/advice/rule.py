"""How a check is declared. `checking.py` runs it, and works out when it could not be checked."""

import inspect
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, Protocol

from msgspec import Struct

from cds_service.advice.model import Check, Indicator, Order, Status, Urgency
from fhir_mapping.chart import Chart
from fhir_mapping.facts.model import Fact
from fhir_mapping.needs import searches_for
from fhir_mapping.predictors import PREDICTORS

if TYPE_CHECKING:
    from cds_service.advice.site import Site

CRITICAL: tuple[Urgency, ...] = ("critical",)
WARNING: tuple[Urgency, ...] = ("warning",)
INFO: tuple[Urgency, ...] = ("info",)
LIST: tuple[Urgency, ...] = (None,)
NOT_SHOWN: tuple[Urgency, ...] = ()


@dataclass
class Case:
    """What the rules are run on: a chart as it stands, or as it would with its drafts signed."""

    chart: Chart
    site: "Site"
    ordering: bool = False
    given: Mapping["Input", Any] = field(default_factory=dict)
    """Inputs whose value the caller supplies, in place of what the chart would give."""
    checks: list[Check] = field(default_factory=list)
    """How the rules that have already run ended."""
    known: dict["Input", Any] = field(default_factory=dict)
    """The inputs that have been worked out so far."""

    def value_of(self, source: "Input") -> Any:
        if source not in self.known:
            self.known[source] = self.given[source] if source in self.given else source.read(self)
        return self.known[source]

    def has_found(self, earlier: "Rule") -> bool:
        """Whether a rule that has already run found anything."""
        return any(check.findings for check in self.checks if check.id == earlier.id)


@dataclass(frozen=True, eq=False)
class Input:
    """Something that rules ask about and that is not itself a predictor."""

    name: str
    read: Callable[[Case], Any]
    predictors: tuple[str, ...] = ()
    """The predictors that it is built on. A finding must hold whichever way an unknown falls."""
    searches: frozenset[str] = frozenset()
    """The searches that it reads directly. No rule is run on it unless they are complete."""
    for_some: tuple[str, ...] = ()
    """Predictors that matter for few patients. They are fetched, and the rule names their
    searches in `not_checked` if it needed them and they were not read."""


def reads(
    *predictors: str, searches: frozenset[str] = frozenset(), for_some: tuple[str, ...] = ()
) -> Callable[[Callable[[Case], Any]], Input]:
    """Declares a function of the case as an `Input` of the same name."""
    return lambda read: Input(read.__name__, read, predictors, searches, for_some)


class Subject(Protocol):
    """What a finding is about, such as one anticoagulant."""

    @property
    def title(self) -> str:
        """Its name, for the start of a headline."""

    @property
    def medicines(self) -> tuple[Fact, ...]:
        """All its entries."""

    @property
    def cited(self) -> tuple[Fact, ...]:
        """The entries that a finding shows."""


@dataclass(frozen=True)
class About:
    """The subjects that a rule is run on, once each. With none, the rule does not apply.

    A subject that was seen counts even if its searches were cut short, but others may be missing.
    If the subjects cannot be told, their input gives a verdict of `not_checked` in their place.
    """

    parameter: str
    subjects: Input
    when_none: str


@dataclass(frozen=True, eq=False)
class Message:
    """The words for one way in which a rule can fail."""

    headline: str
    """A template, of `{Subject}` and the verdict's figures. It holds no text from the chart."""
    details: Callable[[Chart, Mapping[str, Any]], Iterable[str]] | None = None
    """Gives further lines from the figures, to follow the subject and the evidence."""
    rules_out: str = ""
    """If the finding rules its drug out, a template for the reason, in a few words."""
    asks_for: str = ""
    """What would settle whether the drug can be used, if the finding leaves that open."""


class Verdict(Struct, frozen=True, eq=False):
    """What a rule's function returns: `PASSED`, `found`, `not_applicable` or `not_checked`."""

    status: Status
    reason: str = ""
    message: Message | None = None
    urgency: Indicator | None = None
    evidence: Sequence[Fact] | None = None
    also_about: tuple[Fact, ...] = ()
    changes: frozenset[str] = frozenset()
    figures: Mapping[str, Any] = {}
    unread: frozenset[str] = frozenset()


PASSED = Verdict(Status.PASSED)


def not_applicable(reason: str) -> Verdict:
    return Verdict(Status.NOT_APPLICABLE, reason)


def not_checked(reason: str, unread: frozenset[str] = frozenset()) -> Verdict:
    """Returns the verdict when a record read in full does not say something, such as a dose.

    `unread` is only for the searches behind an input's `for_some`.
    """
    return Verdict(Status.NOT_CHECKED, reason, unread=unread)


def found(
    message: Message,
    urgency: Indicator | None = None,
    *,
    evidence: Sequence[Fact] | None = None,
    also_about: tuple[Fact, ...] = (),
    changes: Iterable[str] = (),
    **figures: Any,
) -> Verdict:
    """Returns a finding, at the first urgency that its rule declares unless another is named.

    It cites the evidence of each predictor that the rule read and found present, unless
    `evidence` is given. `also_about` are medicines other than the subject's that it concerns.
    `changes` name what it rests on besides its subject: a new one ends a clinician's silence.
    """
    changed = frozenset(changes)
    return Verdict(Status.FINDING, "", message, urgency, evidence, also_about, changed, figures)


@dataclass(frozen=True)
class Source:
    """Where a rule comes from."""

    name: str
    caveat: str | None = None
    """Shown with every finding that rests on it."""


@dataclass(frozen=True, eq=False)
class Rule:
    """One check. Its function's docstring says when it fires, and goes into the rulebook.

    Each of the function's parameters is the subject, one of `inputs`, or a predictor's value.
    """

    id: str
    title: str
    decide: Callable[..., Verdict]
    source: Source
    chart: tuple[Urgency, ...]
    """How its findings are shown when a chart is opened, the usual urgency first."""
    order: tuple[Urgency, ...]
    """How its findings are shown when an order is being written, the usual urgency first."""
    about: About | None = None
    inputs: tuple[Input, ...] = ()
    orders: tuple[Order, ...] | None = None
    """What its chart card offers, if that is not what its topic's advice does."""
    each_event_is_news: bool = False
    """Whether a further entry in its evidence, such as another bleed, ends a silence."""
    is_doubt: bool = False
    """Whether it reports what could not be checked, rather than a hazard."""

    @property
    def when(self) -> str:
        return " ".join((self.decide.__doc__ or "").split())

    @cached_property
    def parameters(self) -> tuple[str, ...]:
        return tuple(inspect.signature(self.decide).parameters)

    @cached_property
    def own_predictors(self) -> tuple[str, ...]:
        """The predictors that its function takes."""
        others = {source.name for source in self.inputs} | {self.about and self.about.parameter}
        return tuple(name for name in self.parameters if name not in others)

    @cached_property
    def predictors(self) -> tuple[str, ...]:
        """The predictors that its function takes, and those behind its inputs."""
        behind = (name for source in self.inputs for name in source.predictors)
        return tuple(dict.fromkeys((*self.own_predictors, *behind)))

    @cached_property
    def input_searches(self) -> frozenset[str]:
        return frozenset[str]().union(*(source.searches for source in self.inputs))

    @cached_property
    def own_searches(self) -> frozenset[str]:
        """The searches behind all that it reads, other than its subject."""
        return self.input_searches | searches_for(self.predictors)

    @cached_property
    def required_searches(self) -> frozenset[str]:
        """The searches that must be complete for it to pass."""
        return self.own_searches | self.about.subjects.searches if self.about else self.own_searches

    @cached_property
    def searches(self) -> frozenset[str]:
        """Everything that must be fetched for it."""
        for_some = searches_for(name for source in self.inputs for name in source.for_some)
        behind_subjects = searches_for(self.about.subjects.predictors if self.about else ())
        return self.required_searches | behind_subjects | for_some

    def urgencies(self, ordering: bool) -> tuple[Urgency, ...]:
        return self.order if ordering else self.chart


def rule(id: str, title: str, **declared: Any) -> Callable[[Callable[..., Verdict]], Rule]:
    """Declares a function as a `Rule`, whose other fields are given by keyword."""

    def declare(decide: Callable[..., Verdict]) -> Rule:
        made = Rule(id, title, decide, **declared)
        if strangers := [name for name in made.predictors if name not in PREDICTORS]:
            raise ValueError(f"The rule {id} reads {strangers[0]}, which is not a predictor.")
        return made

    return declare
