"""Observations: measurements, smoking statements, and the diagnoses that UK records code here."""

from datetime import date
from functools import lru_cache

from fhir_mapping.dates import months_before, parse_when
from fhir_mapping.facts.af_hints import read_af_in_an_answer
from fhir_mapping.facts.codes import NONE, coded, diagnosis_by_name, label_of, starting, status_of
from fhir_mapping.facts.entry_dates import Read
from fhir_mapping.facts.linking import PAST_EVENT
from fhir_mapping.facts.measurements import read_dipstick, read_value
from fhir_mapping.facts.model import IN_WORDS, Diagnosis, Measurement, RecordItem
from fhir_mapping.facts.named_results import result_by_name, searches_with_unit_of
from fhir_mapping.facts.notices import modified, unreadable_date
from fhir_mapping.facts.observation_fields import Component, Observation
from fhir_mapping.facts.result_codes import Meaning, meaning_of
from fhir_mapping.facts.units import LOOK_BACK_MONTHS, MEASURES, measure_among
from fhir_mapping.facts.unmatched import diagnosis_in_words, unread
from fhir_mapping.resources import NO_CODE, CodeableConcept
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
_TRUE_OF_THE_PATIENT = ("dyspnoea", "ethnicity_", "child_pugh_")
# A past one of these says nothing about the patient now.
_NOT_HISTORY = (
    *("obs_", "drug_", "pregnancy", "smoking_", "palliative_care", "dialysis_", "anticoagula"),
    *("dyspnoea", "spirometry"),
)
_VOLUMES = ("obs_fev1", "obs_fvc")
_SPIROMETRY = frozenset({"spirometry"})


def observation_reader(as_of: date | None) -> Read:
    """Returns a reader. Given a date, it leaves out numeric results too old to count by then."""
    since = months_before(as_of, LOOK_BACK_MONTHS) if as_of else 1
    oldest = date.fromordinal(since).isoformat()

    @lru_cache(maxsize=16_384)
    def too_old(day: str) -> bool:
        return (when := parse_when(day)) is not None and when.last < since

    def read(found: Observation, terminology: Terminology, out: list[RecordItem]) -> None:
        if found.status != "final" and status_of(found.status) in _IGNORED:
            return
        dated = found.effective_date_time or _otherwise_dated(found)
        # The eleventh character tells a time of day from a slip such as 2019-03-021.
        is_old = dated < oldest and too_old(dated[:11])
        results: tuple[Observation | Component, ...] = (found,)
        for result in results + found.component:
            meaning = meaning_of(result.code, terminology)
            is_in_words = result.value_codeable_concept or result.value_string
            if meaning.other_test and result.value_quantity and not is_in_words:
                if not is_old:
                    out.append(meaning.other_test)
            elif not meaning.concepts:
                _read_unmatched(found, result, meaning, dated, is_old, terminology, out)
            elif result.modifier_extension and result is not found:
                out.append(modified(found))
            elif meaning.concepts != _PANEL and not (is_old and _expires(result, meaning)):
                _read_result(found, result, meaning, dated, terminology, out)

    return read


def _expires(result: Observation | Component, meaning: Meaning) -> bool:
    """Whether it is a number that stops counting after `LOOK_BACK_MONTHS`."""
    quantity, measure = result.value_quantity, meaning.measure
    return bool(measure and not measure.lasting and quantity and quantity.value is not None)


def _otherwise_dated(found: Observation) -> str:
    period = found.effective_period
    return found.effective_instant or period.start or period.end or found.issued or ""


