"""Seeded hook requests for the timings. Every resource of a record is in the prefetch."""

import json
from dataclasses import dataclass

from benchmarks import generate
from benchmarks.invented_codes import ANTICOAGULANTS
from tests.records import bundle, hook_request, medicine

SIZES = (50, 500, 5_000)
PATIENTS = 6
"""Different patients of each kind and size, so that no one record is repeated back to back."""


@dataclass(frozen=True)
class Kind:
    name: str
    af: bool
    uk: bool
    indent: int | None = None


KINDS = (
    Kind("AF, US codes", af=True, uk=False),
    Kind("AF, UK codes, referenced medications", af=True, uk=True),
    Kind("AF, indented JSON", af=True, uk=False, indent=2),
    Kind("No AF, so no card", af=False, uk=False),
)


def untreated(size, seed, af=True, uk=False):
    entries = generate.record(size, seed=seed, af=af, uk=uk)["entry"]
    return [
        entry["resource"]
        for entry in entries
        if not any(drug.rxnorm in str(_drug_of(entry["resource"])) for drug in ANTICOAGULANTS)
    ]


def _drug_of(resource):
    return resource.get("medicationReference") or resource.get("medicationCodeableConcept")


def encoded(request, indent=None):
    return json.dumps(request, indent=indent, separators=None if indent else (",", ":")).encode()


def patient_views(kind, size, seed):
    records = (untreated(size, seed + n, kind.af, kind.uk) for n in range(PATIENTS))
    return [encoded(hook_request(*record), kind.indent) for record in records]


def order_sign(resources, drug):
    subject = {"reference": f"Patient/{resources[0]['id']}"}
    drafts = bundle(medicine(drug, "draft", sig="2 tablets twice daily", subject=subject))
    return encoded(
        hook_request(*resources, service="anticoagulant-order-check", draftOrders=drafts)
    )
