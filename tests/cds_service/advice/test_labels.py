from dataclasses import replace

import pytest

from cds_service.advice.anticoagulant_safety.labels import INTERACTING, DoseFacts, check_label

WELL = DoseFacts(age=70, weight_kg=80, creatinine_mg_dl=1.0, clearance=78)
KIDNEY, INTERACTION = "kidney", "interaction"


def verdict(region, drug, taking=None, **facts):
    interacting = frozenset([f"drug_{taking}"] if taking else [])
    assert interacting <= set(INTERACTING)
    return check_label(region, drug, replace(WELL, interacting=interacting, **facts))


def outcome(region, drug, **facts):
    """The milligrams of each dose, or why there is no dose."""
    found = verdict(region, drug, **facts)
    if found.kidney_contraindication or found.interaction_contraindication:
        assert found.expected is found.lower_allowed is None
        return KIDNEY if found.kidney_contraindication else INTERACTION
    return found.expected and found.expected.each_mg


# fmt: off
CLEARANCES =               (14.9,   15,     29.5,   30,  30.1, 49.5, 50,  50.1, 95,  95.1)
BY_CLEARANCE = {
    ("us", "apixaban"):    (5,      5,      5,      5,   5,    5,    5,   5,    5,   5),
    ("eu", "apixaban"):    (KIDNEY, 2.5,    2.5,    5,   5,    5,    5,   5,    5,   5),
    ("us", "rivaroxaban"): (15,     15,     15,     15,  15,   15,   15,  20,   20,  20),
    ("eu", "rivaroxaban"): (KIDNEY, 15,     15,     15,  15,   15,   20,  20,   20,  20),
    ("us", "edoxaban"):    (KIDNEY, 30,     30,     30,  30,   30,   30,  60,   60,  KIDNEY),
    ("eu", "edoxaban"):    (KIDNEY, 30,     30,     30,  30,   30,   30,  60,   60,  60),
    ("us", "dabigatran"):  (KIDNEY, 75,     75,     75,  150,  150,  150, 150,  150, 150),
    ("eu", "dabigatran"):  (KIDNEY, KIDNEY, KIDNEY, 150, 150,  150,  150, 150,  150, 150),
}
# fmt: on


@pytest.mark.parametrize(("region", "drug"), BY_CLEARANCE)
def test_each_clearance_boundary(region, drug):
    found = tuple(outcome(region, drug, clearance=c) for c in CLEARANCES)
    assert found == BY_CLEARANCE[region, drug]


@pytest.mark.parametrize("clearance", [None, 8, 60, 120])
@pytest.mark.parametrize(("region", "drug"), BY_CLEARANCE)
def test_dialysis_overrides_the_clearance(region, drug, clearance):
    expected = {("us", "apixaban"): 5, ("us", "rivaroxaban"): 15}.get((region, drug), KIDNEY)
    assert outcome(region, drug, dialysis=True, clearance=clearance) == expected


@pytest.mark.parametrize("region", ["us", "eu"])
@pytest.mark.parametrize(
    ("age", "weight", "creatinine", "mg"),
    [
        (80, 60, 1.0, 2.5),
        (79, 60, 1.0, 5),
        (80, 60.1, 1.0, 5),
        (80, 80, 1.5, 2.5),
        (80, 80, 133 / 88.4, 2.5),
        (80, 80, 1.49, 5),
        (79, 80, 1.5, 5),
        (70, 60, 1.5, 2.5),
        (70, 60.1, 1.5, 5),
        (70, 60, 1.49, 5),
        (80, 60, None, 2.5),
        (70, None, 1.0, 5),
        (80, None, 1.0, None),
        (None, 80, 1.5, None),
    ],
)
def test_apixaban_needs_two_of_three(region, age, weight, creatinine, mg):
    assert outcome(region, "apixaban", age=age, weight_kg=weight, creatinine_mg_dl=creatinine) == mg


@pytest.mark.parametrize(
    ("region", "drug", "facts", "expected"),
    [
        ("us", "apixaban", {"dialysis": True, "age": 80, "creatinine_mg_dl": None}, 2.5),
        ("us", "apixaban", {"dialysis": True, "weight_kg": 60}, 2.5),
        ("us", "apixaban", {"dialysis": True, "age": 79, "weight_kg": 60.1}, 5),
        ("us", "apixaban", {"taking": "ritonavir", "age": 80, "weight_kg": 60}, INTERACTION),
        ("us", "apixaban", {"taking": "ritonavir", "age": 79, "weight_kg": 60}, 2.5),
        ("us", "edoxaban", {"weight_kg": 50}, 60),
        ("eu", "edoxaban", {"weight_kg": 60}, 30),
        ("eu", "edoxaban", {"weight_kg": 60.1}, 60),
        ("eu", "edoxaban", {"weight_kg": None}, None),
        ("eu", "edoxaban", {"weight_kg": 55, "clearance": None}, 30),
        ("us", "dabigatran", {"age": 90}, 150),
        ("us", "dabigatran", {"taking": "dronedarone", "clearance": 29.9}, KIDNEY),
        ("us", "dabigatran", {"taking": "dronedarone", "clearance": 30}, 75),
        ("us", "dabigatran", {"taking": "ketoconazole", "clearance": 50}, 75),
        ("us", "dabigatran", {"taking": "dronedarone", "clearance": 50.1}, 150),
        ("us", "dabigatran", {"taking": "verapamil", "clearance": 40}, 150),
        ("us", "dabigatran", {"taking": "amiodarone", "clearance": 29.9}, KIDNEY),
        ("us", "dabigatran", {"taking": "quinidine", "clearance": 29.9}, KIDNEY),
        ("us", "dabigatran", {"taking": "clarithromycin", "clearance": 29.9}, KIDNEY),
        ("eu", "dabigatran", {"age": 75, "clearance": 29.9}, KIDNEY),
        ("eu", "dabigatran", {"age": 80}, 110),
        ("eu", "dabigatran", {"age": 79}, 150),
        ("eu", "dabigatran", {"age": None}, None),
    ],
)
def test_other_boundaries(region, drug, facts, expected):
    assert outcome(region, drug, **facts) == expected


