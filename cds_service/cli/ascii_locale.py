"""Lets commands run where the locale knows only ASCII, as under cron or in a bare container."""

import codecs
import io
import os
import sys
import unicodedata

# Signs whose loss would change a dose or a threshold come first.
_SPELLINGS = {
    **{"≥": ">=", "≤": "<=", "µ": "u", "μ": "u", "×": "x", "÷": "/", "−": "-", "–": "-"},
    **{"²": "^2", "³": "^3", "⁹": "^9", "½": " 1/2", "⅓": " 1/3", "¼": " 1/4", "¾": " 3/4"},
    **{"—": "-", "─": "-", "’": "'", "“": '"', "”": '"', "…": "...", "·": ".", "•": "*"},
}


def read_file_names_as_utf_8() -> None:
    """Starts the command again in Python's UTF-8 mode, which can only be chosen at start-up.

    Otherwise a file with an accent in its name could not be named in a report or the settings.
    """
    if sys.getfilesystemencoding() == "ascii":
        os.environ.setdefault("PYTHONIOENCODING", "ascii")
        os.execv(sys.executable, [sys.executable, "-X", "utf8", *sys.orig_argv[1:]])


def spell_out_on_terminal() -> None:
    """Makes printing spell out a character that the terminal's encoding lacks, and never fail."""
    codecs.register_error("riskcards.spell", _spell)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="riskcards.spell")


def _spell(error: UnicodeError) -> tuple[bytes, int]:
    if not isinstance(error, UnicodeEncodeError):
        raise error
    character = error.object[error.start]
    without_accents = unicodedata.normalize("NFD", character)[0]
    spelling = _SPELLINGS.get(character, without_accents)
    if "\udc80" <= character <= "\udcff":  # A byte of a file's name goes back as it came.
        return character.encode("ascii", "surrogateescape"), error.start + 1
    return spelling.encode("ascii", "replace"), error.start + 1
