"""How much is asked of a server that passes over, or refuses, much of what we send."""

from dataclasses import replace

import pytest

from fhir_mapping.chart import Chart
from tests.fhir_mapping.sources.test_fetching import REVIEW, call, ehr, prefetched
from tests.fhir_mapping.sources.test_plan import SMALL_PAGES, fetched, nothing_remembered, serving
from tests.records import (
    AF,
    HYPERTENSION,
    TODAY,
    ago,
    condition,
    operation_outcome,
    outcomes,
    patient,
)
from tests.servers import Reply

__all__ = ["ehr", "nothing_remembered"]
LONG_LIST = [patient(), *(condition(HYPERTENSION, ago(4000 - 15 * n)) for n in range(250))]


def conditions_sent(server):
    return sum(fetch.resources for fetch in server.fetches if "Condition" in fetch.query)


@pytest.mark.parametrize("does", ["ignores", "refuses"])
def test_a_list_is_read_about_once_from_a_server_that_cannot_cut_it_by_date(does):
    dated = [each | {"recordedDate": each.get("onsetDateTime")} for each in LONG_LIST[1:]]
    behaviour = replace(SMALL_PAGES, **{does: ("recorded-date", "_sort")})
    with serving([patient(), *dated, condition(AF, ago(3))], behaviour) as server:
        fetched(server)
        assert 250 < conditions_sent(server) < 450
        server.fetches.clear()
        record = fetched(server)
        assert conditions_sent(server) < 290
    assert Chart(record, TODAY)["atrial_fibrillation"].value
    assert not record.incomplete


def test_a_type_that_is_refused_with_400_costs_one_retry_and_then_none(ehr):
    ehr.routes["/fhir/MedicationDispense"] = Reply(operation_outcome(), 400)
    for in_all in (2, 3):
        assert outcomes(call(ehr.base, prefetched())) == REVIEW
        assert sum(r.path == "/fhir/MedicationDispense" for r in ehr.received) == in_all
