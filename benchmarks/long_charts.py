"""Seeded charts of a woman of 82 with twelve years of visits, for tests of fetching.

Her oldest pages mislead: she has lost weight, her AF is three years old, and each repeat
prescription is a new order. She has hypertension and diabetes, so CHA2DS2-VASc is 5.
"""

import random
from collections.abc import Iterator
from datetime import date, timedelta
from itertools import count, islice
from typing import Any, Literal

from benchmarks import invented_codes as codes
from benchmarks.generate import AS_OF, Json, concept, drug_code, medication_id, quantity, term
from benchmarks.invented_codes import Diagnosis, Drug

Story = Literal["untreated", "overdosed", "treated", "no-af"]

RESOURCES, RESOURCES_WITH_STAY = 950, 3_900
VISITS, DAYS_BETWEEN_VISITS, VISITS_SINCE_AF = 48, 91, 12
DAYS_SINCE_DISCHARGE = 45
APIXABAN = {"overdosed": codes.ANTICOAGULANTS[0], "treated": codes.ANTICOAGULANTS[1]}
"""At 80 or over and 60 kg or less, the label's dose is 2.5 mg twice daily, and not 5 mg."""
DIABETES = codes.DIAGNOSES[2]
REPEATS = (
    codes.LISINOPRIL,
    *codes.OTHER_DRUGS,
    Drug("197361", None, "Amlodipine 5 mg tablet"),
    Drug("310798", None, "Hydrochlorothiazide 25 mg tablet"),
    Drug("861007", None, "Metformin hydrochloride 500 mg tablet"),
)
_RESULTS = {code: (name, unit, mean) for code, name, unit, mean, *_ in codes.RESULTS}
_BLOODS = ("38483-4", "33914-3", "718-7", "777-3", "1742-6", "1975-2", "2947-0", "6298-4")
_YEARLY = ("8302-2", "2093-3", "2085-9", "4548-4")
_CATEGORIES = dict.fromkeys(("85354-9", "29463-7", "8302-2", "8867-4"), "vital-signs")
_CATEGORIES["72166-2"] = "social-history"


def long_chart(
    story: Story = "untreated",
    *,
    stay: bool = False,
    seed: int = 1,
    today: date = AS_OF,
    patient_id: str = "p1",
    referenced: bool = False,
) -> list[Json]:
    """950 resources with the Patient first, or 3,900 with a hospital `stay` of about two months.

    With `referenced`, orders point at Medication resources, which are added to the count.
    """
    chart = _Chart(story, random.Random(seed), today, patient_id, referenced)
    found = [chart.patient()]
    for number in reversed(range(VISITS)):
        found += chart.visit(number)
    found += islice(chart.home_readings(), RESOURCES - len(found))
    if stay:
        found += chart.hospital_stay(RESOURCES_WITH_STAY - RESOURCES)
    return [*found, *chart.medications.values()]


