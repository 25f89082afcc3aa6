"""No input that can be decoded makes a reader crash, or gives a value that cannot be."""

import json
import random
from datetime import date, timedelta, timezone

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cds_service.as_json import as_json
from fhir_mapping.dates import parse_when
from fhir_mapping.facts.measurements import read_value
from fhir_mapping.facts.observation_fields import Observation
from fhir_mapping.facts.units import MEASURES
from fhir_mapping.resources import Quantity
from fhir_mapping.terminology import default_terminology
from tests.fhir_mapping.random_records import random_record
from tests.records import assessed

seeded = settings(derandomize=True, max_examples=300, deadline=None, database=None)
ZONES = st.sampled_from([None, *(timezone(timedelta(hours=hours)) for hours in (-12, 0, 14))])
NEARLY_DATES = st.from_regex(r"\d{4}(-\d\d?){0,2}([T ][0-9:.+Z-]{0,16})?", fullmatch=True)


@seeded
@given(st.text() | NEARLY_DATES)
def test_any_text_is_no_date_or_a_span_of_a_year_at_most(text):
    if when := parse_when(text):
        assert 0 <= when.last - when.first <= 365
        assert when.start <= when.end
        assert date.fromordinal(when.first).isoformat().startswith(when.text)


@seeded
@given(st.datetimes(timezones=ZONES))
def test_a_moment_falls_on_its_own_day_inside_its_month_and_year(moment):
    text, day = moment.isoformat(), moment.toordinal()
    assert (parse_when(text).first, parse_when(text).last) == (day, day)
    for partial in map(parse_when, (text[:4], text[:7])):
        assert partial.first <= day <= partial.last


@pytest.mark.parametrize("text", ["03/02/2019", "2019-02-30", "2019-13", "0000", "٢٠١٩", " "])
def test_what_is_not_a_fhir_date_is_not_guessed_at(text):
    assert parse_when(text) is None


def test_a_time_with_a_named_zone_keeps_its_day():
    assert parse_when("2015-03-02T10:00:00.000+01:00[Europe/Amsterdam]") == parse_when("2015-03-02")


KNOWN_UNITS = sorted({unit for measure in MEASURES.values() for unit in measure.factors})
UNITS = st.none() | st.sampled_from(KNOWN_UNITS) | st.text(max_size=8)
WRITTEN = st.text("0123456789.<>=≤- %/mgdLe+,٣", max_size=12)
QUANTITIES = st.builds(
    Quantity,
    st.floats(allow_nan=False, allow_infinity=False) | st.floats(0, 200) | WRITTEN,
    st.sampled_from([None, None, "<", "<=", ">", ">=", "ad"]),
    UNITS,
    UNITS,
)


@seeded
@given(QUANTITIES, WRITTEN)
def test_any_value_is_set_aside_or_lies_within_what_is_possible(quantity, written):
    for measure in MEASURES.values():
        for found in (Observation(value_quantity=quantity), Observation(value_string=written)):
            reading = read_value(measure, found, default_terminology())
            if reading and not reading[-1]:
                assert measure.possible[0] <= reading[0] <= reading[1] <= measure.possible[1]


ODD = (
    *(None, "", " ", "Null", "NaN", "inf", "#", "/", "urn:", "0001-01-01", "9999-12-31T23:59:59Z"),
    *(0, -1, 1e308, 1e-308, 10**30, True, [], {}, [{}], [None], "x" * 5000),
)


@pytest.mark.parametrize("seed", range(150))
def test_a_record_with_odd_values_anywhere_is_still_assessed(seed):
    chance = random.Random(seed)

    def damaged(found):
        odd = {key: chance.choice(ODD) for key in found if chance.random() < 0.04}
        return found | {key: value for key, value in odd.items() if key != "resourceType"}

    resources = json.loads(json.dumps(random_record(seed)), object_hook=damaged)
    text = msgspec.json.encode(as_json(assessed(*resources)))
    for score in json.loads(text)["scores"].values():
        assert score["status"] in ("unknown", "not-applicable") or score["value"] >= 0
