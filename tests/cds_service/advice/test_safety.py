"""The safety findings for a patient who is already treated."""

import pytest

from tests import clinical as c
from tests.clinical import GOOD_KIDNEYS, GUIDELINES, HAS_AF, ON_APIXABAN, inr, with_unread
from tests.records import (
    APIXABAN_2_5,
    INFARCTION,
    WARFARIN,
    ago,
    assessed,
    condition,
    creatinine,
    medicine,
    observation,
    patient,
    procedure,
    resource,
    weight,
)

BASE = (HAS_AF, *GOOD_KIDNEYS)
ON_WARFARIN = medicine(WARFARIN)
FULL_HEPARIN = medicine(c.ENOXAPARIN, sig="1 mg/kg every 12 hours")
VASCULAR_DOSE = medicine(c.RIVAROXABAN_2_5, sig="1 tablet twice daily")
WOMAN = patient(35, "female")


def found(*resources, **site):
    findings = assessed(*resources, **site).findings
    return {f.id: f.indicator for f in findings if f.indicator or f.id == "treatment-unconfirmed"}


def allergy(drug):
    return resource("AllergyIntolerance", code={"text": drug})


@pytest.mark.parametrize("guideline", GUIDELINES)
@pytest.mark.parametrize(
    ("entries", "expected"),
    [
        ([], {}),
        ([condition(c.MECHANICAL_VALVE)], {"doac-with-mechanical-valve": "critical"}),
        ([c.UNKNOWN_VALVE], {"confirm-valve-type": "warning"}),
        ([c.UNKNOWN_VALVE, procedure(c.TISSUE_VALVE)], {}),
        ([condition(c.RHEUMATIC_STENOSIS)], {"doac-with-mitral-stenosis": "warning"}),
        ([condition(c.MITRAL_STENOSIS)], {"doac-with-mitral-stenosis": "info"}),
        ([ON_WARFARIN], {"duplicate-anticoagulant": "warning"}),
        ([FULL_HEPARIN], {"duplicate-anticoagulant": "warning"}),
        ([condition(c.GUT_BLEED, ago(90))], {"recent-bleed": "warning"}),
        ([c.platelets(49)], {"severe-thrombocytopenia": "warning"}),
        ([WOMAN, condition(c.PREGNANCY, ago(30))], {"anticoagulant-in-pregnancy": "warning"}),
        ([allergy("Apixaban")], {"anticoagulant-allergy": "warning"}),
        ([medicine(c.IBUPROFEN)], {"antiplatelet-or-nsaid": "info"}),
    ],
)
def test_findings_on_a_doac(entries, expected, guideline):
    assert found(*BASE, ON_APIXABAN, *entries, guideline=guideline) == expected


@pytest.mark.parametrize(
    ("entries", "expected"),
    [
        ([medicine(WARFARIN, "stopped")], None),
        ([medicine(WARFARIN, "on-hold")], None),
        ([medicine(c.ENOXAPARIN, sig="40 mg once daily")], None),
        ([medicine("Eliquis", on="2025-01-01")], None),
        ([condition(c.GUT_BLEED, ago(91))], None),
        ([condition(c.GUT_BLEED, None)], "recent-bleed"),
        ([condition(c.BRAIN_BLEED, None)], "recent-bleed"),
        ([condition(c.BRAIN_BLEED, ago(90))], "recent-bleed"),
        ([condition(c.BRAIN_BLEED, ago(91))], None),
        ([c.platelets(50)], None),
        ([c.platelets(50, comparator="<")], "severe-thrombocytopenia"),
        ([c.platelets(100, comparator="<")], None),
        ([condition(c.BRAIN_BLEED, None), condition(c.GUT_BLEED, ago(5))], "recent-bleed"),
        ([VASCULAR_DOSE, condition(INFARCTION)], "duplicate-anticoagulant"),
        ([ON_WARFARIN, FULL_HEPARIN], "duplicate-anticoagulant"),
        ([c.platelets(20, ago(365))], "severe-thrombocytopenia"),
        ([c.platelets(20, ago(366))], None),
        ([c.platelets(20, ago(30)), c.platelets(150, ago(2))], None),
        ([WOMAN, condition(c.PREGNANCY, "2025-08-01")], "anticoagulant-in-pregnancy"),
        ([WOMAN, condition(c.PREGNANCY, "2025-07-31")], None),
        ([WOMAN, condition(c.PREGNANCY, ago(200)), condition(c.CHILDBIRTH, ago(9))], None),
        ([allergy("Warfarin")], None),
        ([condition("985271000000102")], "anticoagulant-allergy"),  # apixaban allergy
        ([medicine(c.ASPIRIN)], "antiplatelet-or-nsaid"),
        ([medicine(c.ASPIRIN), condition(INFARCTION, ago(365))], None),
        ([medicine(c.ASPIRIN), condition(INFARCTION, ago(366))], "antiplatelet-or-nsaid"),
        ([medicine(c.CLOPIDOGREL), procedure(c.STENT, ago(30))], None),
        ([medicine(c.IBUPROFEN), procedure(c.STENT, ago(30))], "antiplatelet-or-nsaid"),
        ([medicine("diclofenac topical gel")], None),
    ],
)
def test_both_sides_of_each_window_and_limit(entries, expected):
    findings = c.on_cards(assessed(*BASE, ON_APIXABAN, *entries))
    assert [finding.id for finding in findings] == [expected] * bool(expected)


