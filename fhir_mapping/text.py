"""Makes text from a record or a server safe to show."""

import re

_UNPRINTABLE = re.compile(
    r"[\x00-\x1f\x7f-\x9f"  # control characters, which can steer a terminal
    r"\u2028\u2029"  # line and paragraph separators
    r"\u202a-\u202e\u2066-\u2069"  # marks that reverse the text after them
    r"\ud800-\udfff\ufffe\uffff]+"  # not characters, so UTF-8 or XML cannot hold them
)


def printable(text: str) -> str:
    """Returns the text on one line, with a space for each run of unsafe characters."""
    return text if text.isprintable() else _UNPRINTABLE.sub(" ", text)
