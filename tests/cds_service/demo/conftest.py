import pytest

from cds_service.demo.assembly import running_demo
from tests.browser import browser, page  # noqa: F401


@pytest.fixture(scope="module")
def demo():
    with running_demo() as running:
        yield running
