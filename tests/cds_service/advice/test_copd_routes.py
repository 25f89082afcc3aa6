"""The routes to a COPD card besides the score: obstruction, an inhaler and symptoms."""

import pytest

from tests import records as r
from tests.clinical import ASTHMA, fev1_fvc, with_unread
from tests.records import ago, assessed, condition, medicine, observation, patient, smoking

SMOKES, EX, NEVER = map(smoking, (r.SMOKER, r.EX_SMOKER, r.NEVER_SMOKED))
FEV1, FEV1_POST, FVC, FVC_POST = "20150-9", "20155-8", "19868-9", "19874-7"
ABNORMAL_RATIO, CHRONIC_COUGH, SPUTUM, WHEEZE = "165044007", "68154008", "248599002", "56018004"
COUGH, TIOTROPIUM = condition(CHRONIC_COUGH, ago(100)), medicine("485032")
UNCONFIRMED, CONFIRMED = ("obstruction-undiagnosed", "info"), ("obstruction-undiagnosed", "warning")
OUT, CASE, TESTED = ("not-applicable", None), ("case-find", "info"), ("recently-tested", None)
LOW, VERIFY, QUIET = ("low-risk", None), ("verify-record", "info"), ("verify-record", None)
SERVICE = "copd-case-finding"


def verdict(found):
    return found.copd.outcome, found.copd.indicator


def litres(code, value, on="2026-03-02"):
    return observation(code, value, "L", on)


def uk_ratio(value, unit, code="407603001"):
    return observation(r.concept(code), value, unit)


def card_for(*resources, **prefetch):
    request = r.hook_request(*resources, service=SERVICE)
    request["prefetch"] |= prefetch
    (card,) = r.cards_for(request, SERVICE)
    return card


@pytest.mark.parametrize(
    ("results", "expected"),
    [
        ((litres(FEV1, 2.09), litres(FVC, 3.0)), UNCONFIRMED),
        ((litres(FEV1, 2.1), litres(FVC, 3.0)), TESTED),
        ((observation(FEV1, 1400, "mL"), litres(FVC, 3.2)), UNCONFIRMED),
        ((litres(FEV1_POST, 1.4), litres(FVC_POST, 3.2)), CONFIRMED),
        ((litres(FEV1, 1.4), litres(FVC, 3.2, "2026-03-03")), TESTED),
        ((litres(FEV1, 1.4, "2026-03"), litres(FVC, 3.2, "2026-03")), TESTED),
        ((litres(FEV1, 2.0), litres(FVC_POST, 3.2)), TESTED),
        ((litres(FEV1, 3.2), litres(FVC, 1.4)), TESTED),
        ((litres(FEV1, 1.8), litres(FEV1, 2.4), litres(FVC, 3.0)), TESTED),  # The best blow counts.
        ((litres(FEV1, 1.9), litres(FVC, 3), litres(FEV1_POST, 2.4), litres(FVC_POST, 3)), TESTED),
        ((litres(FEV1, 2.0), litres(FVC, 3.0), fev1_fvc(72)), TESTED),
        ((fev1_fvc(80, ago(400)), litres(FEV1, 1.4), litres(FVC, 3.2)), UNCONFIRMED),
        ((uk_ratio(58, "%"),), CONFIRMED),
        ((uk_ratio(0.58, "1"),), CONFIRMED),
        ((uk_ratio(0.58, "1", "251944000"),), UNCONFIRMED),
        ((uk_ratio(0.78, "1"),), TESTED),
        ((observation("19926-5", 70, "%", comparator="<"),), UNCONFIRMED),
        ((condition(ABNORMAL_RATIO, ago(60)),), UNCONFIRMED),
        ((condition(ABNORMAL_RATIO, ago(60)), fev1_fvc(78, ago(61))), UNCONFIRMED),
        ((condition(ABNORMAL_RATIO, ago(60)), fev1_fvc(78, ago(60))), TESTED),
        ((condition(ABNORMAL_RATIO, ago(60)), fev1_fvc(58, ago(61), post=True)), CONFIRMED),
        ((condition(ABNORMAL_RATIO, "2015-01-01", abatementDateTime="2015-06-01"),), LOW),
    ],
)
def test_obstruction_in_any_form(results, expected):
    assert verdict(assessed(patient(60), EX, *results)) == expected


def test_a_ratio_from_volumes_shows_them():
    card = card_for(patient(60), EX, litres(FEV1, 1.4), litres(FVC, 3.2))
    assert "FEV1/FVC 43.8%, from FEV1 1.4 L and FVC 3.2 L (2026-03-02)" in card.detail


@pytest.mark.parametrize(("age", "expected"), [(34, OUT), (35, CONFIRMED), (96, CONFIRMED)])
def test_obstruction_matters_from_35_with_no_upper_limit(age, expected):
    assert verdict(assessed(patient(age), fev1_fvc(55, post=True))) == expected


