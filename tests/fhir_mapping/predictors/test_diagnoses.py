"""What counts as a diagnosis, and what each score means by one."""

import pytest

from tests.records import (
    AF,
    DIABETES,
    HYPERTENSION,
    ICD10CM,
    INFARCTION,
    SNOMED,
    STROKE,
    TIA,
    WARFARIN,
    ago,
    assessed,
    concept,
    condition,
    medicine,
    observation,
    predictor,
    procedure,
    resource,
)

OID = "urn:oid:2.16.840.1.113883."


def icd(code, on="2020-03-02"):
    return condition(code, on, ICD10CM)


@pytest.mark.parametrize(
    ("system", "code", "counts"),
    [
        (SNOMED, HYPERTENSION, True),
        (f"{OID}6.96", HYPERTENSION, True),
        ("2.16.840.1.113883.6.96", HYPERTENSION, True),
        ("http: //snomed.info/sct", HYPERTENSION, True),
        (ICD10CM, "I10.", True),
        (ICD10CM, "i10", True),
        (f"{OID}6.90", "I11.9", True),
        (ICD10CM, "I119", True),
        ("http://hl7.org/fhir/sid/icd-10", "I10", True),
        ("http://hl7.org/fhir/sid/icd-9-cm", "4019", True),
        (f"{OID}6.103", "401.9", True),
        ("http://loinc.org", HYPERTENSION, None),
        ("https://ehr.example/local", "I10", None),
        (None, HYPERTENSION, None),
    ],
)
def test_system_and_code_match_together_however_they_are_spelt(system, code, counts):
    assert predictor("hypertension", condition(code, system=system)).value is counts


@pytest.mark.parametrize(
    ("code", "counts"),
    [
        ({"text": "AFib"}, True),
        ({"text": " atrial  FIBRILLATION "}, True),
        (concept("77", "urn:oid:1.2.3", "Atrial fibrillation"), True),
        (concept("77", "urn:oid:1.2.3") | {"text": "AFib"}, True),
        (concept("195662009") | {"text": "AFib"}, False),  # a standard code says otherwise
        (concept("196411000000103") | {"text": "AFib"}, True),  # degraded in a transfer
        (concept("0") | {"text": "AFib"}, True),
        (concept("G57y.", "http://read.info/readv2") | {"text": "AFib"}, True),
        ({"text": "No atrial fibrillation"}, False),
        ({"text": "Family history of atrial fibrillation"}, False),
        ({"text": "Screening for atrial fibrillation"}, False),
    ],
)
def test_a_name_matches_whole_or_not_at_all_and_the_evidence_says_so(code, counts):
    found = predictor("atrial_fibrillation", condition(code))
    assert found.value is counts
    assert [fact.note for fact in found.evidence] == ["matched by name"] * counts


@pytest.mark.parametrize(
    ("fields", "counts", "note"),
    [
        ({}, True, None),
        ({"clinicalStatus": "active", "verificationStatus": "confirmed"}, True, None),
        ({"clinicalStatus": "resolved"}, True, "resolved"),
        ({"clinicalStatus": "inactive"}, True, "inactive"),
        ({"clinicalStatus": "remission"}, True, "remission"),
        ({"verificationStatus": "provisional"}, False, "provisional"),
        ({"verificationStatus": "differential"}, False, "differential"),
        ({"verificationStatus": "unconfirmed"}, False, "unconfirmed"),
    ],
)
def test_a_history_counts_and_a_possible_diagnosis_is_only_shown(fields, counts, note):
    found = predictor("stroke", condition(STROKE, **fields))
    assert found.value is counts
    assert [fact.note for fact in (found.evidence if counts else found.set_aside)] == [note]


@pytest.mark.parametrize(
    "status",
    [
        "refuted",
        "entered-in-error",
        "entered-in-error ",
        "ENTERED_IN_ERROR",
        {"text": "Entered in Error"},
        {"text": "Ruled out"},
        concept("5", "urn:oid:1.2.3", "Refuted"),
        {"coding": [{"system": "urn:oid:1.2.3", "code": "R", "display": "Refuted"}]},
    ],
)
def test_a_diagnosis_that_was_never_true_is_ignored(status):
    found = predictor("stroke", condition(STROKE, verificationStatus=status))
    assert (found.value, found.basis, found.set_aside) == (False, "absent", ())


