"""A CDS Hooks reply, and what the service needs to know to remember it."""

from dataclasses import dataclass
from typing import Literal

from msgspec import Raw, Struct

from cds_service.advice.model import Indicator, OrderKind


class Coding(Struct, frozen=True):
    system: str
    code: str
    display: str


class Source(Struct, frozen=True, omit_defaults=True):
    label: str
    topic: Coding
    url: str | None = None


class Action(Struct):
    type: Literal["create"]
    description: str
    resource: Raw


class Suggestion(Struct):
    label: str
    uuid: str
    actions: list[Action]


class Link(Struct, frozen=True):
    label: str
    url: str
    type: Literal["absolute", "smart"]


class Card(Struct, omit_defaults=True, rename="camel"):
    uuid: str
    summary: str
    detail: str
    indicator: Indicator
    source: Source
    extension: dict[str, str]
    suggestions: list[Suggestion] | None = None
    selection_behavior: Literal["any"] | None = None
    override_reasons: tuple[Coding, ...] | None = None
    links: list[Link] | None = None


@dataclass(frozen=True)
class Alert:
    """A card, with what decides whether an earlier silence still covers it."""

    card: Card
    topic: str
    outcome: str
    rank: int
    """Within a topic, a higher rank is a more pressing outcome."""
    factors: frozenset[str]
    """Ids of the risk factors or findings behind it. This is chart content: store only hashes."""
    silenceable: bool
    suggestion_kinds: dict[str, OrderKind]
    """The kind of order that each suggestion offers, by its uuid."""


@dataclass(frozen=True)
class Reply:
    patient_id: str
    user_id: str | None
    fhir_server: str | None
    alerts: list[Alert]
    has_gaps: bool = False
    """Whether something that the service reads could not be read."""
