import importlib.util
import subprocess
import sys
from pathlib import Path

import pytest

RUN = Path(__file__).parents[1] / "run.py"


def test_an_old_python_is_told_so():
    old = f"import runpy, sys; sys.version_info = (3, 10); runpy.run_path({str(RUN)!r})"
    done = subprocess.run([sys.executable, "-c", old], capture_output=True, text=True)
    assert done.returncode == 1 and "needs Python 3.11 or later" in done.stderr


def test_a_set_up_that_was_cut_short_is_done_again_and_then_no_more(tmp_path, monkeypatch):
    spec = importlib.util.spec_from_file_location("run", RUN)
    run = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(run)
    installs = []

    def install(command, check):
        installs.append(command)
        command[0].with_name("uv").touch()
        if len(installs) == 1:
            raise KeyboardInterrupt

    monkeypatch.setattr(run, "ROOT", tmp_path)
    monkeypatch.setattr(
        run.venv, "create", lambda home, **_: (home / "bin").mkdir(0o700, True, True)
    )
    monkeypatch.setattr(run.subprocess, "run", install)
    with pytest.raises(KeyboardInterrupt):
        run.install_uv()
    assert run.install_uv() == run.install_uv()
    assert len(installs) == 2