@pytest.mark.parametrize(
    ("on", "counts"),
    [(ago(0), True), (ago(-1), False), ("2026-06", True), ("2026-07", False), (None, True)],
)
def test_nothing_after_the_as_of_date_counts_and_an_undated_diagnosis_does(on, counts):
    assert predictor("stroke", condition(STROKE, on)).value is counts


def test_a_diagnosis_whose_date_cannot_be_read_counts_and_is_reported():
    result = assessed(condition(STROKE, "03/02/2019", id="c1"))
    assert result.chart["stroke"].value is True
    assert result.gaps() == ["Condition/c1 has a date that cannot be read."]


@pytest.mark.parametrize("category", ["encounter-diagnosis", "health-concern", None])
def test_a_condition_of_any_category_counts(category):
    assert predictor("stroke", condition(STROKE, category=category)).value is True


@pytest.mark.parametrize(
    ("fields", "counts"),
    [
        ({"status": "completed"}, True),
        ({"status": None}, True),
        ({"status": "not-done"}, False),
        ({"status": "preparation"}, False),
        ({"status": "stopped"}, False),
        ({"status": "entered-in-error"}, False),
        ({"notDone": True}, False),
    ],
)
def test_a_procedure_counts_if_it_was_done(fields, counts):
    assert predictor("coronary_bypass", procedure("232717009", **fields)).value is counts


@pytest.mark.parametrize(
    ("fields", "counts"),
    [
        ({}, True),
        ({"valueBoolean": True}, True),
        ({"valueCodeableConcept": {"text": "Present"}}, True),
        ({"valueBoolean": False}, False),
        ({"valueCodeableConcept": {"text": "Absent"}}, False),
        ({"dataAbsentReason": {"text": "Not asked"}}, False),
        ({"status": "entered-in-error"}, False),
    ],
)
def test_a_coded_observation_is_a_diagnosis_unless_its_value_denies_it(fields, counts):
    coded = observation(AF, system=SNOMED, **fields)
    assert predictor("atrial_fibrillation", coded).value is counts


def test_a_disease_given_as_an_answer_may_be_a_relative_s():
    asked = observation("54116-9", valueCodeableConcept=concept(DIABETES))
    assert predictor("diabetes", asked).value is False


@pytest.mark.parametrize(
    ("entry", "chads2", "vasc", "atria"),
    [
        (condition(STROKE), True, True, True),
        (icd("I63.9"), True, True, True),
        (condition(TIA), True, True, False),
        (icd("Z86.73"), True, True, False),
        (icd("I74.3"), False, True, False),  # arterial embolism
        (icd("I26.99"), False, False, False),  # pulmonary embolism
        (icd("I61.9"), False, False, False),  # haemorrhage
    ],
)
def test_each_score_has_its_own_prior_stroke(entry, chads2, vasc, atria):
    chart = assessed(entry).chart
    names = ("stroke_or_tia", "stroke_tia_or_embolism", "ischaemic_stroke")
    assert [chart[name].value for name in names] == [chads2, vasc, atria]


@pytest.mark.parametrize(
    ("entry", "vasc", "va"),
    [
        (condition(INFARCTION), True, True),
        (icd("I70.211"), True, True),  # peripheral arterial disease
        (icd("I70.0"), True, True),  # aortic plaque
        (procedure("232717009"), True, True),  # bypass
        (icd("Z95.5"), True, True),  # stent
        (icd("I20.9"), False, True),  # angina
        (icd("I25.10"), False, True),
        (icd("I82.409"), False, False),
    ],
)
def test_only_cha2ds2_va_counts_any_coronary_disease_as_vascular(entry, vasc, va):
    chart = assessed(entry).chart
    assert (chart["vascular_disease"].value, chart["vascular_or_coronary_disease"].value) == (
        vasc,
        va,
    )


@pytest.mark.parametrize("code", ["I27.20", "K76.6", "H40.059", "O13.9", "R03.0"])
def test_other_kinds_of_high_pressure_are_not_hypertension(code):
    assert predictor("hypertension", icd(code)).value is False


