"""What a card says, and how it renders."""

import html
import json
import re

import pytest
from markdown_it import MarkdownIt

from cds_service.hooks.markdown import escape
from tests import clinical as c
from tests.clinical import AT_RISK, GOOD_KIDNEYS, HAS_AF, ON_APIXABAN, ORDER_CHECK
from tests.records import (
    AF,
    DIABETES,
    DYSPNOEA,
    HYPERTENSION,
    LOINC,
    RXNORM,
    SMOKER,
    SNOMED,
    STROKE,
    WARFARIN,
    ago,
    cards_for,
    concept,
    condition,
    creatinine,
    hook_request,
    medicine,
    observation,
    outcomes,
    patient,
    procedure,
    resource,
    smoking,
)

GFM = MarkdownIt("commonmark").enable(["table", "strikethrough"])
COPD = "copd-case-finding"
ONCE = "encounter-diagnosis"


def card_for(*resources, service="af-anticoagulation", **site):
    (card,) = cards_for(hook_request(*resources, service=service), service, **site)
    return card


def text_of(card):
    """As a reader sees it."""
    return html.unescape(re.sub("<[^>]+>", "", GFM.render(card.detail)))


def offered(card):
    return [suggestion.label for suggestion in card.suggestions or ()]


def test_a_review_card_stands_alone_in_reading_order():
    diabetes = condition(concept(DIABETES, display="Type 2 diabetes"), "2019-03-02")
    card = card_for(*AT_RISK, diabetes, medicine(c.ASPIRIN))
    assert card.summary == (
        "AF, CHA2DS2-VASc 4, no anticoagulant found in this record: review anticoagulation"
    )
    parts = [
        "An antiplatelet is no substitute",
        "Risk factors: CHA2DS2-VASc 4",
        "+2 Age 84",
        "+1 Type 2 diabetes (2019-03-02)",
        "Benefit and harm",
        "in 100 a year without anticoagulation (ATRIA cohort, CHA2DS2-VASc 4)",
        "a year in total on treatment (Euro Heart Survey, HAS-BLED 2)",
        "Modifiable: antiplatelet",
        "Dose options",
        "Baseline bloods",
        "Other scores",
        "Assumed, as not recorded",
        "2023 ACC/AHA",
        "ClinRisk has not checked",
    ]
    places = [text_of(card).index(part) for part in parts]
    assert places == sorted(places)
    assert "Townsend" not in card.detail
    assert len(text_of(card).split()) < 220


def test_treated_risk_is_0_36_of_the_cohorts_rate():
    """The ATRIA cohort had 0.83% a year at CHA2DS2-VASc 2."""
    text = text_of(card_for(patient(75), HAS_AF))
    assert "(0.8%) a year without anticoagulation" in text
    assert "(0.3%) with it" in text


def test_a_lower_bound_on_risk_does_not_read_as_an_upper_one():
    text = text_of(card_for(patient(None), HAS_AF))
    assert "Stroke: at least" in text
    assert "fewer than" not in text


@pytest.mark.parametrize(
    ("code", "has_rate"),
    [(code, False) for code in (c.MECHANICAL_VALVE, c.RHEUMATIC_STENOSIS, c.HCM, c.AMYLOID)]
    + [(code, True) for code in (c.MITRAL_STENOSIS, c.DIALYSIS, c.PREGNANCY, c.BRAIN_BLEED)],
)
def test_no_benefit_is_quoted_where_the_trials_do_not_apply(code, has_rate):
    text = text_of(card_for(*AT_RISK, condition(code, ago(100))))
    assert "with it." not in text
    assert ("without anticoagulation" in text) == has_rate
    unsuitable = code in (c.MECHANICAL_VALVE, c.RHEUMATIC_STENOSIS)
    assert text.startswith("DOACs are unsuitable") == unsuitable


@pytest.mark.parametrize(
    ("guideline", "words"),
    [
        ("acc-aha-2023", ["CHA2DS2-VASc 4,", "HAS-BLED", "2023 ACC/AHA"]),
        ("esc-2024", ["CHA2DS2-VA 4,", "HAS-BLED", "2024 ESC"]),
        ("nice-ng196", ["CHA2DS2-VASc 4,", "ORBIT", "NICE NG196"]),
        ("atria-2013", ["ATRIA 7,", "HAS-BLED", "not a guideline"]),
        ("qstroke-2013", ["10-year QStroke", "not a guideline", "ClinRisk", "derived in the UK"]),
    ],
)
def test_a_card_follows_its_guideline(guideline, words):
    card = card_for(*AT_RISK, condition(DIABETES), guideline=guideline)
    assert words[0] in card.summary
    assert all(word in text_of(card) for word in words[1:])


