import os
import signal
import socket
import subprocess
import sys
import time

import pytest
import requests

from tests.serving import COMMAND


@pytest.fixture
def own(tmp_path):
    """Variables under which all that the command writes is in `tmp_path`."""
    folders = dict.fromkeys(("HOME", "TMPDIR", "XDG_DATA_HOME"), str(tmp_path))
    return os.environ | folders | {"PROMETHEUS_MULTIPROC_DIR": str(tmp_path)}


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_it_opens_a_browser_ignores_settings_and_leaves_nothing(
    own, tmp_path, tmp_path_factory, stop
):
    browser = tmp_path_factory.mktemp("browser") / "open"
    browser.write_text('#!/bin/sh\necho "$1" > "$0.part" && mv "$0.part" "$0.url"\n')
    browser.chmod(0o700)
    opened = browser.with_suffix(".url")
    own |= {
        "BROWSER": str(browser),
        "RISKCARDS_CONFIG": str(tmp_path / "missing.toml"),
        "RISKCARDS_DATABASE_URL": f"sqlite:///{tmp_path / 'mine.db'}",
        "RISKCARDS_GUIDELINE": "esc-2024",
        "RISKCARDS_SILENT_MODE": "true",
    }
    wanted = stop == signal.SIGINT
    command = [*COMMAND, "demo", *([] if wanted else ["--no-browser"])]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, env=own, **pipes) as process:
        try:
            url = process.stdout.readline().split()[-1]
            assert "<h3>AF, CHA2DS2-VASc 5" in requests.get(f"{url}patients/af-untreated").text
            assert [each.name[:15] for each in tmp_path.iterdir()] == ["riskcards-demo-"]
            deadline = time.monotonic() + 10
            while wanted and not opened.exists() and time.monotonic() < deadline:
                time.sleep(0.05)
        finally:
            process.send_signal(stop)
        assert process.communicate(timeout=30)[1] == "Press Ctrl-C to stop it. Nothing is kept.\n"
    assert process.returncode == 0
    assert list(tmp_path.iterdir()) == []
    assert (opened.exists() and opened.read_text().strip()) == (wanted and url)


def test_a_busy_port_is_named(own, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as busy:
        port = busy.getsockname()[1]
        command = [*COMMAND, "demo", "--no-browser", f"--port={port}"]
        done = subprocess.run(command, env=own, capture_output=True, text=True, timeout=60)
    assert (done.returncode, done.stdout) == (1, "")
    assert f"port {port}: Address already in use. Give another --port" in done.stderr
    assert list(tmp_path.iterdir()) == []


def test_serve_has_none_of_the_demo(own):
    script = """
import sys
import cds_service.app, cds_service.cli, cds_service.serving.server
from cds_service.settings.schema import Settings

client = cds_service.app.create_app(Settings()).test_client()
paths = ["/healthz", "/patients/af-untreated", "/static/demo.css", "/acc-aha-2023/fhir/metadata"]
print([client.get(path).status_code for path in paths])
print([name for name in sys.modules if name.startswith("cds_service.demo")])
"""
    done = subprocess.run([sys.executable, "-c", script], env=own, capture_output=True, text=True)
    assert done.stdout == "[200, 404, 404, 404]\n[]\n"
