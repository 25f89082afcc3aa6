"""What a clinician may correct or try out, and how what they type becomes edits for `assess`."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from cds_service.advice.wording import choice_text, lower_first, named, value_text
from fhir_mapping.chart import Chart
from fhir_mapping.facts.model import rounded
from fhir_mapping.facts.units import conversion
from fhir_mapping.predictors import PREDICTORS
from fhir_mapping.searches import OPTIONAL
from fhir_mapping.values import Basis, Value

# These come from the dates or codes of other entries, which a plain yes or no does not have.
_FROM_DETAIL = (
    *("diabetes_type1", "recent_stroke", "recent_bleed", "recent_infarction_or_stent"),
    *("stroke_or_tia_since_af", "af_only_after_surgery", "on_dialysis"),
    *("years_since_af", "years_since_stroke"),
    *("recent_embolism", "recent_cardioversion", "recent_ablation"),
)
EDITABLE = tuple(
    name for name, p in PREDICTORS.items() if p.sources - OPTIONAL or name in _FROM_DETAIL
)

_LABELS = {
    "female": "Sex",
    "anticoagulant": "Taking an anticoagulant",
    "anticoagulation_declined": (
        "Anticoagulation declined, contraindicated or not indicated within 12 months"
    ),
    "anticoagulation_ever_declined": (
        "Anticoagulation ever declined, contraindicated or not indicated"
    ),
}
_WHOLE = ("age", "respiratory_infections", "salbutamol_prescriptions")
_OTHER_UNITS = {
    "creatinine": "µmol/L",
    "bilirubin": "µmol/L",
    "total_cholesterol": "mmol/L",
    "hdl": "mmol/L",
    "haemoglobin": "g/L",
}
_PART_OF = {"hdl": "total_cholesterol", "fev1": "fvc"}
_ALSO_AS_A_FRACTION = ("fev1_fvc", "haematocrit", "lvef")
"""Percentages that are often written as 0.62, and that cannot be as low as 1%."""
# A comma before three digits might separate thousands, so it is not read as a decimal point.
_NUMBER = re.compile(r"-?(\d{1,6}(\.\d{0,6}|,\d{1,2})?|\.\d{1,6})", re.ASCII)


class Invalid(ValueError):
    """A typed value cannot be used. The message is for the person who typed it."""


@dataclass(frozen=True)
class Edit:
    name: str
    value: Any
    unit: str = ""
    """The unit that it was typed in. `value` is in the predictor's own unit."""
    follows: str | None = None
    """The edit that implies this one."""

    @property
    def shown(self) -> str:
        return shown(self.name, Value(self.value, Basis.ENTERED), self.unit)

    def text(self, recorded: Chart) -> str:
        """Returns a line such as "Creatinine: 150 µmol/L (record: 88 µmol/L)"."""
        return f"{label(self.name)}: {self.shown} ({self.was(recorded)})"

    def was(self, recorded: Chart) -> str:
        before = recorded[self.name]
        source = "assumed" if before.basis is Basis.ASSUMED else "record"
        return f"{source}: {shown(self.name, before, self.unit)}"


@dataclass
class Edits:
    used: dict[str, Edit] = field(default_factory=dict)
    refused: dict[str, str] = field(default_factory=dict)
    """Why each edit that is not in `used` was refused, by predictor id."""

    @property
    def values(self) -> dict[str, Any]:
        return {name: edit.value for name, edit in self.used.items()}


def label(name: str) -> str:
    return _LABELS.get(name, PREDICTORS[name].label)


def choice_label(choice: str) -> str:
    text = choice_text(choice)
    return text.title() if choice.startswith(("black_", "other_")) else text[:1].upper() + text[1:]


def units(name: str) -> dict[str, float]:
    """Returns the units that may be typed, each with its factor to the first, the predictor's."""
    found = {PREDICTORS[name].unit: 1.0}
    if (other := _OTHER_UNITS.get(name)) and (factor := conversion(f"obs_{name}", None, other)[0]):
        found[other] = factor
    return found


