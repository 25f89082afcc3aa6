import json
import os
import re
import shlex
import shutil
from pathlib import Path

import pytest
import yaml


class Deploy:
    """A copy of deploy/, read as its tools would read it."""

    def __init__(self, folder):
        self.folder = folder
        self.settings = folder / "settings" / "riskcards.toml"
        self.compose = yaml.safe_load(self.text("compose.yaml"))
        self.pod = yaml.safe_load(self.text("kubernetes/deployment.yaml"))["spec"]["template"]
        (self.container,) = self.pod["spec"]["containers"]

    def text(self, name):
        return (self.folder / name).read_text()

    def instruction(self, name):
        return re.findall(rf"^{name} (.*)", self.text("Dockerfile").replace("\\\n", ""), re.M)[-1]

    def directive(self, name):
        (value,) = re.findall(rf"^{name}=(.*)", self.text("riskcards.service"), re.M)
        return shlex.split(value.replace("$$", "$"))

    def arguments(self, way):
        if way == "systemd":
            return self.directive("ExecStart")[1:]
        return json.loads(self.instruction("CMD"))

    def enable_examples(self):
        self.settings.write_text(re.sub(r"^#(?=\S)", "", self.settings.read_text(), flags=re.M))
        (self.settings.parent / "local-codes.csv").write_text(
            "concept,system,code\natrial_fibrillation,urn:example:local,AF1\n"
        )


@pytest.fixture
def deploy(tmp_path, monkeypatch):
    for name in [name for name in os.environ if name.startswith("RISKCARDS_")]:
        monkeypatch.delenv(name)
    source, own = Path(__file__).parents[2] / "deploy", shutil.ignore_patterns(".env", "tls")
    return Deploy(shutil.copytree(source, tmp_path / "deploy", ignore=own))
