"""Other people's test records, when they lie beside the repository."""

import csv
from datetime import date

import msgspec
import pytest

from cds_service.advice import assess
from cds_service.as_json import as_json
from fhir_mapping.sources.population import read_population
from fhir_mapping.terminology import default_terminology
from tests.records import SHARED, TODAY

RECORDS = SHARED / "records"
pytestmark = pytest.mark.skipif(not RECORDS.is_dir(), reason="needs the public records")


def read(path):
    return read_population([path], default_terminology())


def test_synthea_s_patients_are_read_whole_and_agree_with_their_index():
    with (RECORDS / "synthea" / "index.csv").open(encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    assert len(rows) == len(list(RECORDS.glob("synthea/*.json.gz")))
    for row in rows:
        (record,) = read(RECORDS / "synthea" / row["file"]).records
        found = as_json(assess(record, date.fromisoformat(row["last_record_date"])))["predictors"]
        assert not record.gaps, row["file"]
        assert found["atrial_fibrillation"]["value"] is (row["af"] == "yes"), row["file"]
        assert found["copd"]["value"] is (row["copd"] == "yes"), row["file"]
        assert found["anticoagulant"]["value"] is True or row["af"] == "no", row["file"]


@pytest.mark.parametrize("name", ["synthea_full", "bulk", "vendor", "hook_requests"])
def test_every_other_folder_and_each_file_in_it_is_assessed_without_a_crash(name):
    paths = sorted((RECORDS / name).rglob("*"))
    records = [record for path in paths for record in read(path).records]
    assert records
    for record in records:
        assert msgspec.json.encode(as_json(assess(record, TODAY)))
