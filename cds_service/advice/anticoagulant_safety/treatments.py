"""The anticoagulants that a patient takes, as the subjects of rules."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from cds_service.advice.anticoagulant_safety.labels.model import Dosing, Indication
from cds_service.advice.model import Line
from cds_service.advice.rule import About, Case, Input, Verdict, not_checked, reads
from cds_service.advice.wording import cited
from fhir_mapping.chart import Chart
from fhir_mapping.dates import parse_when
from fhir_mapping.drugs import (
    ANTICOAGULANTS,
    DOACS,
    ORAL_ANTICOAGULANTS,
    UNIDENTIFIED,
    VITAMIN_K_ANTAGONISTS,
    drug_name,
)
from fhir_mapping.facts.model import Fact, Medicine
from fhir_mapping.predictors.taking import DrugHistory, State, dose_of, history, intensity
from fhir_mapping.searches import MEDICINES
from fhir_mapping.timeline import latest

UNNAMED = "anticoagulant"
"""Stands for the drug when a clinician says that one is taken, and not which."""


@dataclass(frozen=True, eq=False)
class Treatment:
    """One anticoagulant. An order, its issues and a statement of it are one treatment."""

    drug: str
    medicines: tuple[Medicine, ...]
    """The entries for the drug, newest first."""
    full_dose: bool
    history: DrugHistory
    dose: Dosing | None = None
    """The dose of a DOAC, if its newest entries give one and agree."""
    given_for: Indication | None = None
    """Set only for a treatment that is being considered. Otherwise the record says."""

    @property
    def name(self) -> str:
        return drug_name(self.drug)

    @property
    def title(self) -> str:
        return self.name.capitalize()

    @property
    def cited(self) -> tuple[Medicine, ...]:
        return self.medicines[:1]

    @property
    def is_less_than_daily(self) -> bool:
        """Whether its newest entries are for every other day, or for longer intervals."""
        newest = latest(self.medicines)
        return bool(newest) and all(dose_of(entry).less_than_daily for entry in newest)

    @property
    def is_draft(self) -> bool:
        return any(medicine.kind == "draft" for medicine in self.medicines)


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


def treatments_in(chart: Chart) -> list[Treatment]:
    """Returns the anticoagulants taken at any dose, since a low one can still cause bleeding."""
    said_to_take = chart.edits.get("anticoagulant")
    if said_to_take is False:
        return []
    recorded = (drug for drug in ANTICOAGULANTS if drug in chart.record.facts)
    taken = [_recorded(chart, d) for d in recorded if history(chart, d).state is State.TAKING]
    if said_to_take and not taken:
        return [Treatment(UNNAMED, (), True, history(chart, UNNAMED))]
    return taken


def _recorded(chart: Chart, drug: str) -> Treatment:
    timeline = history(chart, drug)
    full = tuple(entry for entry in timeline.entries if intensity(chart, entry) == "treatment")
    is_mixed = 0 < len(full) < len(timeline.entries)
    read = timeline.dose if drug in DOACS and not is_mixed else None
    dose = Dosing(read.each_mg, read.per_day) if read and read.each_mg and read.per_day else None
    return Treatment(drug, full or timeline.entries, bool(full), timeline, dose)


def in_doubt(chart: Chart, drugs: tuple[str, ...]) -> list[Treatment]:
    """Returns those of these drugs whose entries conflict, or do not say whether they go on."""
    if "anticoagulant" in chart.edits:
        return []
    recorded = (drug for drug in drugs if drug in chart.record.facts)
    return [_recorded(chart, d) for d in recorded if history(chart, d).state is State.IN_DOUBT]


def draft_of(chart: Chart, drug: str) -> Medicine:
    """Returns an entry, with no dose, for a drug that would start today."""
    today = parse_when(chart.as_of.isoformat())
    name = drug_name(drug)
    return Medicine(frozenset({drug}), "", f"Proposed: {name}", today, "active", kind="draft")


def supposed(chart: Chart, drug: str, indication: Indication) -> Treatment:
    return Treatment(drug, (draft_of(chart, drug),), True, history(chart, drug), None, indication)


def doubt_about(medicine: Fact) -> Line:
    """Says why this entry leaves it unknown whether the patient is anticoagulated."""
    if UNIDENTIFIED in medicine.concepts:
        lead = "Not identified, so may be an anticoagulant"
    elif isinstance(medicine, Medicine) and medicine.status == "unknown":
        lead = "May or may not still be taken"
    else:
        lead = "May or may not be a treatment dose"
    return Line(lead, f"{cited(medicine)}.", (medicine,))


@reads("anticoagulant", "low_dose_anticoagulant", searches=MEDICINES)
def treatments(case: Case) -> list[Treatment]:
    return treatments_in(case.chart)


@reads()
def taken_before(case: Case) -> dict[str, Treatment]:
    """Returns the treatments by drug, as they were before any draft order."""
    return {each.drug: each for each in case.value_of(treatments) if not each.is_draft}


@reads()
def ruled_out(case: Case) -> dict[str, str]:
    """Returns the drugs that the rules so far have ruled out, each with the first reason."""
    reasons: dict[str, str] = {}
    for check in case.checks:
        for finding in check.findings:
            for drug in finding.drugs_ruled_out:
                reasons.setdefault(drug, finding.rules_out)
    return reasons


_WHICH_DRUG = not_checked("It is not known which anticoagulant is taken.")


def about(
    parameter: str,
    choose: Callable[[list[Treatment]], Sequence[object]],
    when_none: str,
    any_drug: bool = False,
) -> About:
    """Makes subjects of some of the patient's treatments. Unless the rules that use it hold for
    `any_drug`, they are not checked when the drug is unnamed."""

    def read(case: Case) -> Sequence[object] | Verdict:
        taken = case.value_of(treatments)
        return _WHICH_DRUG if taken and taken[0].drug == UNNAMED and not any_drug else choose(taken)

    return About(parameter, Input(parameter, read, treatments.predictors, MEDICINES), when_none)


def together(chosen: Sequence[Treatment]) -> list[Together]:
    return [Together(tuple(chosen))] if chosen else []


def _each(drugs: tuple[str, ...], when_none: str, full_dose_only: bool = False) -> About:
    def choose(taken: list[Treatment]) -> list[Treatment]:
        return [t for t in taken if t.drug in drugs and (t.full_dose or not full_dose_only)]

    return about("treatment", choose, when_none)


_NONE = "No anticoagulant is taken."
ANTICOAGULATION = about("anticoagulation", together, _NONE, any_drug=True)
FULL_ANTICOAGULATION = about(
    "anticoagulation",
    lambda taken: together([treatment for treatment in taken if treatment.full_dose]),
    "No anticoagulant is taken at a treatment dose.",
    any_drug=True,
)
ORAL_OR_FULL_ANTICOAGULATION = about(
    "anticoagulation",
    lambda taken: together([t for t in taken if t.full_dose or t.drug in ORAL_ANTICOAGULANTS]),
    "No anticoagulant is taken by mouth or at a treatment dose.",
    any_drug=True,
)
EACH_ANTICOAGULANT = _each(ANTICOAGULANTS, _NONE)
EACH_ORAL_ANTICOAGULANT = _each(ORAL_ANTICOAGULANTS, "No oral anticoagulant is taken.")
EACH_DOAC = _each(DOACS, "No DOAC is taken.")
EACH_FULL_DOSE_DOAC = _each(DOACS, "No DOAC is taken at a treatment dose.", full_dose_only=True)
EACH_VITAMIN_K_ANTAGONIST = _each(VITAMIN_K_ANTAGONISTS, "No vitamin K antagonist is taken.")
