"""Commands as real processes, where the terminal and the file system know only ASCII."""

import json
import os
import subprocess

import pytest

from tests.launching import DEMO_PATIENTS
from tests.serving import COMMAND

C_LOCALE = {"LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0"}


@pytest.fixture
def folder(tmp_path):
    bundle = json.dumps(DEMO_PATIENTS["af-dose-too-high"]).replace(
        '"family": "', '"family": "Zoë李'
    )
    (tmp_path / "données").mkdir()
    (tmp_path / "données/zoë.json").write_text(bundle, encoding="utf-8")
    return tmp_path


def run(folder, command, variables=C_LOCALE):
    done = subprocess.run(
        [*COMMAND, *command.split()], cwd=folder, env=os.environ | variables, capture_output=True
    )
    assert b"Traceback" not in done.stderr, done.stderr.decode(errors="replace")
    return done


@pytest.mark.parametrize("variables", [C_LOCALE, {"PYTHONIOENCODING": "ascii"}])
def test_assess_spells_out_what_it_cannot_print(folder, variables):
    done = run(folder, "assess données --as-of 2026-06-01", variables)
    assert done.returncode == 0 and b"Zoe?" in done.stdout


def test_signs_keep_their_meaning():
    script = (
        "from cds_service.cli.ascii_locale import *; spell_out_on_terminal();"
        f"print({'≥ 133 µmol/L, 50×10⁹/L, 1½'!a})"
    )
    printed = subprocess.check_output([COMMAND[0], "-c", script], env=os.environ | C_LOCALE)
    assert printed.strip() == b">= 133 umol/L, 50x10^9/L, 1 1/2"


@pytest.mark.parametrize(
    "command",
    [
        "assess données --json",
        "cohort données --out résultats --workers 1",
        "terminology audit données",
        "terminology lookup Ménière",
        "config sheet",
    ],
)
def test_other_commands_end_as_they_do_in_utf_8(folder, command):
    assert run(folder, command).returncode == run(folder, command, {"PYTHONUTF8": "1"}).returncode
