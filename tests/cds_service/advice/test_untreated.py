"""What holds back, hastens or informs a review of untreated AF, beside quiet look-alikes."""

import pytest

from cds_service.advice.stroke_prevention.outlook import outlook_of
from scores.catalogue import BY_ID
from tests import clinical as c
from tests import records as r
from tests.clinical import AT_RISK, HAS_AF, YOUNG, with_unread
from tests.records import ago, assessed, condition, medicine, observation, patient, procedure

RECOMMEND, CONSIDER = "recommend-review", "consider-review"
VERIFY, LOW = "verify-record", "low-risk"
VARICES, ANGIOPATHY, VON_WILLEBRAND = "14223005", "230724001", "1259242002"
CIRRHOSIS, ASCITES, FRAILTY, FALLS = "111370006", "13124004", "248279007", "161898004"
CARDIOVERSION, ABLATION, ABLATION_HISTORY = "250980009", "1332525002", "429756009"


def haemoglobin(level, on="2026-03-02", unit="g/dL"):
    return observation("718-7", level, unit, on)


def pressure(mmhg, days_ago):
    return observation("8480-6", mmhg, "mm[Hg]", ago(days_ago))


def card_for(*resources, **site):
    (card,) = r.cards_for(r.hook_request(*resources), **site)
    return card


def outcome(*resources, **site):
    return assessed(*resources, **site).anticoagulation.outcome


HAZARDS = [
    ([haemoglobin(7.9)], "haemoglobin under 8 g/dL"),
    ([haemoglobin(68, "2025-06-01", "g/L")], "haemoglobin under 8 g/dL"),
    ([c.platelets(49)], "platelets under 50"),
    ([c.platelets(50, comparator="<")], "platelets under 50"),
    ([condition(VARICES)], "varices"),
    ([condition(CIRRHOSIS), condition(ASCITES)], "decompensated cirrhosis"),
    ([condition(ANGIOPATHY)], "amyloid angiopathy"),
    ([condition(VON_WILLEBRAND)], "inherited bleeding disorder"),
    ([condition(c.BRAIN_BLEED)], "intracranial haemorrhage"),
    ([condition(c.GUT_BLEED, ago(90))], "recent major bleed"),
    ([condition(c.GUT_BLEED, None)], "major bleed (date unknown)"),
]


@pytest.mark.parametrize("guideline", c.GUIDELINES[:3])
@pytest.mark.parametrize(("entries", "cause"), HAZARDS)
def test_a_bleeding_hazard_is_named_and_has_no_rate(entries, cause, guideline):
    card = card_for(*AT_RISK, *entries, guideline=guideline)
    assert r.outcomes([card]) == [CONSIDER] and cause in card.summary
    assert "so no rate is given" in card.detail and "on treatment" not in card.detail
    found = assessed(*AT_RISK, *entries)
    assert found.rate_withheld(BY_ID["orbit"]) and not found.rate_withheld(BY_ID["atria"])


@pytest.mark.parametrize(("entries", "_"), HAZARDS)
@pytest.mark.parametrize("guideline", ["acc-aha-2023", "qstroke-2013"])
@pytest.mark.parametrize("more", [[], [condition(c.HCM)]])
def test_no_headline_is_cut_off(entries, _, guideline, more):
    found = assessed(*AT_RISK, *entries, *more, guideline=guideline)
    assert len(found.anticoagulation.headline) < 140


@pytest.mark.parametrize(
    "entries",
    [
        [haemoglobin(8)],
        [haemoglobin(6.8, "2025-05-31")],
        [haemoglobin(6.8, ago(60)), haemoglobin(12, ago(5))],
        [c.platelets(50)],
        [condition(CIRRHOSIS)],
        [condition(ASCITES)],
        [condition(VARICES, verificationStatus="refuted")],
        [condition(c.GUT_BLEED, ago(91))],
        [condition(r.STROKE, ago(15))],
    ],
)
def test_a_look_alike_leaves_a_plain_review(entries):
    found = assessed(*AT_RISK, *entries)
    assert found.anticoagulation.outcome == RECOMMEND and outlook_of(found).bleeding


def test_a_hazard_raises_no_card_at_low_risk():
    assert outcome(*YOUNG, haemoglobin(6.8), condition(c.DIALYSIS)) == LOW


@pytest.mark.parametrize("unread", ["blood", "liver", "procedures"])
def test_a_search_that_could_hold_a_hazard_holds_back_the_warning(unread):
    advice = with_unread(unread, *AT_RISK, condition(CIRRHOSIS)).anticoagulation
    assert (advice.outcome, advice.indicator) == (VERIFY, "info")


def test_unread_liver_results_hold_nothing_back_without_liver_disease():
    assert with_unread("liver", *AT_RISK).anticoagulation.outcome == RECOMMEND


@pytest.mark.parametrize(
    ("guideline", "more", "expected"),
    [
        ("acc-aha-2023", [], CONSIDER),
        ("acc-aha-2023", [procedure("70536003", "2022-01-01")], RECOMMEND),  # A later transplant.
        ("acc-aha-2023", [condition(c.MECHANICAL_VALVE)], RECOMMEND),
        ("esc-2024", [], RECOMMEND),
        ("nice-ng196", [], RECOMMEND),
    ],
)
def test_dialysis_weakens_only_the_us_recommendation(guideline, more, expected):
    assert outcome(*AT_RISK, condition(c.DIALYSIS), *more, guideline=guideline) == expected


