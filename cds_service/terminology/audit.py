"""Finds what the mapping would miss, or match only by name, in a site's records.

Every decision is made by the functions that an assessment uses.
"""

import re
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from cds_service.terminology import resemblance
from fhir_mapping.bundles import Bundle, Entry, Resource
from fhir_mapping.decoding import decode
from fhir_mapping.drugs import UNIDENTIFIED
from fhir_mapping.facts.codes import NONE, coded, diagnosis_by_name, id_in, names_of
from fhir_mapping.facts.diagnoses import Condition, Procedure
from fhir_mapping.facts.measurements import read_value
from fhir_mapping.facts.medicine_fields import Medication, MedicationUse
from fhir_mapping.facts.observation_fields import Component, Observation
from fhir_mapping.facts.products import read_medication
from fhir_mapping.facts.units import MEASURES
from fhir_mapping.resources import CodeableConcept, Coding, Reference, Unreadable
from fhir_mapping.terminology import Terminology
from fhir_mapping.terminology.systems import NAME, is_placeholder

FINDINGS = {
    "unidentified-medicine": "No standard code or readable name, so treatment is unknown",
    "unmapped": "In no map, though its name resembles a concept",
    "unknown-answer": "A smoking status that sets nothing",
    "unknown-unit": "A measurement that is left out because of its unit",
    "name-only": "Matched by name and not by code",
    "unknown-system": "Coded only in a system that no map covers",
}
# Systems whose codes say only that there is no code.
_NO_CODE = ("data-absent-reason", "NullFlavor", "absent-unknown")
_RECOGNISABLE = ("snomed", "loinc", "icd10cm", "icd9cm")
# Among the commonest tests in any export. Each resembles one that a score reads, and is not it.
_ANOTHER_TEST = re.compile(r"^(?!.*systolic).*diastolic|\bv?ldl\b|low.density|a1c", re.IGNORECASE)


class Finding(NamedTuple):
    finding: str
    system: str
    code: str
    display: str
    suggestion: str


