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


class SettingsError(Exception):
    """One or more mistakes, each naming its key, variable or file, and never a secret."""

    def __init__(self, *mistakes: str) -> None:
        super().__init__("\n".join(mistakes))
        self.mistakes = mistakes


def load_settings(path: Path | None) -> "Settings":
    """Read the file, or else the one that RISKCARDS_CONFIG names. Variables win over the file."""
    from cds_service.settings.reading import read

    return read(path)


def load_site(path: Path | None) -> "Site":
    """The top-level site settings, with the files that they name loaded."""
    if path is None and not any(name.upper().startswith(PREFIX) for name in os.environ):
        from cds_service.advice.site import Site

        return Site()

    from cds_service.settings.sites import SiteBuilder

    return SiteBuilder().build(load_settings(path))
