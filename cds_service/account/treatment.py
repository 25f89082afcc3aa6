"""What could be prescribed, and what the record says of each anticoagulant."""

from dataclasses import dataclass

from cds_service.advice import Assessment
from cds_service.advice.model import Prescribing
from cds_service.advice.stroke_prevention.decision import Outcome
from cds_service.advice.stroke_prevention.prescribing import dose_options, prescribing
from cds_service.advice.wording import cited
from fhir_mapping.chart import Chart
from fhir_mapping.drugs import ANTICOAGULANTS, drug_name
from fhir_mapping.facts.model import Medicine
from fhir_mapping.predictors.taking import DrugHistory, State, day_text, history
from fhir_mapping.values import Basis

MOST_ENTRIES = 3
_STATES = {
    State.TAKING: "being taken",
    State.IN_DOUBT: "may or may not still be taken",
    State.HELD: "on hold",
    State.STOPPED: "stopped",
    State.LAPSED: "ran out, with no stop recorded",
}


@dataclass(frozen=True)
class DrugTimeline:
    drug: str
    state: str
    entries: list[str]
    """The entries that the state rests on, newest first."""
    earlier: list[str]
    """The newest of the entries that no longer count."""

    @property
    def line(self) -> str:
        return f"{self.drug}: {self.state}. {'; '.join(self.entries)}."


def options_for(assessment: Assessment) -> Prescribing | None:
    """Returns the dose options for a review, or if treatment has a finding or is being tried."""
    advice = assessment.anticoagulation
    if advice.outcome != Outcome.TREATED:
        return prescribing(assessment, advice)
    in_question = any(each.indicator and not each.is_doubt for each in assessment.findings)
    return dose_options(assessment) if in_question or is_supposed(assessment.chart) else None


def is_supposed(chart: Chart) -> bool:
    """Whether it is an edit, and not the record, that says which anticoagulant is taken."""
    taken = chart["anticoagulant"]
    entries = (*taken.evidence, *chart["low_dose_anticoagulant"].evidence)
    is_proposed = any(isinstance(each, Medicine) and each.kind == "draft" for each in entries)
    return is_proposed or bool(taken.value and taken.basis is Basis.ENTERED)


def timelines(chart: Chart) -> list[DrugTimeline]:
    """Returns a timeline for each anticoagulant mentioned, those being taken first."""
    drugs = {name: history(chart, name) for name in ANTICOAGULANTS}
    return [
        DrugTimeline(
            drug_name(name).capitalize(),
            _state(drug),
            [cited(entry) for entry in drug.entries[:MOST_ENTRIES]],
            [cited(entry) for entry in drug.other_entries(MOST_ENTRIES)],
        )
        for state in _STATES
        for name, drug in drugs.items()
        if drug.state is state
    ]


def _state(drug: DrugHistory) -> str:
    if all(entry.kind == "draft" for entry in drug.entries):
        return "entered by hand, in place of any in the record"
    parts = [_STATES[drug.state] + (f" since {drug.began.text}" if drug.began else "")]
    if drug.dose_began and drug.dose_began != drug.began:
        parts.append(f"at this dose since {drug.dose_began.text}")
    if drug.supply_ran_out:
        parts.append(f"supplied until {day_text(drug.supply_ran_out)}")
    return ", ".join(parts)
