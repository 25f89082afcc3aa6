"""The kinds of row in the label tables."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Literal, NamedTuple

from cds_service.advice.anticoagulant_safety.labels.criteria import ALWAYS, NEVER, Criterion

Region = Literal["us", "eu"]
US: tuple[Region, ...] = ("us",)
EU: tuple[Region, ...] = ("eu",)
US_EU = US + EU

APIXABAN, RIVAROXABAN = "drug_apixaban", "drug_rivaroxaban"
DABIGATRAN, EDOXABAN = "drug_dabigatran", "drug_edoxaban"


class Indication(StrEnum):
    AF = "atrial fibrillation"
    VTE = "venous thrombosis"
    JOINT = "hip or knee replacement"
    MEDICAL = "acute medical illness"
    VASCULAR = "coronary or peripheral disease"


AF, VTE, JOINT, MEDICAL, VASCULAR = EVERY_USE = tuple(Indication)


class Phase(StrEnum):
    LOADING = "loading"
    USUAL = "usual"
    EXTENDED = "after 6 months"


class Confidence(StrEnum):
    CONFIRMED = "confirmed"
    """By two independent sources, or by the label's own wording."""
    ONE_SOURCE = "one source"
    RECALLED = "recalled"
    """No source was found. It may excuse a finding, and never raises a warning."""


class Citation(NamedTuple):
    name: str
    confidence: Confidence


LABEL = Citation("Label", Confidence.CONFIRMED)
LABEL_ONE_SOURCE = Citation("Label", Confidence.ONE_SOURCE)
LABEL_RECALLED = Citation("Label", Confidence.RECALLED)


class Dosing(NamedTuple):
    each_mg: float
    per_day: float

    @property
    def daily_mg(self) -> float:
        return self.each_mg * self.per_day

    @property
    def text(self) -> str:
        if self.per_day not in (1, 2):
            return f"{self.daily_mg:.4g} mg a day"
        return f"{self.each_mg:g} mg {'once' if self.per_day == 1 else 'twice'} daily"


def once(mg: float) -> Dosing:
    return Dosing(mg, 1)


def twice(mg: float) -> Dosing:
    return Dosing(mg, 2)


@dataclass(frozen=True, eq=False)
class Regimen:
    drug: str
    regions: tuple[Region, ...]
    indication: Indication
    dose: Dosing
    source: Citation
    phase: Phase = Phase.USUAL
    days: int | None = None
    """How long a loading dose lasts."""
    reduced: Dosing | None = None
    reduced_with: Criterion = NEVER
    optional_with: Criterion = ALWAYS
    """If set, the row is a lower dose that a prescriber may choose, for these patients only."""

    @property
    def is_optional(self) -> bool:
        return self.optional_with is not ALWAYS


class Effect(StrEnum):
    CONTRAINDICATED = "ruled out"
    """It is contraindicated, or the label has no lower dose to give."""
    AVOID = "to be avoided"
    CAUTION = "to be used with caution"
    """It is stated beside the dose, and raises no finding."""


@dataclass(frozen=True, eq=False)
class Restriction:
    """Patients in whom a label rules a drug out, or urges caution."""

    drug: str
    regions: tuple[Region, ...]
    effect: Effect
    when: Criterion
    source: Citation
    indications: tuple[Indication, ...] = EVERY_USE

    @property
    def is_firm(self) -> bool:
        """Whether it is sure enough to raise a warning."""
        return self.source.confidence is not Confidence.RECALLED


class LiverLimit(NamedTuple):
    drug: str
    regions: tuple[Region, ...]
    classes: str
    """The Child-Pugh classes that are excluded."""
    source: Citation


class WarfarinInteraction(NamedTuple):
    drug: str
    inr: Literal["raise", "lower"]
    advice: str
    source: Citation