def test_a_fallback_to_the_default_guideline_is_explained():
    card = card_for(patient(90), HAS_AF, guideline="qstroke-2013")
    assert "QStroke does not apply" in card.detail


DAY = ago(100)


@pytest.mark.parametrize("doubt", [[], [c.UNIDENTIFIED]], ids=["review", "verify"])
@pytest.mark.parametrize(
    ("entries", "words"),
    [
        ([condition(c.BRAIN_BLEED, DAY)], "Intracranial haemorrhage"),
        ([condition(c.BRAIN_BLEED, DAY), condition(STROKE, ago(3))], "stroke within 14 days"),
        ([condition(c.GUT_BLEED, DAY)], "Earlier bleeding"),
        ([condition(c.PREGNANCY, DAY)], "Pregnancy"),
        ([c.platelets(20, DAY)], "Platelets under 50"),
        ([procedure("1344914001", DAY)], "Surgical appendage closure"),
        ([condition(c.WARFARIN_NOT_INDICATED, DAY)], "Problem with one anticoagulant"),
        ([resource("AllergyIntolerance", code={"text": "Warfarin"}, recordedDate=DAY)], "Problem"),
        ([medicine(WARFARIN, "stopped", DAY)], "Earlier anticoagulant"),
        ([medicine(WARFARIN, "on-hold", DAY)], "On hold"),
        ([medicine(c.RIVAROXABAN_2_5, on=DAY)], "Not a dose that protects"),
        ([procedure("1332525002", DAY)], "ablation"),
        ([condition("196371000000102", DAY)], "marked as over"),
        ([condition(c.HOSPICE, DAY), condition(c.MECHANICAL_VALVE)], "Palliative care"),
    ],
)
def test_cautions_are_at_the_top_with_their_dates(entries, words, doubt):
    top = card_for(*AT_RISK, *entries, *doubt).detail.partition("\n- ")[0]
    assert words in top
    assert top.count(DAY) == 1


def test_a_recent_hold_asks_about_restarting():
    card = card_for(*AT_RISK, medicine(WARFARIN, "on-hold", ago(3)))
    assert "on hold: check whether and when to restart" in card.summary
    bleed = condition(c.BRAIN_BLEED, ago(4))
    card = card_for(*AT_RISK, medicine(WARFARIN, "on-hold", ago(3)), bleed)
    assert "intracranial haemorrhage, anticoagulant on hold: ask a specialist" in card.summary


def test_a_low_score_does_not_reassure_about_a_valve_of_unknown_type():
    assert "Far higher with a mechanical valve" in card_for(*c.YOUNG, c.UNKNOWN_VALVE).detail


def test_a_stroke_that_both_scores_and_overrides_is_listed_once():
    stroke = condition(STROKE, DAY)
    assert card_for(*AT_RISK, stroke, guideline="qstroke-2013").detail.count(DAY) == 1


@pytest.mark.parametrize(
    ("record", "says"),
    [
        ((patient(70), HAS_AF, condition(HYPERTENSION, category=ONCE)), "depends on hypertension"),
        ((patient(80), condition(AF, category=ONCE)), "depends on atrial fibrillation"),
        ((patient(80), HAS_AF, condition(HYPERTENSION, category=ONCE)), None),
    ],
)
def test_a_deciding_factor_that_rests_on_one_encounter_diagnosis_is_named(record, says):
    detail = card_for(*record).detail
    assert says in detail if says else "depends on" not in detail


def test_smoking_as_an_encounter_diagnosis_does_not_upset_qstroke():
    smokes = condition("77176002", category=ONCE)
    assert "moker" in card_for(*AT_RISK, smokes, guideline="qstroke-2013").detail


def test_a_factor_is_shown_as_what_it_is():
    treated = medicine("lisinopril 10 mg oral tablet", on="2001-01-01")
    assert "lisinopril" not in card_for(*AT_RISK, treated, guideline="qstroke-2013").detail
    detail = card_for(*AT_RISK, creatinine(3.0), guideline="atria-2013").detail
    assert "eGFR under 45 or dialysis, from Creatinine 3 mg/dL (2026-03-02)" in detail


@pytest.mark.parametrize("code", [STROKE, c.BRAIN_BLEED])
def test_a_provisional_diagnosis_is_shown_as_possible(code):
    card = card_for(*AT_RISK, condition(code, verificationStatus="provisional"))
    assert "CHA2DS2-VASc 3," in card.summary
    assert "Possible, so not counted" in card.detail


