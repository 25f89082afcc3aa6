import os

import pytest

from tests.postgres import running_cluster


@pytest.fixture(autouse=True)
def _no_settings_from_outside(monkeypatch):
    for name in list(os.environ):
        if name.upper().startswith("RISKCARDS_"):
            monkeypatch.delenv(name)


@pytest.fixture(scope="session")
def postgres():
    with running_cluster() as cluster:
        yield cluster


@pytest.fixture(params=["sqlite", "postgresql"])
def database_url(request, tmp_path):
    if request.param == "sqlite":
        return f"sqlite:///{tmp_path / 'store.db'}"
    return request.getfixturevalue("postgres").new_database()


@pytest.fixture
def scripted(monkeypatch):
    from tests.service import scripted_answer

    monkeypatch.setattr("cds_service.hooks.routes.answer", scripted_answer)
