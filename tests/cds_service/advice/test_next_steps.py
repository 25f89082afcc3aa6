"""A finding names the right next step, sees through a renewal or a switch, and claims no more than
it checked."""

import pytest

from tests import clinical as c
from tests.clinical import GOOD_KIDNEYS, HAS_AF, ON_APIXABAN, ORDER_CHECK, draft, inr
from tests.records import (
    APIXABAN_2_5,
    APIXABAN_5,
    ICD10CM,
    WARFARIN,
    ago,
    assessed,
    cards_for,
    condition,
    creatinine,
    medicine,
    patient,
    statement,
    weight,
)

APIXABAN, VALVE = draft(APIXABAN_5, "one BD"), condition(c.MECHANICAL_VALVE)
ON_WARFARIN = medicine(WARFARIN, on=ago(300), id="old")
SWITCH = APIXABAN | {"priorPrescription": {"reference": "MedicationRequest/old"}}
RITONAVIR = draft("ritonavir oral tablet")


def chart(*record, **site):
    return c.on_cards(assessed(*GOOD_KIDNEYS, *record, **site))


def order(drafted, *record, **site):
    return cards_for(c.order_request([drafted], *GOOD_KIDNEYS, *record), ORDER_CHECK, **site)


def clot(days_ago):
    return condition(c.PULMONARY_EMBOLISM, ago(days_ago))


def every(period, unit):
    return {"dosageInstruction": [{"timing": {"repeat": {"period": period, "periodUnit": unit}}}]}


@pytest.mark.parametrize(
    ("directions", "is_too_low"),
    [
        ({"sig": "1 tablet every other day"}, True),
        ({"sig": "Take one on alternate days in the morning"}, True),
        ({"sig": "20 mg three times a week"}, True),
        (every(48, "h"), True),
        (every(24, "h"), False),
        (every(30, "d"), False),
        ({"sig": "dispense weekly"}, False),
        ({"sig": "1 tablet daily, weekly"}, False),
        ({"sig": "20 mg and 10 mg on alternate days"}, False),
    ],
)
def test_less_often_than_daily_is_too_low(directions, is_too_low):
    found = chart(HAS_AF, medicine(c.RIVAROXABAN_20, **directions))
    assert [finding.id for finding in found] == ["dose-too-low"] * is_too_low


@pytest.mark.parametrize(
    ("days", "sig", "expected", "named"),
    [
        (20, "15 mg once daily", "dose-too-low", "15 mg twice daily for the first 21 days"),
        (21, "15 mg once daily", "dose-too-low", "20 mg once daily"),
        (2, "30 mg once daily", "wrong-frequency", "15 mg twice daily"),
        (2, "25 mg once daily", "dose-too-low", "15 mg twice daily"),
        (2, "20 mg twice daily", "dose-too-high", "15 mg twice daily"),
    ],
)
def test_a_new_thrombosis_is_pointed_to_its_loading_dose(days, sig, expected, named):
    (found,) = chart(clot(days), medicine("rivaroxaban tablet", on=ago(1), sig=sig))
    assert (found.id, named in found.headline) == (expected, True)


@pytest.mark.parametrize(("days", "expected"), [(20, ["dose-too-low"]), (21, [])])
def test_the_eu_kidney_dose_of_rivaroxaban_for_a_thrombosis_is_from_day_22(days, expected):
    taken = medicine(c.RIVAROXABAN_15, on=ago(1), sig="1 daily")
    found = chart(clot(days), creatinine(2.0, ago(1)), taken, label="eu")
    assert [finding.id for finding in found] == expected


def test_with_no_indication_no_other_illness_s_dose_is_singled_out():
    (found,) = chart(medicine(APIXABAN_5, sig="1 daily"))
    assert "2.5 mg" not in found.headline and "confirm the indication" in found.headline
    assert "5 mg twice daily for atrial fibrillation" in found.details[-1]


def test_a_dose_is_offered_only_if_the_untested_kidneys_allow_it():
    record = (patient(85), HAS_AF, medicine("dabigatran 150 mg capsule", sig="one BD"), weight(60))
    for tests, is_hedged in (((), True), ((creatinine(1.0),), False)):
        headline = assessed(*record, *tests, label="eu").findings[0].headline
        assert "110 mg" in headline and ("if the kidneys allow" in headline) == is_hedged


@pytest.mark.parametrize(("began", "expected"), [(120, ["dose-too-high"]), (3, [])])
def test_renewing_a_loading_dose_is_not_a_new_start(began, expected):
    taken = medicine(APIXABAN_5, on=ago(began), sig="two BD")
    assert c.findings_in(order(draft(APIXABAN_5, "two BD"), taken)) == expected


@pytest.mark.parametrize(
    ("record", "expected"),
    [
        ([], "interaction-avoid"),
        ([HAS_AF], "interaction-avoid"),
        ([HAS_AF, patient(85), creatinine(1.6, ago(1))], "interaction-contraindication"),
    ],
)
def test_a_strong_inhibitor_is_never_added_to_the_lowest_apixaban(record, expected):
    taken = medicine(APIXABAN_2_5, sig="one BD")
    assert c.findings_in(order(RITONAVIR, taken, *record)) == [expected]