def chemotherapy(on):
    return condition("Z51.11", on, r.ICD10CM, "encounter-diagnosis")


@pytest.mark.parametrize(
    ("entry", "lead"),
    [
        (condition(FRAILTY), "Frailty"),
        (condition("10349009"), "Dementia"),
        (condition(FALLS), "Falls"),
        (condition(FALLS, "2025-06-01", category="encounter-diagnosis"), "Falls"),
        (condition(FALLS, "2025-05-31", category="encounter-diagnosis"), None),
        (chemotherapy(ago(30)), "Active cancer"),
        (chemotherapy("2015-01-01"), None),
    ],
)
def test_frailty_falls_dementia_and_cancer_are_stated_and_change_nothing(entry, lead):
    found = assessed(*AT_RISK, entry)
    assert found.anticoagulation.outcome == RECOMMEND
    leads = [line.lead for line in found.summary("anticoagulation").cautions]
    assert leads == ([lead] if lead else [])


@pytest.mark.parametrize(
    ("entry", "expected"),
    [
        (procedure(CARDIOVERSION, ago(28)), RECOMMEND),
        (procedure(CARDIOVERSION, ago(29)), LOW),
        (procedure(CARDIOVERSION, ago(3), status="not-done"), LOW),
        (procedure(ABLATION, "2026-04-01"), RECOMMEND),
        (procedure(ABLATION, "2026-03-31"), LOW),
        (condition(ABLATION_HISTORY, ago(3)), LOW),
    ],
)
def test_cardioversion_and_ablation_call_for_a_review_at_any_score(entry, expected):
    found = assessed(*YOUNG, entry)
    assert found.anticoagulation.outcome == expected
    assert (outlook_of(found).stroke is None) == (expected == RECOMMEND)
    assert outcome(*YOUNG, entry, c.ON_APIXABAN) == "treated"


AMLODIPINE = medicine("amlodipine 10 mg tablet")


@pytest.mark.parametrize(
    ("entries", "expected"),
    [
        ([pressure(141, 90), pressure(141, 30)], VERIFY),
        ([pressure(141, 90), pressure(140, 30)], LOW),
        ([pressure(170, 30), pressure(165, 30)], LOW),
        ([pressure(170, 800), pressure(165, 30)], LOW),
        ([pressure(170, 90), pressure(165, 80), *(pressure(120, n) for n in range(1, 5))], LOW),
        ([AMLODIPINE], VERIFY),
        ([medicine("amlodipine 10 mg tablet", "stopped")], LOW),
        ([medicine("bisoprolol 5 mg tablet")], LOW),
        ([medicine("gliclazide 80 mg tablet")], VERIFY),
        ([medicine("dapagliflozin 10 mg tablet")], LOW),
        ([AMLODIPINE, condition(r.HYPERTENSION)], CONSIDER),
        ([AMLODIPINE, condition(r.DIABETES)], VERIFY),
        ([AMLODIPINE, condition(r.STROKE)], RECOMMEND),
    ],
)
def test_esc_takes_readings_and_treatment_as_possible_factors(entries, expected):
    assert outcome(patient(60), HAS_AF, *entries, guideline="esc-2024") == expected
    assert outcome(patient(60), HAS_AF, *entries) != VERIFY


def test_a_possible_factor_is_quoted_with_what_it_would_add_and_can_be_denied():
    card = card_for(patient(60), HAS_AF, AMLODIPINE, guideline="esc-2024")
    assert "CHA2DS2-VA 0, possible hypertension" in card.summary
    assert "amlodipine" in card.detail and "With hypertension, CHA2DS2-VA is 1." in card.detail
    denied = {"guideline": "esc-2024", "edits": {"hypertension": False}}
    assert outcome(patient(60), HAS_AF, AMLODIPINE, **denied) == LOW


def test_a_possible_factor_that_changes_nothing_is_still_shown():
    card = card_for(patient(80), HAS_AF, AMLODIPINE, guideline="esc-2024")
    assert r.outcomes([card]) == [RECOMMEND]
    assert "Possible hypertension, so not counted: amlodipine" in card.detail


@pytest.mark.parametrize("code", [r.STROKE, c.GUT_BLEED, c.BRAIN_BLEED])
def test_an_event_with_no_date_is_not_taken_as_long_ago(code):
    card = card_for(*AT_RISK, condition(code, None))
    assert r.outcomes([card]) == [CONSIDER] and card.detail.count("date unknown") == 1


@pytest.mark.parametrize(("on", "expected"), [(None, VERIFY), ("2019-01-01", "exception")])
def test_an_undated_stroke_may_have_ended_an_exception(on, expected):
    assert outcome(*AT_RISK, c.occlusion(), condition(r.STROKE, on)) == expected


@pytest.mark.parametrize(
    ("entry", "expected", "words"),
    [
        (condition("371041009", ago(2)), CONSIDER, "stroke within 14 days"),  # An embolic stroke.
        (condition(c.EMBOLISM, ago(14)), RECOMMEND, "embolism within 14 days"),
        (condition(c.EMBOLISM, ago(15)), RECOMMEND, "5, no anticoagulant found"),
        (condition(c.PULMONARY_EMBOLISM, ago(2)), RECOMMEND, "3, no anticoagulant found"),
    ],
)
def test_a_fresh_embolism_is_named(entry, expected, words):
    card = card_for(*AT_RISK, entry)
    assert r.outcomes([card]) == [expected] and words in card.summary
