import pytest

from tests import records
from tests.browser import browser, page  # noqa: F401
from tests.launching import DEMO_PATIENTS, Visit, ehr, new_app, start  # noqa: F401
from tests.records import TODAY


@pytest.fixture
def visit(ehr, new_app, start):  # noqa: F811
    def opened(*resources, age=70, **settings):
        ehr.add([records.patient(age), *resources])
        return Visit(ehr, start(new_app(TODAY, **settings)), "p1")

    return opened


@pytest.fixture
def url(new_app, start):  # noqa: F811
    return start(new_app(TODAY))


@pytest.fixture
def show(page, ehr, url):  # noqa: F811
    """Opens the app in the browser, for a demo patient's name or a list of resources."""

    def opened(source):
        (patient_id,) = ehr.add(DEMO_PATIENTS[source] if isinstance(source, str) else source)
        page.goto(ehr.launch_url(f"{url}/smart/launch", patient_id))

    return opened
