"""The measurements that are read: their units, and the values that are possible.

The limits of what is possible are ours. They are wide, and meant to catch slips such as a weight
in grams marked as kilograms.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache

from scores.kidney import CREATININE_UMOL_L_PER_MG_DL

LOOK_BACK_MONTHS = 60  # the ATRIA study's window


@dataclass(frozen=True)
class Measure:
    concept: str
    name: str
    unit: str
    possible: tuple[float, float]
    factors: Mapping[str, float]
    """From each normalised unit to ours. "" is listed only where one unit alone is in use."""
    source: str
    """The search that fetches it."""
    riskier: int
    """1 if a higher value means a higher risk, -1 if a lower one does."""
    fraction_up_to: float = 0
    """For a percentage: a value up to this is a fraction, whatever its unit says."""
    lasting: bool = False
    """Whether it still counts after `LOOK_BACK_MONTHS`. Smoking at any time rules out "never"."""


def _same(*units: str) -> dict[str, float]:
    return dict.fromkeys(units, 1.0)


_CHOLESTEROL = {"mg/dl": 1, "mmol/l": 38.67, "g/l": 100}
_PER_CREATININE = _same("mg/g", "ug/mg", "mg/gcreat", "ug/mgcreat", "mg/gcr") | {
    "mg/mmol": 8.84,
    "g/mol": 8.84,
    "g/mmol": 8840,
    "mg/mg": 1000,
    "g/g": 1000,
}
_RATIO = _same("", "1", "ratio")
_PERCENT = _RATIO | _same("%", "percent", "l/l")
_ENZYME = _same("u/l", "iu/l", "unit/l", "units/l") | {"ukat/l": 60}
_LITRES = _same("l", "litres", "liters") | {"ml": 0.001}
_POINTS = _same("", "1", "score", "points")
_A_DAY = _same("", "1", "/d", "1/d", "/day", "perday", "/24h")

# fmt: off
MEASURES = {m.concept: m for m in (
    Measure("obs_systolic_bp", "Systolic pressure", "mmHg", (50, 300),
            _same("", "mmhg") | {"kpa": 7.50062}, "vitals", 1),
    Measure("obs_bmi", "BMI", "kg/m²", (10, 100), _same("", "kg/m2"), "body", 1),
    Measure("obs_weight", "Weight", "kg", (20, 400),
            _same("kg", "kgs", "kilogram", "kilograms") | {"g": 0.001, "oz_av": 0.028349523,
            "oz": 0.028349523, "stone_av": 6.35029318}
            | dict.fromkeys(("lb_av", "lb", "lbs", "pounds"), 0.45359237), "body", 1),
    Measure("obs_height", "Height", "cm", (90, 250),
            {"cm": 1, "m": 100, "mm": 0.1, "ft_i": 30.48, "ft": 30.48}
            | dict.fromkeys(("in_i", "in_us", "in", "inches"), 2.54), "body", -1),
    Measure("obs_total_cholesterol", "Total cholesterol", "mg/dL", (30, 1200), _CHOLESTEROL,
            "lipids", 1),
    Measure("obs_hdl", "HDL cholesterol", "mg/dL", (4, 250), _CHOLESTEROL, "lipids", -1),
    Measure("obs_cholesterol_ratio", "Cholesterol ratio", "", (1, 40),
            _RATIO | _same("mmol/mmol", "mg/mg", "mol/mol"), "lipids", 1),
    Measure("obs_creatinine", "Creatinine", "mg/dL", (0.1, 30),
            {"mg/dl": 1, "mg/l": 0.1, "umol/l": 1 / CREATININE_UMOL_L_PER_MG_DL,
             "mmol/l": 1000 / CREATININE_UMOL_L_PER_MG_DL}, "kidney", 1),
    Measure("obs_egfr", "eGFR", "mL/min/1.73 m²", (1, 250),
            _same("", "ml/min", "ml/min/") | {"ml/s": 60, "ml/s/": 60}, "kidney", -1),
    Measure("obs_urine_acr", "Urine albumin/creatinine", "mg/g", (0, 30_000), _PER_CREATININE,
            "urine", 1),
    Measure("obs_urine_pcr", "Urine protein/creatinine", "mg/g", (0, 50_000), _PER_CREATININE,
            "urine", 1),
    Measure("obs_urine_dipstick", "Urine dipstick protein", "mg/dL", (0, 3000),
            {"mg/dl": 1, "g/l": 100, "mg/l": 0.1}, "urine", 1),
    Measure("obs_lvef", "LVEF", "%", (5, 95), _PERCENT, "heart", -1, fraction_up_to=1),
    Measure("obs_fev1_fvc", "FEV1/FVC", "%", (10, 100), _PERCENT, "lungs", -1, fraction_up_to=1),
    Measure("obs_fev1", "FEV1", "L", (0.1, 10), _LITRES, "lungs", -1),
    Measure("obs_fvc", "FVC", "L", (0.2, 12), _LITRES, "lungs", 1),
    Measure("obs_cigarettes_per_day", "Cigarettes", "a day", (0, 200),
            _A_DAY | _same("cigarettes/day", "cigs/day"), "smoking", 1, lasting=True),
    Measure("obs_packs_per_day", "Packs of cigarettes", "a day", (0, 10),
            _A_DAY | _same("packs/day", "pack/day", "ppd"), "smoking", 1, lasting=True),
    Measure("obs_inr", "INR", "", (0.5, 20), _RATIO | _same("inr"), "blood", 1),
    Measure("obs_haemoglobin", "Haemoglobin", "g/dL", (2, 26),
            {"g/dl": 1, "gm/dl": 1, "g/l": 0.1, "gm/l": 0.1, "mmol/l": 1.611}, "blood", -1),
    Measure("obs_haematocrit", "Haematocrit", "%", (6, 80), _PERCENT, "blood", -1,
            fraction_up_to=1),
    Measure("obs_platelets", "Platelets", "× 10⁹/L", (1, 3000),
            _same("10*9/l", "10*3/ul", "10*3/mm3", "k/ul", "k/mm3", "thou/ul", "/nl", "giga/l")
            | {"/ul": 0.001, "/mm3": 0.001}, "blood", -1),
    Measure("obs_bilirubin", "Bilirubin", "mg/dL", (0, 80), {"mg/dl": 1, "umol/l": 1 / 17.1},
            "liver", 1),
    Measure("obs_alt", "ALT", "U/L", (0, 30_000), _ENZYME, "liver", 1),
    Measure("obs_ast", "AST", "U/L", (0, 30_000), _ENZYME, "liver", 1),
    Measure("obs_child_pugh", "Child-Pugh score", "", (5, 15), _POINTS, "liver", 1),
    Measure("obs_cha2ds2_vasc", "Recorded CHA2DS2-VASc", "", (0, 9), _POINTS | _same("/9"),
            "heart", 1, lasting=True),
    Measure("obs_chads2", "Recorded CHADS2", "", (0, 6), _POINTS | _same("/6"), "heart", 1,
            lasting=True),
    Measure("obs_time_in_range", "Recorded time in range", "%", (0, 100), _PERCENT, "heart", -1,
            fraction_up_to=1),
)}
# fmt: on


@lru_cache(maxsize=1024)
def measure_among(concepts: frozenset[str]) -> Measure | None:
    return next((measure for concept, measure in MEASURES.items() if concept in concepts), None)


_SPELLINGS = str.maketrans({"µ": "u", "μ": "u", "²": "2", "³": "3", "^": "*", "×": "x"})
_NOISE = re.compile(r"\{[^{}]*\}|[\s\[\]()]|1[.,]73.*")
_POWER = re.compile(r"^[x*]?10[*e]?([39⁹])")
_LONGEST_UNIT = 40


def _normalised(unit: str) -> str:
    """Gives one spelling to a UCUM code and the ways people write it, such as "x10^9/L"."""
    unit = _NOISE.sub("", unit.lower().translate(_SPELLINGS))
    unit = unit.replace("micro", "u").replace("mc", "u").replace("m*2", "m2")
    return _POWER.sub(r"10*\1", unit).replace("⁹", "9")


def conversion(
    concept: str, code: str | tuple[str, ...] | None, text: str | None
) -> tuple[float | None, str]:
    """Returns the factor from a unit to the measure's, or None if unknown, and the unit's name."""
    code = code if isinstance(code, str) else "".join(code or ())
    return _conversion(concept, code[:_LONGEST_UNIT], (text or "")[:_LONGEST_UNIT])


@lru_cache(maxsize=512)
def _conversion(concept: str, code: str, text: str) -> tuple[float | None, str]:
    measure = MEASURES[concept]
    units = [unit for unit in (code, text) if unit] or [""]
    for unit in units:
        if (factor := measure.factors.get(_normalised(unit))) is not None:
            return factor, measure.unit if factor == 1 else units[-1]
    return None, units[-1]


def searches_using(unit: str) -> frozenset[str]:
    """Returns the searches that have a measure in this unit, and none for a pure number."""
    return _searches_using(unit[:_LONGEST_UNIT])


@lru_cache(maxsize=512)
def _searches_using(unit: str) -> frozenset[str]:
    spelt = _normalised(unit)
    measures = MEASURES.values() if spelt not in ("", "1") else ()
    return frozenset(measure.source for measure in measures if spelt in measure.factors)
