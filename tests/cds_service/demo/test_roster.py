from datetime import date

import pytest

from cds_service.advice import assess
from cds_service.demo.roster import SHOWS, WRITTEN_FOR, demo_bundle
from cds_service.demo.summary import as_record
from cds_service.fire.records import at
from tests.records import DEMO_PATIENTS

DAYS = [date(2026, 1, 1), date(2028, 2, 29), date(2031, 12, 31), date(2045, 7, 4), date(2101, 3, 1)]


def findings(patient_id, day):
    record = as_record(at(demo_bundle(patient_id, day), "entry", "resource"), patient_id)
    found = assess(record, day)
    return (
        found.chart["age"].value,
        [(advice.outcome, advice.headline) for advice in (found.anticoagulation, found.copd)],
        [finding.id for finding in found.findings],
    )


def test_every_patient_is_listed():
    assert sorted(SHOWS) == sorted(path.stem for path in DEMO_PATIENTS.glob("*.json"))


@pytest.mark.parametrize("patient_id", SHOWS)
def test_a_patient_keeps_their_age_and_advice_on_any_day(patient_id):
    written = findings(patient_id, WRITTEN_FOR)
    assert [findings(patient_id, day) for day in DAYS] == [written] * len(DAYS)
