"""sekmet-fhir, a FHIR server written by others, in an environment of its own."""

import fcntl
import json
import subprocess
from contextlib import contextmanager

from run import ROOT, prepare


def _python():
    """Installs it on first use, as requirements/sekmet.txt pins it."""
    with (ROOT / "requirements/sekmet.txt").open() as pins:
        fcntl.flock(pins, fcntl.LOCK_EX)  # Several test processes may get here at once.
        return prepare(ROOT / ".sekmet", "sekmet", with_riskcards=False) / "python"


@contextmanager
def running_sekmet(folder, settings):
    """Its FHIR base on loopback. It keeps its data in the folder."""
    command = [_python(), ROOT / "tests/run_sekmet.py", json.dumps(settings)]
    pipe = subprocess.PIPE
    with subprocess.Popen(command, cwd=folder, stdin=pipe, stdout=pipe, text=True) as process:
        base = process.stdout.readline().strip()
        assert base.startswith("http://127.0.0.1:")
        yield base
