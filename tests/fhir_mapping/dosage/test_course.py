"""How long the directions say that a medicine goes on."""

import json

import pytest

from fhir_mapping.dosage import read_course, read_dose


def course(*dosages):
    return read_course(json.dumps(dosages).encode())


def timed(sequence=None, **repeat):
    return {"sequence": sequence, "timing": {"repeat": repeat}}


@pytest.mark.parametrize(
    ("text", "days"),
    [
        ("Take one four times a day for five days", 5),
        ("1 tab bid x 7 days", 7),
        ("500 mg twice daily for 2 weeks then stop", 14),
        ("One when required for 7 days", 7),
        ("5 mg twice daily for 3 months", 90),
        ("10 mg twice daily for 7 days, then 5 mg twice daily", None),
        ("Two twice a day for the first 7 days", None),
        ("One daily. Hold for 2 days before surgery", None),
        ("One daily for at least 3 months", None),
        ("One daily for 5 days each month", None),
        ("One daily for 3 months, review in clinic", None),
        ("One daily for 0 days", None),
    ],
)
def test_words_give_a_length_only_if_nothing_follows_it(text, days):
    assert course({"text": text}).days == days


WEEK = {"boundsDuration": {"value": 1, "code": "wk"}}


@pytest.mark.parametrize(
    ("dosages", "days"),
    [
        ([timed(**WEEK)], 7),
        ([timed(boundsDuration={"value": "10", "unit": "days"})], 10),
        ([timed(boundsDuration={"value": 10, "unit": "doses"})], None),
        ([timed(count=21, frequency=3, period=1, periodUnit="d")], 7),
        ([timed(count=6, period=12, periodUnit="h")], 3),
        ([timed(count=10) | {"text": "1 tablet twice daily"}], 5),
        ([timed(count=1, period=1, periodUnit="d")], None),
        ([timed(1, **WEEK), timed(2, **WEEK)], 14),
        ([timed(1, **WEEK), timed(1, **WEEK)], 7),
        ([timed(1, **WEEK), timed(2, frequency=2, period=1, periodUnit="d")], None),
    ],
)
def test_timing_gives_a_length_if_every_step_has_one(dosages, days):
    assert course(*dosages).days == days


def test_dates_written_after_the_directions_bound_the_course_and_leave_the_dose_readable():
    text = "5 mg twice a day, start: 2026-05-05T10:00:00-04:00 ~ end: 2026-08-03T09:59:00-04:00"
    found = course({"text": text})
    assert (found.starts.text, found.ends.text) == ("2026-05-05", "2026-08-03")
    assert read_dose(json.dumps([{"text": text}]).encode(), ["apixaban 5 mg"]).daily_mg == 10
