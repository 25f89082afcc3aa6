"""What must hold for any record. Each is built from a seed, which a failure names."""

import json
import random

import pytest

from cds_service.advice import assess
from cds_service.advice.guidelines import GUIDELINES
from cds_service.advice.site import Site
from cds_service.as_json import as_json
from fhir_mapping.facts.model import Gap
from fhir_mapping.record import Record
from fhir_mapping.searches import SEARCHES
from tests.fhir_mapping.random_records import MEASURED, random_record
from tests.records import (
    AF,
    DMD,
    ICD10CM,
    LOINC,
    NEVER_SMOKED,
    RXNORM,
    SNOMED,
    TODAY,
    ago,
    assessed,
    condition,
    creatinine,
    observation,
    record_of,
    smoking,
)

seeds = pytest.mark.parametrize("seed", range(60))
SPELLINGS = {
    SNOMED: ["urn:oid:2.16.840.1.113883.6.96", "2.16.840.1.113883.6.96", "http: //snomed.info/sct"],
    LOINC: ["urn:oid:2.16.840.1.113883.6.1", "http://loinc", "https://loinc.org/"],
    RXNORM: ["urn:oid:2.16.840.1.113883.6.88", f"{RXNORM}/"],
    ICD10CM: ["urn:oid:2.16.840.1.113883.6.90", ICD10CM.upper()],
    DMD: [SNOMED, f"{DMD}/"],
}


def result(resources):
    return as_json(assessed(*resources))


def rewritten(value, change):
    """With `change` applied to every JSON object in it."""
    return json.loads(json.dumps(value), object_hook=change)


@seeds
@pytest.mark.parametrize("ids", [True, False])
def test_order_and_duplicates_change_nothing(seed, ids):
    resources, chance = random_record(seed, ids), random.Random(seed)
    mixed = resources + chance.choices(resources, k=len(resources))
    chance.shuffle(mixed)
    assert result(mixed) == result(resources)


@seeds
def test_the_spelling_of_a_system_changes_nothing(seed):
    resources, chance = random_record(seed), random.Random(seed)

    def respelt(found):
        others = SPELLINGS.get(found.get("system"))
        return found | {"system": chance.choice(others)} if others else found

    assert result(rewritten(resources, respelt)) == result(resources)


@seeds
def test_equivalent_units_change_only_the_wording_of_the_evidence(seed):
    resources = random_record(seed)

    def converted(found):
        if "valueQuantity" in found and (other := MEASURED[found["code"]["coding"][0]["code"]][2:]):
            unit, factor = other
            quantity = found["valueQuantity"]
            found["valueQuantity"] = quantity | {"value": quantity["value"] * factor, "code": unit}
        return found

    def unworded(entries):
        wording = ("label", "reasons", "details", "gaps", "text")
        whole = json.loads(json.dumps(result(entries)), parse_float=lambda n: round(float(n), 3))
        return rewritten(whole, lambda found: {k: found[k] for k in found if k not in wording})

    assert unworded(rewritten(resources, converted)) == unworded(resources)


@seeds
def test_what_was_entered_in_error_changes_nothing(seed):
    resources = random_record(seed)
    mistakes = [
        each
        | {"id": f"mistake-{each['id']}"}
        | {"verificationStatus" if "category" in each else "status": "entered-in-error"}
        for each in random_record(seed + 1000)[1:]
        if each["resourceType"] != "Medication"
    ]
    assert result(resources + mistakes) == result(resources)


def in_search(search, entry):
    if search == "olderMedicines":
        ended = entry.get("status") in ("completed", "stopped")
        return ended and entry.get("authoredOn", "2026") < "2023"
    if entry["resourceType"] != "Observation":
        return entry["resourceType"] == SEARCHES[search].resource_type
    code = entry["code"]["coding"][0]["code"]
    sources = {"8480-6": "vitals", "29463-7": "body", "8302-2": "body", "2093-3": "lipids"}
    sources |= {"2085-9": "lipids", "2160-0": "kidney", "33914-3": "kidney", "9318-7": "urine"}
    sources |= {"10230-1": "heart", "19926-5": "lungs", "72166-2": "smoking"}
    return sources.get(code, "blood") == search


def advice_for(record, guideline):
    found = assess(record, TODAY, Site(guideline=guideline))
    return found.anticoagulation, found.copd


@pytest.mark.parametrize("guideline", GUIDELINES)
def test_losing_a_source_never_reassures_and_never_claims_no_anticoagulant(guideline):
    met = set()
    for seed in range(70):
        resources, chance = random_record(seed), random.Random(seed)
        whole, whole_copd = advice_for(record_of(*resources), guideline)
        met |= {whole.outcome, whole_copd.outcome}
        for search in (s for s in SEARCHES if any(in_search(s, each) for each in resources)):
            kept = chance.choice([0, 0.5])  # all of it, or its later pages
            left = [r for r in resources[1:] if not in_search(search, r) or chance.random() < kept]
            items = record_of(resources[0], *left).items
            items = [i for i in items if search != "patient" or not hasattr(i, "born")]
            gap = Gap("unread", frozenset({search}), "Lost.")
            part, part_copd = advice_for(Record("p1", [*items, gap]), guideline)
            if whole.outcome in ("recommend-review", "consider-review"):
                assert part.outcome not in ("low-risk", "not-applicable"), (seed, search)
            if whole.outcome == "treated":
                said = " ".join([part.headline or "", *part.reasons]).lower()
                assert "no anticoagulant" not in said, (seed, search)
            if whole_copd.outcome in ("case-find", "obstruction-undiagnosed"):
                assert part_copd.outcome != "low-risk", (seed, search)
    assert met >= {"recommend-review", "consider-review", "treated", "low-risk", "case-find"}


def test_dropping_results_too_old_to_count_changes_nothing():
    packs = observation("8663-7", 1, on=ago(4000))
    edge = [creatinine(2.5, on=day) for day in ("2021-05-31", "2021-06-01")]
    misdated = [creatinine(2.5, on=day) for day in ("2019-02-30", "2019-03-021", "20-3-2024")]
    resources = (condition(AF), packs, smoking(NEVER_SMOKED), *edge, *misdated)
    whole, kept = record_of(*resources), record_of(*resources, as_of=TODAY)
    assert len(kept.gaps) == len(misdated)
    assert len(kept.items) == len(whole.items) - 1
    assert as_json(assess(kept, TODAY)) == as_json(assess(whole, TODAY))
