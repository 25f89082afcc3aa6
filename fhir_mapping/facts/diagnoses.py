"""Conditions, and Procedures that were done."""

import re
from contextlib import suppress
from typing import Literal

from msgspec import Raw, json

from fhir_mapping.dates import date_in_words, parse_when
from fhir_mapping.facts.af_hints import may_name_af, read_af_hint, texts_of_notes
from fhir_mapping.facts.certainty import EXCLUDED, PAST, SUSPECTED, DiagnosisCode, certainty_of
from fhir_mapping.facts.codes import (
    NEVER_TRUE,
    OVER,
    POSSIBLE,
    category_codes,
    coded,
    diagnosis_by_name,
    has_standard_coding,
    id_in,
    label_of,
    names_of,
    reference_to,
    status_of,
)
from fhir_mapping.facts.history import allergy_concepts
from fhir_mapping.facts.linking import PAST_EVENT
from fhir_mapping.facts.model import IN_WORDS, Diagnosis, RecordItem, Unmatched
from fhir_mapping.facts.notices import unreadable_date
from fhir_mapping.facts.refusals import read_refused_therapy
from fhir_mapping.facts.unmatched import diagnosis_in_words, unmatched_diagnosis
from fhir_mapping.json_errors import NOT_JSON
from fhir_mapping.resources import (
    NO_CODE,
    NO_PERIOD,
    NO_SUBJECT,
    Clinical,
    CodeableConcept,
    Dates,
    Element,
    Period,
    Quantity,
    Status,
    Subject,
)
from fhir_mapping.searches import CONDITIONS, PROCEDURES
from fhir_mapping.terminology import Terminology

_DONE = ("completed", "in-progress", "unknown", "")
_SEVERITY_CODES = {"255604002": "mild", "6736007": "moderate", "24484000": "severe"}
_SEVERITY = re.compile(r"\b(mild|moderate|severe)\b")


class _DateExtension(Element, frozen=True):
    url: str = ""
    value_date_time: str | None = None


_decode_extensions = json.Decoder(list[_DateExtension]).decode


class Condition(Clinical, frozen=True):
    extension: Raw = Raw()
    note: Raw = Raw()
    clinical_status: Status = None
    verification_status: Status = None
    category: tuple[CodeableConcept, ...] | CodeableConcept = ()
    severity: CodeableConcept = NO_CODE
    code: DiagnosisCode = DiagnosisCode()
    onset_date_time: str | None = None
    onset_period: Period = NO_PERIOD
    onset_age: Quantity | None = None
    onset_string: str | None = None
    abatement_date_time: str | None = None
    recorded_date: str | None = None
    asserted_date: str | None = None
    encounter: Subject = NO_SUBJECT
    context: Subject = NO_SUBJECT  # STU3's name for it

    def dates(self) -> Dates:
        onset = self.onset_date_time or self.onset_period.start
        return self.written(), onset

    def written(self) -> str | None:
        """When it was recorded. US Core may give STU3's `assertedDate` as an extension."""
        if (given := self.recorded_date or self.asserted_date) or not self.extension:
            return given
        with suppress(*NOT_JSON):
            for extension in _decode_extensions(self.extension):
                if extension.url.endswith("/condition-assertedDate"):
                    return extension.value_date_time
        return None


