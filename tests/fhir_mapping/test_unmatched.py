"""What cannot be read is unknown, and its look-alikes stay quiet."""

import json

import pytest

from fhir_mapping.chart import Chart
from fhir_mapping.decoding import decode
from fhir_mapping.reader import Reader
from fhir_mapping.record import Record
from fhir_mapping.terminology.site import load_terminology
from tests.records import (
    AF,
    ICD10CM,
    LOINC,
    SNOMED,
    STROKE,
    TODAY,
    ago,
    bundle,
    concept,
    concept_of,
    condition,
    creatinine,
    medicine,
    observation,
    patient,
    predictor,
    procedure,
    record_of,
    resource,
)

LOCAL, READ = "urn:oid:1.2.3", "http://read.info/readv2"
GERMAN = "http://fhir.de/CodeSystem/bfarm/icd-10-gm"
SORE_THROAT, SINUSITIS = condition("195662009"), condition("444814009")
RATE_CONTROLLED = "Atrial fibrillation, rate controlled"


def local(code, display):
    return {"coding": [{"system": LOCAL, "code": code, "display": display}]}


@pytest.mark.parametrize(
    ("code", "possible"),
    [
        ({"text": RATE_CONTROLLED}, True),
        (local("7", RATE_CONTROLLED), True),
        (concept("698247007", SNOMED, "Cardiac arrhythmia") | {"text": RATE_CONTROLLED}, True),
        (concept("I49.9", ICD10CM) | {"text": RATE_CONTROLLED}, True),
        (concept("Z13.6", ICD10CM, RATE_CONTROLLED) | {"text": RATE_CONTROLLED}, False),
        ({"text": "No evidence of atrial fibrillation"}, False),
        ({"text": "Tennis elbow"}, False),
        ({"text": "Atrial fibrillation - declined warfarin"}, True),
        ({"text": "Screening detected atrial fibrillation"}, True),
        ({"text": "Holter monitor: atrial fibrillation"}, True),
        ({"text": "Monitor for atrial fibrillation"}, False),
        ({"text": "Atrial fibrillation was not observed"}, False),
    ],
)
def test_words_make_a_diagnosis_possible_and_never_count(code, possible):
    record = record_of(condition(code))
    value = Chart(record, TODAY)["atrial_fibrillation"]
    assert (value.value, value.options, record.gaps) == (False, (False, True) * possible, ())
    assert [f.note for f in value.set_aside] == ["possible, from its words alone"] * possible


@pytest.mark.parametrize("status", ["provisional", "refuted"])
def test_words_that_the_record_itself_doubts_widen_nothing(status):
    entry = condition(RATE_CONTROLLED, verificationStatus=status)
    assert not predictor("atrial_fibrillation", entry).options


def test_a_possible_part_leaves_what_is_built_on_it_open():
    words = condition("Hypertension, well controlled")
    assert predictor("treated_hypertension", words, medicine("ramipril 5 mg")).options
    assert not predictor("treated_hypertension", words).options
    assert predictor("stroke_tia_or_embolism", condition("Left MCA stroke")).set_aside
    assert predictor("mechanical_valve", procedure("Redo mechanical AVR, 23 mm")).options


@pytest.mark.parametrize(
    ("code", "named"),
    [
        (None, "no code"),
        (concept("G30..00", READ), READ),
        (concept("K78", LOCAL), LOCAL),
        (concept("49436005"), SNOMED),  # fails its check digit
        (concept(f"{AF}:408729009=410516002"), SNOMED),
        (concept_of("data-absent-reason", "unknown"), "no code"),
        (concept("masked", "http://hl7.org/fhir/data-absent-reason", "Masked"), "no code"),
        (concept("196411000000103", SNOMED, "Transfer-degraded record entry"), SNOMED),
    ],
)
def test_one_diagnosis_with_no_readable_code_or_name_leaves_them_incomplete(code, named):
    record = record_of(resource("Condition", code=code), SORE_THROAT, SINUSITIS)
    assert Chart(record, TODAY)["stroke"].value is None
    assert named in record.gaps[0].text


