"""A drug's timeline in hospital, and on dates before the export."""

from datetime import UTC, date, datetime

import pytest

from fhir_mapping.chart import Chart
from fhir_mapping.predictors import taking
from fhir_mapping.predictors.taking import State
from tests.medicine_entries import (
    bounded,
    dispense,
    given,
    history,
    order,
    stated,
    stay,
    stopped,
    supply,
    valid,
    ward_order,
)
from tests.records import (
    TODAY,
    ago,
    concept_of,
    condition,
    record_of,
)

TAKING, DOUBT, HELD, STOPPED, LAPSED, NEVER = State


INPATIENT = {"category": [concept_of("medicationrequest-category", "inpatient")]}
DISCHARGE = {"category": [concept_of("medicationrequest-category", "discharge")]}
IN_STAY = {"encounter": {"reference": "Encounter/stay"}}


@pytest.mark.parametrize(
    ("entries", "state"),
    [
        ([ward_order(3, -2)], TAKING),
        ([ward_order(3, -2, "stopped")], TAKING),
        ([ward_order(3, -2, "unknown")], TAKING),
        ([ward_order(3, 1)], LAPSED),
        ([ward_order(-1, -2)], NEVER),
        ([order(3, "completed", **valid(3, -20))], TAKING),
        ([order(3, "stopped", **valid(3, -20))], TAKING),
        ([order(100, "stopped", **valid(100, -60))], STOPPED),
        ([stopped(300, -60)], TAKING),
        ([order(300, "stopped", **supply(30, valid_until=-60))], STOPPED),
        ([order(9, "stopped", **INPATIENT), given(1)], TAKING),
        ([order(9, "stopped", **INPATIENT), given(2)], LAPSED),
        ([given(0, "not-done")], NEVER),
        ([order(400), ward_order(9, 5, "stopped")], TAKING),
        ([stay(9, -3), order(9, **IN_STAY)], TAKING),
        ([stay(90, 80), order(90, **IN_STAY)], DOUBT),
        ([order(365, **INPATIENT)], TAKING),
        ([order(366, **INPATIENT)], DOUBT),
        ([stay(90, 80), order(80, **IN_STAY, **DISCHARGE)], TAKING),
        ([stay(90, 80, "AMB"), order(90, **IN_STAY)], TAKING),
        ([stay(9, -3), dispense(1, None, context=IN_STAY["encounter"])], TAKING),
        ([stay(9, 5), dispense(5, None, context=IN_STAY["encounter"])], LAPSED),
        ([stay(9, 5), dispense(5, 30, context=IN_STAY["encounter"])], TAKING),
        ([stated("stopped", 200, dateAsserted=ago(-9))], DOUBT),
        ([stated("stopped", 200, dateAsserted=ago(9))], STOPPED),
        ([order(200, "stopped"), condition("38341003", ago(-50))], DOUBT),
        ([order(500, "stopped"), condition("38341003", ago(-50))], STOPPED),
    ],
)
def test_status_is_as_of_the_export_and_a_stay_speaks_only_for_itself(entries, state):
    assert history(*entries).state is state


def test_heparin_left_active_after_discharge_is_over():
    entries = stay(90, 80), order(90, code="enoxaparin 80 mg", **IN_STAY)
    assert history(*entries, drug="lmwh").state is LAPSED


@pytest.mark.parametrize(("hour", "state"), [(8, TAKING), (10, LAPSED)])
def test_on_a_live_call_a_ward_order_ends_at_its_time_of_day(hour, state):
    now = datetime(2026, 6, 1, hour, tzinfo=UTC).timestamp()
    assert history(ward_order(3, 0), now=now).state is state


def test_the_planned_end_of_a_stopped_order_does_not_keep_it_going():
    now = datetime(2026, 6, 1, 12, tzinfo=UTC).timestamp()
    assert history(stopped(300, -60), now=now).state is STOPPED
    far_ahead = (TODAY - date(2999, 1, 1)).days
    assert history(stopped(300, far_ahead)).state is STOPPED


@pytest.mark.parametrize("status", ["active", "stopped", "completed", "on-hold", "unknown"])
@pytest.mark.parametrize(
    ("fields", "state"),
    [({}, TAKING), (bounded(300, -9), TAKING), (supply(30), LAPSED), (INPATIENT, LAPSED)],
)
def test_as_it_stood_an_order_s_later_status_changes_nothing(status, fields, state):
    record = record_of(order(300, status, **fields))
    then = taking.as_it_stood(record.facts["drug_apixaban"][0], TODAY.toordinal())
    assert taking.history(Chart(type(record)("p1", [then]), TODAY), "drug_apixaban").state is state
