"""Installs sekmet-fhir, as requirements/sekmet.txt pins it, in an environment of its own."""

import fcntl

from run import ROOT, prepare


def sekmet_python():
    with (ROOT / "requirements/sekmet.txt").open() as pins:
        fcntl.flock(pins, fcntl.LOCK_EX)  # Several test processes may get here at once.
        return prepare(ROOT / ".sekmet", "sekmet", with_riskcards=False) / "python"
