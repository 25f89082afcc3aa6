"""An edit gives what the same fact would give if it were recorded."""

import pytest

from cds_service.advice import assess
from fhir_mapping.chart import Chart
from fhir_mapping.facts.model import Diagnosis
from fhir_mapping.predictors import PREDICTORS
from fhir_mapping.record import Record
from fhir_mapping.terminology import default_terminology
from scores.catalogue import BY_ID
from tests.records import AF, DIABETES, TODAY, assessed, condition, record_of

HISTORIES = [p for p in PREDICTORS.values() if p.is_history]
# An edit is a plain yes, where an entry with no date also raises the question of when.
ABOUT_DATES = {"undated_stroke", "undated_bleed", "undated_intracranial_bleed"}
ABOUT_DATES |= {"ongoing_falls", "ongoing_cancer", "chest_symptoms"}


def values(assessment):
    names = PREDICTORS.keys() - ABOUT_DATES
    scores = {name: assessment.scores[name].value for name in BY_ID}
    return {name: assessment.chart[name].value for name in names}, scores


@pytest.mark.parametrize("predictor", HISTORIES, ids=lambda p: p.id)
def test_an_edit_gives_what_the_recorded_diagnosis_gives(predictor):
    base = record_of(condition(AF, on=None))
    concept = "diabetes_type2" if predictor.id == "diabetes" else predictor.concepts[0]
    fact = Diagnosis(frozenset({concept}), "Condition/x", "X", None)
    recorded = assess(Record("p1", (*base.items, fact)), TODAY)
    edited = assess(base, TODAY, edits={predictor.id: True})
    assert values(edited) == values(recorded)


@pytest.mark.parametrize(
    ("name", "code"),
    [
        ("tissue_valve", "1217005008"),
        ("mechanical_valve", "705991002"),
        ("dialysis", "46177005"),
        ("rheumatoid_arthritis", "69896004"),
        ("myocardial_infarction", "22298006"),
    ],
)
def test_an_edit_gives_the_scores_of_a_real_code(name, code):
    assert default_terminology().concepts("http://snomed.info/sct", code)
    _, edited = values(assessed(condition(AF), edits={name: True}))
    assert edited == values(assessed(condition(AF), condition(code, on=None)))[1]
    assert edited["qstroke"] > assessed(condition(AF)).scores["qstroke"].value


def test_an_implied_diagnosis_that_is_on_record_keeps_its_evidence():
    chart = assessed(condition(DIABETES), edits={"diabetes_type1": True}).chart
    assert chart["diabetes"].evidence and not chart.implied
    assert chart["diabetes_type2"].value is False


def test_a_no_implies_nothing_and_an_explicit_no_stands():
    assert not Chart(record_of(), TODAY, {"tissue_valve": False}).implied
    chart = Chart(record_of(), TODAY, {"tissue_valve": True, "valvular_disease": False})
    assert chart["valvular_disease"].value is False
    assert chart.contradicted == {"tissue_valve": "valvular_disease"}


@pytest.mark.parametrize(
    ("edits", "message"),
    [
        ({"diabetis": True}, "no predictor called 'diabetis' to edit. Did you mean 'diabetes'"),
        ({"diabetes": "no"}, "'diabetes' must be True or False, not 'no'"),
        ({"age": "70"}, "'age' must be a number"),
        ({"ethnicity": "martian"}, "must be one of bangladeshi"),
    ],
)
def test_a_mistaken_edit_is_refused_by_name(edits, message):
    with pytest.raises(ValueError, match=message):
        assessed(edits=edits)
