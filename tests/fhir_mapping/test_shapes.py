"""The shapes that real servers and exports send, each made small."""

import json
from pathlib import Path

import fhir.resources
import pytest

from fhir_mapping.bundles import DECODED
from fhir_mapping.decoding import decode
from fhir_mapping.reader import Reader
from fhir_mapping.record import Record
from fhir_mapping.terminology import default_terminology
from tests.records import (
    AF,
    APIXABAN_5,
    DMD,
    ICD10CM,
    LOINC,
    RXNORM,
    SNOMED,
    STROKE,
    WARFARIN,
    ago,
    assessed,
    bundle,
    concept,
    condition,
    issue,
    medication,
    medicine,
    observation,
    patient,
    predictor,
    referring,
    resource,
    statement,
)

ICD9CM, NDC = "http://hl7.org/fhir/sid/icd-9-cm", "http://hl7.org/fhir/sid/ndc"
LOCAL = "urn:oid:1.2.840.114350.1.13.0"


def codings(*pairs):
    return {"coding": [{"system": system, "code": code} for system, code in pairs]}


def record_from(entries):
    reader = Reader(default_terminology())
    reader.add(decode(json.dumps(bundle(entry=entries)).encode()))
    return Record("p1", reader.items["p1"])


@pytest.mark.parametrize(
    "entry",
    [
        condition(
            codings((SNOMED, "195080001"), (ICD9CM, "427.31"), (ICD10CM, "I48.0")),
            clinicalStatus="inactive",
        ),
        condition("120041000119109"),
        condition(
            codings((LOCAL, "9"), ("urn:oid:2.16.840.1.113883.3.247.1.1", "7"), (SNOMED, AF))
        ),
        condition(concept("I4891", "https://ehr.example/icd", "Unspecified atrial fibrillation")),
        condition(concept("42731", "https://ehr.example/icd", "Atrial fibrillation"), None),
        condition(AF, abatementDateTime="2021-01-01", clinicalStatus="active"),
        condition(AF, None, onsetAge={"value": 61, "code": "a"}),
        condition(AF, None, onsetPeriod={"start": "2019-02"}),
        condition(AF) | {"clinicalStatus": "active", "category": {"text": "Problem"}},
        condition(AF, id=None),
        condition(AF, id="e_Q.3-" * 40),
    ],
)
def test_af_is_found_however_it_is_written(entry):
    result = assessed(entry)
    assert (result.chart["atrial_fibrillation"].value, result.gaps()) == (True, [])


@pytest.mark.parametrize(
    "code",
    [
        {"text": "At Risk Of Coronary Heart Disease"},
        {"text": "Prediabetes"},
        {"text": "Implantable defibrillator"},
        concept("714628002", SNOMED, "Prediabetes"),
        concept("Z8249", ICD10CM),
        concept("V173", ICD9CM),
        concept("160245001", SNOMED, "No current problems or disability"),
    ],
)
def test_a_condition_that_is_not_the_patient_s_disease_sets_nothing(code):
    chart = assessed(condition(code)).chart
    names = ("atrial_fibrillation", "coronary_heart_disease", "diabetes", "family_history_chd")
    assert [chart[name].value for name in names] == [False] * 4


@pytest.mark.parametrize(
    ("name", "codes"),
    [
        ("hypertension", ["38341003", "59621000"]),
        ("coronary_disease", ["53741008", "414545008"]),
        ("copd", ["185086009", "87433001"]),
        ("myocardial_infarction", ["22298006", "399211009"]),
        ("diabetes", ["127013003", "157141000119108"]),
    ],
)
def test_each_of_synthea_s_codes_for_a_disease_is_read(name, codes):
    assert [predictor(name, condition(code)).value for code in codes] == [True, True]


def empty_section(code, reason):
    section = {"code": concept(code, LOINC), "emptyReason": {"coding": [{"code": reason}]}}
    return resource("Composition", section=[section])


@pytest.mark.parametrize(
    ("entry", "name", "value"),
    [
        (condition("no-problem-info"), "stroke", None),
        (medicine("no-medication-info"), "anticoagulant", None),
        (empty_section("11450-4", "withheld"), "stroke", None),
        (empty_section("10160-0", "notasked"), "anticoagulant", None),
        (empty_section("10160-0", "nilknown"), "anticoagulant", False),
    ],
)
def test_a_summary_with_no_information_is_not_one_with_no_disease(entry, name, value):
    assert predictor(name, entry).value is value


def part(code, value=None, system=LOINC, **fields):
    quantity = {"valueQuantity": {"value": value, "system": "http://unitsofmeasure.org"}}
    return {"code": concept(code, system)} | (quantity if value else {}) | fields


EPIC_PANEL = codings(
    (LOCAL, "5"), (LOCAL, "8480-6"), (LOCAL, "8462-4"), (LOINC, "55284-4"), (LOINC, "8716-3")
)