@pytest.mark.parametrize(
    ("entries", "expected"),
    [
        ([condition(c.MECHANICAL_VALVE), condition(c.RHEUMATIC_STENOSIS)], {}),
        ([c.UNKNOWN_VALVE], {}),
        ([FULL_HEPARIN], {}),
        ([WOMAN, condition(c.PREGNANCY, ago(30))], {"anticoagulant-in-pregnancy": "warning"}),
        ([allergy("Warfarin")], {"anticoagulant-allergy": "warning"}),
    ],
)
def test_warfarin_suits_valves_may_be_bridged_and_needs_no_creatinine(entries, expected):
    assert found(HAS_AF, ON_WARFARIN, *entries) == expected


def test_heparin_suits_pregnancy():
    assert found(WOMAN, HAS_AF, FULL_HEPARIN, condition(c.PREGNANCY, ago(30))) == {}


def test_one_bleed_on_two_drugs_is_one_finding():
    record = (HAS_AF, ON_WARFARIN, FULL_HEPARIN, condition(c.GUT_BLEED, ago(5)))
    (finding,) = c.on_cards(assessed(*record))
    assert (finding.id, len(finding.medicines)) == ("recent-bleed", 2)


@pytest.mark.parametrize(
    "record",
    [
        (HAS_AF,),
        (patient(17), HAS_AF, ON_APIXABAN),
        (patient(deceasedBoolean=True), HAS_AF, ON_APIXABAN),
    ],
)
def test_findings_are_for_a_living_adult_who_is_treated(record):
    assert found(*record, condition(c.MECHANICAL_VALVE), c.platelets(20)) == {}


@pytest.mark.parametrize(
    ("entries", "due"),
    [
        ([], True),
        ([creatinine(1.0, ago(365))], False),
        ([creatinine(1.0, ago(366))], True),
        ([observation("98979-8", 80, "mL/min/{1.73_m2}")], False),
        ([condition(c.DIALYSIS)], False),
    ],
)
def test_a_doac_needs_a_kidney_test_every_12_months(entries, due):
    assert found(HAS_AF, ON_APIXABAN, *entries) == ({"kidney-test-due": "info"} if due else {})


def inrs(days_in_range):
    """Of 100 days, so many at 3.0, then a day on which it passes 3.0 at once, then 4.9."""
    steady = [inr(3.0, 100 - day) for day in (0, 30, days_in_range)]
    return [*steady, inr(4.9, 99 - days_in_range), inr(4.9, 0)]


@pytest.mark.parametrize(
    ("entries", "unstable"),
    [
        (inrs(65), False),
        (inrs(64), True),
        ([inr(5.0, 40), inr(5.0, 20), inr(5.0, 0)], False),  # too few
        ([*inrs(64), condition(c.MECHANICAL_VALVE)], False),
        ([*inrs(64), c.UNKNOWN_VALVE], False),
    ],
)
def test_inr_is_unstable_under_65_percent_unless_the_target_may_differ(entries, unstable):
    assert found(HAS_AF, ON_WARFARIN, *entries) == ({"unstable-inr": "info"} if unstable else {})


@pytest.mark.parametrize(
    ("entries", "unconfirmed"),
    [
        ([medicine(WARFARIN, on="2025-03-01")], False),
        ([medicine(WARFARIN, on="2025-02-28")], True),
        ([medicine(WARFARIN, on="2025-02-28"), inr(2.5, 400)], False),
    ],
)
def test_treatment_with_no_sign_in_15_months_is_for_the_worklist_only(entries, unconfirmed):
    assert found(HAS_AF, *entries).get("treatment-unconfirmed", "no") == (
        None if unconfirmed else "no"
    )


LOW_DOSE = (*BASE, medicine(APIXABAN_2_5, sig="1 tablet twice daily"))
HIGH_DOSE = (patient(85), HAS_AF, creatinine(1.0), weight(55), ON_APIXABAN)


