"""The review card says what to prescribe, and so do the JSON and the terminal."""

import pytest
from rich.console import Console

from cds_service.as_json import as_json
from cds_service.cli.terminal import show_all
from tests import clinical as c
from tests import records as r
from tests.clinical import AT_RISK, HAS_AF, with_unread
from tests.records import ago, assessed, condition, creatinine, observation, patient, weight

FRAIL = (patient(82, "female"), HAS_AF, creatinine(1.6), weight(55))
"""Her clearance is (140 − 82) × 55 × 0.85 / (72 × 1.6) = 23.5 mL/min."""


def prescribing(assessment):
    return assessment.summary("anticoagulation").prescribing


def in_the_terminal(assessment):
    console = Console(width=80)
    with console.capture() as shown:
        show_all([assessment], console)
    return " ".join(shown.get().split())


@pytest.mark.parametrize(
    ("guideline", "dabigatran"), [("acc-aha-2023", "75 mg twice daily"), ("nice-ng196", "avoid")]
)
def test_every_surface_gives_the_label_doses_and_the_clearance(guideline, dabigatran):
    found = assessed(*FRAIL, guideline=guideline)
    (card,) = r.cards_for(r.hook_request(*FRAIL), guideline=guideline)
    doses = {
        "apixaban": "2.5 mg twice daily",
        "rivaroxaban": "15 mg once daily",
        "edoxaban": "30 mg once daily",
        "dabigatran": dabigatran,
        "warfarin": "dosed by INR",
    }
    for text in (card.detail.replace("**", ""), in_the_terminal(found)):
        assert all(f"{drug.capitalize()}: {dose}" in text for drug, dose in doses.items())
        assert all(part in text for part in ("23.5 mL/min", "1.6 mg/dL", "55 kg", "woman of 82"))
    advice = as_json(found)["advice"]["anticoagulation"]
    assert [option["drug"] for option in advice["options"]] == [*doses]
    assert all(option["text"].startswith(doses[option["drug"]]) for option in advice["options"])
    assert advice["options"][0]["dose"] == {"each_mg": 2.5, "per_day": 2}
    assert advice["clearance"]["ml_min"] == (23.5, 23.5)


@pytest.mark.parametrize(
    ("entries", "note"),
    [
        ([condition(c.MECHANICAL_VALVE)], "Warfarin is the only choice."),
        ([condition(c.RHEUMATIC_STENOSIS)], "Warfarin is the only choice."),
        ([condition(c.TISSUE_VALVE)], ""),
        ([condition(c.GUT_BLEED, ago(20))], "No oral anticoagulant suits now: ask a specialist."),
    ],
)
def test_it_says_when_there_is_one_choice_or_none(entries, note):
    assert prescribing(assessed(*FRAIL, *entries)).note == note


def test_a_missing_result_is_asked_for_once():
    doacs, warfarin = prescribing(assessed(*AT_RISK)).lines
    assert "creatinine" in doacs.text and doacs.lead.count(",") == 3
    assert str(warfarin) == "Warfarin: dosed by INR"


@pytest.mark.parametrize("record", [c.YOUNG, (*FRAIL, c.ON_APIXABAN), (*FRAIL, c.UNIDENTIFIED)])
def test_no_drug_is_offered_unless_a_review_is_due(record):
    found = assessed(*record)
    assert prescribing(found) is None
    assert as_json(found)["advice"]["anticoagulation"]["options"] == []


def test_baseline_bloods_are_given_as_reported_with_what_is_lacking():
    results = (observation("718-7", 131, "g/L"), c.platelets(210, ago(366)))
    assert prescribing(assessed(*FRAIL, *results)).results[1].text == (
        "haemoglobin 131 g/L (2026-03-02); no platelets or liver tests in 12 months."
    )


def test_no_dose_rests_on_a_kidney_search_that_was_cut_short():
    options = prescribing(with_unread("kidney", *FRAIL)).options
    assert all(option.each_mg is None for option in options)


@pytest.mark.parametrize("guideline", c.GUIDELINES[:4])
@pytest.mark.parametrize("age", [60, 70, 88])
@pytest.mark.parametrize("codes", [(r.STROKE,), (r.DIABETES, r.HEART_FAILURE, r.INFARCTION)])
def test_the_factors_points_add_up_to_the_score(guideline, age, codes):
    record = (patient(age, "female"), HAS_AF, creatinine(2.5), *map(condition, codes))
    found = assessed(*record, guideline=guideline)
    summary = found.summary("anticoagulation")
    assert (
        sum(factor.points or 0 for factor in summary.factors) == found.scores[summary.score].value
    )


@pytest.mark.parametrize("more", [[], [condition(r.STROKE)], [condition(c.HCM)]])
def test_qstrokes_notice_stands_wherever_its_value_does(more):
    (card,) = r.cards_for(r.hook_request(*FRAIL, *more))
    assert ("% (" in card.detail.partition("QStroke ")[2][:12]) == (not more)
    assert ("ClinRisk" in card.detail) == (not more)


def test_the_terminal_withholds_what_the_card_does():
    plain, valve = (in_the_terminal(assessed(*FRAIL, *m)) for m in ([], [condition(c.HCM)]))
    assert "% a year" in plain and "% a year" not in valve
    assert "No stroke rate is given" in valve
