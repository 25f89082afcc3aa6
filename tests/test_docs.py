"""The manual's commands and examples run, and what it links to and names exists."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import tomllib
from textwrap import dedent

import pytest
import typer
from typer.testing import CliRunner

from cds_service.cli import app
from cds_service.cli.epilogues import FIRE
from cds_service.fire import SERVERS
from cds_service.settings.schema import Issuer, Settings
from cds_service.settings.smart import SmartServer, SmartSettings
from tests import records as r
from tests.cds_service.research.export import write_export
from tests.serving import serving

PAGES = [r.ROOT / "README.md", *sorted((r.ROOT / "docs").rglob("*.md"))]
SERVICE = "http://127.0.0.1:8080"
# These run until they are stopped, as their own tests do, or name a host that is only an example.
ONLY_PARSED = re.compile(r"^(serve|demo)\b|\.example\b|:8000")


def blocks(language):
    for page in PAGES:
        for block in re.findall(
            rf"^ *```(?:{language})\n(.*?)^ *```", page.read_text(), re.M | re.S
        ):
            yield page.name, dedent(block)


def commands():
    for page, block in blocks("sh|text"):
        for line in block.replace("\\\n", " ").splitlines():
            if command := re.match(r"(?:riskcards|python3 run\.py) +(?!test|dev)(.*)", line):
                yield pytest.param(command[1], id=f"{page}: {command[1][:40]}")


@pytest.fixture(scope="module")
def examples(tmp_path_factory):
    """The files that the manual's commands speak of."""
    folder = tmp_path_factory.mktemp("examples")
    write_export(folder / "export", 400)
    shutil.copytree(r.DEMO_PATIENTS, folder / "cds_service/demo/patients")
    for month in ("june", "july"):
        for practice in ("north", "south", "west"):
            shutil.copytree(r.DEMO_PATIENTS, folder / month / practice)
    (folder / "untreated").mkdir()
    for name in ("patient.json", "untreated/patient.json"):
        shutil.copy(r.DEMO_PATIENTS / "af-untreated.json", folder / name)
    order = r.medicine(r.APIXABAN_5, "draft", sig="1 tablet twice daily", subject=None)
    (folder / "apixaban.json").write_text(json.dumps(order))
    (folder / "site.toml").write_text('guideline = "nice-ng196"')
    return folder


@pytest.fixture(scope="module")
def service():
    with serving(f"--as-of={r.TODAY}", store=False) as server:
        yield server.url


def parse(command, words):
    if hasattr(command, "commands"):
        return parse(command.commands[words[0]], words[1:])
    return command.make_context(command.name, words)


@pytest.mark.parametrize("line", list(commands()))
def test_a_command_runs(line, examples, request, tmp_path, monkeypatch):
    for name in [name for name in os.environ if name.startswith("RISKCARDS_")]:
        monkeypatch.delenv(name)
    monkeypatch.chdir(shutil.copytree(examples, tmp_path / "work"))
    if ONLY_PARSED.search(line):
        assert parse(typer.main.get_command(app), shlex.split(line, comments=True)).args == []
        return
    if SERVICE in line:
        line = line.replace(SERVICE, request.getfixturevalue("service"))
    result = CliRunner().invoke(app, shlex.split(line, comments=True), catch_exceptions=False)
    assert result.exit_code == 0, result.output


@pytest.mark.parametrize(("page", "code"), list(blocks("python")), ids=lambda value: value[:20])
def test_a_python_example_runs(page, code):
    variables = os.environ | {"RISKCARDS_STORE": "false"}
    subprocess.run([sys.executable, "-c", code], cwd=r.ROOT, env=variables, check=True)


@pytest.mark.parametrize(("page", "text"), list(blocks("toml")), ids=lambda value: value[:20])
def test_a_settings_example_has_only_real_keys(page, text):
    assert tomllib.loads(text).keys() <= Settings.model_fields.keys()


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists() and (not anchor or anchor in anchors(target)), (path, anchor)


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text()
    paths = [page.relative_to(r.ROOT).as_posix() for page in PAGES[1:]]
    assert [path for path in paths if f"({path})" not in readme] == []


@pytest.mark.parametrize("section", [Settings, Issuer, SmartSettings, SmartServer])
def test_every_setting_is_documented(section):
    page = (r.ROOT / "docs/reference/settings.md").read_text()
    assert [key for key in section.model_fields if not re.search(rf"`\[*{key}\]*`", page)] == []


def test_fires_help_names_every_kind_of_server():
    assert [kind for kind in SERVERS if kind not in FIRE] == []


def test_the_hazard_log_names_tests_that_exist():
    named = set(re.findall(r"`(test_\w+)`", (r.ROOT / "docs/safety.md").read_text()))
    code = "".join(path.read_text() for path in (r.ROOT / "tests").rglob("test_*.py"))
    assert named and named - set(re.findall(r"^def (test_\w+)", code, re.M)) == set()
