"""The label tables applied to one patient. An unknown input matters only if it could decide."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

from cds_service.advice.anticoagulant_safety.labels.criteria import Patient, at_least
from cds_service.advice.anticoagulant_safety.labels.interactions import INTERACTIONS
from cds_service.advice.anticoagulant_safety.labels.limits import KIDNEY_LIMITS, LIVER_LIMITS
from cds_service.advice.anticoagulant_safety.labels.model import (
    EVERY_USE,
    Dosing,
    Effect,
    Indication,
    Phase,
    Regimen,
    Region,
    Restriction,
)
from cds_service.advice.anticoagulant_safety.labels.regimens import REGIMENS

INTERACTING = frozenset[str]().union(
    *(row.when.drugs for row in (*INTERACTIONS, *KIDNEY_LIMITS)),
    *(row.reduced_with.drugs | row.optional_with.drugs for row in REGIMENS),
)
"""Every drug that a DOAC's label names."""


class Allowed(NamedTuple):
    """A dose that the label gives this patient, or may give."""

    dose: Dosing
    regimen: Regimen
    is_sure: bool
    """False if it turns on a weight or a clearance that the record does not settle."""


@dataclass(frozen=True)
class Reading:
    """What one drug's label says for one patient."""

    regimens: tuple[Regimen, ...]
    """The rows that were applied, those of the main indication first."""
    allowed: tuple[Allowed, ...]
    """Empty when a firm restriction rules the drug out for every indication."""
    ruled_out_by: tuple[Restriction, ...]
    unsettled: tuple[Restriction, ...]
    """The restrictions that may rule the drug out, depending on what the record lacks."""
    cautions: tuple[Restriction, ...]

    @property
    def usual(self) -> Allowed | None:
        """The continuing dose for the main indication, if what is known leaves only one."""
        usual = [
            each
            for each in self.allowed
            if each.regimen.phase is Phase.USUAL and not each.regimen.is_optional
        ]
        main = [each for each in usual if each.regimen is usual[0].regimen]
        return main[0] if len(main) == 1 else None


@cache
def _regimens(region: Region, drug: str, use: Indication) -> tuple[Regimen, ...]:
    return tuple(
        r for r in REGIMENS if (r.drug, r.indication) == (drug, use) and region in r.regions
    )


@cache
def _restrictions(region: Region, drug: str) -> tuple[Restriction, ...]:
    rows = (*KIDNEY_LIMITS, *INTERACTIONS)
    return tuple(row for row in rows if row.drug == drug and region in row.regions)


def licensed_uses(region: Region, drug: str, uses: Collection[Indication]) -> list[Indication]:
    return [use for use in uses if _regimens(region, drug, use)]


def excluded_liver_classes(region: Region, drug: str) -> str:
    return next(row.classes for row in LIVER_LIMITS if row.drug == drug and region in row.regions)


def read_label(
    region: Region, drug: str, patient: Patient, uses: Collection[Indication] = ()
) -> Reading:
    """Applies a drug's label to a patient.

    The drug is ruled out only if it is for each of `uses`. With no `uses`, every licensed one is
    tried.
    """
    answers = [(row, row.when.met(patient)) for row in _restrictions(region, drug)]
    live = [(row, met) for row, met in answers if met is not False]
    uses = licensed_uses(region, drug, uses) or licensed_uses(region, drug, EVERY_USE)
    regimens: list[Regimen] = []
    allowed: list[Allowed] = []
    barred: list[list[Restriction]] = []
    in_doubt: list[list[Restriction]] = []
    for use in uses:
        bars = [(r, met) for r, met in live if use in r.indications and r.effect != Effect.CAUTION]
        barred.append([row for row, met in bars if met])
        if any(row.is_firm for row in barred[-1]):
            continue
        in_doubt.append([row for row, met in bars if met is None])
        for regimen in _regimens(region, drug, use):
            if patient.may_be_extended or regimen.phase is not Phase.EXTENDED:
                regimens.append(regimen)
                allowed += _doses(regimen, patient, is_usable=not in_doubt[-1])
    mildest = min(barred, key=lambda rows: (any(row.is_firm for row in rows), len(rows)))
    fewest_doubts = min(in_doubt, key=len) if in_doubt else []
    return Reading(
        tuple(regimens),
        tuple(allowed),
        tuple(mildest),
        tuple(fewest_doubts),
        tuple(row for row, met in live if met and row.effect is Effect.CAUTION),
    )


def _doses(regimen: Regimen, patient: Patient, is_usable: bool) -> Iterator[Allowed]:
    applies, reduce = regimen.optional_with.met(patient), regimen.reduced_with.met(patient)
    keep = None if reduce is None else not reduce
    for dose, is_due in ((regimen.dose, keep), (regimen.reduced, reduce)):
        is_allowed = at_least(2, (applies, is_due))
        if dose and is_allowed is not False:
            yield Allowed(dose, regimen, is_usable and bool(is_allowed))
