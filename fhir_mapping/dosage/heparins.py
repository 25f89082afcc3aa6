"""Whether a heparin or fondaparinux is given at a dose that treats, or one that only prevents.

The doses are those of the labels and guidelines, from secondary copies:
[1] J Thromb Thrombolysis 2016;41:81-91, table 3 (PMC4715852).
[2] Br J Clin Pharmacol 2010;69:520-8, table 3 (PMC2856053).
[3] https://www.guwsmedical.info/venous-thrombosis/table-222-agents-and-dosing.html
[4] McMaster Textbook of Internal Medicine, table 3.19-10 (empendium.com).
[5] Am J Med 2001;110:641-50 (PMID 11382373).
[6] Clexane prescribing information (vtematters.co.uk).
"""

import re
from collections.abc import Sequence
from typing import Literal, NamedTuple

from fhir_mapping.dosage.model import Dose

Intensity = Literal["treatment", "prophylaxis", "unclear"]


class _Doses(NamedTuple):
    """The largest dose that prevents and the smallest per kg that treats, by doses a day."""

    unit: str
    prophylaxis: dict[float, float]
    treatment_per_kg: dict[float, float]


# Once daily at 1 mg/kg is for a clearance under 30; twice at 0.75 mg/kg is for age 75 or over [2].
_ENOXAPARIN = _Doses("mg", {1: 40, 2: 30}, {1: 1.0, 2: 0.75})  # [1], [2], [3]
_DALTEPARIN = _Doses("units", {1: 5000, 2: 2500}, {1: 150, 2: 100})  # [1]
_TINZAPARIN = _Doses("units", {1: 4500}, {1: 175})  # [1], [3], [4]
_NADROPARIN = _Doses("units", {1: 3800}, {1: 171, 2: 86})  # [3], [4]
_UNFRACTIONATED = _Doses("units", {1: 5000, 2: 5000, 3: 5000}, {})  # [1], [3]
_LOW_MOLECULAR_WEIGHT = (
    (re.compile("enoxaparin|lovenox|clexane|inhixa|arovi|ledraxen", re.I), _ENOXAPARIN),
    (re.compile("dalteparin|fragmin", re.I), _DALTEPARIN),
    (re.compile("tinzaparin|innohep", re.I), _TINZAPARIN),
    (re.compile("nadroparin|fraxiparin", re.I), _NADROPARIN),
)
ENOXAPARIN_UNITS_PER_MG = 100  # [6]
INFUSION_UNITS_PER_KG_HOUR = 12  # [5]
INFUSION_UNITS_PER_HOUR = 1000  # [3]
FONDAPARINUX_PROPHYLAXIS_MG = 2.5  # [1]
FONDAPARINUX_TREATMENT_MG = 7.5  # [1]
FONDAPARINUX_LIGHT_TREATMENT_MG, FONDAPARINUX_LIGHT_KG = 5, 50  # [1]

# Our choices. Doses are rounded to a syringe, so a little under the label's still treats. With no
# weight, a dose must be enough for a heavy adult.
ROUNDING = 0.9
HEAVY_ADULT_KG = 90


def heparin_intensity(
    concept: str, product_names: Sequence[str], dose: Dose, weight_kg: float | None
) -> Intensity:
    """Classify `drug_lmwh`, `drug_fondaparinux` or `drug_heparin` (unfractionated).

    Flushes, and a syringe of prophylactic size with no directions, are prophylaxis. A dose between
    the two ranges or in both, and a heparin with no doses listed here, are unclear.
    """
    if dose.topical or (dose.flush and concept == "drug_heparin" and dose.relative is None):
        return "prophylaxis"
    has_amount = dose.each_units or dose.each_mg or dose.relative
    if not has_amount and any("prophyla" in name.lower() for name in product_names):
        return "prophylaxis"
    if dose.unread:
        return "unclear"
    if concept == "drug_fondaparinux":
        return _fondaparinux(dose, weight_kg)
    if concept == "drug_heparin":
        if dose.relative and dose.relative[1].endswith("/h"):
            return _infusion(*dose.relative, weight_kg)
        return _injection(_UNFRACTIONATED, dose, weight_kg)
    named = [
        doses for pattern, doses in _LOW_MOLECULAR_WEIGHT if any(map(pattern.search, product_names))
    ]
    return _injection(named[0], dose, weight_kg) if len(named) == 1 else "unclear"


def _fondaparinux(dose: Dose, weight_kg: float | None) -> Intensity:
    each = dose.each_mg or dose.strength_mg
    if each is None:
        return "unclear"
    if each <= FONDAPARINUX_PROPHYLAXIS_MG and dose.per_day in (None, 1):
        return "prophylaxis"
    light = weight_kg is not None and weight_kg * ROUNDING < FONDAPARINUX_LIGHT_KG
    least = FONDAPARINUX_LIGHT_TREATMENT_MG if light else FONDAPARINUX_TREATMENT_MG
    return "treatment" if dose.each_mg and dose.per_day and each >= least else "unclear"


def _infusion(rate: float, unit: str, weight_kg: float | None) -> Intensity:
    if unit == "units/h":
        if rate >= INFUSION_UNITS_PER_HOUR:
            return "treatment"
        rate /= weight_kg or HEAVY_ADULT_KG
    elif unit != "units/kg/h":
        return "unclear"
    return "treatment" if rate >= INFUSION_UNITS_PER_KG_HOUR * ROUNDING else "unclear"


def _in_unit(doses: _Doses, mg: float | None, units: float | None) -> float | None:
    if doses is not _ENOXAPARIN:
        return units
    return mg or (units / ENOXAPARIN_UNITS_PER_MG if units else None)


def _injection(doses: _Doses, dose: Dose, weight_kg: float | None) -> Intensity:
    each = _in_unit(doses, dose.each_mg, dose.each_units)
    per_kg = each / (weight_kg or HEAVY_ADULT_KG) if each else None
    if dose.relative:
        value, unit = dose.relative
        by_unit = {unit: value}
        per_kg = _in_unit(doses, by_unit.get("mg/kg"), by_unit.get("units/kg"))
    elif each is None:
        each = _in_unit(doses, dose.strength_mg, dose.strength_units)

    prevents = each is not None and each <= doses.prophylaxis.get(dose.per_day or 1, 0)
    least = doses.treatment_per_kg.get(dose.per_day or 0)
    treats = per_kg is not None and least is not None and per_kg >= least * ROUNDING
    if prevents == treats:
        return "unclear"
    return "treatment" if treats else "prophylaxis"
