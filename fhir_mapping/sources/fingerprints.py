"""Numbers that stand for resources' ids, by which a repeat is noticed cheaply among millions.

Two ids share a number by chance about once in 10**18 pairs. That only costs time, since a repeat
leads to a comparison of the ids themselves.
"""

from collections.abc import Sequence
from functools import cache
from hashlib import sha256
from typing import Any

from fhir_mapping.bundles import Unused
from fhir_mapping.resources import OperationOutcome, Unreadable

LIMIT = 5_700_357_409_661_599_291
"""A prime. Fingerprints are spread evenly below it, and are the same in every process."""


def fingerprints_of(resources: Sequence[Any]) -> list[int]:
    """Return one for each resource that has an id and is of a type that is read."""
    found = []
    as_number = int.from_bytes
    for kind in set(map(type, resources)):
        if factor := _factor_for(kind):
            ids: list[str] = [each.id for each in resources if each.id and type(each) is kind]
            found += [as_number(text.encode()) * factor % LIMIT for text in ids]
    return found


@cache
def _factor_for(kind: type) -> int:
    if issubclass(kind, Unused | Unreadable | OperationOutcome):
        return 0
    return int.from_bytes(sha256(kind.__name__.encode()).digest()) % LIMIT