@pytest.mark.parametrize(
    ("entry", "systolic"),
    [
        (observation(EPIC_PANEL, component=[part("8480-6", 152), part("8462-4", 88)]), 152),
        (observation("85354-9", component=[part("8462-4", 88), part("8480-6", 152)]), 152),
        (observation("75367002", system=SNOMED, component=[part("271649006", 152, SNOMED)]), 152),
        (observation("8480-6", 152, system="http://loinc"), 152),
        (observation("8480-6", 152, on=None, effectivePeriod={"start": ago(9)}), 152),
        (observation("8480-6", 152, on=None, effectiveInstant="2026-05-01T10:00:00.000Z"), 152),
        (observation("8480-6", 152, on="2026-05-01T10:00:00"), 152),
        (observation("85354-9", component=[part("8480-6", dataAbsentReason={"text": "?"})]), 130),
    ],
)
def test_blood_pressure_is_a_panel_or_a_lone_observation(entry, systolic):
    assert predictor("systolic_bp", entry).value == systolic


def test_of_two_egfrs_at_one_instant_the_lower_is_used():
    at = "2026-03-02T10:00:00Z"
    pair = (
        observation("33914-3", 140, "mL/min", at),
        observation("33914-3", 70, "mL/min/{1.73_m2}", at),
    )
    assert predictor("egfr", *pair).value == 70


def test_the_dead_are_out_of_scope_though_their_warfarin_is_active():
    dead = patient(deceasedDateTime="2025-01-01")
    assert assessed(dead, condition(AF), medicine(WARFARIN)).anticoagulation.outcome == (
        "not-applicable"
    )


def test_one_active_renewal_outweighs_many_stopped_ones():
    stopped = [medicine(WARFARIN, "stopped", str(year)) for year in range(2007, 2026)]
    assert predictor("anticoagulant", *stopped, medicine(WARFARIN, on="2025")).value is True


def ndc(name, system="https://ehr.example/medication-name"):
    return medication("m1", "99999017275", NDC, identifier=[{"system": system, "value": name}])


NAMELESS = resource("Medication", id="m1", subject=None)
INGREDIENT = [{"itemCodeableConcept": concept("11289", RXNORM)}]


@pytest.mark.parametrize(
    ("entries", "treated"),
    [
        ([referring("Medication/m1"), medication("m1", WARFARIN)], True),
        (
            [medication("m1", WARFARIN), referring("https://e.example/Medication/m1/_history/2")],
            True,
        ),
        ([referring("#m1", contained=[medication("m1", WARFARIN)])], True),
        ([referring("#m2", contained=[medication("m1", WARFARIN)])], None),
        ([referring("Medication/m1", "Eliquis 5 mg tablet")], True),
        ([referring("Medication/m1", "Lisinopril 10 mg")], False),
        ([referring("Medication/m1", "Medication/m1")], None),
        ([referring("Medication/m1")], None),
        ([referring("Medication/m1"), medication("m1", "860975")], False),
        ([referring("Medication/m1", "Heart tablet"), medication("m1", WARFARIN)], True),
        ([referring("Medication/m1", "Eliquis"), medication("m1", "860975")], True),
        ([referring("Medication/m1"), NAMELESS], None),
        ([referring("Medication/m1", "Eliquis"), NAMELESS], True),
        ([referring("Medication/m1"), NAMELESS | {"ingredient": INGREDIENT}], True),
        ([referring("Medication/m1"), NAMELESS | {"code": 5}], None),
        ([referring("Medication/m1"), ndc("Warfarin")], True),
        ([referring("Medication/m1"), ndc("Acetaminophen")], False),
        ([referring("Medication/m1"), ndc("ACET500", "https://ehr.example/formulary")], None),
        (
            [referring("Medication/m1"), medication("m1", WARFARIN), medication("m1", "860975")],
            None,
        ),
        (
            [
                referring("Medication/m1"),
                medication("m1", codings((LOCAL, "1"), (RXNORM, "1364430"), (RXNORM, APIXABAN_5))),
            ],
            True,
        ),
    ],
)
def test_a_drug_is_named_contained_in_another_entry_or_by_display(entries, treated):
    assert predictor("anticoagulant", *entries).value is treated


def test_references_resolve_by_full_url():
    subject = {"reference": "urn:uuid:aa"}
    record = record_from(
        [
            {"resource": referring("urn:uuid:bb", subject=subject)},
            {"fullUrl": "urn:uuid:bb", "resource": medication("m1", WARFARIN)},
            {"fullUrl": "urn:uuid:aa", "resource": patient()},
        ]
    )
    assert (set(record.facts), record.gaps) == ({"drug_warfarin"}, ())


@pytest.mark.parametrize("other", [patient(), {"resourceType": "Encounter"}])
def test_an_entry_with_no_resource_and_a_type_that_is_not_used_are_passed_over(other):
    entries = [{"fullUrl": "urn:uuid:1"}, {"resource": None}, {"resource": other}]
    assert record_from([{"resource": patient()}, *entries]).gaps == ()