BY_INTERACTION = {
    ("us", "apixaban"): dict.fromkeys(["ketoconazole", "itraconazole", "ritonavir"], 2.5),
    ("eu", "edoxaban"): dict.fromkeys(
        ["ciclosporin", "dronedarone", "erythromycin", "ketoconazole"], 30
    ),
    ("eu", "dabigatran"): {"verapamil": 110}
    | dict.fromkeys(
        ["ketoconazole", "ciclosporin", "itraconazole", "dronedarone", "glecaprevir"], INTERACTION
    ),
}


@pytest.mark.parametrize(("region", "drug"), BY_CLEARANCE)
def test_only_the_labels_own_drugs_change_the_dose(region, drug):
    names = [concept.removeprefix("drug_") for concept in INTERACTING]
    found = {name: outcome(region, drug, taking=name) for name in names}
    changed = {name: mg for name, mg in found.items() if mg != outcome(region, drug)}
    assert changed == BY_INTERACTION.get((region, drug), {})


@pytest.mark.parametrize(("region", "drug"), BY_CLEARANCE)
def test_an_unknown_clearance_matters_only_where_it_sets_the_dose(region, drug):
    expected = {("us", "apixaban"): 5, ("eu", "dabigatran"): 150}.get((region, drug))
    assert outcome(region, drug, clearance=None) == expected


@pytest.mark.parametrize(
    ("region", "drug", "facts", "mg"),
    [
        ("eu", "dabigatran", {"age": 74}, None),
        ("eu", "dabigatran", {"age": 75}, 110),
        ("eu", "dabigatran", {"age": 79}, 110),
        ("eu", "dabigatran", {"age": 80}, None),
        ("eu", "dabigatran", {"age": 80, "clearance": 40}, None),
        ("eu", "dabigatran", {"clearance": 30}, 110),
        ("eu", "dabigatran", {"clearance": 50}, 110),
        ("eu", "dabigatran", {"clearance": 50.1}, None),
        ("eu", "dabigatran", {"clearance": None}, 110),
        ("eu", "dabigatran", {"bleeding_risk": True}, 110),
        ("us", "dabigatran", {"bleeding_risk": True}, None),
        ("eu", "apixaban", {"taking": "itraconazole"}, 2.5),
        ("eu", "apixaban", {"taking": "verapamil"}, None),
        ("us", "rivaroxaban", {"taking": "ritonavir"}, 15),
        ("eu", "rivaroxaban", {"taking": "ketoconazole"}, 15),
    ],
)
def test_optional_reductions(region, drug, facts, mg):
    lower = verdict(region, drug, **facts).lower_allowed
    assert (lower and lower.each_mg) == mg


def test_a_verdict_has_the_words_for_a_card():
    found = verdict("us", "apixaban", age=84, weight_kg=55, creatinine_mg_dl=None)
    assert (found.expected.text, found.expected.daily_mg) == ("2.5 mg twice daily", 5)
    assert [c.met for c in found.criteria] == [True, True, None, False]
    assert found.criteria[0].text == "Age 80 or over"
    assert found.criteria[3].text == "Taking ketoconazole, itraconazole or ritonavir"
    assert verdict("us", "rivaroxaban").criteria[0].text.endswith("or less, or dialysis")
    assert verdict("eu", "dabigatran").rule == (
        "150 mg twice daily, reduced to 110 mg twice daily with any criterion"
    )
    assert verdict("eu", "rivaroxaban").expected.text == "20 mg once daily"
    assert verdict("eu", "dabigatran", clearance=20).kidney_contraindication == (
        "The EU label contraindicates dabigatran on dialysis or at a clearance under 30 mL/min."
    )


@pytest.mark.parametrize(
    ("region", "facts", "met"),
    [
        ("eu", {"age": 80}, ["Age 80 or over"]),
        ("eu", {"dialysis": True}, []),
        (
            "us",
            {"clearance": 30, "taking": "dronedarone"},
            [
                "Clearance 15–30 mL/min",
                "Clearance 30–50 mL/min and taking dronedarone or ketoconazole",
            ],
        ),
    ],
)
def test_dabigatrans_criteria_at_their_edges(region, facts, met):
    assert [c.text for c in verdict(region, "dabigatran", **facts).criteria if c.met] == met