class _Chart:
    def __init__(
        self, story: Story, chance: random.Random, today: date, patient_id: str, referenced: bool
    ) -> None:
        self.story, self.chance, self.today = story, chance, today
        self.patient_id, self.referenced = patient_id, referenced
        self.numbers = count(1)
        self.medications: dict[str, Json] = {}
        self.when = ""
        self.encounter: Json = {}

    def go_back(self, days: int, hour: int = 10) -> None:
        self.when = f"{self.today - timedelta(days)}T{hour:02}:{self.chance.randrange(60):02}:00Z"

    def patient(self) -> Json:
        born = self.today - timedelta(round(82 * 365.25) + self.chance.randint(10, 350))
        return {
            "resourceType": "Patient",
            "id": self.patient_id,
            "name": [{"family": "Example", "given": ["Edith"]}],
            "gender": "female",
            "birthDate": born.isoformat(),
        }

    def visit(self, number: int) -> Iterator[Json]:
        """Visit 0 is the latest."""
        self.go_back(14 + number * DAYS_BETWEEN_VISITS + self.chance.randrange(14))
        yield self.start_encounter("AMB", self.when, self.when)
        has_af = self.story != "no-af" and number <= VISITS_SINCE_AF
        if number == VISITS - 1:
            yield self.condition(codes.HYPERTENSION, "problem-list-item")
            yield self.condition(DIABETES, "problem-list-item")
        if has_af and number == VISITS_SINCE_AF:
            yield self.condition(codes.AF, "problem-list-item")
        yield self.condition(codes.HYPERTENSION)
        code, name = self.chance.choice(codes.MINOR)
        yield self.condition(Diagnosis(code, None, name, 0))
        yield self.procedure()
        yield self.blood_pressure()
        yield self.result("8867-4")
        yield self.result("29463-7", 55 + number * 0.4)
        if number % 2 == 0:
            yield from map(self.result, _BLOODS)
        if number % 4 == 0:
            yield from map(self.result, _YEARLY)
            never = concept(codes.SNOMED, *codes.SMOKING[0])
            yield self.observation("72166-2", "Smoking status", valueCodeableConcept=never)
        anticoagulants = [APIXABAN[self.story]] if has_af and self.story in APIXABAN else []
        for drug in (*REPEATS, *anticoagulants):
            yield self.order(drug, "completed" if number else "active", "community")

    def home_readings(self) -> Iterator[Json]:
        self.encounter = {}
        while True:
            self.go_back(self.chance.randint(30, VISITS * DAYS_BETWEEN_VISITS - 100))
            yield self.blood_pressure()

    def hospital_stay(self, size: int) -> list[Json]:
        self.go_back(DAYS_SINCE_DISCHARGE, 23)
        encounter = self.start_encounter("IMP", "", self.when)
        days = (each for day in count(DAYS_SINCE_DISCHARGE) for each in self.ward_day(day))
        found = list(islice(days, size - 1))
        encounter["period"]["start"] = f"{self.when[:10]}T00:00:00Z"
        return [encounter, *reversed(found)]

    def ward_day(self, days_ago: int) -> Iterator[Json]:
        for hour in range(22, 0, -4):
            self.go_back(days_ago, hour)
            yield self.blood_pressure()
            yield self.result("8867-4")
            if hour in (6, 18):
                for drug in REPEATS:
                    yield (order := self.order(drug, "completed", "inpatient"))
                    yield self.administration(drug, order)
        yield from map(self.result, _BLOODS)
        yield self.result("29463-7", 55.5)
        yield self.procedure()

    def resource(self, kind: str, link: str = "encounter", **fields: Any) -> Json:
        return {
            "resourceType": kind,
            "id": f"{self.patient_id}-{next(self.numbers)}",
            "subject": {"reference": f"Patient/{self.patient_id}"},
            **({link: self.encounter} if self.encounter else {}),
            **fields,
        }

    def start_encounter(self, setting: str, start: str, end: str) -> Json:
        self.encounter = {}
        found = self.resource("Encounter", status="finished", period={"start": start, "end": end})
        self.encounter = {"reference": f"Encounter/{found['id']}"}
        return found | {"class": term("v3-ActCode", setting)["coding"][0]}

    def condition(self, found: Diagnosis, category: str = "encounter-diagnosis") -> Json:
        return self.resource(
            "Condition",
            clinicalStatus=term("condition-clinical", "active"),
            verificationStatus=term("condition-ver-status", "confirmed"),
            category=[term("condition-category", category)],
            code=concept(codes.SNOMED, found.snomed, found.name),
            onsetDateTime=self.when,
            recordedDate=self.when,
        )

    def procedure(self) -> Json:
        code = concept(codes.SNOMED, *codes.PROCEDURES[0])
        return self.resource(
            "Procedure", status="completed", code=code, performedDateTime=self.when
        )

    def drug(self, drug: Drug) -> Json:
        if not self.referenced:
            return {"medicationCodeableConcept": drug_code(drug, False)}
        key = medication_id(drug, False)
        medication = {"resourceType": "Medication", "id": key, "code": drug_code(drug, False)}
        self.medications[key] = medication
        return {"medicationReference": {"reference": f"Medication/{key}"}}

    def order(self, drug: Drug, status: str, category: str) -> Json:
        return self.resource(
            "MedicationRequest",
            status=status,
            intent="order",
            category=[term("medicationrequest-category", category)],
            authoredOn=self.when,
            dosageInstruction=[{"text": drug.sig}],
            **self.drug(drug),
        )

    def administration(self, drug: Drug, order: Json) -> Json:
        return self.resource(
            "MedicationAdministration",
            "context",
            status="completed",
            effectiveDateTime=self.when,
            request={"reference": f"MedicationRequest/{order['id']}"},
            **self.drug(drug),
        )

    def observation(self, code: str, name: str, **value: Any) -> Json:
        return self.resource(
            "Observation",
            status="final",
            category=[term("observation-category", _CATEGORIES.get(code, "laboratory"))],
            code=concept(codes.LOINC, code, name),
            effectiveDateTime=self.when,
            **value,
        )

    def result(self, code: str, usual: float | None = None) -> Json:
        name, unit, mean = _RESULTS[code]
        value = (usual or mean) * self.chance.uniform(0.98, 1.02)
        return self.observation(code, name, valueQuantity=quantity(value, unit))

    def blood_pressure(self) -> Json:
        parts = [
            {
                "code": concept(codes.LOINC, code, name),
                "valueQuantity": quantity(mean + self.chance.randint(-8, 8), "mm[Hg]"),
            }
            for code, name, mean in (("8480-6", "Systolic", 134), ("8462-4", "Diastolic", 78))
        ]
        return self.observation("85354-9", "Blood pressure panel", component=parts)
