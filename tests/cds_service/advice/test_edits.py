import pytest

from cds_service.advice.edits import EDITABLE, read_edits
from tests.clinical import fev1_fvc, with_unread
from tests.records import (
    DIABETES,
    HYPERTENSION,
    assessed,
    condition,
    creatinine,
    observation,
    patient,
)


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
        ("systolic_bp", "50", "mmHg", 50),
        ("age", "71", "years", 71),
    ],
)
def test_a_number_is_converted_to_the_predictors_unit(name, text, unit, value):
    assert read(units={name: unit}, **{name: text}).values == {name: pytest.approx(value, 1e-3)}


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("age", "70.5", "Enter a whole number from 18 to 125 years."),
        ("age", "17", "Enter a whole number from 18 to 125 years."),
        ("respiratory_infections", "1.5", "Enter a whole number from 0 to 50."),
        ("salbutamol_prescriptions", "1.5", "Enter a whole number from 0 to 1100."),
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
    refused = read(townsend="1", units={"townsend": "g"}).refused
    assert refused == {"townsend": "The unit must be left out."}


def test_the_records_own_value_is_no_edit_but_a_confirmed_assumption_is():
    edits = read(condition(HYPERTENSION), hypertension="yes", age="70", weight="", smoking="never")
    assert edits.values == {"smoking": "never"}


def test_confirming_the_reference_ethnic_group_is_an_edit():
    assert read(ethnicity="white_or_unrecorded").values == {"ethnicity": "white_or_unrecorded"}


def test_an_edit_brings_what_it_entails():
    assert read(haemorrhagic_stroke="yes").used["intracranial_haemorrhage"].follows
    assert read(recent_bleed="yes").values == {"recent_bleed": True, "other_major_bleeding": True}
    assert read(diabetes_type1="yes").values == {"diabetes_type1": True, "diabetes": True}


def test_edits_that_contradict_each_other_are_not_both_used():
    edits = read(condition(DIABETES), diabetes="no", diabetes_type1="yes")
    assert edits.values == {"diabetes": False}
    assert edits.refused == {"diabetes_type1": "This cannot be yes while diabetes is no."}


def test_a_contradiction_two_steps_away_refuses_what_was_typed():
    edits = read(significant_mitral_stenosis="yes", valvular_disease="no")
    assert edits.values == {}
    assert edits.refused == {
        "significant_mitral_stenosis": "This cannot be yes while valve disease is no."
    }


@pytest.mark.parametrize(
    ("typed", "added"),
    [
        ("stroke_or_tia_since_af", {"stroke_or_tia_history"}),
        ("stroke_or_tia_since_af stroke", set()),
        ("stroke_or_tia_since_af tia ckd_stage3b", {"chronic_kidney_disease"}),
        ("recent_bleed intracranial_haemorrhage", set()),
        ("recent_bleed haemorrhagic_stroke", {"intracranial_haemorrhage"}),
    ],
)
def test_nothing_is_added_that_another_yes_accounts_for(typed, added):
    assert set(read(**dict.fromkeys(typed.split(), "yes")).values) == {*typed.split(), *added}


def test_a_no_entails_nothing():
    assert read(recent_stroke="no", diabetes_type1="no").values == {}
    edits = read_edits(with_unread("conditions").chart, {"diabetes_type1": "no"}, {})
    assert edits.values["diabetes_type1"] is False and not edits.values.get("diabetes_type2")


def test_what_the_record_holds_can_be_edited_and_what_follows_from_it_cannot():
    from_dates = (
        "diabetes_type1 recent_stroke recent_bleed recent_infarction_or_stent on_dialysis "
        "stroke_or_tia_since_af af_only_after_surgery years_since_af years_since_stroke"
    )
    assert {"age", "diabetes", "creatinine", *from_dates.split()} <= set(EDITABLE)
    assert {"stroke_or_tia", "creatinine_clearance"}.isdisjoint(EDITABLE)


@pytest.mark.parametrize(
    ("name", "text", "unit", "said"),
    [
        ("creatinine", "150", "µmol/L", "Creatinine: 150 µmol/L (record: 88.4 µmol/L)"),
        ("creatinine", "2", "mg/dL", "Creatinine: 2 mg/dL (record: 1 mg/dL)"),
        ("haemoglobin", "118", "g/L", "Haemoglobin: 118 g/L (record: not recorded)"),
        ("systolic_bp", "150", "mmHg", "Systolic pressure: 150 mmHg (assumed: 130 mmHg)"),
        ("lvef", "35", "%", "LVEF: 35% (record: not recorded)"),
        ("female", "yes", "", "Sex: female (record: unknown)"),
    ],
)
def test_an_edit_is_shown_beside_what_it_replaces(name, text, unit, said):
    recorded = assessed(patient(70, None), creatinine(1.0)).chart
    assert read_edits(recorded, {name: text}, {name: unit}).used[name].text(recorded) == said


@pytest.mark.parametrize(
    ("text", "unit", "is_edit"),
    [
        ("1.61", "mg/dL", False),
        ("142", "µmol/L", False),
        ("142.0", "µmol/L", False),
        ("1.62", "mg/dL", True),
        ("143", "µmol/L", True),
    ],
)
def test_retyping_a_result_as_it_is_shown_is_no_edit(text, unit, is_edit):
    result = observation("14682-9", 142, "umol/L")
    assert bool(read(result, creatinine=text, units={"creatinine": unit}).used) is is_edit


def test_the_order_of_typing_makes_no_difference():
    one, other = read(stroke="yes", weight="60"), read(weight="60", stroke="yes")
    assert list(one.used.items()) == list(other.used.items())


def test_hdl_cannot_be_above_total_cholesterol():
    lipids = observation("2093-3", 180, "mg/dL"), observation("2085-9", 50, "mg/dL")
    above = "This cannot be above the total cholesterol, which is 180 mg/dL."
    assert read(*lipids, hdl="200").refused == {"hdl": above}
    assert list(read(*lipids, total_cholesterol="40").refused) == ["total_cholesterol"]
    assert read(*lipids, hdl="200", total_cholesterol="300").refused == {}
    assert read(hdl="200", total_cholesterol="150").values == {"total_cholesterol": 150}
    assert read(hdl="200").refused == {}


@pytest.mark.parametrize(
    ("name", "text", "percent"),
    [
        ("fev1_fvc", "0.62", 62),
        ("fev1_fvc", "62", 62),
        ("fev1_fvc", "0,7", 70),
        ("haematocrit", ".41", 41),
        ("time_in_range", "1", 1),
    ],
)
def test_a_ratio_may_be_typed_as_a_fraction(name, text, percent):
    assert read(**{name: text}).values == {name: percent}


@pytest.mark.parametrize(("post", "indicator"), [(True, "warning"), (False, "info")])
def test_editing_a_ratio_keeps_whether_it_followed_a_bronchodilator(post, indicator):
    assert assessed(fev1_fvc(58, post=post), edits={"fev1_fvc": 62}).copd.indicator == indicator
