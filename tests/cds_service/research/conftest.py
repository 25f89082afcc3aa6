"""One simulated export, evaluated and fitted once for all the tests here."""

import pytest

from tests.cds_service.research.export import write_export
from tests.cds_service.research.running import MODELS, PATIENTS, study


@pytest.fixture(scope="session")
def export(tmp_path_factory):
    return write_export(tmp_path_factory.mktemp("source") / "export", PATIENTS)


@pytest.fixture(scope="session")
def evaluated(export, tmp_path_factory):
    out = tmp_path_factory.mktemp("evaluated")
    assert study("evaluate", export, out).exit_code == 0
    return out


@pytest.fixture(scope="session")
def fitted(export, tmp_path_factory):
    out = tmp_path_factory.mktemp("fitted")
    assert study("fit", export, out).exit_code == 0
    (out / "site.toml").write_text(f"local_models = {[f'{name}.json' for name in MODELS]}")
    return out
