"""The demo's fictional patients."""

import re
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
    "Anticoagulant safety": {
        "af-dose-too-high": "Apixaban at twice the dose on its label",
        "af-mechanical-valve": "Rivaroxaban with a mechanical valve",
        "af-interaction": "Carbamazepine added to rivaroxaban",
        "af-high-inr": "Warfarin, and an INR of 8.6",
        "vte-loading-dose": "A loading dose six weeks after an embolism",
    },
    "Undiagnosed COPD": {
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
    """Returns a patient's Bundle, with every date moved by the same days to suit today."""

    def moved(written: re.Match[bytes]) -> bytes:
        return str(date.fromisoformat(written[0].decode()) + (today - WRITTEN_FOR)).encode()

    bundle: Json = parse(_DATE.sub(moved, (_FOLDER / f"{patient_id}.json").read_bytes()))
    return bundle
