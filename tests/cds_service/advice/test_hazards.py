"""The rules on the liver, lesions, blood results, combinations, supply and monitoring."""

import pytest

from tests import clinical as c
from tests.clinical import GOOD_KIDNEYS, ON_APIXABAN, ORDER_CHECK, draft, haemoglobin, inr
from tests.records import (
    APIXABAN_5,
    ICD10CM,
    INFARCTION,
    WARFARIN,
    ago,
    assessed,
    cards_for,
    condition,
    creatinine,
    issue,
    medicine,
    observation,
    patient,
    procedure,
    resource,
    weight,
)

NO, LISTED = "no finding", None
ON_WARFARIN = medicine(WARFARIN, on=ago(300))
ON_RIVAROXABAN = medicine(c.RIVAROXABAN_20, sig="1 daily")
APIXABAN = draft(APIXABAN_5, "one BD")
VALVE, CIRRHOSIS = condition(c.MECHANICAL_VALVE), condition(c.CIRRHOSIS)
ASPIRIN, CLOPIDOGREL = medicine(c.ASPIRIN), medicine(c.CLOPIDOGREL)


def finding(name, *resources, **site):
    return next((f for f in assessed(*resources, **site).findings if f.id == name), None)


def shown(name, *resources, **site):
    found = finding(name, *resources, **site)
    return found.indicator if found else NO


def order_cards(drafts, *resources, **site):
    return cards_for(c.order_request(drafts, *GOOD_KIDNEYS, *resources), ORDER_CHECK, **site)


def ordered(drafts, *resources, **site):
    return c.findings_in(order_cards(drafts, *resources, **site))


def coded(code, on="2020-03-02"):
    return condition(code, on, system=ICD10CM)


def child_pugh(points):
    return observation("98152-2", points, "{score}")


@pytest.mark.parametrize(("drug", "expected"), [(ON_APIXABAN, "warning"), (ON_WARFARIN, NO)])
def test_antiphospholipid_syndrome_rules_out_a_doac(drug, expected):
    name = "doac-with-antiphospholipid-syndrome"
    assert shown(name, drug, condition(c.ANTIPHOSPHOLIPID)) == expected
    assert shown(name, drug, condition(c.ANTIPHOSPHOLIPID, verificationStatus="refuted")) == NO


@pytest.mark.parametrize(
    ("entries", "apixaban", "rivaroxaban"),
    [
        ([CIRRHOSIS], NO, "info"),
        ([CIRRHOSIS, child_pugh(6)], NO, NO),
        ([CIRRHOSIS, child_pugh(7)], NO, "warning"),
        ([CIRRHOSIS, child_pugh(9)], NO, "warning"),
        ([CIRRHOSIS, child_pugh(10)], "warning", "warning"),
        ([CIRRHOSIS, condition(c.ENCEPHALOPATHY)], "warning", "warning"),
        ([coded("K76.0")], NO, NO),  # fatty liver
    ],
)
def test_liver_disease_follows_each_labels_classes(entries, apixaban, rivaroxaban):
    drugs = (ON_APIXABAN, ON_RIVAROXABAN, ON_WARFARIN)
    found = [shown("liver-contraindication", drug, *entries) for drug in drugs]
    assert found == [apixaban, rivaroxaban, NO]


@pytest.mark.parametrize(("entries", "expected"), [([], []), ([CIRRHOSIS], ["checks-incomplete"])])
def test_unread_liver_results_matter_only_with_liver_disease(entries, expected):
    found = c.with_unread("liver", *GOOD_KIDNEYS, ON_APIXABAN, *entries)
    assert [each.id for each in c.on_cards(found)] == expected


@pytest.mark.parametrize(
    ("entry", "is_lesion"),
    [
        (coded("I85.00"), True),
        (coded("I68.0"), True),
        (coded("D66"), True),
        (condition(c.BRAIN_BLEED, ago(91)), True),
        (coded("K25.9", ago(90)), True),
        (coded("K25.9", ago(91)), False),
        (condition(c.GUT_BLEED, ago(91)), False),
    ],
)
def test_a_lesion_is_a_warning_on_a_first_order_and_otherwise_is_listed(entry, is_lesion):
    assert shown("bleeding-lesion", ON_APIXABAN, entry) == (LISTED if is_lesion else NO)
    assert ordered([APIXABAN], entry) == ["bleeding-lesion"] * is_lesion
    assert ordered([APIXABAN], entry, ON_APIXABAN) == []


