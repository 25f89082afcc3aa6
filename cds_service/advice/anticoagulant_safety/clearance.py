"""Creatinine clearance for dosing: a number if the record settles it, and otherwise a range.

The margins here are our own.
"""

from bisect import bisect_left
from dataclasses import dataclass
from typing import Literal

from cds_service.advice.anticoagulant_safety.labels.criteria import Bounds
from cds_service.advice.wording import cited_first
from fhir_mapping.chart import Chart
from fhir_mapping.facts.model import Fact
from fhir_mapping.facts.units import MEASURES
from fhir_mapping.predictors.measurements import day_of, is_recent
from fhir_mapping.values import Basis, Value
from scores.checks import ADULT_AGES
from scores.kidney import ckd_epi_2021, cockcroft_gault

LIKELY_WEIGHT_KG = (40.0, 130.0)
"""What an adult with no weight on record is taken to weigh."""
SECOND_YEAR_WEIGHT_MARGIN, OLDER_WEIGHT_MARGIN = 0.1, 0.2
"""How far a weight from 12 to 24 months ago, and an older one, may have moved."""
EGFR_MARGIN = 0.2
"""Laboratories use different equations, so a reported eGFR gives the creatinine only roughly."""
SAME_TEST_DAYS = 7

PREDICTORS = ("age", "female", "weight", "creatinine", "egfr", "on_dialysis")

_ANY_CREATININE = MEASURES["obs_creatinine"].possible
_HUNDREDTHS_MG_DL = range(40, 3000)


@dataclass(frozen=True)
class Clearance:
    """Cockcroft-Gault clearance, with what it was worked out from."""

    ml_min: Bounds
    """The lowest and highest that it could be. They mean nothing if `kidney_test` is None."""
    age: Bounds
    female: bool | None
    weight_kg: Bounds
    creatinine_mg_dl: Bounds
    kidney_test: Literal["creatinine", "egfr"] | None
    weighed: Literal["recently", "earlier"] | None
    on_dialysis: bool
    evidence: tuple[Fact, ...]
    """The kidney test and the weight, or else the entries on dialysis."""

    @property
    def exact(self) -> float | None:
        low, high = self.ml_min
        return low if low == high and not self.on_dialysis else None

    @property
    def missing(self) -> tuple[str, ...]:
        """What would narrow it, in words."""
        lacks = {
            "creatinine": _is_range(self.creatinine_mg_dl) and not self.on_dialysis,
            "weight": _is_range(self.weight_kg),
            "age": _is_range(self.age),
            "sex": self.female is None,
        }
        return tuple(name for name, is_lacking in lacks.items() if is_lacking)


def _is_range(bounds: Bounds) -> bool:
    return bounds[0] != bounds[1]


def _bounds(value: Value) -> Bounds:
    return min(value.possibilities), max(value.possibilities)


def clearance_of(chart: Chart) -> Clearance:
    youngest, oldest = (min(max(a, ADULT_AGES[0]), ADULT_AGES[1]) for a in _bounds(chart["age"]))
    female = chart["female"].value
    weight, weighed = _weight(chart)
    creatinine, test = _creatinine(chart, (youngest, oldest), female)
    low, high = (
        cockcroft_gault(age=int(age), female=woman, weight_kg=kg, creatinine_mg_dl=mg_dl)
        for age, woman, kg, mg_dl in (
            (oldest, female is not False, weight[0], creatinine[1]),
            (youngest, female is True, weight[1], creatinine[0]),
        )
    )
    dialysis = chart["on_dialysis"]
    evidence = (chart[test].evidence if test else ()) + (
        chart["weight"].evidence if weighed else ()
    )
    return Clearance(
        (low, high),
        (youngest, oldest),
        female,
        weight,
        creatinine,
        test,
        weighed,
        bool(dialysis.value),
        dialysis.evidence if dialysis.value else evidence,
    )


def _weight(chart: Chart) -> tuple[Bounds, Literal["recently", "earlier"] | None]:
    weight = chart["weight"]
    if weight.value is None:
        return (weight.options or LIKELY_WEIGHT_KG), None
    low, high = _bounds(weight)
    if is_recent(chart, weight):
        return (low, high), "recently"
    in_second_year = day_of(weight) >= chart.months_ago(24)
    margin = SECOND_YEAR_WEIGHT_MARGIN if in_second_year else OLDER_WEIGHT_MARGIN
    return (low * (1 - margin), high * (1 + margin)), "earlier"


def _creatinine(
    chart: Chart, age: Bounds, female: bool | None
) -> tuple[Bounds, Literal["creatinine", "egfr"] | None]:
    """Returns the creatinine's bounds, and the test that they come from.

    An eGFR stands in if there is no creatinine in 12 months, or if it is newer and disagrees.
    """
    creatinine, egfr = chart["creatinine"], chart["egfr"]
    measured = _bounds(creatinine) if is_recent(chart, creatinine) else None
    is_reported = egfr.basis is not Basis.DERIVED and is_recent(chart, egfr)
    if is_reported and (not measured or day_of(egfr) > day_of(creatinine) + SAME_TEST_DAYS):
        least, most = _bounds(egfr)
        low = _creatinine_at(most * (1 + EGFR_MARGIN), age[1], female is not False)
        high = _creatinine_at(least * (1 - EGFR_MARGIN), age[0], female is True)
        if not measured or not low <= measured[0] <= high:
            return (low, high), "egfr"
    return (measured, "creatinine") if measured else (_ANY_CREATININE, None)


def _creatinine_at(egfr: float, age: float, female: bool) -> float:
    """Returns the creatinine at which CKD-EPI gives this eGFR."""

    def is_lower(hundredths: int) -> bool:
        return ckd_epi_2021(age=int(age), female=female, creatinine_mg_dl=hundredths / 100) <= egfr

    return (_HUNDREDTHS_MG_DL.start + bisect_left(_HUNDREDTHS_MG_DL, True, key=is_lower)) / 100


def clearance_text(clearance: Clearance) -> str:
    """Words the clearance with its inputs and their dates, or says why there is none."""
    inputs = cited_first(clearance.evidence, 1 if clearance.on_dialysis else 2)
    if clearance.on_dialysis:
        return f"On dialysis: {inputs}."
    if not clearance.kidney_test:
        known = f" Known: {inputs}." if clearance.evidence else ""
        return f"No clearance: it needs a creatinine from the last 12 months.{known}"
    if clearance.exact is not None:
        who = f"{'woman' if clearance.female else 'man'} of {clearance.age[0]}"
        return (
            f"Clearance {clearance.exact:.1f} mL/min (Cockcroft-Gault), for a {who}, from {inputs}."
        )
    low, high = clearance.ml_min
    lightest, heaviest = clearance.weight_kg
    notes = [f"Clearance probably {low:.0f}–{high:.0f} mL/min (Cockcroft-Gault), from {inputs}."]
    if clearance.kidney_test == "egfr":
        notes.append("The eGFR stands in for a creatinine: measure one.")
    if clearance.weighed != "recently":
        notes.append(f"This allows {lightest:.0f}–{heaviest:.0f} kg: record a new weight.")
    return " ".join(notes)
