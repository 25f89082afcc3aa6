"""The service on 127.0.0.1 and the demo EHR on localhost, for tests of the SMART app."""

import json
import re
from contextlib import ExitStack
from functools import cache
from html import unescape
from pathlib import Path

import pytest
import requests
from flask import render_template_string, request
from joserfc.jwk import RSAKey

from cds_service.app import create_app
from cds_service.demo.ehr import DemoEhr
from cds_service.demo.server import ehr_app, running
from cds_service.fire.server import serving
from cds_service.settings.schema import Settings
from tests.cds_service.fire.sample import bundle

DEMO_PATIENTS = {
    path.stem: json.loads(path.read_bytes())
    for path in sorted((Path(__file__).parents[1] / "cds_service/demo/patients").glob("*.json"))
}
_FRAMES = """<!doctype html><title>Chart</title>
{% for url in urls %}<iframe title="App" width="600" height="500" src="{{ url }}"></iframe>
{% endfor %}"""


@cache
def _key():
    return RSAKey.generate_key(2048, auto_kid=True)


@pytest.fixture
def ehr():
    """Ada Okafor is p1 and Ada Brandt is p2. `/frames?src=…&src=…` embeds pages."""
    demo = DemoEhr(key=_key())
    demo.add(bundle("p1", "Okafor"))
    demo.add(bundle("p2", "Brandt"))
    app = ehr_app(demo)
    app.add_url_rule(
        "/frames",
        "frames",
        lambda: render_template_string(_FRAMES, urls=request.args.getlist("src")),
    )
    with running(demo, app):
        yield demo


@pytest.fixture
def new_app(tmp_path):
    """Makes apps from settings. Those of one test share a database, as workers do."""
    made = []

    def make(as_of=None, **settings):
        database = {"database_url": f"sqlite:///{tmp_path / 'store.db'}"}
        made.append(create_app(Settings.model_validate(database | settings), as_of))
        return made[-1]

    yield make
    for app in made:
        app.extensions["riskcards"].close()


@pytest.fixture
def start():
    """Serves an app, and gives its URL."""
    with ExitStack() as stack:
        yield lambda app: f"http://127.0.0.1:{stack.enter_context(serving(app))}"


class Visit:
    """The patient's page, used as its script uses it, with no browser."""

    def __init__(self, ehr, url, patient_id):
        self.session = requests.Session()
        self.page = self.session.get(ehr.launch_url(f"{url}/smart/launch", patient_id))
        token = re.search(r'name="csrf-token" content="(\w+)"', self.page.text)[1]
        self.session.headers.update({"X-CSRF-Token": token, "Accept": "application/json"})

    def post(self, step, **body):
        return self.session.post(self.page.url + step, **body)

    def edit(self, reload=False, **values):
        return self.post("reassess", json={"values": values, "reload": reload}).json()

    def ticket(self, **values):
        html = self.post("review", json={"values": values}).json()["html"]
        return re.search(r'name="ticket" value="(\w+)"', html)[1]

    def save(self, ticket):
        return self.post("save", data={"ticket": ticket, "confirmed": "yes"}).json()["step"]


def words(html):
    return " ".join(unescape(re.sub(r"<[^>]+>", " ", html)).split())


def part(html, start, end):
    return html.partition(start)[2].partition(end)[0]
