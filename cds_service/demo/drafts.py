"""A draft order, as it is typed into the demo's order form."""

import re
from collections.abc import Mapping
from dataclasses import asdict, dataclass

from cds_service.fire.records import Json
from fhir_mapping.drugs import ORAL_ANTICOAGULANTS, drug_name

LONGEST_FIELD = 200
DRUGS = (
    *map(drug_name, ORAL_ANTICOAGULANTS),
    *("enoxaparin", "aspirin", "clopidogrel", "naproxen"),
    *("carbamazepine", "clarithromycin", "fluconazole", "rifampicin"),
)
FREQUENCIES = ("once daily", "twice daily", "three times daily", "as needed")
"""These and the drugs are offered as the clinician types. Any others can be entered."""


class DraftError(Exception):
    """What is wrong with the form, in a sentence."""


@dataclass(frozen=True)
class Draft:
    drug: str
    dose: str = ""
    """A number alone is in milligrams."""
    frequency: str = ""
    replaces: str = ""
    """For a switch, the reference of the chart's entry that the order takes the place of."""

    @classmethod
    def from_form(cls, form: Mapping[str, str], current: Mapping[str, str]) -> "Draft | None":
        """Returns the order that was entered, if any.

        `current` names the medicines by reference.
        """
        names = ("drug", "dose", "frequency", "replaces")
        typed = [" ".join(form.get(name, "").split()) for name in names]
        draft = cls(*typed)
        if not any(typed):
            return None
        if not draft.drug:
            raise DraftError("Enter the drug.")
        if max(map(len, typed)) > LONGEST_FIELD:
            raise DraftError(f"Each field takes up to {LONGEST_FIELD} characters.")
        if draft.replaces and draft.replaces not in current:
            raise DraftError("The medicine to be replaced is not a current one in this chart.")
        return draft

    @property
    def query(self) -> dict[str, str]:
        return {name: text for name, text in asdict(self).items() if text}

    @property
    def directions(self) -> str:
        unit = " mg" if re.fullmatch(r"[\d.,]+", self.dose) else ""
        return f"{self.dose}{unit} {self.frequency}".strip()

    def resource(self, current: Mapping[str, str]) -> Json:
        order: Json = {
            "resourceType": "MedicationRequest",
            "id": "draft",
            "medicationCodeableConcept": {"text": self.drug},
        }
        if self.directions:
            order["dosageInstruction"] = [{"text": self.directions}]
        if self.replaces:
            order["priorPrescription"] = {"display": current[self.replaces]}
            if self.replaces.startswith("MedicationRequest/"):  # FHIR allows no other type.
                order["priorPrescription"]["reference"] = self.replaces
        return order