@pytest.mark.parametrize(
    ("unread", "record", "expected"),
    [
        ("kidney", (HAS_AF, ON_APIXABAN), ["checks-incomplete"]),
        ("procedures", (*BASE, ON_APIXABAN, medicine(c.ASPIRIN)), ["checks-incomplete"]),
        ("blood", (HAS_AF, medicine(WARFARIN, on="2020-01-01")), ["checks-incomplete"]),
        ("medicationStatements", LOW_DOSE, ["checks-incomplete"]),
        ("conditions", LOW_DOSE, ["checks-incomplete"]),
        ("lipids", LOW_DOSE, ["dose-too-low"]),
        ("conditions", HIGH_DOSE, ["checks-incomplete"]),  # a thrombosis would explain it
    ],
)
def test_an_unread_source_gives_no_verdict_and_says_so(unread, record, expected):
    assert [f.id for f in c.on_cards(with_unread(unread, *record))] == expected


def test_the_most_pressing_comes_first_and_a_site_can_switch_one_off():
    record = (HAS_AF, ON_APIXABAN, c.platelets(20), condition(c.MECHANICAL_VALVE))
    ids = ["doac-with-mechanical-valve", "severe-thrombocytopenia", "kidney-test-due"]
    assert [*found(*record)] == ids
    assert [*found(*record, disabled_findings=frozenset(ids[2:]))] == ids[:2]


@pytest.mark.parametrize(
    ("entries", "ids"),
    [
        (
            [ON_WARFARIN, condition(c.GUT_BLEED, ago(5))],
            ["recent-bleed", "duplicate-anticoagulant"],
        ),
        (
            [condition(c.MITRAL_STENOSIS), c.UNKNOWN_VALVE],
            ["confirm-valve-type", "doac-with-mitral-stenosis"],
        ),
    ],
)
def test_findings_are_ordered_by_indicator_and_then_by_kind(entries, ids):
    assert [*found(*BASE, ON_APIXABAN, *entries)] == ids


def test_a_low_dose_of_one_drug_does_not_hide_the_findings_on_another():
    record = (*BASE, VASCULAR_DOSE, medicine(WARFARIN, on="2020-01-01"))
    assert "treatment-unconfirmed" in found(*record)


def test_inr_control_is_for_warfarin_and_confirmation_for_oral_drugs():
    _, unstable = c.on_cards(assessed(*BASE, ON_APIXABAN, ON_WARFARIN, *inrs(64)))
    assert unstable.headline.startswith("Warfarin with INR")
    assert found(HAS_AF, FULL_HEPARIN | {"authoredOn": "2020-01-01"}) == {}


@pytest.mark.parametrize(("taking", "expected"), [(True, ["recent-bleed"]), (False, [])])
def test_a_clinician_can_say_that_the_anticoagulant_is_not_taken(taking, expected):
    record = (HAS_AF, ON_WARFARIN, condition(c.GUT_BLEED, ago(5)))
    assert [*found(*record, edits={"anticoagulant": taking})] == expected


@pytest.mark.parametrize(
    ("entries", "headline", "last_detail"),
    [
        ([c.platelets(20, "2026-04-05")], "Warfarin with platelets", "2026-04-05"),
        ([c.platelets(20), FULL_HEPARIN], "Anticoagulation with platelets", "2026-03-02"),
        ([ON_APIXABAN], "More than one anticoagulant (apixaban and warfarin)", "2026-03-02"),
        ([ON_APIXABAN, FULL_HEPARIN], "More than one anticoagulant (3 drugs)", "2026-03-02"),
        ([medicine(c.ASPIRIN)], "Warfarin with an antiplatelet", "No gastroprotection"),
        (inrs(64), "Warfarin with INR in range 64%", "Rosendaal"),
    ],
)
def test_a_finding_names_the_drugs_and_gives_its_evidence(entries, headline, last_detail):
    (finding,) = c.on_cards(assessed(*BASE, ON_WARFARIN, *entries))
    assert finding.headline.startswith(headline)
    assert len(finding.details) > 1 and last_detail in finding.details[-1]


def test_a_drug_taken_at_two_doses_is_cited_by_the_full_one():
    full = medicine(c.RIVAROXABAN_20, on="2026-01-02")
    (finding,) = c.on_cards(assessed(*BASE, full, VASCULAR_DOSE, c.platelets(20)))
    assert "2026-01-02" in finding.details[0]


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ([c.platelets(20)], [c.platelets(20), FULL_HEPARIN]),
        ([condition(c.GUT_BLEED, ago(50))], [condition(c.GUT_BLEED, ago(d)) for d in (50, 5)]),
        ([condition(c.MITRAL_STENOSIS)], [condition(c.RHEUMATIC_STENOSIS)]),
    ],
)
def test_another_drug_another_bleed_or_more_urgency_adds_to_a_finding(before, after):
    old, new = (c.on_cards(assessed(*BASE, ON_APIXABAN, *each))[0] for each in (before, after))
    assert old.factor_ids < new.factor_ids
