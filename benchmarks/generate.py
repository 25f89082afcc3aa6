"""Seeded synthetic records, with resources of about the size and mix that Synthea writes.

    python -m benchmarks.generate FOLDER --megabytes 1000
    python -m benchmarks.generate FOLDER --patients 1000000 --tiny

The people are invented and enriched for AF and COPD. They say nothing about any real population.
"""

import argparse
import gzip
import random
import uuid
from collections import defaultdict
from collections.abc import Iterator
from datetime import date, timedelta
from itertools import count
from pathlib import Path
from typing import Any

import msgspec

from benchmarks import invented_codes as codes
from benchmarks.invented_codes import Diagnosis, Drug

Json = dict[str, Any]

AS_OF = date(2026, 6, 1)
TYPICAL_RESOURCES = 220
GIVEN = ("Alex", "Sam", "Jo", "Robin", "Chris", "Pat", "Renée", "Kim", "Ali", "Lee")
FAMILY = ("Example", "Sample", "O'Specimen", "Testwood", "Mockford", "Fictif", "Notreal")


def concept(system: str, code: str, name: str) -> Json:
    return {"coding": [{"system": system, "code": code, "display": name}], "text": name}


def term(code_system: str, code: str) -> Json:
    return {"coding": [{"system": f"{codes.HL7}/{code_system}", "code": code, "display": code}]}


def quantity(value: float, unit: str) -> Json:
    return {
        "value": round(value, 2),
        "unit": unit,
        "system": "http://unitsofmeasure.org",
        "code": unit,
    }


def drug_code(drug: Drug, uk: bool) -> Json:
    return concept(
        *((codes.DMD, drug.dmd) if uk and drug.dmd else (codes.RXNORM, drug.rxnorm)), drug.name
    )


def medication_id(drug: Drug, uk: bool) -> str:
    return f"{'uk' if uk else 'us'}-{drug.rxnorm}"


MEDICATIONS = [
    {"resourceType": "Medication", "id": medication_id(drug, uk), "code": drug_code(drug, uk)}
    for drug in codes.DRUGS
    for uk in (False, True)
]