@pytest.mark.parametrize(
    "entries",
    [
        [SORE_THROAT],
        [condition("J06.9", system=GERMAN)],
        [condition(concept("H03..", READ, "Acute tonsillitis"))],
        [condition(concept("196411000000103") | {"text": "Tennis elbow"})],
        [condition(concept("no-known-problems", "http://hl7.org/fhir/uv/ips/absent-unknown"))],
        [condition(concept("K78", LOCAL), verificationStatus="entered-in-error")],
        [condition(local("L15", "Kniepijn")), SORE_THROAT],
        [condition(local("7", "Low back pain"))],
        [*(condition(local("L15", "Kniepijn")) for _ in range(3)), condition(AF)],
    ],
)
def test_diagnoses_that_can_mostly_be_read_are_complete(entries):
    assert not record_of(*entries).gaps


DUTCH = [condition(local("K78", "Boezemfibrilleren")), condition(local("L15", "Kniepijn"))]


def test_diagnoses_mostly_in_another_system_are_incomplete_and_the_gap_names_the_cure():
    record = record_of(*DUTCH, SORE_THROAT)
    (gap,) = record.gaps
    assert LOCAL in gap.text
    assert "code_files" in gap.text
    assert Chart(record, TODAY)["atrial_fibrillation"].value is None


@pytest.mark.parametrize(
    "entries",
    [DUTCH[:1], [condition(local("7", "Low back pain")), condition(local("8", "Chest pain"))]],
)
def test_only_a_single_local_code_with_an_english_name_is_let_pass(entries):
    assert LOCAL in record_of(*entries).gaps[0].text


def test_mapping_that_system_cures_it(tmp_path):
    codes = tmp_path / "codes.csv"
    codes.write_text(f"concept,system,code\natrial_fibrillation,{LOCAL},K78\n")
    reader = Reader(load_terminology([codes], {}))
    nameless = condition("S88", system=LOCAL)
    reader.add(decode(json.dumps(bundle(patient(), *DUTCH, nameless)).encode()))
    record = Record("p1", reader.items["p1"])
    assert (record.gaps, Chart(record, TODAY)["atrial_fibrillation"].value) == ((), True)


@pytest.mark.parametrize(
    ("letter", "counts", "shown", "recent"),
    [
        ("G", True, False, True),
        ("Z", True, False, False),
        ("V", False, True, False),
        ("A", False, False, False),
    ],
)
def test_german_certainty_letters(letter, counts, shown, recent):
    url = "http://fhir.de/StructureDefinition/icd-10-gm-diagnosesicherheit"
    extension = [{"url": url, "valueCoding": {"code": letter}}]
    for coding in ({"code": "I63.9", "extension": extension}, {"code": f"I63.9 {letter} L"}):
        chart = Chart(
            record_of(condition({"coding": [{"system": GERMAN} | coding]}, ago(3))), TODAY
        )
        stroke = chart["stroke"]
        assert (stroke.value, bool(stroke.set_aside)) == (counts, shown)
        assert chart["recent_stroke"].value is recent


@pytest.mark.parametrize(
    ("name", "code", "value", "unit", "expected"),
    [
        (
            "creatinine",
            concept("10001", LOINC, "Creatinine [Mass/volume] in Serum or Plasma"),
            2.1,
            "mg/dL",
            2.1,
        ),
        ("platelets", {"text": "Platelets"}, 28, "x10e3/uL", 28),
        ("weight", concept("5089A", None, "Weight (kg)"), 50, "kg", 50),
        ("haemoglobin", local("7", "Hemoglobin"), 91, "g/L", 9.1),
        ("haemoglobin", local("7", "Hemoglobin"), 7.1, "%", None),
        ("haemoglobin", local("7", "Hemoglobin A1c"), 7.1, "g/dL", None),
        ("creatinine", local("7", "Creatinine (urine)"), 12, "mg/dL", None),
        ("creatinine", local("7", "Urine creat") | {"text": "Creatinine"}, 12, "mg/dL", None),
        ("creatinine", concept("2161-8", LOINC) | {"text": "Creatinine"}, 12, "mg/dL", None),
        ("creatinine", local("7", "Creatinine"), 1.2, None, None),
    ],
)
def test_a_result_with_an_unusable_code_needs_its_whole_name_and_a_fitting_unit(
    name, code, value, unit, expected
):
    found = predictor(name, observation(code, value, unit))
    assert found.value == expected
    assert [fact.note for fact in found.evidence] == ["matched by name"] * bool(expected)


