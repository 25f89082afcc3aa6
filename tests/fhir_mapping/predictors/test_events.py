"""Diagnoses whose date matters. The as-of date is 1 June 2026."""

import pytest

from tests.records import (
    AF,
    DYSPNOEA,
    ICD10CM,
    INFARCTION,
    LOINC,
    STROKE,
    ago,
    concept,
    condition,
    observation,
    predictor,
    procedure,
)

BYPASS, HAEMODIALYSIS, TRANSPLANT, PNEUMONIA = "232717009", "302497006", "70536003", "233604007"
PREGNANT, NOT_PREGNANT, EMBOLISM = "77386006", "60001007", "59282003"


def icd(code, on, **fields):
    return condition(code, on, ICD10CM, **fields)


WINDOWS = [
    ("recent_stroke", concept(STROKE), ago(14), ago(15)),
    ("recent_bleed", concept("I61.9", ICD10CM), ago(90), ago(91)),
    ("recent_bleed", concept("K92.2", ICD10CM), ago(90), ago(91)),
    ("recent_infarction_or_stent", concept(INFARCTION), "2025-06-01", "2025-05-31"),
    ("recent_venous_thrombosis", concept(EMBOLISM), "2025-06-01", "2025-05-31"),
    ("palliative_care", concept("Z51.5", ICD10CM), "2025-06-01", "2025-05-31"),
    ("anticoagulation_declined", concept("413559006"), "2025-06-01", "2025-05-31"),
    ("long_term_anticoagulant", concept("Z79.01", ICD10CM), "2025-06-01", "2025-05-31"),
    ("dyspnoea", concept(DYSPNOEA), "2023-06-01", "2023-05-31"),
    ("spirometry_done", concept("127783003"), "2023-06-01", "2023-05-31"),
    ("pregnancy", concept(PREGNANT), "2025-08-01", "2025-07-31"),
]


@pytest.mark.parametrize(("name", "code", "inside", "outside"), WINDOWS)
def test_a_window_holds_its_first_day_and_nothing_older_or_undated(name, code, inside, outside):
    found = [predictor(name, condition(code, on)).value for on in (inside, outside, None)]
    assert found == [True, False, False]


def test_part_of_a_partial_date_raises_a_concern_but_only_all_of_it_silences_a_card():
    assert predictor("long_term_anticoagulant", icd("Z79.01", "2025")).value is True
    assert predictor("palliative_care", icd("Z51.5", "2025")).value is False
    assert predictor("palliative_care", icd("Z51.5", "2025-06")).value is True


def test_a_state_is_dated_when_last_noted_and_an_event_when_it_happened():
    dates = {"on": "2015-03-02", "recordedDate": ago(5)}
    assert predictor("long_term_anticoagulant", icd("Z79.01", **dates)).value is True
    assert predictor("recent_stroke", condition(STROKE, **dates)).value is False
    assert predictor("recent_venous_thrombosis", condition(EMBOLISM, **dates)).value is False


@pytest.mark.parametrize(
    "entry",
    [
        icd("I69.351", ago(2)),
        condition("429235008", ago(2)),
        condition(STROKE, None, recordedDate=ago(2), onsetAge={"value": 52}),
    ],
)
def test_an_old_stroke_written_down_this_week_is_not_recent(entry):
    assert predictor("stroke", entry).value is True
    assert predictor("recent_stroke", entry).value is False


@pytest.mark.parametrize(
    ("bleeds", "undated"),
    [
        ([("I61.9", None)], True),
        ([("I61.9", "2019")], False),
        ([("I69.151", ago(10))], True),  # its sequelae, first written down last week
        ([("I69.151", ago(91))], False),
        ([("I69.151", ago(10)), ("I61.9", "2019")], False),
        ([("I69.151", ago(10)), ("I69.151", "2019")], False),
    ],
)
def test_an_intracranial_bleed_is_undated_unless_something_places_it(bleeds, undated):
    entries = [icd(code, on) for code, on in bleeds]
    assert predictor("undated_intracranial_bleed", *entries).value is undated