def read_condition(found: Condition, terminology: Terminology, out: list[RecordItem]) -> None:
    code = found.code
    by_code = coded(code, terminology)
    concepts = by_code or diagnosis_by_name(code, terminology)
    concepts = concepts or diagnosis_in_words(code, terminology)
    words = code.text or (code.coding[0].display if code.coding else None)
    if (found.note or (words and may_name_af(words))) and "atrial_fibrillation" not in concepts:
        _read_hints(found, words or "", terminology, out)
    other = None if concepts else unmatched_diagnosis(code, terminology)
    # Nothing more need be read of the commonest kind: a sound code for some other diagnosis.
    if isinstance(other, Unmatched) and not other.unread_in:
        out.append(other)
        return
    clinical, verification = status_of(found.clinical_status), status_of(found.verification_status)
    letter = certainty_of(code)
    if verification in NEVER_TRUE or clinical in NEVER_TRUE or letter == EXCLUDED:
        return
    if other:
        out.append(other)
        return
    reference = reference_to(found)

    onset = found.onset_date_time or found.onset_period.start or found.onset_period.end
    written = found.written()
    began, recorded = parse_when(onset), parse_when(written)
    if (onset and not began) or (written and not recorded):
        out.append(unreadable_date(reference, CONDITIONS))
    began = began or date_in_words(found.onset_string)
    vague_onset = None if began else _vague_onset(found)
    if vague_onset or letter == PAST:
        concepts |= {PAST_EVENT}
    if "mitral_stenosis" in concepts:
        concepts = _graded(concepts, found)
    if "anticoagulant_problem" in concepts:
        concepts |= allergy_concepts(code, terminology, only_if_named=True)
    doubt = verification if verification in POSSIBLE else "suspected" if letter == SUSPECTED else ""
    if doubt:
        concepts -= {IN_WORDS}
    out.append(
        Diagnosis(
            concepts,
            reference,
            label_of(code, terminology),
            began or recorded,
            recorded if began else None,
            status=doubt or (clinical if clinical in OVER else None),
            certain=not doubt and IN_WORDS not in concepts,
            by_name=not by_code,
            category=_category(found),
            abated=parse_when(found.abatement_date_time),
            encounter=None if began else _encounter_id(found),
            vague_onset=vague_onset,
        )
    )


def _read_hints(
    found: Condition, words: str, terminology: Terminology, out: list[RecordItem]
) -> None:
    statuses = (status_of(found.clinical_status), status_of(found.verification_status))
    if certainty_of(found.code) != EXCLUDED and not any(each in NEVER_TRUE for each in statuses):
        read_af_hint(found, "\n".join((words, *texts_of_notes(found.note))), terminology, out)


def _category(found: Condition) -> Literal["problem", "encounter"] | None:
    categories = category_codes(found.category)
    if "problem-list-item" in categories:
        return "problem"
    return "encounter" if "encounter-diagnosis" in categories else None


def _vague_onset(found: Condition) -> Literal["age", "words"] | None:
    return "age" if found.onset_age else "words" if found.onset_string else None


def _encounter_id(found: "Condition | Procedure") -> str | None:
    reference = found.encounter.reference or found.context.reference
    return id_in(reference) if reference else None


def _graded(concepts: frozenset[str], found: Condition) -> frozenset[str]:
    """Grades a mitral stenosis. A stated severity outranks what the code implies."""
    words = names_of(found.code) + names_of(found.severity)
    words += [_SEVERITY_CODES.get(coding.code or "", "") for coding in found.severity.coding]
    grades = set(_SEVERITY.findall(" ".join(words).lower()))
    # In "mitral stenosis with mild regurgitation" the grade is not the stenosis's.
    if not grades or any(re.search("regurg|insuffic|aortic", word, re.I) for word in words):
        return concepts
    significant = {"mitral_stenosis_significant"}
    return concepts - significant if grades == {"mild"} else concepts | significant


class Procedure(Clinical, frozen=True):
    status: str | None = None
    status_reason: CodeableConcept | None = None
    not_done: bool = False
    code: CodeableConcept = NO_CODE
    performed_date_time: str | None = None
    performed_period: Period = NO_PERIOD
    performed_string: str | None = None
    encounter: Subject = NO_SUBJECT
    context: Subject = NO_SUBJECT

    def dates(self) -> Dates:
        return None, self.performed_date_time or self.performed_period.start


def read_procedure(found: Procedure, terminology: Terminology, out: list[RecordItem]) -> None:
    if found.status_reason and status_of(found.status) == "not-done":
        when = parse_when(found.dates()[1])
        read_refused_therapy(found, found.code, (found.status_reason,), when, terminology, out)
        return
    by_code = coded(found.code, terminology)
    concepts = by_code or diagnosis_by_name(found.code, terminology)
    if not concepts and not has_standard_coding(found.code, terminology):
        concepts = diagnosis_in_words(found.code, terminology)
    if not concepts or found.not_done or status_of(found.status) not in _DONE:
        return
    period = found.performed_period
    performed = found.performed_date_time or period.start or period.end
    reference, when = reference_to(found), parse_when(performed)
    if performed and not when:
        out.append(unreadable_date(reference, PROCEDURES))
    label = label_of(found.code, terminology)
    when = when or date_in_words(found.performed_string)
    out.append(
        Diagnosis(
            concepts,
            reference,
            label,
            when,
            parse_when(period.end),
            certain=IN_WORDS not in concepts,
            by_name=not by_code,
            encounter=None if when else _encounter_id(found),
        )
    )
