"""The demo's fictional patients, and the draft orders that can be tried on them."""

import re
from dataclasses import dataclass
from datetime import date
from pathlib import Path

from cds_service.fire.records import Json, parse

WRITTEN_FOR = date(2026, 6, 1)
_FOLDER = Path(__file__).with_name("patients")
_DATE = re.compile(rb'(?<=")\d{4}-\d\d-\d\d(?=["T])')

GROUPS = {
    "Stroke prevention in AF": {
        "af-untreated": "High stroke risk, and only aspirin",
        "af-consider": "One risk factor, so treatment is a choice",
        "af-recent-bleed": "Warfarin stopped after a recent bleed",
        "af-treated-elsewhere": "No prescription, but INRs suggest warfarin",
    },
    "Anticoagulant safety and COPD": {
        "af-dose-too-high": "Apixaban at twice the dose on its label",
        "af-mechanical-valve": "Rivaroxaban with a mechanical valve",
        "copd-case-find": "A breathless smoker with no spirometry",
        "copd-obstruction": "Obstructed spirometry, but no diagnosis",
    },
    "No card is needed": {
        "af-well-treated": "AF on the right dose of apixaban",
        "af-low-risk": "AF with a low risk of stroke",
        "af-palliative": "AF in palliative care",
        "copd-recently-tested": "Recent spirometry was normal",
    },
}
SHOWS = {patient_id: line for group in GROUPS.values() for patient_id, line in group.items()}


def demo_bundle(patient_id: str, today: date) -> Json:
    """With every date moved by the same number of days, so that one clock serves all patients."""

    def moved(written: re.Match[bytes]) -> bytes:
        return str(date.fromisoformat(written[0].decode()) + (today - WRITTEN_FOR)).encode()

    bundle: Json = parse(_DATE.sub(moved, (_FOLDER / f"{patient_id}.json").read_bytes()))
    return bundle


@dataclass(frozen=True)
class Draft:
    rxnorm: str
    product: str
    directions: str

    @property
    def label(self) -> str:
        return f"{self.product.removesuffix(' MG Oral Tablet').capitalize()} mg {self.directions}"

    def resource(self) -> Json:
        coding = {"system": "http://www.nlm.nih.gov/research/umls/rxnorm", "code": self.rxnorm}
        return {
            "resourceType": "MedicationRequest",
            "id": "draft",
            "medicationCodeableConcept": {"coding": [coding | {"display": self.product}]},
            "dosageInstruction": [{"text": f"Take 1 tablet {self.directions}"}],
        }


DRAFTS = {
    "apixaban-5": Draft("1364445", "apixaban 5 MG Oral Tablet", "twice daily"),
    "apixaban-2.5": Draft("1364435", "apixaban 2.5 MG Oral Tablet", "twice daily"),
    "rivaroxaban": Draft("1232086", "rivaroxaban 20 MG Oral Tablet", "once daily"),
    "warfarin": Draft("855332", "warfarin sodium 5 MG Oral Tablet", "once daily"),
    "clopidogrel": Draft("309362", "clopidogrel 75 MG Oral Tablet", "once daily"),
    "naproxen": Draft("198014", "naproxen 500 MG Oral Tablet", "twice daily"),
}
