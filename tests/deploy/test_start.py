"""The start commands of the image and the unit, moved to a free loopback port."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

import pytest
import requests

from tests.postgres import free_port

RISKCARDS = Path(sys.executable).with_name("riskcards")


def launch(deploy, way, port):
    arguments = deploy.arguments(way)
    arguments[arguments.index("--host") + 1] = "127.0.0.1"
    arguments[arguments.index("--port") + 1] = str(port)
    variables = {
        "RISKCARDS_CONFIG": str(deploy.settings),
        "RISKCARDS_PUBLIC_URL": "https://cds.example.org",
        "RISKCARDS_METRICS_TOKEN": "",
        "RISKCARDS_DATABASE_URL": f"sqlite:///{deploy.folder}/store.db",
    }
    return subprocess.Popen(
        [RISKCARDS, *arguments], env=os.environ | variables, stderr=subprocess.PIPE, text=True
    )


@pytest.mark.parametrize("way", ["image", "systemd"])
def test_the_settings_as_shipped_do_not_start(deploy, way):
    with launch(deploy, way, free_port()) as process:
        try:
            assert "[[issuers]]" in process.communicate(timeout=60)[1]
        finally:
            process.terminate()
    assert process.returncode == 1


def test_the_example_settings_start_a_service_that_wants_a_token(deploy):
    deploy.enable_examples()
    port = free_port()
    url = f"http://127.0.0.1:{port}"
    health = json.loads(deploy.instruction("HEALTHCHECK").partition("CMD")[2])
    health = [sys.executable, "-c", health[2].replace("8080", str(port))]
    with launch(deploy, "image", port) as process:
        try:
            give_up = time.monotonic() + 60
            while subprocess.run(health, capture_output=True, timeout=60).returncode:
                assert process.poll() is None, process.stderr.read()
                assert time.monotonic() < give_up
                time.sleep(0.2)
            for probe in ("startupProbe", "livenessProbe", "readinessProbe"):
                path = deploy.container[probe]["httpGet"]["path"]
                assert requests.get(url + path, timeout=30).status_code == 200
            assert requests.get(f"{url}/cds-services", timeout=30).status_code == 401
        finally:
            process.terminate()
            process.communicate()
    assert process.returncode == 0