def number_in(name: str, number: float, unit: str) -> str:
    return rounded(number / units(name)[unit])


def shown(name: str, value: Value, unit: str = "") -> str:
    if value.value is not None and name == "female":
        return "female" if value.value else "male"
    if value.value is not None and unit not in ("", PREDICTORS[name].unit):
        return f"{number_in(name, value.value, unit)} {unit}"
    return value_text(name, value)


def read_edits(recorded: Chart, typed: Mapping[str, str], typed_in: Mapping[str, str]) -> Edits:
    """Turns what was typed into edits.

    `typed` holds the texts and `typed_in` their units, by id in `EDITABLE`. An empty text is no
    edit.

    The order in which they were typed makes no difference.
    """
    edits = Edits()
    for name in EDITABLE:
        unit = typed_in.get(name, PREDICTORS[name].unit)
        try:
            if text := typed.get(name, "").strip():
                edits.used[name] = Edit(name, _parsed(name, text, unit), unit)
        except Invalid as error:
            edits.refused[name] = str(error)
    for name, denied in recorded.what_if(edits.values).contradicted.items():
        del edits.used[name]
        edits.refused[name] = f"This cannot be yes while {lower_first(label(denied))} is no."
    for name in list(edits.used):
        if _changes_nothing(edits, name, recorded):
            del edits.used[name]
    for part, whole in _PART_OF.items():
        _refuse_part_above_whole(edits, recorded, part, whole)
    for name, follows in recorded.what_if(edits.values).implied.items():
        edits.used[name] = Edit(name, True, follows=follows)
    return edits


def read_number(text: str) -> float | None:
    return float(text.replace(",", ".")) if _NUMBER.fullmatch(text) else None


def _parsed(name: str, text: str, unit: str) -> Any:
    predictor = PREDICTORS[name]
    if predictor.kind != "number":
        options = {choice: choice for choice in predictor.choices} or {"yes": True, "no": False}
        if text not in options:
            raise Invalid(f"Choose one of: {', '.join(options)}.")
        return options[text]
    factor = units(name).get(unit)
    if factor is None:
        raise Invalid(f"The unit must be {' or '.join(units(name)) or 'left out'}.")
    assert predictor.limits
    low, high = (float(number_in(name, limit, unit)) for limit in predictor.limits)
    number = read_number(text)
    if name in _ALSO_AS_A_FRACTION and number is not None and number <= 1:
        number = round(100 * number, 4)
    whole = name in _WHOLE
    if number is None or not low <= number <= high or (whole and not number.is_integer()):
        span = f"{low:g} to {high:g} {unit}".rstrip()
        raise Invalid(f"Enter a {'whole ' * whole}number from {span}.")
    return int(number) if whole else number * factor


def _changes_nothing(edits: Edits, name: str, recorded: Chart) -> bool:
    """Whether the page would show this value anyway. To confirm an assumed value is an edit."""
    edit = edits.used[name]
    others = {each: other.value for each, other in edits.used.items() if each != name}
    without = recorded.what_if(others)[name]
    if without.value is None or without.options or without.basis is Basis.ASSUMED:
        return False
    return shown(name, without, edit.unit) == edit.shown


def _refuse_part_above_whole(edits: Edits, recorded: Chart, part: str, whole: str) -> None:
    """Refuses the edited one of the two, or the part if both were edited."""
    while name := next((each for each in (part, whole) if each in edits.used), None):
        chart = recorded.what_if(edits.values)
        smaller, larger = chart[part].value, chart[whole].value
        if smaller is None or larger is None or smaller <= larger:
            return
        side, other = ("above", whole) if name == part else ("below", part)
        unit = edits.used.pop(name).unit
        limit = shown(other, chart[other], unit)
        edits.refused[name] = f"This cannot be {side} the {named(other)}, which is {limit}."