def test_a_recent_intracranial_bleed_is_reported_once():
    assert ordered([APIXABAN], condition(c.BRAIN_BLEED, ago(90))) == ["recent-bleed"]


def test_a_bleed_with_no_date_is_not_taken_as_long_ago():
    (card,) = order_cards([APIXABAN], condition(c.GUT_BLEED, None))
    assert card.indicator == "warning" and "date unknown" in card.summary


@pytest.mark.parametrize(
    ("results", "expected"),
    [
        ([(7.9, 90)], "warning"),
        ([(7.9, 91)], NO),
        ([(8.0, 5)], NO),
        ([(12.9, 100), (10.9, 5)], "warning"),
        ([(12.8, 100), (10.9, 5)], NO),
        ([(14.0, 100), (11.0, 5)], NO),
        ([(13.0, 370), (10.0, 5)], "warning"),
        ([(13.0, 371), (10.0, 5)], NO),
        ([(13.0, 100), (7.0, 30), (11.5, 5)], NO),
    ],
)
def test_haemoglobin_that_is_very_low_or_has_fallen(results, expected):
    assert shown("haemoglobin-fall", ON_WARFARIN, *(haemoglobin(*r) for r in results)) == expected


def test_a_stable_anaemia_is_no_news_and_a_further_fall_is():
    def factors(g_dl):
        record = (ON_APIXABAN, haemoglobin(7.5, 30), haemoglobin(g_dl, 2))
        return finding("haemoglobin-fall", *record).factor_ids

    assert factors(7.2) == factors(7.7) < factors(6.9)


@pytest.mark.parametrize(
    ("result", "expected"),
    [
        (inr(5.0, 1), NO),
        (inr(5.1, 14), "warning"),
        (inr(5.1, 15), NO),
        (inr(8.0, 1), "warning"),
        (inr(8.1, 1), "critical"),
        (observation("6301-6", 8, "{INR}", ago(1), comparator=">"), "critical"),
    ],
)
def test_a_high_inr(result, expected):
    assert shown("inr-high", ON_WARFARIN, result) == expected
    assert shown("inr-high", ON_WARFARIN, result, inr(2.5, 0)) == NO
    assert shown("inr-high", ON_APIXABAN, result) == NO


@pytest.mark.parametrize(
    ("value", "days", "expected"),
    [(2.0, 1, NO), (1.9, 30, "info"), (1.9, 31, NO), (1.5, 1, "info"), (1.4, 1, "warning")],
)
def test_a_low_inr_matters_with_a_mechanical_valve(value, days, expected):
    assert shown("inr-low", ON_WARFARIN, VALVE, inr(value, days)) == expected
    assert shown("inr-low", ON_WARFARIN, inr(value, days)) == NO


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([8.1], "info"),
        ([8.0], NO),
        ([5.1, 5.1], "info"),
        ([5.1, 5.0], NO),
        ([1.4, 1.4], "info"),
        ([1.4, 1.5], NO),
    ],
)
def test_nices_other_criteria_of_poor_control(values, expected):
    steady = [inr(2.5, days) for days in (170, 140, 110, 82, 77, 50, 20, 2)]
    odd = [inr(value, 80 - place) for place, value in enumerate(values)]
    assert shown("unstable-inr", ON_WARFARIN, *steady, *odd) == expected


@pytest.mark.parametrize(
    ("entries", "expected"),
    [
        ([ON_WARFARIN, inr(2.5, 112)], NO),
        ([ON_WARFARIN, inr(2.5, 113)], "info"),
        ([ON_WARFARIN], LISTED),
        ([medicine(WARFARIN, on=ago(3)), inr(1.0, 400)], NO),
        ([medicine(WARFARIN, on=ago(3)), inr(2.4, 400)], "info"),  # a renewal
        ([ON_APIXABAN, inr(2.5, 113)], NO),
    ],
)
def test_an_overdue_inr(entries, expected):
    assert shown("inr-overdue", *entries) == expected


