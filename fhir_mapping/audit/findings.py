"""The rows of an audit."""

from collections import Counter
from typing import NamedTuple

FINDINGS = {
    "unidentified-medicine": "No standard code or readable name, so treatment is unknown",
    "possible": "Its words suggest a diagnosis, which is shown but never counts",
    "unmapped": "In no map, though its name resembles a concept",
    "unknown-answer": "A smoking status that sets nothing",
    "unknown-unit": "A measurement that is left out because of its unit",
    "unknown-class": "An Encounter that is not known to be a stay, an emergency or a clinic visit",
    "name-only": "Matched by name and not by code",
    "unknown-system": "Coded only in a system that no map covers",
    "unread-code": "A diagnosis or result that cannot be read, and may leave a record incomplete",
    "lost-by-filter": "An Observation that an export filtered by our codes would leave out",
}


class Finding(NamedTuple):
    finding: str
    system: str
    code: str
    display: str
    suggestion: str


def in_order(found: Counter[Finding]) -> list[tuple[Finding, int]]:
    """Returns one row for each code, system or measure's unit, with its commonest wording.

    They are in the order of `FINDINGS`, and then the most frequent first.
    """
    kept: dict[tuple[str, ...], Finding] = {}
    merged: Counter[Finding] = Counter()
    for row in sorted(found, key=lambda row: (not row.suggestion, -found[row], row)):
        key = row if row.finding == "unknown-unit" else row[:3]
        merged[kept.setdefault(key, row)] += found[row]
    order = list(FINDINGS)
    return sorted(merged.items(), key=lambda row: (order.index(row[0].finding), -row[1], row[0]))
