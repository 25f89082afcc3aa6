"""JSON with one field spoilt, as bytes, since some of the values are not valid JSON or UTF-8."""

import json
from typing import NamedTuple

ABSENT = None
MALFORMED = {
    "absent": ABSENT,
    "null": b"null",
    "empty text": b'""',
    "blank": b'" "',
    "empty list": b"[]",
    "empty object": b"{}",
    "list of null": b"[null]",
    "list of objects": b"[{}]",
    "true": b"true",
    "zero": b"0",
    "huge text": b'"%s"' % (b"x" * 100_000),
    "lone surrogate": rb'"\ud800"',
    "invalid UTF-8": b'"\xff\xfe"',
    "controls": rb'"\u0000\u001b[2J\n[/x]<b>=1"',
    "deep": b"[" * 5000 + b"]" * 5000,
}
NUMBERS = {
    text: text.encode()
    for text in ("-1", "1e308", "-1e308", "1e-320", "1e999", "9" * 400, '"NaN"', '"inf"', "NaN")
}
DATES = {
    text: json.dumps(text).encode()
    for text in (
        *("0000", "0001", "0001-01-01", "0001-01-01T00:00:00+14:00", "2026-02-30", "01/02/2024"),
        *("9999", "9999-12-31", "9999-12-31T23:59:60-12:00"),
    )
}
VALUES = MALFORMED | NUMBERS | DATES
_MARK = "the spoilt field"


class Mutation(NamedTuple):
    path: tuple
    name: str

    def of(self, document):
        value = VALUES[self.name]
        text = json.dumps(_marked(document, self.path, value is ABSENT)).encode()
        return text.replace(json.dumps(_MARK).encode(), value or b"")


def _marked(node, path, remove):
    key, *rest = path
    node = node.copy()
    if rest or not remove:
        node[key] = _marked(node[key], rest, remove) if rest else _MARK
    else:
        del node[key]
    return node


def mutations(node, path=()):
    """Every way of spoiling every field beneath `node`, which is at `path` in its document."""
    for key, value in node.items() if isinstance(node, dict) else enumerate(node):
        names = [*MALFORMED]
        if isinstance(value, dict | list):
            yield from mutations(value, (*path, key))
        elif isinstance(value, int | float):
            names += NUMBERS
        elif str(value)[:4].isdigit() and str(value)[4:5] == "-":
            names += DATES
        yield from (Mutation((*path, key), name) for name in names)