@pytest.mark.parametrize(("days", "expected"), [(100, ["interaction-avoid"]), (400, [])])
def test_the_eu_label_bars_an_inducer_with_apixaban_only_in_acute_treatment(days, expected):
    found = chart(clot(days), ON_APIXABAN, medicine("carbamazepine"), label="eu")
    assert [finding.id for finding in found] == expected


@pytest.mark.parametrize(("value", "expected"), [(5, []), (5.1, ["warning"]), (8.6, ["critical"])])
def test_a_switch_waits_for_a_high_inr(value, expected):
    cards = order(SWITCH, HAS_AF, ON_WARFARIN, inr(value, 1))
    assert [card.indicator for card in cards] == expected


@pytest.mark.parametrize(("value", "first"), [(2.5, "warfarin-interaction"), (8.6, "inr-high")])
def test_a_drug_that_raises_the_inr_is_shown_the_latest(value, first):
    cards = order(draft("fluconazole 100 mg tablet"), ON_WARFARIN, inr(value, 1))
    assert c.findings_in(cards)[0] == first and f"INR {value}" in cards[0].detail


@pytest.mark.parametrize(
    ("result", "outcome"),
    [
        (inr(5.1, 14), "verify-record"),
        (inr(5.0, 1), "recommend-review"),
        (inr(9.0, 15), "recommend-review"),
    ],
)
def test_no_anticoagulant_is_urged_at_a_high_inr(result, outcome):
    assert assessed(*c.AT_RISK, result).anticoagulation.outcome == outcome


@pytest.mark.parametrize(("record", "expected"), [([ON_WARFARIN], ["inr-low"]), ([], [])])
def test_a_low_inr_with_a_valve_is_said_on_a_renewal_only(record, expected):
    assert c.findings_in(order(draft(WARFARIN), VALVE, inr(1.2, 2), *record)) == expected


def test_a_patient_on_warfarin_is_not_told_to_arrange_it():
    assert "use only warfarin" in order(APIXABAN, VALVE, ON_WARFARIN)[0].summary
    assert "arrange warfarin" in order(APIXABAN, VALVE)[0].summary


def test_two_drugs_that_are_both_ruled_out_are_not_a_choice():
    taken = medicine(c.RIVAROXABAN_20, sig="1 daily")
    assert "none suits" in order(APIXABAN, VALVE, taken)[0].detail
    assert "which should continue" in order(APIXABAN, taken)[0].summary


@pytest.mark.parametrize(
    ("status", "valve", "expected"),
    [("unknown", [VALVE], ["warning"]), ("stopped", [VALVE], []), ("unknown", [], [])],
)
def test_a_doac_that_may_still_be_taken_with_a_valve(status, valve, expected):
    found = chart(statement(APIXABAN_5, status, effectiveDateTime=ago(20)), *valve)
    assert [finding.indicator for finding in found] == expected


@pytest.mark.parametrize(
    ("dose", "is_first"), [(c.RIVAROXABAN_20, True), (c.RIVAROXABAN_2_5, False)]
)
def test_a_step_up_to_a_treatment_dose_is_a_first_order(dose, is_first):
    record = (condition("I85.00", system=ICD10CM), medicine(c.RIVAROXABAN_2_5, sig="one BD"))
    assert ("bleeding-lesion" in c.findings_in(order(draft(dose), *record))) == is_first


@pytest.mark.parametrize(("days", "is_stated"), [(90, True), (91, False)])
def test_the_review_states_an_ulcer_that_the_order_would_raise(days, is_stated):
    found = assessed(*c.AT_RISK, condition("K25.9", ago(days), ICD10CM))
    leads = [line.lead for line in found.summary("anticoagulation").cautions]
    assert ("Recent peptic ulcer" in leads) == is_stated


@pytest.mark.parametrize(
    ("name", "record", "status"),
    [
        ("severe-thrombocytopenia", [], "not-applicable"),
        ("severe-thrombocytopenia", [c.platelets(200)], "passed"),
        ("interaction-avoid", [c.UNIDENTIFIED], "not-checked"),
        ("duplicate-anticoagulant", [c.UNIDENTIFIED], "not-checked"),
        ("duplicate-anticoagulant", [c.UNIDENTIFIED | {"status": "stopped"}], "passed"),
        ("doac-with-mechanical-valve", [c.UNIDENTIFIED], "passed"),
    ],
)
def test_a_check_passes_only_if_there_was_something_to_check(name, record, status):
    checks = assessed(*GOOD_KIDNEYS, ON_APIXABAN, *record).checks
    assert next(check.status for check in checks if check.id == name) == status


@pytest.mark.parametrize(("guideline", "span"), [("esc-2024", (0, 1)), ("nice-ng196", None)])
def test_a_factor_that_signs_suggest_widens_the_range_and_does_not_count(guideline, span):
    record = (patient(60), HAS_AF, medicine("gliclazide 80 mg tablet"))
    result = assessed(*record, guideline=guideline).scores["cha2ds2_va"]
    assert (result.value, result.range) == (0, span)