class _Person:
    def __init__(
        self, seed: int, number: int, af: bool | None, uk: bool | None, tiny: bool
    ) -> None:
        self.random = chance = random.Random(seed * 2**40 + number)
        self.tiny = tiny
        self.id = f"p{number}" if tiny else self.new_id()
        self.age = chance.randint(66, 79) if af else int(chance.triangular(18, 96, 62))
        self.uk = chance.random() < 0.5 if uk is None else uk
        self.af = self.has(codes.AF) if af is None else af
        self.dead = af is None and chance.random() < 0.03
        self.visit(0)

    def new_id(self) -> str:
        return str(uuid.UUID(int=self.random.getrandbits(128), version=4))

    def has(self, diagnosis: Diagnosis) -> bool:
        return self.random.random() < diagnosis.chance_at_80 * (self.age / 80) ** 2

    def visit(self, days_ago: int) -> None:
        day, second = AS_OF - timedelta(days_ago), self.random.randrange(36_000)
        self.when = f"{day}T{8 + second // 3600:02}:{second // 60 % 60:02}:{second % 60:02}+00:00"
        self.encounter = None if self.tiny else self.new_id()

    def resource(self, kind: str, **fields: Any) -> Json:
        subject = {"reference": f"Patient/{self.id}"}
        if self.tiny:
            return {"resourceType": kind, "subject": subject, **fields}
        profile = f"http://hl7.org/fhir/us/core/StructureDefinition/us-core-{kind.lower()}"
        return {
            "resourceType": kind,
            "id": self.new_id(),
            "meta": {"versionId": "1", "lastUpdated": self.when, "profile": [profile]},
            **fields,
            "subject": subject,
            "encounter": {"reference": f"Encounter/{self.encounter}"},
        }

    def patient(self) -> Json:
        chance = self.random
        born = AS_OF - timedelta(int((self.age + chance.uniform(0.01, 0.99)) * 365.25))
        found: Json = {"resourceType": "Patient", "id": self.id, "birthDate": born.isoformat()}
        found["gender"] = chance.choice(("female", "male"))
        if self.dead:
            found["deceasedDateTime"] = (AS_OF - timedelta(5)).isoformat()
        if self.tiny:
            return found
        number = {"value": f"999{chance.randrange(10**7):07}"}
        nhs = {"system": "https://fhir.nhs.uk/Id/nhs-number"}
        story = "<p>An invented person, made to measure software. No part of this is real.</p>" * 34
        return found | {
            "text": {
                "status": "generated",
                "div": f'<div xmlns="http://www.w3.org/1999/xhtml">{story}</div>',
            },
            "identifier": [number | (nhs if self.uk else {"type": term("v2-0203", "MR")})],
            "name": [
                {
                    "use": "official",
                    "family": chance.choice(FAMILY),
                    "given": [chance.choice(GIVEN)],
                }
            ],
            "address": [
                {"line": ["1 Example Street"], "city": "Exampleton", "postalCode": "ZZ99 3VZ"}
            ],
        }

    def condition(self, code: Json, category: str) -> Json:
        return self.resource(
            "Condition",
            clinicalStatus=term("condition-clinical", "active"),
            verificationStatus=term("condition-ver-status", "confirmed"),
            category=[term("condition-category", category)],
            code=code,
            onsetDateTime=self.when,
            recordedDate=self.when,
        )

    def diagnosis(self, found: Diagnosis) -> Json:
        self.visit(self.random.randint(40, 900 if found is codes.DYSPNOEA else 5000))
        system, code = (
            (codes.ICD10CM, found.icd10cm)
            if found.icd10cm and not self.uk
            else (codes.SNOMED, found.snomed)
        )
        if self.tiny:
            return self.resource("Condition", code={"coding": [{"system": system, "code": code}]})
        return self.condition(concept(system, code, found.name), "problem-list-item")

    def order(self, drug: Drug, status: str = "active") -> Json:
        """UK records refer to a Medication, with no name beside the reference."""
        link = {"reference": f"Medication/{medication_id(drug, self.uk)}"}
        named = {"medicationCodeableConcept": drug_code(drug, self.uk)}
        return self.resource(
            "MedicationRequest",
            status=status,
            intent="order",
            **({"medicationReference": link} if self.uk else named),
            authoredOn=self.when,
            dosageInstruction=[{"sequence": 1, "text": drug.sig}],
            category=[term("medicationrequest-category", "community")],
            requester={"reference": f"Practitioner/{self.encounter}", "display": "Dr Example"},
        )

    def observation(self, code: str, name: str, **value: Any) -> Json:
        return self.resource(
            "Observation",
            status="final",
            category=[term("observation-category", "laboratory")],
            code=concept(codes.LOINC, code, name),
            effectiveDateTime=self.when,
            issued=self.when,
            **value,
        )

    def history(self) -> Iterator[Json]:
        """What decides the advice."""
        chance = self.random
        found = [*([codes.AF] if self.af else []), *filter(self.has, codes.DIAGNOSES)]
        yield from map(self.diagnosis, found[:1] if self.tiny else found)
        self.visit(chance.randint(10, 200))
        if self.af and chance.random() < 0.7:
            yield self.order(chance.choices(codes.ANTICOAGULANTS, (5, 1, 2, 2))[0])
        if self.af and chance.random() < 0.25:
            yield self.order(codes.ASPIRIN)
        if codes.HYPERTENSION in found and not self.tiny:
            yield self.order(codes.LISINOPRIL)
        if codes.DYSPNOEA in found and not self.tiny and chance.random() < 0.5:
            yield self.order(codes.SALBUTAMOL)
        if chance.random() < 0.03:
            ratio = quantity(chance.gauss(75, 7), "%")
            yield self.observation("19926-5", "FEV1/FVC", valueQuantity=ratio)

    def visits(self) -> Iterator[Json]:
        """Routine care without end, going back in time."""
        chance = self.random
        usual = [chance.gauss(mean, spread) for *_, mean, spread, _ in codes.RESULTS]
        systolic = chance.gauss(134, 14)
        smoking = chance.choices((*codes.SMOKING, None), (48, 28, 16, 8))[0]
        for number in count():
            self.visit(20 + number * 330 % 5003 + chance.randrange(200))
            pressures = (("8480-6", "Systolic", systolic), ("8462-4", "Diastolic", 80))
            parts = [
                {
                    "code": concept(codes.LOINC, code, name),
                    "valueQuantity": quantity(round(chance.gauss(mean, 5)), "mm[Hg]"),
                }
                for code, name, mean in pressures
            ]
            yield self.observation("85354-9", "Blood pressure panel", component=parts)
            if smoking:
                answer = concept(codes.SNOMED, *smoking)
                yield self.observation("72166-2", "Smoking status", valueCodeableConcept=answer)
            yield self.order(chance.choice(codes.OTHER_DRUGS), "stopped" if number else "active")
            for (code, name, unit, _, _, share), mean in zip(codes.RESULTS, usual, strict=True):
                if chance.random() < share:
                    value = quantity(mean * chance.uniform(0.96, 1.04), unit)
                    yield self.observation(code, name, valueQuantity=value)
            yield self.condition(
                concept(codes.SNOMED, *chance.choice(codes.MINOR)), "encounter-diagnosis"
            )
            for _ in range(3):
                yield self.resource(
                    "Procedure",
                    status="completed",
                    code=concept(codes.SNOMED, *chance.choice(codes.PROCEDURES)),
                    performedPeriod={"start": self.when, "end": self.when},
                    location={
                        "reference": f"Location/{self.encounter}",
                        "display": "Example Surgery",
                    },
                )


