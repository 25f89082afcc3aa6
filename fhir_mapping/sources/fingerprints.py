"""Numbers that stand for resources' ids, by which a repeat is noticed cheaply among millions.

Two ids share a number by chance about once in 10**19 pairs. That only costs time, since a repeat
leads to a comparison of the ids themselves.
"""

from collections.abc import Sequence
from typing import Any

from fhir_mapping.bundles import Unused
from fhir_mapping.resources import OperationOutcome, Unreadable

SCHEME = hash("fingerprint")
"""Fingerprints can be compared only among processes that have the same value here.

Python seeds its hashes anew in each process, but forked workers share a seed, and so do Dask's.
"""


def fingerprint(resource_type: str, resource_id: str) -> int:
    return hash(resource_id) ^ hash(resource_type)


def fingerprints_of(resources: Sequence[Any]) -> list[int]:
    """Return one for each resource that has an id and is of a type that is read."""
    found = []
    kind: Any
    for kind in set(map(type, resources)):
        if not issubclass(kind, Unused | Unreadable | OperationOutcome):
            salt = hash(kind.__name__)  # as in `fingerprint`, without a call for each
            found += [hash(each.id) ^ salt for each in resources if type(each) is kind and each.id]
    return found
