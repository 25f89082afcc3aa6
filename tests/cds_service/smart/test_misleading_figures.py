"""A figure that would falsely reassure is withheld or qualified, wherever it would appear."""

import pytest

from cds_service.account.paragraphs import advice_paragraphs
from cds_service.advice.stroke_prevention.outlook import outlook_of
from cds_service.cohort import score_table
from scores.catalogue import BY_ID
from tests.clinical import HAS_AF, inr
from tests.launching import DEMO_PATIENTS, Visit, part, words
from tests.records import assessed, patient


@pytest.fixture
def opened(ehr, url):
    return lambda name: Visit(ehr, url, *ehr.add(DEMO_PATIENTS[name]))


def surfaces(html):
    """The page, the note and the handout."""
    return [words(part(html, f"<{tag}", f"</{tag}>")) for tag in ("main", "dialog", "article")]


def test_an_inr_of_8_has_no_bleeding_rate(opened):
    screen, note, sheet = surfaces(opened("af-high-inr").page.text)
    for text in (screen, note):
        assert "understate it with a high INR" in text and "Euro Heart Survey" not in text
    assert "have a major bleed" not in sheet and "before you take another dose" in sheet


@pytest.mark.parametrize("result", [inr(2.5, 1), inr(8.6, 60)])
def test_an_inr_in_range_or_long_ago_leaves_the_bleeding_rate(result):
    assert outlook_of(assessed(patient(78), HAS_AF, result)).bleeding


def test_a_mechanical_valve_has_no_stroke_rate_without_af_either(opened):
    screen, note, _ = surfaces(opened("af-mechanical-valve").edit(atrial_fibrillation="no")["html"])
    for text in (screen, note):
        assert "No stroke rate is given" in text
        assert "% a year" not in text and "% in 10 years" not in text


@pytest.mark.parametrize("valve", ["mechanical_valve", "tissue_valve"])
def test_scores_csv_says_when_its_stroke_percentages_would_mislead(valve):
    found = assessed(patient(64), edits={valve: True})
    row = dict(zip(score_table.columns(BY_ID.values()), score_table.row(found), strict=True))
    assert bool(row["do_not_show_rate"]) is (valve == "mechanical_valve")


@pytest.mark.parametrize(
    ("name", "qualified"),
    [("af-interaction", True), ("af-dose-too-high", True), ("af-well-treated", False)],
)
def test_figures_on_treatment_do_not_claim_to_allow_for_a_finding(opened, name, qualified):
    said = ["do not allow for the problem" in text for text in surfaces(opened(name).page.text)]
    assert said == [qualified] * 3


def test_the_note_gives_an_exception_once():
    found = assessed(patient(80), HAS_AF, edits={"palliative_care": True})
    stroke = next(iter(advice_paragraphs(found)))
    assert sum("Palliative care:" in line for line in stroke) == 1
