"""Records drawn from a seed, crowded onto a few dates so that ties are common."""

import random

from tests.records import (
    AF,
    APIXABAN_5,
    DIABETES,
    DMD,
    DYSPNOEA,
    EX_SMOKER,
    HEART_FAILURE,
    HYPERTENSION,
    ICD10CM,
    INFARCTION,
    NEVER_SMOKED,
    SMOKER,
    STROKE,
    TIA,
    WARFARIN,
    ago,
    concept,
    condition,
    issue,
    medication,
    medicine,
    observation,
    patient,
    procedure,
    referring,
    smoking,
    statement,
)

DATES = (
    *(ago(days) for days in (-3, 0, 10, 10, 40, 200, 900, 3000)),
    *(f"{ago(10)}T08:00:00Z", "2026-01-01", "2026-01", "2026", None),
)
SNOMED_CODES = (
    AF,
    HYPERTENSION,
    DIABETES,
    HEART_FAILURE,
    STROKE,
    TIA,
    INFARCTION,
    DYSPNOEA,
    SMOKER,
)
ICD_CODES = ("E10.9", "I61.9", "K92.2", "N18.32", "Z95.2", "Z79.01", "Z51.5", "Z86.73", "I34.2")
PROCEDURES = ("232717009", "302497006", "174929002", "127783003")
DRUGS = (WARFARIN, APIXABAN_5, "2059015", "854241", "243670", "314076", "245314", "308191")
STATUSES = ("active", "active", "stopped", "completed", "on-hold", "unknown")
# By LOINC code: values, their unit, and another unit with the factor into it.
MEASURED = {
    "8480-6": ((118, 165, 900), "mm[Hg]"),
    "29463-7": ((55, 60, 95), "kg", "[lb_av]", 1 / 0.45359237),
    "8302-2": ((155, 183), "cm", "m", 0.01),
    "2093-3": ((150, 280), "mg/dL", "mmol/L", 1 / 38.67),
    "2085-9": ((35, 70), "mg/dL", "g/L", 0.01),
    "2160-0": ((0.8, 1.5, 2.6), "mg/dL", "µmol/L", 88.4),
    "33914-3": ((28, 45, 80), "mL/min/{1.73_m2}", "mL/s", 1 / 60),
    "9318-7": ((10, 300, 800), "mg/g", "mg/mmol", 1 / 8.84),
    "10230-1": ((30, 40, 60), "%", "1", 0.01),
    "19926-5": ((60, 70, 80), "%", "1", 0.01),
    "6301-6": ((1.0, 2.4, 3.8), "{INR}"),
    "718-7": ((10, 13, 15), "g/dL", "g/L", 10),
    "777-3": ((40, 250), "10*9/L", "/uL", 1000),
}


def random_record(seed, ids=True):
    """The Patient comes first."""
    chance = random.Random(seed)
    pick = chance.choice

    def diagnosis():
        code = pick([concept(pick(SNOMED_CODES)), concept(pick(ICD_CODES), ICD10CM)])
        return condition(
            code,
            pick(DATES),
            category=pick(["problem-list-item", "encounter-diagnosis"]),
            clinicalStatus=pick([None, "active", "resolved"]),
            verificationStatus=pick([None, None, "confirmed", "provisional"]),
            recordedDate=pick([None, pick(DATES)]),
        )

    def drug():
        code, status, on = pick(DRUGS), pick(STATUSES), pick(DATES)
        sig = pick([None, "1 tablet twice a day", "80 mg every 12 hours", "2.5 mg daily"])
        return pick(
            [
                medicine(code, status, on, sig=sig),
                statement(code, status, effectiveDateTime=on, dateAsserted=pick(DATES)),
                issue(pick([code, concept("319735007", DMD)]), on),
                referring(pick(["Medication/m1", "Medication/lost"]), status=status, on=on),
            ]
        )

    def measurement():
        code = pick(list(MEASURED))
        values, unit, *_ = MEASURED[code]
        comparator = pick([None] * 6 + ["<", ">"])
        return observation(code, pick(values), unit, pick(DATES), comparator=comparator)

    def habit():
        return smoking(pick([SMOKER, EX_SMOKER, NEVER_SMOKED]), pick(DATES))

    def operation():
        return procedure(pick(PROCEDURES), pick(DATES))

    most = {diagnosis: pick([1, 8]), drug: pick([0, 8]), measurement: 25, habit: 3, operation: 1}
    entries = [make() for make, limit in most.items() for _ in range(chance.randint(0, limit))]
    entries += [condition(AF)] * (chance.random() < 0.85)
    for number, entry in enumerate(entries):
        entry["id"] = f"r{number}"
        if not ids:
            del entry["id"]
    person = patient(pick([45, 55, 64, 65, 74, 82, None]), pick(["male", "female"] * 3 + ["other"]))
    return [person, medication("m1", pick(DRUGS)), *entries]
