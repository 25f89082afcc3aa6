"""Chromium for tests of pages. Import both fixtures:

from tests.browser import browser, page  # noqa: F401
"""

import os
import shutil
from urllib.parse import urlsplit

import pytest

_NAMES = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable")


@pytest.fixture(scope="module")
def browser():
    path = next(filter(None, map(shutil.which, _NAMES)), None)
    if path is None:
        stop = pytest.fail if os.environ.get("REQUIRE_CHROMIUM") else pytest.skip
        stop("Chromium is not on PATH; install it to run the browser tests")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        # As hospital browsers do, so that only a partitioned cookie works in a cross-site frame.
        started = playwright.chromium.launch(
            executable_path=path, args=["--test-third-party-cookie-phaseout"]
        )
        yield started
        started.close()


@pytest.fixture
def page(browser):
    """A fresh profile. The test fails on a script error, a CSP violation or an outside request."""
    faults = []

    def on_console(message):
        if "Content Security Policy" in message.text:
            faults.append(message.text)

    def on_outside(route):
        faults.append(f"outside request to {route.request.url}")
        route.abort()

    with browser.new_context() as context:
        context.set_default_timeout(15_000)
        context.on("console", on_console)
        context.on("weberror", lambda error: faults.append(str(error.error)))
        context.route(
            lambda url: urlsplit(url).hostname not in ("localhost", "127.0.0.1"), on_outside
        )
        yield context.new_page()
    assert faults == []
