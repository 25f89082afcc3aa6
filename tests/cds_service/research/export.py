"""A Bulk export of simulated adults, whose strokes follow a known hazard."""

import json
import random
from contextlib import ExitStack
from datetime import date, timedelta
from math import exp

from tests import records as r

INDEX = date(2015, 1, 1)
SINUSITIS = "444814009"  # in none of our lists
TYPES = ("Patient", "Condition", "Observation", "MedicationRequest")


def day(years):
    return (INDEX + timedelta(days=round(365.25 * years))).isoformat()


def life(chance):
    """One patient's resources, from 12 years before the index date to 7 after."""
    age, female = chance.randint(25, 90), chance.random() < 0.5
    shares = {r.AF: 0.2, r.HYPERTENSION: 0.4, r.DIABETES: 0.2, r.HEART_FAILURE: 0.1, r.STROKE: 0.04}
    has = {code: chance.random() < share * age / 60 for code, share in shares.items()}
    smokes = chance.choice([r.NEVER_SMOKED, r.NEVER_SMOKED, r.EX_SMOKER, r.SMOKER])
    found = [r.condition(code, day(-chance.uniform(0.2, 12))) for code in has if has[code]]
    found += [
        r.smoking(smokes, day(-1)),
        r.observation("8480-6", round(chance.gauss(132, 15)), "mm[Hg]", day(-0.5)),
    ]
    stroke_hazard = 0.004 * exp(
        0.05 * (age - 60)
        + 0.2 * female
        + 0.7 * has[r.AF]
        + 0.3 * has[r.HYPERTENSION]
        + 0.9 * has[r.STROKE]
        + 1.2 * (has[r.DIABETES] and has[r.HEART_FAILURE])
    )
    copd_hazard = 0.004 * exp(0.03 * (age - 60) + {r.SMOKER: 1.6, r.EX_SMOKER: 0.5}.get(smokes, 0))
    died = chance.expovariate(0.008 * exp(0.08 * (age - 60)))
    last = min(died, chance.expovariate(0.03), 7)
    for code, hazard in ((r.STROKE, stroke_hazard), (r.COPD, copd_hazard)):
        if (years := chance.expovariate(hazard)) < last:
            found.append(r.condition(code, day(years + 0.002)))
    if has[r.AF] and (years := chance.expovariate(0.12) - 2) < last:
        found.append(r.medicine(r.WARFARIN, on=day(years)))
    person = r.patient(
        gender="female" if female else "male",
        birthDate=day(-age - 0.5),
        deceasedDateTime=day(died + 0.002) if died == last else None,
    )
    return [person, *found, r.condition(SINUSITIS, day(last + 0.002))]


def write_export(folder, patients, seed=0, life=life):
    chance = random.Random(seed)
    folder.mkdir()
    with ExitStack() as stack:
        files = {kind: stack.enter_context((folder / f"{kind}.ndjson").open("w")) for kind in TYPES}
        for number in range(patients):
            person, *others = life(chance)
            name = f"simulated-{number}"
            print(json.dumps(person | {"id": name}), file=files["Patient"])
            for each in others:
                owned = each | {"subject": {"reference": f"Patient/{name}"}}
                print(json.dumps(owned), file=files[each["resourceType"]])
    return folder