def resources(
    number: int,
    size: int = TYPICAL_RESOURCES,
    *,
    seed: int = 1,
    af: bool | None = None,
    uk: bool | None = None,
    tiny: bool = False,
) -> list[Json]:
    """One person's Patient and about `size` resources in all, without the shared `MEDICATIONS`.

    `af` and `uk` are left to chance unless given. With `af`, the person is alive and aged 66-79.
    """
    person = _Person(seed, number, af, uk, tiny)
    found = [person.patient(), *person.history()]
    routine = zip(range(0 if tiny else size - len(found)), person.visits(), strict=False)
    return found + [resource for _, resource in routine]


def record(size: int, *, seed: int = 1, af: bool | None = None, uk: bool | None = None) -> Json:
    """One person as a collection Bundle of about `size` resources, with their Medications."""
    found = resources(0, size, seed=seed, af=af, uk=uk)
    wanted = {each.get("medicationReference", {}).get("reference") for each in found}
    found += [each for each in MEDICATIONS if f"Medication/{each['id']}" in wanted]
    entries = [
        {
            "fullUrl": f"https://ehr.example/fhir/{each['resourceType']}/{each['id']}",
            "resource": each,
        }
        for each in found
    ]
    return {"resourceType": "Bundle", "type": "collection", "entry": entries}


def write_export(
    folder: Path,
    *,
    patients: int | None = None,
    megabytes: float | None = None,
    size: int = TYPICAL_RESOURCES,
    seed: int = 1,
    order: int = 0,
    tiny: bool = False,
    gzipped: bool = False,
) -> int:
    """A file for each type, shuffled in memory by `order`. Returns how many patients it holds."""
    lines = defaultdict(list, Medication=list(map(msgspec.json.encode, MEDICATIONS)))
    sizes = random.Random(seed)
    written = number = 0
    while number < patients if patients else written < (megabytes or 0) * 1e6:
        own_size = round(size * sizes.uniform(0.2, 1.8))
        for resource in resources(number, own_size, seed=seed, tiny=tiny):
            lines[resource["resourceType"]].append(line := msgspec.json.encode(resource))
            written += len(line) + 1
        number += 1
    folder.mkdir(parents=True, exist_ok=True)
    for kind, own in lines.items():
        random.Random(order).shuffle(own)
        path = folder / f"{kind}.ndjson{'.gz' * gzipped}"
        with gzip.open(path, "wb", 1) if gzipped else path.open("wb") as file:
            file.writelines(line + b"\n" for line in own)
    return number


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Write a shuffled synthetic Bulk Data export.")
    parser.add_argument("folder", type=Path)
    amount = parser.add_mutually_exclusive_group(required=True)
    amount.add_argument("--megabytes", type=float)
    amount.add_argument("--patients", type=int)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--order", type=int, default=0, help="another order of the same lines")
    parser.add_argument("--tiny", action="store_true", help="one or two resources a patient")
    parser.add_argument("--gzipped", action="store_true")
    print(f"{write_export(**vars(parser.parse_args())):,} patients")
