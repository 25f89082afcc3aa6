"""Advice that turns on a diagnosis which only its words suggest."""

import pytest

from tests.records import (
    AF,
    APIXABAN_5,
    DYSPNOEA,
    HYPERTENSION,
    SMOKER,
    STROKE,
    ago,
    assessed,
    cards_for,
    concept,
    condition,
    creatinine,
    hook_request,
    medicine,
    patient,
    smoking,
    weight,
)

POSSIBLE_AF = condition("Atrial fibrillation, rate controlled")
HIGH_RISK = (patient(80), condition(HYPERTENSION))
APIXABAN = (medicine(APIXABAN_5, sig="twice daily"), creatinine(1.0), weight(80))


@pytest.mark.parametrize(
    ("others", "words"),
    [
        (HIGH_RISK, "Atrial fibrillation, rate controlled"),
        ((patient(50), condition(AF)), "Left MCA stroke"),
        ((*HIGH_RISK, condition(AF)), "Small intracranial haemorrhage after a knock"),
        ((*HIGH_RISK, condition(AF)), "Watchman device in place"),
    ],
)
def test_advice_that_turns_on_words_is_verify_record_quoting_them(others, words):
    advice = assessed(*others, condition(words), condition("Asthma, mild")).anticoagulation
    assert (advice.outcome, advice.indicator, advice.orders) == ("verify-record", "info", ())
    assert words in advice.reasons[0]
    assert "Asthma" not in advice.reasons[0]


def test_two_that_matter_only_together_are_both_quoted():
    advice = assessed(patient(50), POSSIBLE_AF, condition("Left MCA stroke")).anticoagulation
    assert advice.outcome == "verify-record"
    assert "rate controlled" in advice.reasons[0]
    assert "MCA" in advice.reasons[0]


@pytest.mark.parametrize(
    ("entries", "outcome"),
    [
        ((*HIGH_RISK, condition("No evidence of atrial fibrillation")), "not-applicable"),
        ((patient(50), POSSIBLE_AF), "not-applicable"),
        ((*HIGH_RISK, POSSIBLE_AF, *APIXABAN), "not-applicable"),
        ((*HIGH_RISK, condition("AF, rate controlled", "2026-07-01")), "not-applicable"),
        ((patient(50), condition(AF), condition("Stroke in father")), "low-risk"),
        ((*HIGH_RISK, condition(AF), condition("Diabetes, diet only")), "recommend-review"),
        ((*HIGH_RISK, condition(AF), POSSIBLE_AF), "recommend-review"),
    ],
)
def test_words_that_change_no_card_change_no_outcome(entries, outcome):
    assert assessed(*entries).anticoagulation.outcome == outcome


def test_a_possible_factor_widens_the_range_and_adds_no_point():
    entries = (patient(80), condition(AF), condition("Diabetes, diet only"))
    result = assessed(*entries).scores["cha2ds2_vasc"]
    assert (result.value, result.range) == (2, (2, 3))


@pytest.mark.parametrize(
    ("said", "outcome"), [(True, "recommend-review"), (False, "not-applicable")]
)
def test_an_edit_settles_it(said, outcome):
    edits = {"atrial_fibrillation": said}
    assert assessed(*HIGH_RISK, POSSIBLE_AF, edits=edits).anticoagulation.outcome == outcome


def test_the_hook_shows_it():
    (card,) = cards_for(hook_request(*HIGH_RISK, POSSIBLE_AF))
    assert card.summary.startswith("Possible AF")
    assert "rate controlled" in card.detail


def test_a_risk_that_leaves_out_a_possible_stroke_is_a_lower_bound():
    (card,) = cards_for(hook_request(patient(60), condition(AF), condition("Left MCA stroke")))
    assert "at least" in card.detail.partition("**Stroke:**")[2].partition("\n")[0]
    assert "was a TIA" not in card.detail


def test_diagnoses_in_an_unread_system_give_a_card_that_names_it():
    (card,) = cards_for(hook_request(condition(concept("K78", "urn:oid:1.2", "Boezemflutter"))))
    assert "urn:oid:1.2" in card.detail.replace("\\", "")


def test_copd_in_words_holds_back_case_finding():
    at_risk = (smoking(SMOKER), condition(DYSPNOEA, ago(30)))
    assert assessed(*at_risk, condition("Mother has COPD")).copd.outcome == "case-find"
    advice = assessed(*at_risk, condition("COPD, on inhalers")).copd
    assert advice.outcome == "verify-record"
    assert "on inhalers" in advice.reasons[0]


def test_a_safety_warning_that_turns_on_words_is_a_query():
    treated = (condition(AF), condition(STROKE), *APIXABAN)
    finding, *_ = assessed(*treated, condition("Mechanical mitral valve, 29 mm")).findings
    assert (finding.id, finding.indicator) == ("doac-with-mechanical-valve", "warning")
    assert "29 mm" in finding.details[0]
    assert not assessed(
        *treated, condition("No mechanical valve")
    ).anticoagulant_safety.card_findings
