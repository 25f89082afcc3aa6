import pytest

from cds_service.advice.edits import read_edits
from tests.records import DIABETES, HYPERTENSION, assessed, condition


def read(*resources, units=None, **typed):
    return read_edits(assessed(*resources).chart, typed, units or {})


@pytest.mark.parametrize(
    ("name", "text", "unit", "value"),
    [
        ("creatinine", "176.8", "µmol/L", 2.0),
        ("creatinine", " 1,5 ", "mg/dL", 1.5),
        ("haemoglobin", "118", "g/L", 11.8),
        ("total_cholesterol", "5", "mmol/L", 193.35),
        ("townsend", "-3.5", "", -3.5),
        ("systolic_bp", "300", "mmHg", 300),
    ],
)
def test_a_number_is_converted_to_the_predictors_unit(name, text, unit, value):
    assert read(units={name: unit}, **{name: text}).values == {name: pytest.approx(value, 1e-3)}


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("age", "70.5", "Enter a whole number from 18 to 125 years."),
        ("age", "17", "Enter a whole number from 18 to 125 years."),
        ("systolic_bp", "301", "Enter a number from 50 to 300 mmHg."),
        ("systolic_bp", "140/90", "Enter a number from 50 to 300 mmHg."),
        ("weight", "nan", "Enter a number from 20 to 400 kg."),
        ("alt", "1,100", "Enter a number from 0 to 30000 U/L."),
        ("diabetes", "maybe", "Choose one of: yes, no."),
    ],
)
def test_a_bad_value_is_refused_and_the_rest_are_used(name, text, message):
    edits = read(stroke="yes", **{name: text})
    assert (edits.values, edits.refused) == ({"stroke": True}, {name: message})


def test_a_unit_must_be_one_that_is_offered():
    refused = read(creatinine="90", units={"creatinine": "g"}).refused
    assert refused == {"creatinine": "The unit must be mg/dL or µmol/L."}


def test_the_records_own_value_is_no_edit_but_a_confirmed_assumption_is():
    edits = read(condition(HYPERTENSION), hypertension="yes", age="70", weight="", smoking="never")
    assert edits.values == {"smoking": "never"}


def test_an_edit_brings_what_it_entails():
    assert read(haemorrhagic_stroke="yes").used["intracranial_haemorrhage"].follows
    assert read(recent_bleed="yes").values == {"recent_bleed": True, "other_major_bleeding": True}
    assert read(condition(DIABETES), diabetes_type1="yes").values == {
        "diabetes_type1": True,
        "diabetes_type2": False,
    }


def test_edits_that_contradict_each_other_are_not_both_used():
    edits = read(condition(DIABETES), diabetes="no", diabetes_type1="yes")
    assert edits.values == {"diabetes": False}
    assert edits.refused == {"diabetes_type1": "This cannot be yes while diabetes is no."}
