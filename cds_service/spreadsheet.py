"""Keeps text from a record as text when a CSV is opened in a spreadsheet."""

# What OWASP lists as starting a formula, with the full-width forms, and the mark itself.
_NEEDS_MARK = ("=", "+", "-", "@", "\uff1d", "\uff0b", "\uff0d", "\uff20", "'")


def text_cell(text: str) -> str:
    """The printable text on one line, with an apostrophe before it if it would run as a formula.

    A semicolon starts a new cell where that is the list separator, so what follows one
    is guarded too.
    """
    line = " ".join(text.split())
    line = line if line.isprintable() else "".join(filter(str.isprintable, line))
    return ";".join(map(_guarded, line.split(";")))


def _guarded(part: str) -> str:
    return f"'{part}" if part.lstrip(' "').startswith(_NEEDS_MARK) else part


def code_cell(code: str) -> str:
    """Guards a code as `text_cell` does, and also from being rounded or read as a date."""
    cell = text_cell(code)
    return f"'{cell}" if cell[:1].isdigit() else cell
