"""Seeded hook requests for the timings. Every resource of a record is in the prefetch."""

import json
from dataclasses import dataclass
from itertools import count, islice

from benchmarks import generate
from benchmarks.invented_codes import ANTICOAGULANTS
from tests.records import bundle, hook_request, medicine

SIZES = (50, 500, 5_000)
PATIENTS = 6
"""Different patients of each kind and size, so that no one record is repeated back to back."""


@dataclass(frozen=True)
class Kind:
    name: str
    af: bool = True
    treated: bool = False
    uk: bool = False
    indent: int | None = None

    def is_answered_by(self, reply):
        """Whether a reply of ours suits this kind. The treated have a card only if at risk."""
        if self.treated:
            return b"no anticoagulant found" not in reply and b"checks-incomplete" not in reply
        return (b"summary" in reply) == self.af


KINDS = (
    Kind("Untreated AF"),
    Kind("Treated AF", treated=True),
    Kind("No AF", af=False),
    Kind("Untreated AF, UK codes", uk=True),
    Kind("Untreated AF, indented JSON", indent=2),
)


def _resources(size, seed, af, uk):
    return [entry["resource"] for entry in generate.record(size, seed=seed, af=af, uk=uk)["entry"]]


def _is_anticoagulant(resource):
    return any(drug.rxnorm in str(_drug_of(resource)) for drug in ANTICOAGULANTS)


def untreated(size, seed, af=True, uk=False):
    return [each for each in _resources(size, seed, af, uk) if not _is_anticoagulant(each)]


def _drug_of(resource):
    return resource.get("medicationReference") or resource.get("medicationCodeableConcept")


def encoded(request, indent=None):
    return json.dumps(request, indent=indent, separators=None if indent else (",", ":")).encode()


def patient_views(kind, size, seed):
    if kind.treated:
        drawn = (_resources(size, each, kind.af, kind.uk) for each in count(seed))
        records = (record for record in drawn if any(map(_is_anticoagulant, record)))
    else:
        records = (untreated(size, each, kind.af, kind.uk) for each in count(seed))
    return [encoded(hook_request(*record), kind.indent) for record in islice(records, PATIENTS)]


def order_sign(resources, drug):
    subject = {"reference": f"Patient/{resources[0]['id']}"}
    drafts = bundle(medicine(drug, "draft", sig="2 tablets twice daily", subject=subject))
    return encoded(
        hook_request(*resources, service="anticoagulant-order-check", draftOrders=drafts)
    )
