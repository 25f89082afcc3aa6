"""A hook call fetches the Encounters, Devices and ServiceRequests that its cards turn on."""

from datetime import date, timedelta

import pytest

from cds_service.app import create_app
from cds_service.fire import Harness
from cds_service.settings.schema import Settings
from tests.fhir_mapping.test_devices_and_requests import COMFORT, device, request
from tests.fhir_mapping.test_encounters import BLEED, during, encounter
from tests.records import (
    AF,
    APIXABAN_5,
    HYPERTENSION,
    condition,
    creatinine,
    medicine,
    patient,
    weight,
)


def ago(days):
    return (date.today() - timedelta(days=days)).isoformat()


UNTREATED = [
    patient(78),
    condition(AF),
    condition(HYPERTENSION),
    creatinine(1.0, ago(9)),
    weight(80, ago(9)),
]
TREATED = [*UNTREATED, medicine(APIXABAN_5, on=ago(60), sig="1 tablet twice daily")]
OLD_BLEED = [during("a", BLEED), encounter("a", ago(400), ago(398))]


@pytest.fixture(scope="module")
def ehr():
    with Harness(create_app(Settings(store=False)), server="ordinary", delay=False) as harness:
        yield harness


@pytest.mark.parametrize(
    ("resources", "said"),
    [
        ([*TREATED, during("a", BLEED), encounter("a", ago(12), ago(9))], "major bleeding"),
        ([*TREATED, *OLD_BLEED], None),
        (
            [
                *TREATED,
                *OLD_BLEED,
                during("b", BLEED, recordedDate=ago(4)),
                encounter("b", ago(4), kind="AMB"),
            ],
            None,
        ),
        ([*TREATED, device("Mechanical mitral valve prosthesis")], "mechanical valve"),
        ([*UNTREATED, request(COMFORT, authoredOn=ago(5))], None),
        ([*UNTREATED, request(COMFORT, authoredOn=ago(5), status="revoked")], "anticoagula"),
    ],
)
def test_the_card_follows_what_was_fetched(ehr, resources, said):
    summaries = [card["summary"] for card in ehr.fire("af-anticoagulation", resources).cards]
    assert [said in summary for summary in summaries] == [True] if said else not summaries


def test_encounters_are_not_fetched_when_every_diagnosis_has_a_date(ehr):
    call = ehr.fire("af-anticoagulation", [*TREATED, encounter("a", ago(12))])
    assert not [fetch for fetch in call.fetches if fetch.query.startswith("Encounter")]