@pytest.mark.parametrize(
    ("episodes", "only_after"),
    [
        ([(100, "encounter-diagnosis")], True),
        ([(70, "encounter-diagnosis")], True),
        ([(69, "encounter-diagnosis")], False),
        ([(101, "encounter-diagnosis")], False),
        ([(98, "problem-list-item")], False),
        ([(98, "encounter-diagnosis"), (20, "encounter-diagnosis")], False),
        ([(98, "encounter-diagnosis"), (895, "encounter-diagnosis")], True),
    ],
)
def test_af_only_within_30_days_of_heart_surgery_and_never_listed(episodes, only_after):
    entries = [condition(AF, ago(days), category=category) for days, category in episodes]
    surgery = [procedure(BYPASS, ago(100)), procedure(BYPASS, ago(900))]
    assert predictor("af_only_after_surgery", *entries, *surgery).value is only_after


@pytest.mark.parametrize(("on", "since"), [("2021", True), ("2020", False), (None, False)])
def test_a_stroke_since_af_is_one_that_is_surely_later(on, since):
    entries = condition(AF, "2020-03-02"), condition(STROKE, on)
    assert predictor("stroke_or_tia_since_af", *entries).value is since


@pytest.mark.parametrize(
    ("entries", "now"),
    [
        ([icd("Z99.2", "2020")], True),
        ([icd("Z99.2", "2020", clinicalStatus="resolved")], False),
        ([procedure(HAEMODIALYSIS, ago(90))], True),
        ([procedure(HAEMODIALYSIS, ago(91))], False),
        ([icd("Z99.2", "2020"), procedure(TRANSPLANT, "2022")], False),
        ([icd("Z99.2", "2024"), procedure(TRANSPLANT, "2022")], True),
    ],
)
def test_dialysis_is_a_history_for_scores_and_a_present_state_for_doses(entries, now):
    assert predictor("dialysis", *entries).value is True
    assert predictor("on_dialysis", *entries).value is now


def asked(answer, days):
    return observation("82810-3", on=ago(days), valueCodeableConcept=answer)


@pytest.mark.parametrize(
    ("other", "pregnant"),
    [
        (icd("O80", ago(10)), False),
        (icd("O03.9", ago(100)), False),
        (icd("O80", ago(101)), True),  # of an earlier pregnancy
        (icd("O80", "2026"), True),
        (asked(concept(NOT_PREGNANT), 10), False),
        (asked(concept("LA26683-5", LOINC), 99), False),
        (asked({"text": "Not pregnant"}, 10), False),
        (asked(concept(NOT_PREGNANT), 100), True),  # a tie goes to the higher risk
        (asked(concept(NOT_PREGNANT), 120), True),
        (asked(concept("LA4489-6", LOINC), 10), True),  # unknown
    ],
)
def test_a_later_birth_loss_or_not_pregnant_ends_a_pregnancy(other, pregnant):
    assert predictor("pregnancy", asked(concept(PREGNANT), 100), other).value is pregnant


def test_a_negative_answer_before_a_pregnancy_was_found_does_not_end_it():
    found = condition(PREGNANT, ago(100), recordedDate=ago(40))
    assert predictor("pregnancy", found, asked(concept(NOT_PREGNANT), 90)).value is True


def test_a_pregnancy_that_has_abated_is_over():
    entry = condition(PREGNANT, ago(200), abatementDateTime=ago(3))
    assert predictor("pregnancy", entry).value is False


def test_a_lung_volume_shows_that_spirometry_was_done():
    assert predictor("spirometry_done", observation("20150-9", 2.9, "L")).value is True


@pytest.mark.parametrize(("days", "count"), [([10], 1), ([10, 37], 1), ([10, 38], 2), ([1200], 0)])
def test_entries_under_28_days_apart_are_one_chest_infection(days, count):
    entries = [condition(PNEUMONIA, ago(each)) for each in days]
    assert predictor("respiratory_infections", *entries).value == count