def _read_unmatched(
    found: Observation,
    result: Observation | Component,
    meaning: Meaning,
    dated: str,
    is_old: bool,
    terminology: Terminology,
    out: list[RecordItem],
) -> None:
    """Reads a result whose code is in no map, as its name or answer may still say something."""
    if not meaning.other_test and (concepts := result_by_name(result, terminology)):
        named = Meaning(concepts, measure_among(concepts), by_name=True)
        if not (is_old and _expires(result, named)):
            _read_result(found, result, named, dated, terminology, out)
    elif answer := result.value_codeable_concept:
        if result is found and coded(answer, terminology):
            _read_result(found, result, meaning, dated, terminology, out)
        read_af_in_an_answer(found, label_of(answer, terminology), terminology, out)
    elif result.value_string:
        read_af_in_an_answer(found, result.value_string, terminology, out)
    elif not is_old and (sources := searches_with_unit_of(result)):
        out.append(unread("results", result.code, sources))


def _read_result(
    found: Observation,
    result: Observation | Component,
    meaning: Meaning,
    dated: str,
    terminology: Terminology,
    out: list[RecordItem],
) -> None:
    concepts, measure, named = meaning.concepts, meaning.measure, meaning.by_name
    reading = read_value(measure, result, terminology) if measure else None
    if not reading and concepts and (reading := read_dipstick(_DIPSTICK, concepts)):
        measure, concepts = _DIPSTICK, _DIPSTICK_CONCEPTS
    reference = f"Observation/{found.id}" if found.id else "Observation"
    if measure and reading:
        when, sources = parse_when(dated), ONLY[measure.source]
        out.append(Measurement(concepts, reference, measure.name, when, *reading, None, named))
        if measure.concept in _VOLUMES:
            out.append(Diagnosis(_SPIROMETRY, reference, label_of(result.code, terminology), when))
    else:
        stated, code, by_name = _statement(found, result, concepts, terminology)
        if not stated:
            return
        # Epic's smoking period starts when the patient began to smoke, and is issued later.
        period = found.effective_period
        recorded = parse_when(found.issued or period.end) if period.start else None
        when, sources = parse_when(dated), OBSERVATIONS
        label = label_of(code, terminology)
        certain, by_name = IN_WORDS not in stated, by_name or named
        out.append(Diagnosis(stated, reference, label, when, recorded, None, certain, by_name))
    # A result with no date is outside every window, so a date that was lost is reported.
    if when is None and dated:
        out.append(unreadable_date(reference, sources))


def _statement(
    found: Observation,
    result: Observation | Component,
    concepts: frozenset[str],
    terminology: Terminology,
) -> tuple[frozenset[str], CodeableConcept, bool]:
    """Returns the concepts that a non-numeric result states, the code, and whether by name."""
    answer = result.value_codeable_concept
    if answer is None and result.value_string:
        answer = CodeableConcept(text=result.value_string)
    answered = coded(answer, terminology) if answer else NONE
    for question, prefix in _QUESTIONS.items():
        if answer and question in concepts:
            stated = starting(answered or diagnosis_by_name(answer, terminology), prefix)
            return stated, answer, not answered
    if answer and "obs_history" in concepts:
        return _past_illness(answer, answered, terminology), answer, not answered
    if answer and (stated := starting(answered, _TRUE_OF_THE_PATIENT)):
        return stated, answer, False
    findings = concepts - starting(concepts, "obs_")
    if not findings or found.value_boolean is False or found.data_absent_reason:
        return NONE, NO_CODE, False
    if answer and not answered & findings and not _is_affirmative(answer, terminology):
        return NONE, NO_CODE, False
    return findings, result.code, False


def _past_illness(
    answer: CodeableConcept, answered: frozenset[str], terminology: Terminology
) -> frozenset[str]:
    """Returns the illnesses in an answer to "history of", marked as past events."""
    told = answered or diagnosis_by_name(answer, terminology)
    told = told or diagnosis_in_words(answer, terminology)
    illnesses = told - starting(told, _NOT_HISTORY)
    return illnesses | {PAST_EVENT} if illnesses - {IN_WORDS} else NONE


def _is_affirmative(answer: CodeableConcept, terminology: Terminology) -> bool:
    return label_of(answer, terminology).lower().partition(" (")[0] in _AFFIRMATIVE
