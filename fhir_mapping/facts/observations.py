"""Observations: measurements, smoking statements, and the diagnoses that UK records code here."""

from fhir_mapping.dates import When, parse_when
from fhir_mapping.facts.codes import NONE, coded, diagnosis_by_name, label_of, status_of
from fhir_mapping.facts.measurements import read_dipstick, read_value
from fhir_mapping.facts.model import Diagnosis, Measurement, RecordItem
from fhir_mapping.facts.notices import unreadable_date
from fhir_mapping.facts.units import MEASURES
from fhir_mapping.resources import NO_CODE, CodeableConcept, Component, Observation
from fhir_mapping.searches import OBSERVATIONS, ONLY
from fhir_mapping.terminology import Terminology

_IGNORED = ("cancelled", "entered-in-error", "registered")
_AFFIRMATIVE = ("yes", "present", "positive", "detected", "true", "done")
_PANEL = frozenset({"obs_bp_panel"})
_DIPSTICK = MEASURES["obs_urine_dipstick"]
_DIPSTICK_CONCEPTS = frozenset({_DIPSTICK.concept})
_QUESTIONS = {"obs_smoking_status": "smoking_", "obs_pregnancy_status": "pregnancy"}
# An answer says something about the patient only under the right question: "diabetes" may be the
# answer to one about a relative. These hold under any question.
_TRUE_OF_THE_PATIENT = ("dyspnoea", "ethnicity_")


def read_observation(found: Observation, terminology: Terminology, out: list[RecordItem]) -> None:
    if found.status != "final" and status_of(found.status) in _IGNORED:
        return
    concepts, answer = coded(found.code, terminology), found.value_codeable_concept
    if (concepts and concepts != _PANEL) or (answer and coded(answer, terminology)):
        _read_result(found, found, concepts, terminology, out)
    for component in found.component:
        if concepts := coded(component.code, terminology):
            _read_result(found, component, concepts, terminology, out)


def _effective(
    found: Observation, reference: str, sources: frozenset[str], out: list[RecordItem]
) -> When | None:
    """A result with no date is outside every window, so a date that was lost is reported."""
    text = (
        found.effective_date_time
        or found.effective_instant
        or found.effective_period.start
        or found.effective_period.end
        or found.issued
    )
    when = parse_when(text)
    if when is None and text:
        out.append(unreadable_date(reference, sources))
    return when


def _read_result(
    found: Observation,
    result: Observation | Component,
    concepts: frozenset[str],
    terminology: Terminology,
    out: list[RecordItem],
) -> None:
    reference = f"Observation/{found.id}" if found.id else "Observation"
    for concept in concepts:
        measure = MEASURES.get(concept)
        if measure and (reading := read_value(measure, result, terminology)):
            break
    else:
        measure = _DIPSTICK
        if reading := read_dipstick(measure, concepts) if concepts else None:
            concepts = _DIPSTICK_CONCEPTS
    if reading:
        when = _effective(found, reference, ONLY[measure.source], out)
        out.append(Measurement(concepts, reference, measure.name, when, *reading))
        return
    stated, code, by_name = _statement(found, result, concepts, terminology)
    if stated:
        # Epic's smoking period starts when the patient began to smoke, and is issued later.
        period = found.effective_period
        recorded = parse_when(found.issued or period.end) if period.start else None
        when = _effective(found, reference, OBSERVATIONS, out)
        label = label_of(code, terminology)
        out.append(Diagnosis(stated, reference, label, when, recorded, by_name=by_name))


def _statement(
    found: Observation,
    result: Observation | Component,
    concepts: frozenset[str],
    terminology: Terminology,
) -> tuple[frozenset[str], CodeableConcept, bool]:
    """What it says that is not a measurement, the code that says so, and whether by name."""
    answer = result.value_codeable_concept
    if answer is None and result.value_string:
        answer = CodeableConcept(text=result.value_string)
    answered = coded(answer, terminology) if answer else NONE
    for question, prefix in _QUESTIONS.items():
        if answer and question in concepts:
            stated = _starting(answered or diagnosis_by_name(answer, terminology), prefix)
            return stated, answer, not answered
    if answer and (stated := _starting(answered, _TRUE_OF_THE_PATIENT)):
        return stated, answer, False
    findings = frozenset(concept for concept in concepts if not concept.startswith("obs_"))
    if not findings or found.value_boolean is False or found.data_absent_reason:
        return NONE, NO_CODE, False
    if answer and not answered & findings and not _is_affirmative(answer, terminology):
        return NONE, NO_CODE, False
    return findings, result.code, False


def _is_affirmative(answer: CodeableConcept, terminology: Terminology) -> bool:
    return label_of(answer, terminology).lower().partition(" (")[0] in _AFFIRMATIVE


def _starting(concepts: frozenset[str], prefix: str | tuple[str, ...]) -> frozenset[str]:
    return frozenset(c for c in concepts if c.startswith(prefix)) if concepts else NONE
