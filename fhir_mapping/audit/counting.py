"""Counts the distinct codes in a site's records, so that each is judged once."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable

from fhir_mapping.audit.findings import Finding, in_order
from fhir_mapping.audit.judging import Judge
from fhir_mapping.bundles import Bundle, Entry, Resource
from fhir_mapping.facts.codes import coded, id_in
from fhir_mapping.facts.devices import Device
from fhir_mapping.facts.diagnoses import Condition, Procedure
from fhir_mapping.facts.encounters import Encounter, read_encounter
from fhir_mapping.facts.measurements import read_value
from fhir_mapping.facts.medicine_fields import (
    Medication,
    MedicationAdministration,
    MedicationUse,
    contained_medications,
)
from fhir_mapping.facts.medicines import is_known_by_its_order
from fhir_mapping.facts.model import Fact, RecordItem, Unmatched, Visit
from fhir_mapping.facts.named_results import result_by_name, searches_with_unit_of
from fhir_mapping.facts.observation_fields import Component, Observation
from fhir_mapping.facts.observations import observation_reader
from fhir_mapping.facts.service_requests import ServiceRequest
from fhir_mapping.facts.units import MEASURES
from fhir_mapping.facts.unmatched import readable_code
from fhir_mapping.resources import CodeableConcept, Reference, Unreadable, each_of
from fhir_mapping.sources.search_codes import export_codes
from fhir_mapping.terminology import Terminology

_Judgement = Callable[[CodeableConcept], Iterable[Finding]]


class Audit:
    def __init__(self, terminology: Terminology) -> None:
        self.resources = 0
        self.observations = 0
        self.lost_by_filter = 0
        """The Observations that matter and that an export filtered by code could leave out."""
        self.unreadable: Counter[str] = Counter()
        self._terminology = terminology
        self._judge = Judge(terminology)
        self._filter = {code for _, code in export_codes(terminology)}
        self._read_observation = observation_reader(None)
        self._codes: defaultdict[_Judgement, Counter[CodeableConcept]] = defaultdict(Counter)
        self._devices: Counter[Device] = Counter()
        self._medications: Counter[Medication] = Counter()
        self._medication_ids: set[str] = set()
        self._references: Counter[tuple[str, Medication]] = Counter()
        self._rows: Counter[Finding] = Counter()

    def add(self, resource: Resource, origin: str) -> None:
        pending = [Entry(None, resource)]
        while pending:
            entry = pending.pop()
            if isinstance(entry.resource, Bundle):
                pending += entry.resource.entry
            elif isinstance(entry.resource, Unreadable):
                self.unreadable[f"{origin}: {entry.resource.cause}"] += 1
            elif entry.resource:
                self.resources += 1
                self._count(entry.resource, entry.full_url)

    def findings(self) -> list[tuple[Finding, int]]:
        """Each row, with the number of entries that it is about."""
        judge, found = self._judge, self._rows.copy()
        for judgement, codes in self._codes.items():
            for code, count in codes.items():
                found.update(dict.fromkeys(judgement(code), count))
        for device, count in self._devices.items():
            found.update(dict.fromkeys(judge.device(device), count))
        medications = self._medications.copy()
        for (target, medication), count in self._references.items():
            if target not in self._medication_ids:
                medications[medication] += count
        for medication, count in medications.items():
            rows = (*judge.medicine(medication), *judge.systems(medication.code))
            found.update(dict.fromkeys(rows, count))
        return in_order(found)

    def _note(self, code: CodeableConcept, *judgements: _Judgement) -> None:
        for judgement in judgements:
            self._codes[judgement][code] += 1

    def _count(self, resource: Resource, full_url: str | None) -> None:
        judge = self._judge
        match resource:
            case Observation():
                self._count_observation(resource)
            case Condition():
                self._note(resource.code, judge.condition, judge.systems)
            case Procedure():
                self._note(resource.code, judge.diagnosis, judge.systems)
            case ServiceRequest():
                self._note(resource.code, judge.service, judge.systems)
                self._count_reasons(resource.reason_code)
            case Device():
                self._devices[Device(type=resource.type, device_name=resource.device_name)] += 1
            case Encounter():
                self._count_encounter(resource)
            case Medication():
                self._medication_ids.update(map(id_in, filter(None, (resource.id, full_url))))
                self._medications[resource] += 1
            case MedicationAdministration() if is_known_by_its_order(resource, self._terminology):
                pass
            case MedicationUse():
                self._count_use(resource)
                self._count_reasons(resource.reason_code)

    def _count_reasons(self, reasons: tuple[CodeableConcept, ...] | CodeableConcept) -> None:
        for reason in each_of(reasons):
            self._note(reason, self._judge.diagnosis)

    def _count_encounter(self, encounter: Encounter) -> None:
        read: list[RecordItem] = []
        read_encounter(encounter, self._terminology, read)
        if any(isinstance(visit, Visit) and visit.setting is None for visit in read):
            kind = encounter.class_coding()
            code, display = kind.code or "(none)", kind.display or ""
            self._rows[Finding("unknown-class", kind.system or "", code, display, "")] += 1

    def _count_observation(self, found: Observation) -> None:
        self.observations += 1
        self._count_result(found)
        for component in found.component:
            self._count_result(component)
        # The filter asks for bare codes, and keeps whatever is undated or has no quantity. It also
        # keeps the categories other than laboratory and vital signs, so this errs towards a loss.
        may_be_filtered = found.value_quantity is not None and found.dates()[1]
        if may_be_filtered and not any(each.code in self._filter for each in found.code.coding):
            read: list[RecordItem] = []
            self._read_observation(found, self._terminology, read)
            if any(map(_matters, read)):
                self.lost_by_filter += 1
                self._rows[self._judge.row("lost-by-filter", found.code)] += 1

    def _count_result(self, result: Observation | Component) -> None:
        code, known, judge = result.code, self._terminology, self._judge
        self._note(code, judge.systems)
        concepts = coded(code, known)
        if not concepts:
            is_readable = readable_code(code, known) is not None
            if not is_readable and (concepts := result_by_name(result, known)):
                self._rows[judge.row("name-only", code, concepts)] += 1
            elif not is_readable and searches_with_unit_of(result):
                self._note(code, judge.unread_result)
            else:
                self._note(code, judge.question)
        for measure in filter(None, map(MEASURES.get, concepts)):
            match read_value(measure, result, known):
                case (*_, str(unit), "unknown unit" | "no unit"):
                    self._rows[Finding("unknown-unit", "", unit or "(none)", measure.name, "")] += 1
        if "obs_smoking_status" in concepts:
            if result.value_codeable_concept:
                self._note(result.value_codeable_concept, judge.answer, judge.systems)
            elif result.value_string:
                self._note(CodeableConcept(text=result.value_string), judge.answer)

    def _count_use(self, use: MedicationUse) -> None:
        """A Medication that is in the export is judged itself, and its references are not."""
        code, link = use.medication_codeable_concept, use.medication_reference or Reference()
        named = Medication(code=CodeableConcept(code.coding, code.text or link.display))
        if not link.reference:
            self._medications[named] += 1
        elif link.reference.startswith("#"):
            contained = (
                each
                for each in contained_medications(use)
                if (each.id or "").removeprefix("#") == link.reference[1:]
            )
            self._medications[next(contained, named)] += 1
        else:
            self._references[id_in(link.reference), named] += 1


def _matters(item: RecordItem) -> bool:
    """Whether it is a fact, or a result that could not be read and might have been one."""
    return isinstance(item, Fact) or (isinstance(item, Unmatched) and bool(item.unread_in))