class Audit:
    """Counts the distinct codes that it is given, and judges each of them once."""

    def __init__(self, terminology: Terminology) -> None:
        self.resources = 0
        self.unreadable: Counter[str] = Counter()
        self._terminology = terminology
        self._diagnoses: Counter[CodeableConcept] = Counter()
        self._questions: Counter[CodeableConcept] = Counter()
        self._answers: Counter[CodeableConcept] = Counter()
        self._medications: Counter[Medication] = Counter()
        self._medication_ids: set[str] = set()
        self._references: Counter[tuple[str, Medication]] = Counter()
        self._units: Counter[Finding] = Counter()
        self._like_diagnosis = resemblance.diagnoses(terminology)
        self._like_medicine = resemblance.medicines(terminology)
        self._like_observation = resemblance.observations(terminology)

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
        """In the order of FINDINGS, and then the most frequent first."""
        medications = self._medications.copy()
        for (target, medication), count in self._references.items():
            if target not in self._medication_ids:
                medications[medication] += count
        found = self._units.copy()
        for judge, codes in (
            (self._diagnosis, self._diagnoses),
            (self._question, self._questions),
            (self._answer, self._answers),
        ):
            for code, count in codes.items():
                found.update(dict.fromkeys((*judge(code), *self._systems(code)), count))
        for medication, count in medications.items():
            rows = (*self._medicine(medication), *self._systems(medication.code))
            found.update(dict.fromkeys(rows, count))
        order = list(FINDINGS)
        merged = _merged(found)
        return sorted(
            merged.items(), key=lambda row: (order.index(row[0].finding), -row[1], row[0])
        )

    def _count(self, resource: Resource, full_url: str | None) -> None:
        match resource:
            case Observation():
                self._count_result(resource)
                for component in resource.component:
                    self._count_result(component)
            case Condition() | Procedure():
                self._diagnoses[resource.code] += 1
            case Medication():
                self._medication_ids.update(map(id_in, filter(None, (resource.id, full_url))))
                self._medications[resource] += 1
            case MedicationUse():
                self._count_use(resource)

    def _count_result(self, result: Observation | Component) -> None:
        self._questions[result.code] += 1
        concepts = coded(result.code, self._terminology)
        for measure in filter(None, map(MEASURES.get, concepts)):
            match read_value(measure, result, self._terminology):
                case (*_, str(unit), "unknown unit" | "no unit"):
                    self._units[
                        Finding("unknown-unit", "", unit or "(none)", measure.name, "")
                    ] += 1
        if "obs_smoking_status" in concepts:
            if result.value_codeable_concept:
                self._answers[result.value_codeable_concept] += 1
            elif result.value_string:
                self._answers[CodeableConcept(text=result.value_string)] += 1

    def _count_use(self, use: MedicationUse) -> None:
        """A Medication that is in the export is judged itself, and its references are not."""
        code, link = use.medication_codeable_concept, use.medication_reference or Reference()
        named = Medication(code=CodeableConcept(code.coding, code.text or link.display))
        if not link.reference:
            self._medications[named] += 1
        elif link.reference.startswith("#"):
            contained = (
                each
                for each in map(decode, use.contained)
                if isinstance(each, Medication)
                and (each.id or "").removeprefix("#") == link.reference[1:]
            )
            self._medications[next(contained, named)] += 1
        else:
            self._references[id_in(link.reference), named] += 1

    def _diagnosis(self, code: CodeableConcept) -> Iterator[Finding]:
        if coded(code, self._terminology):
            return
        if named := diagnosis_by_name(code, self._terminology):
            yield self._row("name-only", code, named)
        elif like := _like(self._like_diagnosis, code):
            yield self._row("unmapped", code, like)

    def _question(self, code: CodeableConcept) -> Iterator[Finding]:
        """An Observation is matched by code alone, and in UK records may be a diagnosis."""
        if not coded(code, self._terminology):
            like = diagnosis_by_name(code, self._terminology)
            if not like and not any(map(_ANOTHER_TEST.search, names_of(code))):
                like = _like(self._like_observation, code)
            if like:
                yield self._row("unmapped", code, like)

    def _answer(self, code: CodeableConcept) -> Iterator[Finding]:
        by_code = coded(code, self._terminology)
        concepts = by_code or diagnosis_by_name(code, self._terminology)
        if not any(concept.startswith("smoking_") for concept in concepts):
            yield self._row("unknown-answer", code, _like(self._like_diagnosis, code))
        elif not by_code:
            yield self._row("name-only", code, concepts)

    def _medicine(self, medication: Medication) -> Iterator[Finding]:
        product, code = read_medication(medication, self._terminology), medication.code
        shown = CodeableConcept(code.coding, next(iter(product.names), None))
        if UNIDENTIFIED in product.concepts:
            yield self._row("unidentified-medicine", shown, _like(self._like_medicine, shown))
        elif product.by_name:
            yield self._row("name-only", shown, product.concepts)
        elif not product.concepts and not coded(code, self._terminology):
            # An exact name that did not match was turned down on purpose, as a cream or a flush.
            like = _like(self._like_medicine, shown)
            if like := like.difference(*map(self._like_medicine.find_exactly, product.names)):
                yield self._row("unmapped", shown, like)

    def _systems(self, code: CodeableConcept) -> Iterator[Finding]:
        """Local codes beside a standard one do no harm, and are not reported."""
        known = self._terminology
        if any(known.knows_system(each.system) for each in code.coding if each.code):
            return
        for coding in code.coding:
            if coding.code and not _says_nothing(coding):
                fits = (f"alias of {s}" for s in _RECOGNISABLE if known.concepts(s, coding.code))
                yield Finding("unknown-system", coding.system or "(none)", "", "", next(fits, ""))

    def _row(self, finding: str, code: CodeableConcept, concepts: frozenset[str]) -> Finding:
        """Names the code that a site would map: a standard one, else a local one, else the text."""
        name, suggestion = next(iter(names_of(code)), ""), "+".join(sorted(concepts))
        system_name = self._terminology.system_name
        usable = [
            coding
            for coding in code.coding
            if coding.system and coding.code and not _says_nothing(coding)
            if not is_placeholder(system_name(coding.system) or "", coding.code)
        ]
        if not usable:
            return Finding(finding, NAME, name, "", suggestion)
        best = min(usable, key=lambda coding: system_name(coding.system) is None)
        return Finding(
            finding, best.system or "", best.code or "", best.display or name, suggestion
        )


def _like(names: resemblance.Resemblance, code: CodeableConcept) -> frozenset[str]:
    return NONE.union(*map(names.find, names_of(code)))


def _says_nothing(coding: Coding) -> bool:
    return any(marker in (coding.system or "") for marker in _NO_CODE)


def _merged(found: Counter[Finding]) -> Counter[Finding]:
    """One row for each code, system or measure's unit, with its commonest wording."""
    kept: dict[tuple[str, ...], Finding] = {}
    merged: Counter[Finding] = Counter()
    for row in sorted(found, key=lambda row: (not row.suggestion, -found[row], row)):
        key = row if row.finding == "unknown-unit" else row[:3]
        merged[kept.setdefault(key, row)] += found[row]
    return merged
