"""The anticoagulant and dose that a clinician enters, so that every check can be run on them."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from cds_service.advice.anticoagulant_safety.trial import DRUGS, MOST_MG
from cds_service.advice.edits import read_number
from fhir_mapping.chart import Chart
from fhir_mapping.drugs import DOACS
from fhir_mapping.predictors.taking import State, history

LABELS = {"drug": "Which anticoagulant", "each_mg": "Each dose", "per_day": "How often"}
"""Its inputs, which are named as the fields of `Regimen` are."""
FREQUENCIES = {1: "once daily", 2: "twice daily", 3: "3 times a day", 4: "4 times a day"}


class Regimen(NamedTuple):
    drug: str = ""
    each_mg: float | None = None
    per_day: int | None = None

    @property
    def has_fixed_dose(self) -> bool:
        """A vitamin K antagonist is dosed by INR instead."""
        return DRUGS.get(self.drug) in DOACS

    @property
    def text(self) -> str:
        """Such as "apixaban 5 mg twice daily"."""
        amount = f"{self.each_mg:g} mg" if self.each_mg else ""
        return " ".join(filter(None, (self.drug, amount, FREQUENCIES.get(self.per_day or 0))))

    @property
    def as_typed(self) -> dict[str, str]:
        amount = f"{self.each_mg:g}" if self.each_mg else ""
        return {"drug": self.drug, "each_mg": amount, "per_day": str(self.per_day or "")}


@dataclass
class Entered:
    """What was typed, with the record's own drug and dose for what was not."""

    regimen: Regimen
    edited: list[str] = field(default_factory=list)
    refused: dict[str, str] = field(default_factory=dict)


def recorded_regimen(chart: Chart) -> Regimen:
    """Returns the recorded regimen, which is empty unless one oral anticoagulant is taken."""
    taken = [name for name, drug in DRUGS.items() if history(chart, drug).state is State.TAKING]
    if len(taken) != 1:
        return Regimen()
    regimen, dose = Regimen(taken[0]), history(chart, DRUGS[taken[0]]).dose
    if regimen.has_fixed_dose and dose and dose.each_mg and dose.per_day in FREQUENCIES:
        return Regimen(regimen.drug, dose.each_mg, int(dose.per_day))
    return regimen


def read_regimen(recorded: Regimen, typed: Mapping[str, str]) -> Entered:
    """Another drug does not inherit the record's dose. A dose is ignored unless it is a DOAC's."""
    drug, amount, often = (typed.get(name, "").strip() for name in LABELS)
    if drug and drug not in DRUGS:
        return Entered(recorded, refused={"drug": f"Choose one of: {', '.join(DRUGS)}."})
    start = recorded if drug in ("", recorded.drug) else Regimen(drug)
    regimen, refused = start, {}
    if amount and regimen.has_fixed_dose:
        if (each_mg := read_number(amount)) and 0 < each_mg <= MOST_MG:
            regimen = regimen._replace(each_mg=each_mg)
        else:
            refused["each_mg"] = f"Enter a dose above 0 and up to {MOST_MG} mg."
    if often and regimen.has_fixed_dose:
        if often in map(str, FREQUENCIES):
            regimen = regimen._replace(per_day=int(often))
        else:
            refused["per_day"] = f"Enter from 1 to {max(FREQUENCIES)} doses a day."
    unedited = start._replace(drug=recorded.drug).as_typed
    edited = [name for name, text in regimen.as_typed.items() if text != unedited[name]]
    return Entered(regimen, edited, refused)