@pytest.mark.parametrize(
    "name",
    [
        *("amiodarone tablet", "clarithromycin tablet", "co-trimoxazole tablet", "tramadol tablet"),
        *("fluconazole capsule", "metronidazole tablet", "miconazole oral gel", "rifampicin"),
    ],
)
def test_a_drug_that_moves_the_inr_is_named_when_either_is_ordered(name):
    other = medicine(name, on=ago(1))
    assert ordered([draft(name)], ON_WARFARIN) == ["warfarin-interaction"]
    assert ordered([draft(WARFARIN)], other) == ["warfarin-interaction"]
    assert ordered([draft(WARFARIN)], other, ON_WARFARIN) == []
    assert ordered([draft(name)]) == []
    assert shown("warfarin-interaction", ON_WARFARIN, other) == NO


def test_a_gel_for_the_skin_does_not_move_the_inr():
    assert ordered([draft("metronidazole topical gel")], ON_WARFARIN) == []


@pytest.mark.parametrize(
    ("entries", "expected"),
    [
        ([ASPIRIN, CLOPIDOGREL, procedure(c.STENT, ago(45))], []),
        ([ASPIRIN, CLOPIDOGREL, procedure(c.STENT, ago(46))], ["combination-overdue"]),
        ([ASPIRIN, CLOPIDOGREL, condition(INFARCTION, ago(500))], ["combination-overdue"]),
        ([ASPIRIN, CLOPIDOGREL, condition(INFARCTION), procedure(c.STENT, ago(9))], []),
        ([CLOPIDOGREL, procedure(c.STENT, ago(46))], []),
        ([ASPIRIN, CLOPIDOGREL], ["antiplatelet-or-nsaid"]),
    ],
)
def test_triple_therapy_ends_within_45_days(entries, expected):
    assert [f.id for f in c.on_cards(assessed(*GOOD_KIDNEYS, ON_APIXABAN, *entries))] == expected


@pytest.mark.parametrize(
    ("entries", "lacking"),
    [([], True), ([medicine("omeprazole")], False), ([medicine("famotidine")], False)],
)
def test_missing_gastroprotection_is_listed_and_is_a_line_on_the_card(entries, lacking):
    record = (ON_APIXABAN, medicine(c.IBUPROFEN), *entries)
    assert shown("no-gastroprotection", *record) == (LISTED if lacking else NO)
    assert shown("no-gastroprotection", ON_APIXABAN, *entries) == NO
    assert ("gastroprotection" in finding("antiplatelet-or-nsaid", *record).details[-1]) == lacking


def test_silences_that_are_already_stored_still_hold():
    """The store holds hashes of these words."""
    record = (c.HAS_AF, *GOOD_KIDNEYS, ON_APIXABAN, CLOPIDOGREL, medicine("ritonavir", on=ago(1)))
    assert {each for f in c.on_cards(assessed(*record)) for each in f.factor_ids} == {
        *("dose-too-high drug_apixaban", "dose-too-high info", "dose-too-high warning"),
        *("antiplatelet-or-nsaid drug_apixaban", "antiplatelet-or-nsaid drug_antiplatelet_other"),
        "antiplatelet-or-nsaid info",
    }


@pytest.mark.parametrize(("label", "expected"), [("us", []), ("eu", ["duplicate-anticoagulant"])])
def test_prophylactic_heparin_beside_a_doac_follows_the_label(label, expected):
    heparin = draft(c.ENOXAPARIN, "40 mg once daily")
    assert ordered([heparin], ON_APIXABAN, label=label) == expected
    assert ordered([heparin], ON_WARFARIN, label=label) == []


