"""The anticoagulants that a patient takes, as the subjects of rules."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from cds_service.advice.model import Line
from cds_service.advice.rule import About, Case, Input, reads
from cds_service.advice.wording import cited
from fhir_mapping.chart import Chart
from fhir_mapping.drugs import (
    ANTICOAGULANTS,
    DOACS,
    HEPARINS,
    NSAIDS,
    ORAL_ANTICOAGULANTS,
    UNIDENTIFIED,
    VITAMIN_K_ANTAGONISTS,
    drug_name,
)
from fhir_mapping.facts.model import Fact, Medicine
from fhir_mapping.predictors.taking import current, dose_of, intensity
from fhir_mapping.searches import MEDICINES


@dataclass(frozen=True)
class Treatment:
    """One anticoagulant. An order, its issues and a statement of it are one treatment."""

    drug: str
    medicines: tuple[Medicine, ...]
    """Newest first."""
    full_dose: bool

    @property
    def name(self) -> str:
        return drug_name(self.drug)

    @property
    def title(self) -> str:
        return self.name.capitalize()

    @property
    def cited(self) -> tuple[Medicine, ...]:
        return self.medicines[:1]


@dataclass(frozen=True)
class Together:
    """Several treatments as the subject of one finding."""

    treatments: tuple[Treatment, ...]

    @property
    def title(self) -> str:
        return self.treatments[0].title if len(self.treatments) == 1 else "Anticoagulation"

    @property
    def medicines(self) -> tuple[Medicine, ...]:
        return tuple(medicine for each in self.treatments for medicine in each.medicines)

    @property
    def cited(self) -> tuple[Medicine, ...]:
        return tuple(medicine for each in self.treatments for medicine in each.cited)


def is_systemic(medicine: Medicine) -> bool:
    """Whether it is neither a flush for a line, nor a gel or drops."""
    if medicine.concepts.isdisjoint(HEPARINS + NSAIDS):
        return True
    dose = dose_of(medicine)
    return not (dose.flush or dose.topical)


def treatments_in(chart: Chart, with_low_doses: bool) -> list[Treatment]:
    """A dose too low for AF can still cause bleeding, so an order for one is checked too."""
    if chart.edits.get("anticoagulant") is False:
        return []
    treatments = []
    for drug in ANTICOAGULANTS:
        medicines = tuple(filter(is_systemic, current(chart, (drug,))))
        full = tuple(m for m in medicines if intensity(chart, m) == "treatment")
        if full or (medicines and (with_low_doses or chart["anticoagulant"].value)):
            treatments.append(Treatment(drug, full or medicines, bool(full)))
    return treatments


def doubt_about(medicine: Fact) -> Line:
    """Why this entry leaves it unknown whether the patient is anticoagulated."""
    if UNIDENTIFIED in medicine.concepts:
        lead = "Not identified, so may be an anticoagulant"
    elif isinstance(medicine, Medicine) and medicine.status == "unknown":
        lead = "May or may not still be taken"
    else:
        lead = "May or may not be a treatment dose"
    return Line(lead, f"{cited(medicine)}.", (medicine,))


@reads("anticoagulant", "low_dose_anticoagulant", searches=MEDICINES)
def treatments(case: Case) -> list[Treatment]:
    return treatments_in(case.chart, with_low_doses=case.ordering)


def about(
    parameter: str, choose: Callable[[list[Treatment]], Sequence[object]], when_none: str
) -> About:
    """Makes subjects of some of the patient's treatments."""

    def read(case: Case) -> Sequence[object]:
        return choose(case.value_of(treatments))

    return About(parameter, Input(parameter, read, treatments.predictors, MEDICINES), when_none)


def together(chosen: Sequence[Treatment]) -> list[Together]:
    return [Together(tuple(chosen))] if chosen else []


def _each(drugs: tuple[str, ...], when_none: str, full_dose_only: bool = False) -> About:
    def choose(taken: list[Treatment]) -> list[Treatment]:
        return [t for t in taken if t.drug in drugs and (t.full_dose or not full_dose_only)]

    return about("treatment", choose, when_none)


_NONE = "No anticoagulant is taken."
ANTICOAGULATION = about("anticoagulation", together, _NONE)
FULL_ANTICOAGULATION = about(
    "anticoagulation",
    lambda taken: together([treatment for treatment in taken if treatment.full_dose]),
    "No anticoagulant is taken at a treatment dose.",
)
EACH_ANTICOAGULANT = _each(ANTICOAGULANTS, _NONE)
EACH_ORAL_ANTICOAGULANT = _each(ORAL_ANTICOAGULANTS, "No oral anticoagulant is taken.")
EACH_DOAC = _each(DOACS, "No DOAC is taken.")
EACH_FULL_DOSE_DOAC = _each(DOACS, "No DOAC is taken at a treatment dose.", full_dose_only=True)
EACH_VITAMIN_K_ANTAGONIST = _each(VITAMIN_K_ANTAGONISTS, "No vitamin K antagonist is taken.")
