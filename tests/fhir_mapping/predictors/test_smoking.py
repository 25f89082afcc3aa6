"""The latest statement wins, but nobody who has smoked goes back to never."""

import pytest

from tests.records import (
    EX_SMOKER,
    ICD10CM,
    LOINC,
    NEVER_SMOKED,
    SMOKER,
    SNOMED,
    concept,
    condition,
    observation,
    predictor,
    smoking,
)

NON_SMOKER, PASSIVE, VAPER, NOT_KNOWN = "8392000", "43381005", "722499006", "266927001"


@pytest.mark.parametrize(
    ("entries", "status"),
    [
        ([smoking(NEVER_SMOKED)], "never"),
        ([smoking(NON_SMOKER)], "never"),
        ([smoking(SMOKER, "2020"), smoking(EX_SMOKER, "2024")], "ex"),
        ([smoking(EX_SMOKER, "2020"), condition(SMOKER, "2024")], "current"),
        ([condition(SMOKER, "2020"), smoking(NEVER_SMOKED, "2024")], "ex"),
        ([smoking(SMOKER, "2020"), smoking(NON_SMOKER, "2024")], "ex"),
        ([smoking(SMOKER), smoking(EX_SMOKER)], "current"),
        ([condition(SMOKER, None), smoking(EX_SMOKER, "2010")], "ex"),
        ([condition(SMOKER, clinicalStatus="resolved")], "ex"),
        ([condition(SMOKER, "2001", abatementDateTime="2025"), smoking(SMOKER, "2020")], "ex"),
        ([condition("Z87.891", system=ICD10CM)], "ex"),
        ([smoking(SMOKER, "2020"), smoking(NOT_KNOWN, "2024")], "current"),
        ([smoking(concept("LA18979-7", LOINC))], "current"),
        ([smoking("Former smoker")], "ex"),
        ([observation("11367-0", valueCodeableConcept=concept(EX_SMOKER))], "ex"),
        (
            [observation("365981007", system=SNOMED, valueCodeableConcept=concept(SMOKER))],
            "current",
        ),
        ([observation(EX_SMOKER, system=SNOMED)], "ex"),
    ],
)
@pytest.mark.parametrize("order", [1, -1])
def test_the_latest_statement_wins_observation_or_condition(entries, status, order):
    found = predictor("smoking_status", *entries[::order])
    assert (found.value, found.options) == (status, ())


@pytest.mark.parametrize("entry", [smoking(NOT_KNOWN), condition(PASSIVE), smoking(VAPER)])
def test_passive_smoking_vaping_and_unknown_set_nothing(entry):
    found = predictor("smoking_status", entry)
    assert (found.value, found.basis) == ("never", "assumed")
    assert found.options == ("never", "ex", "current")
    assert predictor("recorded_smoking_status", entry).value == "unrecorded"


@pytest.mark.parametrize(
    ("a_day", "level"), [(9, "light"), (10, "moderate"), (19, "moderate"), (20, "heavy")]
)
def test_a_smoker_is_banded_by_cigarettes_or_packs_a_day(a_day, level):
    cigarettes = observation("230056004", a_day, system=SNOMED)
    assert predictor("smoking", smoking(SMOKER), cigarettes).value == level
    assert predictor("smoking", observation("8663-7", a_day / 20)).value == level


def test_a_smoker_of_unknown_amount_is_assumed_moderate():
    found = predictor("smoking", smoking(SMOKER))
    assert (found.value, found.basis) == ("moderate", "assumed")


def test_old_packs_a_day_beside_a_former_smoker_s_status_do_not_make_a_smoker():
    assert predictor("smoking", smoking(EX_SMOKER), observation("8663-7", 1)).value == "ex"


def test_a_status_whose_period_began_long_ago_is_dated_when_it_was_issued():
    epic = smoking(EX_SMOKER, None) | {"effectivePeriod": {"start": "1980"}, "issued": "2025-01-02"}
    assert predictor("smoking", epic, smoking(SMOKER, "2015")).value == "ex"
