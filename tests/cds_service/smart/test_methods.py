import re
from dataclasses import replace
from html import unescape
from types import SimpleNamespace

import pytest
from flask import Flask

from cds_service.advice.site import Site
from cds_service.smart.methods.catalogue import address
from cds_service.smart.methods.routes import methods_blueprint
from cds_service.smart.routes import smart_blueprint
from scores.catalogue import BY_ID, SCORES
from tests.browser import browser, page  # noqa: F401
from tests.launching import new_app, start  # noqa: F401


@pytest.fixture
def app(new_app):  # noqa: F811
    return new_app()


def test_every_score_has_a_page_of_what_it_declares(app):
    client = app.test_client()
    index = client.get("/methods/").text
    for score in SCORES:
        assert f'/methods/{score.id}"' in index
        reply = client.get(f"/methods/{score.id}")
        assert "default-src 'none'" in reply.headers["Content-Security-Policy"]
        declared = (score.population, score.citation, score.c_statistic, score.notice or "")
        assert all(text in unescape(reply.text) for text in (*declared, *score.limits))


def test_a_points_score_shows_its_table(app):
    def table(score_id):
        html = app.test_client().get(f"/methods/{score_id}").text
        points = html.partition('id="points"')[2].partition("</table>")[0]
        return dict(re.findall('<th scope="row">(.*?)</th><td>(.*?)</td>', points))

    assert table("chads2") == {
        "Heart failure": "1",
        "Hypertension": "1",
        "Age under 75": "0",
        "Age 75 or more": "1",
        "Diabetes": "1",
        "Stroke or TIA": "2",
    }
    assert table("atria")["Age 65–74 with a prior stroke"] == "7"
    assert table("framingham_af_stroke")["Age 72–74"] == "4"
    assert all(table(score.id) for score in SCORES if score.unit == "points")
    assert table("qstroke") == {}


def test_the_points_can_be_read_on_a_phone(app, start, page):  # noqa: F811
    page.set_viewport_size({"width": 360, "height": 640})
    page.goto(f"{start(app)}/methods/cha2ds2_vasc")
    points = page.locator("#points tr", has_text="Age 75 or more").locator("td")
    box = points.bounding_box()
    assert points.inner_text() == "2"
    assert box["x"] + box["width"] <= 360 and box["y"] < 640


def test_an_unknown_score_gets_the_list(app):
    reply = app.test_client().get("/methods/grace")
    assert reply.status_code == 404 and "/methods/qstroke" in reply.text


def test_local_models_with_one_id_each_have_their_own_page(app):
    models = [replace(BY_ID["chads2"], id="local", name=name) for name in ("<b>North", "South")]
    runtime = app.extensions["riskcards"]
    sites = {model.name: SimpleNamespace(site=Site(local_models=(model,))) for model in models}
    served = Flask(__name__)
    served.extensions["riskcards"] = runtime
    served.register_blueprint(smart_blueprint(runtime))
    clients = replace(runtime.clients, listed=sites)
    served.register_blueprint(methods_blueprint(replace(runtime, clients=clients)))
    north, south = (served.test_client().get(address(model)).text for model in models)
    assert "<h1>&lt;b&gt;North</h1>" in north and "<h1>South</h1>" in south
    for path in ("/methods/", "/methods/local"):
        assert "South" not in served.test_client().get(path).text