def test_a_duplicate_says_which_drug_to_stop_when_another_finding_settles_it():
    (card,) = order_cards([draft(WARFARIN)], VALVE, ON_RIVAROXABAN)
    assert card.summary.endswith("stop rivaroxaban (mechanical valve)")
    (card,) = order_cards([APIXABAN], VALVE, ON_WARFARIN)
    assert "do not start apixaban" in card.detail
    (card,) = order_cards([draft(WARFARIN)], ON_RIVAROXABAN)
    assert card.summary.endswith("confirm which should continue")


RAISED = (inr(2.5, 20), inr(2.6, 60))


@pytest.mark.parametrize(
    ("record", "expected"),
    [
        (RAISED, ["possible-duplicate"]),
        ([condition(c.LONG_TERM_USE, ago(30))], ["possible-duplicate"]),
        ([inr(1.1, 20), inr(1.2, 60)], []),
        ([*RAISED, medicine(WARFARIN, "stopped", ago(10))], []),
        ([condition(c.LONG_TERM_USE, ago(30)), ON_APIXABAN], []),
    ],
)
def test_ordering_an_anticoagulant_with_signs_of_treatment_elsewhere(record, expected):
    assert ordered([APIXABAN], *record) == expected


def test_stopping_one_nsaid_does_not_stop_another():
    drafts = [APIXABAN, draft(c.IBUPROFEN, status="stopped")]
    assert ordered(drafts, medicine(c.IBUPROFEN)) == []
    assert ordered(drafts, medicine("naproxen oral tablet")) == ["antiplatelet-or-nsaid"]


def test_a_provisional_mechanical_valve_does_not_pass_in_silence():
    valve = condition(c.MECHANICAL_VALVE, verificationStatus="provisional")
    assert shown("confirm-valve-type", ON_APIXABAN, valve) == "warning"
    assert shown("confirm-valve-type", ON_WARFARIN, valve) == NO


@pytest.mark.parametrize(
    ("code", "entries", "expected"),
    [
        (APIXABAN_5, [issue(APIXABAN_5, ago(88))], NO),
        (APIXABAN_5, [issue(APIXABAN_5, ago(89))], "info"),
        (APIXABAN_5, [], NO),
        (WARFARIN, [issue(WARFARIN, ago(200))], "info"),
        (WARFARIN, [issue(WARFARIN, ago(200)), inr(2.5, 10)], NO),
    ],
)
def test_a_supply_of_28_days_that_ran_out_over_60_days_ago(code, entries, expected):
    assert shown("supply-lapsed", medicine(code, on=ago(300)), *entries) == expected


def results(days_ago=5):
    alt = observation("1742-6", 20, "U/L", ago(days_ago))
    return [weight(80, ago(days_ago)), haemoglobin(14, days_ago), alt]


@pytest.mark.parametrize(
    ("entries", "due"),
    [
        ([*results(365), creatinine(1.0, ago(365))], None),
        ([*results(366), creatinine(1.0)], "blood count, liver tests and weight"),
        ([patient(74), *results(), creatinine(1.0, ago(190))], None),
        ([patient(75), *results(), creatinine(1.0, ago(190))], "kidney tests"),
        ([patient(75), *results(), creatinine(1.0, ago(180))], None),
        # At 68 and 80 kg, a creatinine of 2 is a clearance of 40, so the interval is 4 months.
        ([patient(68), *results(), creatinine(2.0, ago(125))], "kidney tests"),
        ([patient(68), *results(), creatinine(2.0, ago(115))], None),
    ],
)
def test_routine_monitoring_is_for_the_list_only(entries, due):
    found = finding("monitoring-due", ON_APIXABAN, *entries)
    assert (found and found.headline.partition(": ")[2]) == due
    assert not c.on_cards(assessed(ON_APIXABAN, *entries))


@pytest.mark.parametrize("cause", [c.MECHANICAL_VALVE, c.RHEUMATIC_STENOSIS, c.ANTIPHOSPHOLIPID])
def test_warfarin_is_not_asked_for_when_it_is_ruled_out_too(cause):
    def said(*entries):
        first = assessed(ON_APIXABAN, condition(cause), *entries).findings[0]
        return " ".join((first.headline, *first.details))

    assert said().count("warfarin") == 2
    assert "warfarin" not in said(resource("AllergyIntolerance", code={"text": "Warfarin"}))