@pytest.mark.parametrize(
    ("record", "expected"),
    [
        ((patient(36), EX, COUGH), CASE),
        ((patient(35), EX, COUGH), OUT),
        ((patient(90), SMOKES, condition(SPUTUM, ago(9))), CASE),
        ((patient(90), SMOKES), OUT),
        ((patient(60), EX, condition(WHEEZE, "2023-06-01")), CASE),
        ((patient(60), EX, condition(WHEEZE, "2023-05-31")), LOW),
        ((patient(60), EX, condition("49727002", ago(9))), LOW),  # A cough that is not chronic.
        ((patient(60), NEVER, COUGH), LOW),
        ((patient(60), EX, COUGH, condition(ASTHMA)), LOW),
        ((patient(60), EX, COUGH, condition(r.COPD)), OUT),
        ((patient(60), EX, COUGH, fev1_fvc(80)), TESTED),
        ((patient(40), COUGH), VERIFY),
        ((patient(60), NEVER, TIOTROPIUM), VERIFY),
        ((patient(85), TIOTROPIUM, fev1_fvc(80)), VERIFY),
        ((patient(60), NEVER, TIOTROPIUM, fev1_fvc(60)), UNCONFIRMED),
        ((patient(60), NEVER, TIOTROPIUM, condition(ASTHMA)), LOW),
        ((patient(60), NEVER, TIOTROPIUM, condition(r.COPD)), OUT),
        ((patient(60), NEVER, medicine("485032", "stopped")), LOW),
        ((patient(60), NEVER, medicine("ipratropium inhaler")), LOW),
    ],
)
def test_symptoms_and_inhalers(record, expected):
    assert verdict(assessed(*record)) == expected


@pytest.mark.parametrize(
    ("record", "route"),
    [
        ((EX, COUGH), "Raised by symptoms"),
        ((SMOKES,), "Raised by the TargetCOPD score"),
        ((EX, TIOTROPIUM), "Raised by an inhaler"),
    ],
)
def test_the_card_says_which_route_raised_it(record, route):
    detail = card_for(patient(60), *record).detail
    assert detail.startswith(f"**{route}") and ("NICE NG115" in detail) == (COUGH in record)


@pytest.mark.parametrize("record", [(SMOKES,), (EX, COUGH), (EX, fev1_fvc(60))])
@pytest.mark.parametrize(("on", "pending"), [("2025-12-01", True), ("2025-11-30", False)])
def test_spirometry_ordered_within_6_months_is_said_to_be_pending(record, on, pending):
    code = r.concept("127783003")
    order = r.resource("ServiceRequest", status="active", intent="order", code=code, authoredOn=on)
    card = card_for(patient(60), *record, serviceRequests=r.bundle(order))
    assert (card.suggestions is None) == ("already ordered" in card.summary) == pending
    assert (f"pending:** post-bronchodilator spirometry ({on})" in card.detail) == pending


@pytest.mark.parametrize(("infections", "explained"), [(0, True), (2, False)])
def test_a_second_score_under_its_cut_point_is_explained(infections, explained):
    """By Haroon 2015, a smoker has 2.46 points, against a cut-point of 2.5."""
    edits = {"dyspnoea": True, "antibiotic_prescribed": True, "respiratory_infections": infections}
    found = assessed(patient(66), SMOKES, edits=edits)
    (second,) = found.summary("copd").other_scores
    assert "over 30%" in found.copd.headline
    assert ("leaves out age, breathlessness" in second.text) == explained


@pytest.mark.parametrize(
    ("unread", "record", "expected"),
    [
        ("lungs", (patient(60), EX, fev1_fvc(55, post=True)), VERIFY),
        ("lungs", (patient(60), EX, condition(ABNORMAL_RATIO)), VERIFY),
        ("lungs", (patient(60), EX, fev1_fvc(80)), QUIET),
        ("lungs", (patient(85), EX), QUIET),
        ("smoking", (patient(60), SMOKES), QUIET),  # He may have stopped since.
        ("smoking", (patient(60), SMOKES, COUGH), CASE),  # Even so, he has smoked.
        ("smoking", (patient(60), NEVER, COUGH), VERIFY),
        ("conditions", (patient(85), EX, COUGH), VERIFY),
    ],
)
def test_a_search_cut_short_neither_hides_a_result_nor_firms_up_the_advice(
    unread, record, expected
):
    assert verdict(with_unread(unread, *record)) == expected


def test_a_possible_diagnosis_of_asthma_is_not_taken_as_ruled_out():
    in_words = condition({"text": "Asthma, well controlled on inhalers"})
    assert assessed(patient(60), EX, COUGH, in_words).copd.outcome != "case-find"