KREATININ = observation(local("KREA", "Kreatinin"), 180, "umol/L")
HARNSAEURE = observation(local("HS", "Harnsäure"), 300, "umol/L")
SODIUM = observation("2951-2", 140, "mmol/L")


def test_results_mostly_unread_leave_unknown_the_measures_that_their_units_fit():
    record = record_of(KREATININ, HARNSAEURE, SODIUM)
    chart = Chart(record, TODAY)
    assert LOCAL in record.gaps[0].text
    assert (chart["creatinine"].basis, chart["weight"].basis) == ("unknown", "absent")


@pytest.mark.parametrize(
    "entries",
    [
        [KREATININ, SODIUM],
        [HARNSAEURE, creatinine(1.0)],
        [observation(local("P", "Puls"), 70, "/min"), observation(local("S", "Schmerz"), 3)],
        [KREATININ | {"effectiveDateTime": "2015-01-01"}],
    ],
)
def test_results_that_are_mostly_read_or_could_not_matter_give_no_gap(entries):
    assert not record_of(*entries, as_of=TODAY).gaps


def answer(question, code):
    return observation(question, on=ago(3), valueCodeableConcept=concept(code))


def test_the_answer_to_a_history_question_is_a_past_diagnosis():
    chart = Chart(record_of(answer("11348-0", STROKE)), TODAY)
    assert (chart["stroke"].value, chart["recent_stroke"].value) == (True, False)
    assert predictor("stroke", answer("11348-0", "Left MCA stroke")).options
    assert predictor("stroke", answer("10157-6", STROKE)).value is False  # the family's history
    assert predictor("pregnancy", answer("11348-0", "77386006")).value is False


def test_smoking_is_read_under_the_general_tobacco_question():
    assert predictor("current_smoker", answer(concept("365980008"), "449868002")).value is True


@pytest.mark.parametrize(
    ("reason", "counts", "possible"),
    [
        (concept("I48.91", ICD10CM) | {"text": "Stroke prevention in AF"}, True, False),
        (concept("I48.91", ICD10CM) | {"text": "Atrial fibrillation prophylaxis"}, False, False),
        ({"text": RATE_CONTROLLED}, False, True),
        ({"text": "Palpitations, no atrial fibrillation"}, False, False),
    ],
)
def test_the_words_of_an_orders_reason_are_read_as_a_conditions_are(reason, counts, possible):
    found = predictor("atrial_fibrillation", medicine("metoprolol 50 mg", reasonCode=[reason]))
    assert (found.value, bool(found.options)) == (counts, possible)


MODIFIED = {"modifierExtension": [{"url": "http://example.org/reversed"}]}


@pytest.mark.parametrize(("drug", "taking"), [("apixaban 5 mg", None), ("ramipril 5 mg", False)])
def test_a_modifier_leaves_treatment_unknown_only_if_the_drug_could_matter(drug, taking):
    assert predictor("anticoagulant", medicine(drug, **MODIFIED)).value is taking
    assert predictor("anticoagulant", medicine(drug, dispenseRequest=MODIFIED)).value is taking


@pytest.mark.parametrize(("code", "gaps"), [("8480-6", 1), ("8867-4", 0)])
def test_a_modifier_on_a_component_that_we_use_is_a_gap(code, gaps):
    part = {"code": concept(code, LOINC), "valueQuantity": {"value": 190, "code": "mm[Hg]"}}
    assert len(record_of(observation("85354-9", component=[part | MODIFIED])).gaps) == gaps


@pytest.mark.parametrize(("code", "taking"), [("no-known-medications", False), ("unknown", None)])
def test_no_known_medicines_is_not_an_unidentified_medicine(code, taking):
    entry = medicine(concept(code, "http://hl7.org/fhir/uv/ips/absent-unknown"))
    assert predictor("anticoagulant", entry).value is taking


@pytest.mark.parametrize(("days_ago", "is_a_sign"), [(30, True), (400, False)])
def test_warfarin_monitoring_is_a_sign_of_treatment(days_ago, is_a_sign):
    assert (
        predictor("treatment_elsewhere", procedure("268526009", ago(days_ago))).value is is_a_sign
    )
