"""Small populations whose advice is plain from the guideline."""

import json
from collections import defaultdict

from tests import records as r


def write(folder, *resources):
    """Writes resources as an NDJSON file for each type."""
    lines = defaultdict(str)
    for each in resources:
        lines[each["resourceType"]] += json.dumps(each) + "\n"
    folder.mkdir(parents=True, exist_ok=True)
    for kind, text in lines.items():
        (folder / f"{kind}.ndjson").write_text(text)
    return folder


def person(key, *resources, age=70, **fields):
    subject = {"subject": {"reference": f"Patient/{key}"}}
    return [r.patient(age, id=key, **fields), *(each | subject for each in resources)]


def with_af(key, *resources, **fields):
    """A man of 70 with hypertension scores 2, at which a review is recommended."""
    return person(key, r.condition(r.AF), r.condition(r.HYPERTENSION), *resources, **fields)


WELL = person("well", r.condition("Sprained ankle"), r.weight(70), r.medicine("314231"), age=30)
TWO = (*WELL, *with_af("treated", r.medicine(r.WARFARIN)), *with_af("untreated"))
REFERENCED = r.medicine(None, medicationReference={"reference": "Medication/m1"})
WARFARIN = {"resourceType": "Medication", "id": "m1", "code": r.concept(r.WARFARIN, r.RXNORM)}
