from tests.browser import browser, page  # noqa: F401
from tests.launching import ehr, new_app, start  # noqa: F401
