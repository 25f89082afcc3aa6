"""Which drug an entry is for, and entries that say a drug is not to be given."""

import pytest

from tests.records import (
    APIXABAN_5,
    WARFARIN,
    assessed,
    concept,
    medication,
    medicine,
    predictor,
    record_of,
    referring,
    statement,
)

REFUSED, CONTRAINDICATED, UNAVAILABLE = map(concept, ("105480006", "410536001", "242990004"))
MODIFIER = {"modifierExtension": [{"url": "http://example.org/stop", "valueBoolean": True}]}


def mixture(name, *parts):
    ingredients = [{"itemReference": {"reference": part}} for part in parts]
    return medication(name, "Unit dose for the ward", ingredient=ingredients)


@pytest.mark.parametrize(
    ("medications", "answer"),
    [
        ([mixture("a", "Medication/b"), medication("b", APIXABAN_5)], True),
        ([mixture("a", "Medication/b"), medication("b", "860975")], False),
        ([mixture("a", "Medication/b")], None),
        ([mixture("a", "Medication/a")], None),
        ([mixture("a", "Medication/gone", "Medication/b"), medication("b", WARFARIN)], True),
        (
            [mixture("a", "Medication/b"), mixture("b", "Medication/c"), medication("c", WARFARIN)],
            True,
        ),
        ([medication("a", APIXABAN_5, **MODIFIER)], None),
    ],
)
def test_a_drug_is_found_behind_its_ingredient_references(medications, answer):
    assert predictor("anticoagulant", referring("Medication/a"), *medications).value is answer


def test_contained_medications_may_refer_to_each_other():
    inside = [mixture("a", "#b"), medication("b", APIXABAN_5)]
    assert predictor("anticoagulant", referring("#a", contained=inside)).value is True


def test_a_modifier_in_the_directions_leaves_treatment_unknown():
    assert (
        predictor("anticoagulant", medicine(WARFARIN, dosageInstruction=[MODIFIER])).value is None
    )


@pytest.mark.parametrize(
    ("name", "concept_id", "member"),
    [
        ("309362", "drug_p2y12_inhibitor", True),  # clopidogrel 75 mg, by its code alone
        ("Brilique 90mg", "drug_p2y12_inhibitor", True),
        ("dipyridamole 200 mg", "drug_p2y12_inhibitor", False),
        ("197361", "drug_hypertension_only", True),  # amlodipine 5 mg
        ("bisoprolol 5 mg", "drug_hypertension_only", False),
        ("gliclazide 80 mg", "drug_diabetes_only", True),
        ("metformin 500 mg", "drug_diabetes_only", False),
        ("dapagliflozin 10 mg", "drug_diabetes_only", False),
        ("glycopyrronium injection", "drug_lama", False),
        ("St. John's Wort 300 mg", "drug_st_johns_wort", True),
        ("FENPROCOUMON TABLET 3MG", "drug_phenprocoumon", True),
    ],
)
def test_a_class_holds_only_its_own_drugs(name, concept_id, member):
    assert (concept_id in record_of(medicine(name)).facts) is member


def withheld(drug, *reasons, **fields):
    return medicine(drug, "completed", doNotPerform=True, reasonCode=reasons, **fields)


@pytest.mark.parametrize(
    ("entry", "declined", "problem"),
    [
        (withheld("Anticoagulant therapy", REFUSED), True, False),
        (
            withheld("81839001", system="http://snomed.info/sct", statusReason=CONTRAINDICATED),
            True,
            False,
        ),
        (
            statement(
                "Oral anticoagulants", "not-taken", statusReason=[REFUSED], dateAsserted="2026"
            ),
            True,
            False,
        ),
        (withheld(WARFARIN, REFUSED), False, True),
        (withheld("Anticoagulant therapy"), False, False),
        (withheld("Anticoagulant therapy", UNAVAILABLE), False, False),
        (withheld("Statin therapy", REFUSED), False, False),
        (withheld("Anticoagulant reversal", REFUSED), False, False),
    ],
)
def test_refusing_anticoagulants_is_an_exception_and_refusing_one_is_not(entry, declined, problem):
    chart = assessed(entry).chart
    assert chart["anticoagulation_declined"].value is declined
    assert chart["anticoagulant_problem"].value is problem
    assert chart["anticoagulant"].value is False
