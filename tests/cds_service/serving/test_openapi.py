"""The description against the service. FUZZ_EXAMPLES=500 makes a longer run."""

import os
import re

import pytest
import schemathesis
from hypothesis import HealthCheck, given, settings
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import (
    content_type_conformance,
    response_schema_conformance,
    status_code_conformance,
)

from cds_service.advice.services import SERVICES
from cds_service.fire.server import serving
from tests.clinical import AT_RISK
from tests.records import hook_request
from tests.servers import serve
from tests.service import AF, METRICS, app_with

CHECKS = [
    not_a_server_error,
    status_code_conformance,
    content_type_conformance,
    response_schema_conformance,
]


@pytest.fixture(scope="module")
def described(tmp_path_factory):
    database = f"sqlite:///{tmp_path_factory.mktemp('store')}/store.db"
    # With a base listed, a generated fhirServer cannot lead to another port on this machine.
    with serve() as fhir, serving(app_with(database_url=database, fhir_bases=[fhir.url])) as port:
        yield schemathesis.openapi.from_url(f"http://127.0.0.1:{port}/openapi.json")


@pytest.mark.parametrize("mode", schemathesis.GenerationMode)
@pytest.mark.parametrize(
    "path", [f"/cds-services/{name}{end}" for name in SERVICES for end in ("", "/feedback")]
)
def test_generated_bodies_get_the_answers_described(described, path, mode):
    @settings(
        max_examples=int(os.environ.get("FUZZ_EXAMPLES", 10)),
        derandomize=True,
        database=None,
        deadline=None,
        suppress_health_check=list(HealthCheck),
    )
    @given(described[path]["POST"].as_strategy(generation_mode=mode))
    def check(case):
        case.call_and_validate(checks=CHECKS)

    check()


@pytest.mark.parametrize("path", ["/cds-services", "/healthz", "/readyz", "/metrics"])
def test_each_page_is_as_described(described, path):
    response = described[path]["GET"].Case().call_and_validate(headers=METRICS, checks=CHECKS)
    assert response.status_code == 200


def test_a_real_card_is_as_described(described):
    case = described[AF]["POST"].Case(body=hook_request(*AT_RISK), media_type="application/json")
    assert len(case.call_and_validate(checks=CHECKS).json()["cards"]) == 1


def test_the_description_is_valid_and_has_every_api_route(described):
    described.validate()
    paths = described.raw_schema["paths"]
    listed = {re.sub("(?<=^/cds-services/)[^/]+", "<service_id>", path) for path in paths}
    rules = app_with().url_map.iter_rules()
    assert listed == {r.rule for r in rules if r.endpoint.startswith(("hooks.", "operations."))}
