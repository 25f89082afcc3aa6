import re
import subprocess
import sys
import tomllib
from itertools import chain
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

import run

RUN = Path(__file__).parents[1] / "run.py"
PROJECT = tomllib.loads(RUN.with_name("pyproject.toml").read_text())
CORE, EXTRAS = PROJECT["project"]["dependencies"], PROJECT["project"]["optional-dependencies"]
NEEDS = {
    "run": CORE,
    "postgres": CORE + EXTRAS["postgres"],
    "dev": [*CORE, *chain(*EXTRAS.values()), *PROJECT["dependency-groups"]["dev"]],
    "sekmet": PROJECT["dependency-groups"]["sekmet"],
}


def test_an_old_python_is_told_so():
    old = f"import runpy, sys; sys.version_info = (3, 10); runpy.run_path({str(RUN)!r})"
    done = subprocess.run([sys.executable, "-c", old], capture_output=True, text=True)
    assert done.returncode == 1 and "needs Python 3.11 or later" in done.stderr


def test_a_set_up_is_done_again_if_it_was_cut_short_or_the_pins_change(tmp_path, monkeypatch):
    pins, installs = tmp_path / "requirements/run.txt", []
    pins.parent.mkdir()
    pins.write_text("one")

    def step(command, **_):
        if pins in command:
            installs.append(command)
            if len(installs) == 1:
                raise KeyboardInterrupt

    monkeypatch.setattr(run, "ROOT", tmp_path)
    monkeypatch.setattr(run.subprocess, "run", step)
    with pytest.raises(KeyboardInterrupt):
        run.prepare(tmp_path / ".venv", "run")
    assert run.prepare(tmp_path / ".venv", "run") == run.prepare(tmp_path / ".venv", "run")
    assert len(installs) == 2
    pins.write_text("two")
    run.prepare(tmp_path / ".venv", "run")
    assert len(installs) == 3


@pytest.mark.parametrize("name", NEEDS)
def test_the_pins_name_no_host_and_satisfy_pyproject(name):
    text = (run.ROOT / f"requirements/{name}.txt").read_text()
    assert "://" not in text
    pinned = re.findall(r"(?m)^([\w.-]+)==(\S+).*\\\n +--hash=sha256:", text)
    for need in map(Requirement, NEEDS[name]):
        versions = [version for each, version in pinned if each == canonicalize_name(need.name)]
        assert versions and all(version in need.specifier for version in versions), need