@pytest.mark.parametrize(
    ("entries", "treated"),
    [
        ([condition(HYPERTENSION), medicine("314076")], True),
        ([condition(HYPERTENSION), medicine("314076", "stopped")], False),
        ([condition(HYPERTENSION)], False),
        ([medicine("314076")], False),
    ],
)
def test_qstroke_s_hypertension_needs_a_diagnosis_and_a_current_medicine(entries, treated):
    assert predictor("treated_hypertension", *entries).value is treated


@pytest.mark.parametrize(
    ("entries", "kind"),
    [
        ([condition(DIABETES)], 2),
        ([icd("E10.9")], 1),
        ([condition("73211009")], 2),  # type not stated
        ([condition("127013003")], 2),  # kidney disease due to diabetes
        ([icd("E10.9", "2019"), icd("E11.9", "2020")], 2),
        ([icd("E11.9", "2019"), icd("E10.9", "2020")], 1),
        ([icd("E11.9"), icd("E10.9")], 1),
        ([icd("E11.9"), icd("E10.9", None)], 2),
        ([icd("E10.9", "2019"), condition("73211009", "2020")], 1),
        ([condition("15777000")], None),  # prediabetes
        ([icd("O24.410")], None),  # gestational
        ([medicine("metformin 500 mg tablet")], None),
    ],
)
def test_diabetes_is_a_diagnosis_and_the_later_type_wins(entries, kind):
    chart = assessed(*entries).chart
    found = [chart[name].value for name in ("diabetes", "diabetes_type1", "diabetes_type2")]
    assert found == [kind is not None, kind == 1, kind == 2]


@pytest.mark.parametrize(
    ("entry", "significant"),
    [
        (icd("I05.0"), True),
        (condition("I05.0", system=ICD10CM, severity=concept("255604002")), False),
        (icd("I34.2"), False),
        (condition("79619009"), False),
        (condition("79619009", severity=concept("6736007")), True),
        (condition("79619009", severity={"text": "Severe"}), True),
        (condition(concept("I05.2", ICD10CM, "Mitral stenosis with mild regurgitation")), True),
    ],
)
def test_mitral_stenosis_is_significant_if_rheumatic_unless_mild_or_if_worse(entry, significant):
    chart = assessed(entry).chart
    assert chart["mitral_stenosis"].value is True
    assert chart["significant_mitral_stenosis"].value is significant


@pytest.mark.parametrize(
    ("entries", "unknown_type"),
    [
        ([icd("Z95.2")], True),
        ([icd("Z95.2"), icd("Z95.3")], False),
        ([icd("Z95.2"), procedure("174929002")], False),
        ([icd("Z95.3")], False),
        ([condition("transcatheter aortic valve replacement")], False),
        ([procedure("174929002")], False),
    ],
)
def test_any_replaced_valve_is_valve_disease_and_z95_2_alone_has_no_type(entries, unknown_type):
    chart = assessed(*entries).chart
    assert chart["valvular_disease"].value is True
    assert chart["valve_of_unknown_type"].value is unknown_type


@pytest.mark.parametrize(
    ("relative", "age", "counts"),
    [("FTH", 59, True), ("FTH", 60, False), ("FTH", None, False), ("UNCLE", 45, False)],
)
def test_family_history_is_coronary_disease_in_a_close_relative_under_60(relative, age, counts):
    illness = {"code": concept(INFARCTION)} | ({"onsetAge": {"value": age}} if age else {})
    relationship = {"coding": [{"code": relative}]}
    history = resource("FamilyMemberHistory", relationship=relationship, condition=[illness])
    chart = assessed(history).chart
    assert chart["family_history_chd"].value is counts
    assert chart["myocardial_infarction"].value is False


@pytest.mark.parametrize(
    ("code", "status", "counts"),
    [
        (concept(WARFARIN, "http://www.nlm.nih.gov/research/umls/rxnorm"), "confirmed", True),
        ({"text": "Warfarin"}, "unconfirmed", True),
        ({"text": "Warfarin"}, "refuted", False),
        ({"text": "Penicillin"}, "confirmed", False),
    ],
)
def test_an_allergy_is_a_problem_with_one_drug_not_a_refusal_of_all(code, status, counts):
    chart = assessed(resource("AllergyIntolerance", code=code, verificationStatus=status)).chart
    assert chart["anticoagulant_problem"].value is counts
    assert chart["anticoagulation_declined"].value is False
