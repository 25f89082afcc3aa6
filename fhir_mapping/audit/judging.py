"""What is wrong, if anything, with one code of each kind."""

import re
from collections.abc import Iterator

from fhir_mapping.audit import resemblance
from fhir_mapping.audit.findings import Finding
from fhir_mapping.drugs import UNIDENTIFIED
from fhir_mapping.facts.codes import NONE, coded, diagnosis_by_name, names_of
from fhir_mapping.facts.devices import IMPLANTS, Device, read_device
from fhir_mapping.facts.medicine_fields import Medication
from fhir_mapping.facts.model import IN_WORDS, Diagnosis, RecordItem, Unmatched
from fhir_mapping.facts.products import read_medication
from fhir_mapping.facts.service_requests import PENDING
from fhir_mapping.facts.unmatched import diagnosis_in_words, says_nothing, unmatched_diagnosis
from fhir_mapping.resources import CodeableConcept, each_of
from fhir_mapping.terminology import Terminology
from fhir_mapping.terminology.systems import NAME, is_placeholder

_RECOGNISABLE = ("snomed", "loinc", "icd10cm", "icd9cm")
# Among the commonest tests in any export. Each resembles one that a score reads, and is not it.
_ANOTHER_TEST = re.compile(r"^(?!.*systolic).*diastolic|\bv?ldl\b|low.density|a1c", re.IGNORECASE)
_ORDERED = frozenset({"palliative_care"}).union(*(each.concepts for each in PENDING.values()))


class Judge:
    """Each method gives the rows for one code, and none if it is read well."""

    def __init__(self, terminology: Terminology) -> None:
        self._terminology = terminology
        self._like_diagnosis = resemblance.diagnoses(terminology)
        self._like_medicine = resemblance.medicines(terminology)
        self._like_observation = resemblance.observations(terminology)

    def condition(self, code: CodeableConcept) -> Iterator[Finding]:
        known = self._terminology
        if coded(code, known):
            return
        if not diagnosis_by_name(code, known) and (words := diagnosis_in_words(code, known)):
            yield self.row("possible", code, words - {IN_WORDS})
        elif rows := list(self.diagnosis(code)):
            yield from rows
        elif not isinstance(kept := unmatched_diagnosis(code, known), Unmatched) or kept.unread_in:
            yield self.row("unread-code", code)

    def diagnosis(self, code: CodeableConcept) -> Iterator[Finding]:
        """Judges the code of a procedure, or of the reason for an order."""
        if coded(code, self._terminology):
            return
        if named := diagnosis_by_name(code, self._terminology):
            yield self.row("name-only", code, named)
        elif like := _like(self._like_diagnosis, code):
            yield self.row("unmapped", code, like)

    def service(self, code: CodeableConcept) -> Iterator[Finding]:
        """Judges a ServiceRequest, from which only a few tests and comfort care are read."""
        if coded(code, self._terminology):
            return
        if named := diagnosis_by_name(code, self._terminology) & _ORDERED:
            yield self.row("name-only", code, named)
        elif like := (_like(self._like_diagnosis, code) | self._like_a_test(code)) & _ORDERED:
            yield self.row("unmapped", code, like)

    def device(self, device: Device) -> Iterator[Finding]:
        types = each_of(device.type)
        names = [
            *(n for each in types for n in names_of(each)),
            *(n.name for n in device.device_name),
        ]
        codings = tuple(coding for each in types for coding in each.coding)
        code = CodeableConcept(codings, next(filter(None, names), None))
        read: list[RecordItem] = []
        read_device(device, self._terminology, read)
        if not read and (like := _like(self._like_diagnosis, code) & IMPLANTS):
            yield self.row("unmapped", code, like)
        for fact in read:
            if isinstance(fact, Diagnosis) and fact.by_name:
                yield self.row("name-only", code, fact.concepts)

    def question(self, code: CodeableConcept) -> Iterator[Finding]:
        """Judges an Observation that gave nothing. In UK records it may be a diagnosis."""
        if like := diagnosis_by_name(code, self._terminology) or self._like_a_test(code):
            yield self.row("unmapped", code, like)

    def unread_result(self, code: CodeableConcept) -> list[Finding]:
        """Judges a result with an unusable code, in a unit that one of our measures has."""
        return list(self.question(code)) or [self.row("unread-code", code)]

    def _like_a_test(self, code: CodeableConcept) -> frozenset[str]:
        is_another = any(map(_ANOTHER_TEST.search, names_of(code)))
        return NONE if is_another else _like(self._like_observation, code)

    def answer(self, code: CodeableConcept) -> Iterator[Finding]:
        by_code = coded(code, self._terminology)
        concepts = by_code or diagnosis_by_name(code, self._terminology)
        if not any(concept.startswith("smoking_") for concept in concepts):
            yield self.row("unknown-answer", code, _like(self._like_diagnosis, code))
        elif not by_code:
            yield self.row("name-only", code, concepts)

    def medicine(self, medication: Medication) -> Iterator[Finding]:
        product, code = read_medication(medication, self._terminology), medication.code
        shown = CodeableConcept(code.coding, next(iter(product.names), None))
        if UNIDENTIFIED in product.concepts:
            yield self.row("unidentified-medicine", shown, _like(self._like_medicine, shown))
        elif product.by_name:
            yield self.row("name-only", shown, product.concepts)
        elif not product.concepts and not coded(code, self._terminology):
            # An exact name that did not match was turned down on purpose, as a cream or a flush.
            like = _like(self._like_medicine, shown)
            if like := like.difference(*map(self._like_medicine.find_exactly, product.names)):
                yield self.row("unmapped", shown, like)

    def systems(self, code: CodeableConcept) -> Iterator[Finding]:
        """Local codes beside a standard one do no harm, and are not reported."""
        known = self._terminology
        if any(known.knows_system(each.system) for each in code.coding if each.code):
            return
        for coding in code.coding:
            if not says_nothing(coding):
                fits = (
                    f"alias of {s}" for s in _RECOGNISABLE if known.concepts(s, coding.code or "")
                )
                yield Finding("unknown-system", coding.system or "(none)", "", "", next(fits, ""))

    def row(self, finding: str, code: CodeableConcept, concepts: frozenset[str] = NONE) -> Finding:
        """Names the code that a site would map: a standard one, else a local one, else the text."""
        name, suggestion = next(iter(names_of(code)), ""), "+".join(sorted(concepts))
        system_name = self._terminology.system_name
        usable = [
            coding
            for coding in code.coding
            if coding.system and not says_nothing(coding)
            if not is_placeholder(system_name(coding.system) or "", coding.code or "")
        ]
        if not usable:
            return Finding(finding, NAME, name, "", suggestion)
        best = min(usable, key=lambda coding: system_name(coding.system) is None)
        return Finding(
            finding, best.system or "", best.code or "", best.display or name, suggestion
        )


def _like(names: resemblance.Resemblance, code: CodeableConcept) -> frozenset[str]:
    return NONE.union(*map(names.find, names_of(code)))