def test_no_type_of_any_fhir_version_is_taken_for_a_misspelling():
    modules = Path(fhir.resources.__file__).parent.rglob("*.py")
    names = {path.stem for path in modules if path.stem.isalpha()}
    others = names - {name.lower() for name in DECODED}
    assert {"devicerequest", "communicationrequest", "procedurerequest"} < others
    entries = [{"resource": {"resourceType": name}} for name in sorted(others)]
    assert record_from([{"resource": patient()}, *entries]).gaps == ()


@pytest.mark.parametrize(
    ("broken", "unknown"),
    [
        (condition(STROKE) | {"code": "I63.9"}, {"stroke"}),
        (medicine(WARFARIN) | {"authoredOn": 2026}, {"anticoagulant"}),
        (medicine(WARFARIN) | {"resourceType": "MedicationOrder"}, {"anticoagulant"}),
        (medicine(WARFARIN) | {"resourceType": "medicationrequest"}, {"anticoagulant"}),
        (medicine(WARFARIN) | {"resourceType": "MedicationRequests"}, {"anticoagulant"}),
        (medicine(WARFARIN) | {"resourceType": "MedicationRequest."}, {"anticoagulant"}),
        (condition(STROKE) | {"resourceType": "Conditon"}, {"stroke"}),
        (observation("2160-0") | {"valueQuantity": []}, {"creatinine"}),
        (NAMELESS | {"code": 5}, set()),
        (
            {"resourceType": "OperationOutcome", "issue": 1},
            {"stroke", "anticoagulant", "creatinine"},
        ),
        (
            medicine(WARFARIN) | {"resourceType": "Rx order"},
            {"stroke", "anticoagulant", "creatinine"},
        ),
        ("warfarin", {"stroke", "anticoagulant", "creatinine"}),
    ],
)
def test_a_malformed_resource_is_reported_and_spoils_only_its_own_kind(broken, unknown):
    result = assessed(condition(AF), broken)
    names = ("atrial_fibrillation", "stroke", "anticoagulant", "creatinine")
    assert {name for name in names if result.chart[name].basis == "unknown"} == unknown
    assert ["could not be read" in gap for gap in result.gaps()] == [True]


def test_an_unreadable_medicine_does_not_hide_an_anticoagulant_that_was_read():
    broken = medicine("860975") | {"status": []}
    assert predictor("anticoagulant", broken, medicine(WARFARIN)).value is True


def gp_connect(status, issued_days_ago=None, ended=None):
    """STU3: a statement, the plan that authorises it, an issue, and the Medication."""
    drug = {
        "medicationReference": {"reference": "Medication/m1"},
        "medicationCodeableConcept": None,
    }
    plan = [{"reference": "MedicationRequest/plan"}]
    period = {"start": "2024-01-08"} | ({"end": ended} if ended else {})
    entries = [
        medication("m1", "319735007", DMD),
        statement(WARFARIN, status, taken="unk", basedOn=plan, effectivePeriod=period) | drug,
        referring("Medication/m1", id="plan", status=status, intent="plan", on="2024-01-08"),
    ]
    if issued_days_ago:
        entries.append(issue(None, ago(issued_days_ago), basedOn=plan) | drug)
    return [{key: value for key, value in each.items() if value is not None} for each in entries]


@pytest.mark.parametrize(
    ("entries", "treated"),
    [
        (gp_connect("active", 10), True),
        (gp_connect("active"), True),  # prescribed elsewhere
        (gp_connect("completed", 10), True),
        (gp_connect("completed", 59), False),
        (gp_connect("stopped", 10), False),
        (gp_connect("stopped", 10, ended=ago(3)), False),
    ],
)
def test_a_gp_connect_medicine_is_one_treatment(entries, treated):
    result = assessed(condition(AF), *entries)
    assert result.chart["anticoagulant"].value is treated
    assert "duplicate-anticoagulant" not in [finding.id for finding in result.findings]


@pytest.mark.parametrize("code", ["confidential-items", "data-in-transit", "data-awaiting-filing"])
def test_a_gp_connect_warning_is_a_caveat(code):
    result = assessed(resource("List", extension=[{"url": "ListWarningCode-1", "valueCode": code}]))
    assert (len(result.gaps()), result.chart["anticoagulant"].value) == (1, False)


@pytest.mark.parametrize("other", [patient(), {"resourceType": "Encounter"}])
@pytest.mark.parametrize(("status", "gaps"), [("200 OK", 0), ("403 Forbidden", 1)])
def test_a_failed_entry_of_a_batch_is_a_gap(other, status, gaps):
    entries = [{"resource": patient()}, {"resource": other}, {"response": {"status": status}}]
    assert len(record_from(entries).gaps) == gaps
