"""Settings, from a TOML file and RISKCARDS_* variables.

Nothing heavy is imported here, so that a command run with no settings starts quickly. The keys
themselves are in `schema`.
"""

import os
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from cds_service.advice.site import Site
    from cds_service.settings.schema import Settings

PREFIX = "RISKCARDS_"

# Our own choices: long for a considered decision, short for one that was put off.
SILENCE_DAYS = {
    "accepted": 30.0,
    "action-completed": 90.0,
    "patient-refuses": 180.0,
    "patient-contraindication": 180.0,
    "risk-benefit-ratio": 180.0,
    "patient-ineligible": 365.0,
    "limited-time": 1.0,
    "inappropriate-recipient": 90.0,
    "other": 7.0,
}
NOT_MY_PATIENT = "inappropriate-recipient"
"""The one answer that silences a card only for the person who gave it."""


class SettingsError(Exception):
    """One or more mistakes, each naming its key, variable or file, and never a secret."""

    def __init__(self, *mistakes: str) -> None:
        super().__init__("\n".join(mistakes))
        self.mistakes = mistakes


def load_settings(path: Path | None) -> "Settings":
    """Read the file, or else the one that RISKCARDS_CONFIG names. Variables win over the file."""
    from cds_service.settings.reading import read

    return read(path)


def has_settings(path: Path | None) -> bool:
    """Whether there is a file or a variable to read."""
    return path is not None or any(name.upper().startswith(PREFIX) for name in os.environ)


def load_site(path: Path | None) -> "Site":
    """The top-level site settings, with the files that they name loaded."""
    if not has_settings(path):
        from cds_service.advice.site import Site

        return Site()

    from cds_service.settings.sites import SiteBuilder

    return SiteBuilder().build(load_settings(path))
