"""The conditions that the labels set. Each is met, not met, or unsettled (None) for a patient.

Clearance is Cockcroft-Gault in mL/min, unrounded. Where a label's bands are whole numbers
("15-49", then "50 or more"), the lower band runs up to the start of the next.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

from fhir_mapping.drugs import drug_name
from fhir_mapping.searches import listed

Bounds = tuple[float, float]
"""The least and the most that a number could be. They are equal when it is known."""


@dataclass(frozen=True)
class Patient:
    """All that the labels ask about. On dialysis, the creatinine and clearance are ignored."""

    age: Bounds
    weight_kg: Bounds
    creatinine_mg_dl: Bounds
    clearance: Bounds
    dialysis: bool = False
    taking: frozenset[str] = frozenset()
    """The concepts of the interacting drugs that are taken in a systemic form."""
    bleeding_risk: bool = False
    p2y12_inhibitor_after_stent: bool = False
    low_dose_came_first: bool = False
    """Whether 2.5 mg was being taken before a strong inhibitor began."""
    may_be_extended: bool = True
    """Whether six months may have passed since the latest thrombosis."""


@dataclass(frozen=True, eq=False)
class Criterion:
    text: str
    met: Callable[[Patient], bool | None]
    parts: tuple["Criterion", ...] = ()
    """The criteria that it offers a choice of."""
    drugs: frozenset[str] = frozenset()
    """The other drugs that it names."""
    is_only_drugs: bool = False

    def singly(self) -> Iterator["Criterion"]:
        """Gives the criteria that a clinician would tick off one by one."""
        if not self.parts:
            yield self
        for part in self.parts:
            yield from part.singly()


def at_least(needed: int, answers: Iterable[bool | None]) -> bool | None:
    """Whether `needed` of the answers are true, or None if that turns on the unsettled ones."""
    given = list(answers)
    if given.count(True) >= needed:
        return True
    return None if given.count(True) + given.count(None) >= needed else False


def _throughout(bounds: Bounds, test: Callable[[float], bool]) -> bool | None:
    answer = test(bounds[0])
    return answer if answer == test(bounds[1]) else None


def _drugs_of(criteria: Iterable[Criterion]) -> frozenset[str]:
    return frozenset[str]().union(*(criterion.drugs for criterion in criteria))


def any_of(*parts: Criterion) -> Criterion:
    text = "; or ".join(part.text for part in parts)
    return Criterion(
        text, lambda p: at_least(1, [c.met(p) for c in parts]), parts, _drugs_of(parts)
    )


def two_of(text: str, *parts: Criterion) -> Criterion:
    return Criterion(text, lambda p: at_least(2, [c.met(p) for c in parts]), parts)


def both(first: Criterion, second: Criterion) -> Criterion:
    return Criterion(
        f"{first.text}, with {second.text}",
        lambda p: at_least(2, (first.met(p), second.met(p))),
        drugs=_drugs_of((first, second)),
    )


def taking(*names: str, called: str = "") -> Criterion:
    drugs = [f"drug_{name}" for name in names]
    text = f"taking {called or listed(map(drug_name, drugs), 'or')}"
    return Criterion(text, lambda p: not p.taking.isdisjoint(drugs), (), frozenset(drugs), True)


def age_from(years: int) -> Criterion:
    return Criterion(f"age {years} or over", lambda p: _throughout(p.age, lambda a: a >= years))


def _clearance(text: str, test: Callable[[float], bool], on_dialysis: bool) -> Criterion:
    def met(patient: Patient) -> bool | None:
        return on_dialysis if patient.dialysis else _throughout(patient.clearance, test)

    return Criterion(f"clearance {text}", met)


def clearance_under(limit: int) -> Criterion:
    """Dialysis counts as the lowest clearance, here and in `clearance_up_to`."""
    return _clearance(f"under {limit} mL/min", lambda clearance: clearance < limit, True)


def clearance_up_to(limit: int) -> Criterion:
    return _clearance(f"{limit} mL/min or less", lambda clearance: clearance <= limit, True)


def clearance_over(limit: int) -> Criterion:
    return _clearance(f"over {limit} mL/min", lambda clearance: clearance > limit, False)


ALWAYS = Criterion("", lambda patient: True)
NEVER = Criterion("", lambda patient: False)
LIGHT = Criterion("weight 60 kg or less", lambda p: _throughout(p.weight_kg, lambda kg: kg <= 60))
HIGH_CREATININE = Criterion(
    "creatinine 1.5 mg/dL (133 µmol/L) or more, or dialysis",
    lambda p: p.dialysis or _throughout(p.creatinine_mg_dl, lambda mg_dl: mg_dl >= 1.5),
)
TWO_OF_THREE = two_of("two of age, weight and creatinine", age_from(80), LIGHT, HIGH_CREATININE)
"""Apixaban's criteria in AF."""
BLEEDING_RISK = Criterion(
    "gastritis, oesophagitis, reflux or another bleeding risk", lambda p: p.bleeding_risk
)
AFTER_STENT = Criterion(
    "a P2Y12 inhibitor in the year after a stent or infarction",
    lambda p: p.p2y12_inhibitor_after_stent,
)
ALREADY_ON_LOW_DOSE = Criterion("a dose that was already 2.5 mg", lambda p: p.low_dose_came_first)
FIRST_SIX_MONTHS = Criterion("a thrombosis under 6 months old", lambda p: not p.may_be_extended)

STRONG_INHIBITOR = taking("ketoconazole", "itraconazole", "ritonavir")
"""A strong inhibitor of both P-gp and CYP3A4. The US labels exempt clarithromycin."""
P_GP_INHIBITOR = taking(
    *("amiodarone", "ciclosporin", "clarithromycin", "dronedarone", "erythromycin"),
    *("glecaprevir", "itraconazole", "ketoconazole", "quinidine", "ritonavir", "verapamil"),
    called="a P-gp inhibitor",
)
