"""The chart that stands beside the cards: the record, as the engine read it."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace

import msgspec

from cds_service.demo.entries import Line, line_of
from cds_service.fire.records import Json, Records
from fhir_mapping.chart import Chart
from fhir_mapping.decoding import decode
from fhir_mapping.drugs import ANTICOAGULANTS, drug_name
from fhir_mapping.facts.model import Fact, Measurement, Medicine
from fhir_mapping.predictors import PREDICTORS
from fhir_mapping.predictors.taking import DrugHistory, State, day_text, history, is_systemic
from fhir_mapping.reader import Reader, joined
from fhir_mapping.record import Record
from fhir_mapping.terminology import default_terminology

_MEDICINES = (
    "MedicationRequest",
    "MedicationStatement",
    "MedicationDispense",
    "MedicationAdministration",
)
_SECTIONS = {
    "Problems": ("Condition",),
    "Medicines": _MEDICINES,
    "Allergies": ("AllergyIntolerance",),
    "Orders": ("ServiceRequest",),
    "Results": ("Observation",),
    "Procedures and devices": ("Procedure", "Device"),
    "Family history": ("FamilyMemberHistory",),
    "Risk assessments": ("RiskAssessment",),
}
_ALWAYS_SHOWN = ("Problems", "Medicines")
_LISTED_IN_FULL = ("Orders", "Risk assessments")
_MOST_CITED = 3
"""How many of the entries that one predictor rests on are sure to be shown."""
_STATES = {
    State.TAKING: "taking",
    State.IN_DOUBT: "may be taking",
    State.HELD: "on hold",
    State.STOPPED: "stopped",
    State.LAPSED: "ended",
}


@dataclass(frozen=True)
class DrugTimeline:
    name: str
    state: str
    lines: list[Line]
    """Its orders, statements, dispenses and doses given, newest first."""


def as_record(resources: Iterable[Json], patient_id: str) -> Record:
    """Returns the record that the engine reads from these resources."""
    reader = Reader(default_terminology())
    bundle = {"resourceType": "Bundle", "entry": [{"resource": each} for each in resources]}
    reader.add(decode(msgspec.json.encode(bundle)))
    return Record(patient_id, joined(reader.items[patient_id], reader.products))


def patient_alone(records: Records, patient_id: str) -> Record:
    found = records.resolve(f"Patient/{patient_id}")
    return as_record([found.resource] if found else [], patient_id)


def name_in(record: Record) -> str:
    return (record.person and record.person.name) or "Unnamed patient"


def current_medicines(chart: Chart) -> dict[str, str]:
    """The names, by reference, of the medicines that an order could take the place of."""
    references: dict[str, str] = {}
    for drug in _drugs(chart):
        for entry in drug.entries if drug.state in (State.TAKING, State.IN_DOUBT) else ():
            references.setdefault(entry.label, entry.reference)
    return {reference: label for label, reference in sorted(references.items())}


def _drugs(chart: Chart) -> list[DrugHistory]:
    return [
        history(chart, concept) for concept in chart.record.facts if concept.startswith("drug_")
    ]


class ChartSummary:
    """The record's entries, each with the date and the note that the engine gave it."""

    def __init__(self, records: Records, chart: Chart) -> None:
        self._records, self._chart = records, chart
        self._facts: dict[str, Fact] = {
            fact.reference: fact for facts in chart.record.facts.values() for fact in facts
        }
        self._taken: set[str] = set()
        for drug in _drugs(chart):
            # These copies say what the drug's timeline made of each entry.
            weighed = (*drug.other_entries(len(self._facts)), *drug.entries)
            self._facts.update({entry.reference: entry for entry in weighed})
            if drug.state in (State.TAKING, State.IN_DOUBT):
                self._taken.update(entry.reference for entry in drug.entries)
        values = [chart[name] for name in PREDICTORS]
        self._cited = {f.reference for value in values for f in value.evidence[:_MOST_CITED]}

    def anticoagulants(self) -> list[DrugTimeline]:
        """Those that the record mentions, with any that is being taken first."""
        drugs = {concept: history(self._chart, concept) for concept in ANTICOAGULANTS}
        return [
            DrugTimeline(drug_name(concept), _state_text(drug), self._entries_for(concept))
            for state in _STATES
            for concept, drug in drugs.items()
            if drug.state is state
        ]

    def sections(self) -> dict[str, list[Line]]:
        """All but the anticoagulants. What the advice can rest on comes first."""
        on_timelines = {line.reference for drug in self.anticoagulants() for line in drug.lines}
        found = {}
        for title, kinds in _SECTIONS.items():
            lines = _newest_first(
                self._line(entry.resource)
                for entry in self._records
                if entry.resource["resourceType"] in kinds and entry.reference not in on_timelines
            )
            lines = lines if title in _LISTED_IN_FULL else self._without_repeats(lines)
            if kinds is _MEDICINES and on_timelines:
                title = "Other medicines"
            if lines or title in _ALWAYS_SHOWN:
                found[title] = lines
        return found

    def _entries_for(self, concept: str) -> list[Line]:
        references = sorted({fact.reference for fact in self._chart.record.facts[concept]})
        entries = filter(None, map(self._records.resolve, references))
        return _newest_first(self._line(entry.resource) for entry in entries)

    def _line(self, resource: Json) -> Line:
        line = line_of(resource, self._records)
        fact = self._facts.get(line.reference)
        if not fact:
            is_saved = resource["resourceType"] == "RiskAssessment"
            return line if is_saved else replace(line, notes=(*line.notes, "not assessed"))
        notes = [fact.note or ""]
        # The engine's note on a prescription replaces its status, and on the rest may repeat it.
        if resource.get("doNotPerform") or not (isinstance(fact, Medicine) and fact.note):
            notes[:0] = [own for own in line.notes if own not in notes[0]]
        if isinstance(fact, Medicine) and not is_systemic(fact):
            notes.append("not systemic")
        elif not self._chart.has_happened(fact.when):
            notes.append("dated in the future")
        elif "pending" in notes and line.reference not in self._cited:
            notes.append("not counted")
        return replace(line, notes=tuple(filter(None, notes)), when=fact.when)

    def _without_repeats(self, lines: list[Line]) -> list[Line]:
        """Under each name, the newest entry, the newest that was read, and any that count."""
        by_name: defaultdict[str, list[Line]] = defaultdict(list)
        for line in lines:
            fact = self._facts.get(line.reference)
            by_name[fact.label if isinstance(fact, Measurement) else line.label].append(line)
        groups = []
        for same in by_name.values():
            read = [line for line in same if line.reference in self._facts]
            shown = {same[0], *read[:1], *filter(self._counts, same)}
            groups.append([line for line in same if line in shown])
        groups.sort(key=lambda same: all(line.reference not in self._facts for line in same))
        groups.sort(key=lambda same: not any(map(self._counts, same)))
        return [line for same in groups for line in same]

    def _counts(self, line: Line) -> bool:
        return line.reference in self._cited or line.reference in self._taken


def _newest_first(lines: Iterable[Line]) -> list[Line]:
    return sorted(lines, key=lambda line: -line.when.start if line.when else float("inf"))


def _state_text(drug: DrugHistory) -> str:
    parts = [_STATES[drug.state] + (f" since {drug.began.text}" if drug.began else "")]
    if drug.supply_ran_out:
        parts.append(f"supplied until {day_text(drug.supply_ran_out)}")
    return ", ".join(parts)