def test_an_impossible_result_is_reported():
    assert "Left out Creatinine 900 mg/dL" in card_for(*AT_RISK, creatinine(900)).detail


def test_a_treated_patient_gets_one_card_at_most():
    assert cards_for(hook_request(*AT_RISK, medicine(WARFARIN, on="2020-01-01"))) == []
    assert cards_for(hook_request(HAS_AF, *GOOD_KIDNEYS, ON_APIXABAN)) == []
    card = card_for(HAS_AF, ON_APIXABAN, medicine(c.ASPIRIN), c.platelets(20))
    assert (outcomes([card]), card.indicator) == (["treated"], "warning")
    assert card.summary.endswith("review urgently (+2 more)")
    assert card.extension["org.riskcards.findings"] == (
        "severe-thrombocytopenia,antiplatelet-or-nsaid,kidney-test-due"
    )
    assert offered(card) == ["Anticoagulation review", "Creatinine"]


def test_the_copd_card_gives_whole_percentages_up_to_30_and_admits_its_limits():
    card = card_for(patient(60), smoking(SMOKER), service=COPD)
    assert re.match(r"Risk of undiagnosed COPD \d+%: ask about cough, phlegm", card.summary)
    assert re.search(r"about \d+ in 100 \(TargetCOPD trial", card.detail)
    assert "two age coefficients are unconfirmed" in card.detail
    assert offered(card) == ["Post-bronchodilator spirometry"]
    signs = (condition(DYSPNOEA, DAY), medicine("albuterol inhaler"))
    assert "over 30%" in card_for(patient(60), smoking(SMOKER), *signs, service=COPD).summary


def test_only_tests_that_are_due_are_offered():
    review = "Anticoagulation review"
    haemoglobin = observation("718-7", 14, "g/dL")
    assert offered(card_for(*AT_RISK)) == [review, "Creatinine", "Haemoglobin"]
    assert offered(card_for(*AT_RISK, creatinine(1.0), haemoglobin)) == [review]
    assert "Creatinine" in offered(card_for(*AT_RISK, creatinine(1.0, ago(366))))
    assert "Urine albumin/creatinine ratio" in offered(card_for(*AT_RISK, guideline="atria-2013"))


def test_a_sites_own_order_code_comes_first():
    card = card_for(*AT_RISK, order_codes={"creatinine": ("urn:local", "LAB1")})
    order = json.loads(bytes(card.suggestions[1].actions[0].resource))
    assert [coding["system"] for coding in order["code"]["coding"]] == ["urn:local", LOINC]
    assert order["subject"] == {"reference": "Patient/p1"}


AWKWARD = [
    "<script>alert(1)</script> <img src=x>",
    "[link](https://example.org) ![image](x) <https://example.org>",
    "**bold** _it_ `code` ~~gone~~",
    "a | b\n|---|---|\n\n# Heading",
    "&lt; &#60; \\* \\",
    "1. first",
    "12) twelfth",
    "- item",
    "+ item",
    "> quote",
    "---",
    "```",
    "     indented",
    "x:  **y : z",
]


def shape(card):
    return re.findall("<[^>]+>", GFM.render(card.detail))


def cards_quoting(text):
    bleed = condition(concept(c.GUT_BLEED, display=text), ago(5))
    fibrillation = condition(concept(AF, SNOMED, text))
    warfarin = medicine(concept(WARFARIN, RXNORM, text))
    order = c.order_request([c.draft(c.RIVAROXABAN_20)], warfarin)
    return [
        card_for(patient(80), fibrillation),
        card_for(*AT_RISK, bleed),
        card_for(HAS_AF, warfarin, bleed, medicine(c.ASPIRIN)),
        *cards_for(order, ORDER_CHECK),
    ]


@pytest.mark.parametrize("text", AWKWARD)
def test_text_from_the_chart_stays_text(text):
    for card, plain in zip(cards_quoting(text), cards_quoting("plain"), strict=True):
        assert shape(card) == shape(plain)
        assert " ".join(text.split()) in " ".join(text_of(card).split())
        assert card.summary == plain.summary


@pytest.mark.parametrize("text", ["https://example.org", "www.example.org", "a@example.org"])
def test_the_start_of_a_bare_link_is_broken_up(text):
    assert not re.search(r"s://|www\.|a@", escape(text))
    assert GFM.renderInline(escape(text)) == text
