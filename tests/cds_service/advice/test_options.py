"""What could be prescribed, a treatment that is only tried out, and the register's entries."""

import random
from collections import Counter
from datetime import date

import pytest

from cds_service.advice.anticoagulant_safety.options import (
    DRUG_CHOICE_RULES,
    option_text,
    options_of,
)
from cds_service.advice.anticoagulant_safety.register import register_entries
from cds_service.advice.anticoagulant_safety.trial import with_treatment
from tests import clinical as c
from tests.clinical import GOOD_KIDNEYS, HAS_AF, ON_APIXABAN, ORDER_CHECK, draft, order_request
from tests.records import (
    WARFARIN,
    ago,
    assessed,
    cards_for,
    condition,
    creatinine,
    medicine,
    observation,
    patient,
    procedure,
    resource,
    weight,
)

# (140 - 82) × 55 / (72 × 1.6) × 0.85 = 23.5 mL/min
FRAIL = (patient(82, "female"), HAS_AF, creatinine(1.6), weight(55))


def offered(assessment):
    """The milligrams of each dose of apixaban, rivaroxaban, edoxaban, dabigatran and warfarin."""
    return [o.dose.each_mg if o.dose else o.choice for o in options_of(assessment).each]


@pytest.mark.parametrize(
    ("record", "label", "expected"),
    [
        (FRAIL, "us", [2.5, 15, 30, 75, "dose"]),
        (FRAIL, "eu", [2.5, 15, 30, "avoid", "dose"]),
        (GOOD_KIDNEYS, "us", [5, 20, 60, 150, "dose"]),
        ((creatinine(0.7), weight(80)), "us", [5, 20, "avoid", 150, "dose"]),
        ((weight(80),), "us", [5, "missing", "missing", "missing", "dose"]),
        ((weight(80),), "eu", ["missing"] * 4 + ["dose"]),
        ((*GOOD_KIDNEYS, condition(c.DIALYSIS)), "us", [5, 15, "avoid", "avoid", "dose"]),
        ((*GOOD_KIDNEYS, condition(c.MECHANICAL_VALVE)), "us", ["avoid"] * 4 + ["dose"]),
        ((*GOOD_KIDNEYS, c.UNKNOWN_VALVE), "us", ["missing"] * 4 + ["dose"]),
        ((*GOOD_KIDNEYS, condition(c.CIRRHOSIS)), "us", [5, "missing", "missing", 150, "dose"]),
        ((*GOOD_KIDNEYS, medicine("dronedarone")), "eu", [5, "avoid", 30, "avoid", "dose"]),
        ((patient(35, "female"), condition(c.PREGNANCY, ago(9))), "us", ["avoid"] * 5),
        ((*GOOD_KIDNEYS, c.platelets(20)), "us", ["avoid"] * 5),
    ],
)
def test_each_drug_has_a_dose_a_reason_against_it_or_what_is_missing(record, label, expected):
    assert offered(assessed(HAS_AF, *record, label=label)) == expected


def test_the_options_in_words():
    options = options_of(assessed(*FRAIL, medicine("amiodarone"), label="eu"))
    assert options.clearance.exact == pytest.approx(23.54, abs=0.01)
    assert [option_text(option) for option in options.each[1:]] == [
        "15 mg once daily (clearance under 50 mL/min)",
        "30 mg once daily (clearance 50 mL/min or less; weight 60 kg or less)",
        "avoid (clearance under 30 mL/min)",
        "dosed by INR; take care with amiodarone",
    ]
    assert not options.only_warfarin
    assert options_of(assessed(*FRAIL, condition(c.ANTIPHOSPHOLIPID))).only_warfarin


@pytest.mark.parametrize("search", ["kidney", "conditions", "allergies", "medicationRequests"])
def test_no_dose_is_offered_on_a_search_that_was_not_read(search):
    assert offered(c.with_unread(search, *FRAIL))[1] == "missing"


def test_a_finding_that_is_switched_off_still_rules_its_drug_out():
    off = frozenset({"doac-with-mechanical-valve"})
    found = assessed(*FRAIL, condition(c.MECHANICAL_VALVE), disabled_findings=off)
    assert options_of(found).only_warfarin


OTHERS = [
    *map(condition, (c.MECHANICAL_VALVE, c.RHEUMATIC_STENOSIS, c.MITRAL_STENOSIS, c.DIALYSIS)),
    *map(condition, (c.ANTIPHOSPHOLIPID, c.CIRRHOSIS, c.ENCEPHALOPATHY, c.GUT_BLEED)),
    *(condition(c.PULMONARY_EMBOLISM, ago(days)) for days in (10, 120, 300, 900)),
    *(
        medicine(f"{name} oral tablet", on=ago(2))
        for name in (
            *("ketoconazole", "ritonavir", "dronedarone", "verapamil", "amiodarone", "rifampicin"),
            *("carbamazepine", "erythromycin", "ciclosporin", "tacrolimus", "clopidogrel"),
        )
    ),
    procedure(c.STENT, ago(20)),
    procedure("609588000", ago(5)),
    resource("AllergyIntolerance", code={"text": "Apixaban"}),
    c.UNKNOWN_VALVE,
]
AGAINST_THE_DRUG = {rule.id for rule in DRUG_CHOICE_RULES}
AGAINST_THE_DOSE = {"dose-too-high", "dose-too-low", "wrong-frequency", "dose-not-checked"}


def some_patient(dice):
    def maybe(make, values):
        return [make(dice.choice(values), ago(dice.choice([5, 5, 5, 500])))][: dice.random() < 0.9]

    return [
        patient(dice.choice([40, 68, 75, 80, 90]), dice.choice(["male", "female"])),
        HAS_AF,
        *maybe(weight, [45, 60, 61, 80, 120]),
        *maybe(creatinine, [0.6, 1.0, 1.5, 2.0, 3.0, 6.0]),
        *[observation("98979-8", dice.choice([12, 35, 80]), "mL/min")][: dice.random() < 0.2],
        *dice.sample(OTHERS, dice.randint(0, 3)),
    ]


def order_of(name, dose):
    return draft(f"{name} oral tablet", dose and dose.text)


@pytest.mark.parametrize("label", ["us", "eu"])
def test_ordering_what_is_offered_raises_nothing_against_the_drug_or_its_dose(label):
    dice, seen = random.Random(label), Counter()
    for _ in range(120):
        record = some_patient(dice)
        options = options_of(assessed(*record, label=label)).each
        ruled_out = [option.name for option in options if option.choice == "avoid"]
        for option in options:
            seen[option.choice] += 1
            for dose in {option.dose, option.optional_dose or option.dose}:
                request = order_request([order_of(option.name, dose)], *record)
                cards = cards_for(request, ORDER_CHECK, label=label)
                if option.choice == "dose":
                    found = set(c.findings_in(cards))
                    assert found.isdisjoint(AGAINST_THE_DRUG | AGAINST_THE_DOSE), (option, found)
                lines = [line for card in cards for line in card.detail.splitlines()]
                for instead in (line for line in lines if "Instead:" in line):
                    seen["instead"] += 1
                    assert not [name for name in ruled_out if name in instead]
    assert min(seen.values()) > 50


@pytest.mark.parametrize("label", ["us", "eu"])
def test_no_finding_names_a_dose_of_a_drug_that_another_rules_out(label):
    dice, seen = random.Random(label), 0
    for _ in range(200):
        name = dice.choice(["apixaban", "rivaroxaban", "edoxaban", "dabigatran"])
        taken = medicine(f"{name} oral tablet", sig=f"{dice.choice([1, 400])} mg once daily")
        findings = assessed(*some_patient(dice), taken, label=label).findings
        if any(finding.rules_out for finding in findings):
            for finding in (f for f in findings if f.id in AGAINST_THE_DOSE):
                seen += 1
                assert " ".join((finding.headline, *finding.details[1:])).count(" daily") <= 1
    assert seen > 10


def ids(assessment):
    return [finding.id for finding in c.on_cards(assessment)]


def test_a_treatment_that_is_tried_out_replaces_the_recorded_one():
    recorded = assessed(*FRAIL, medicine(WARFARIN), c.inr(2.5, 200))
    assert ids(with_treatment(recorded, "apixaban", 5, 2)) == ["dose-too-high"]
    assert ids(with_treatment(recorded, "apixaban", 5, 1)) == ["wrong-frequency"]
    assert ids(with_treatment(recorded, "apixaban", 2.5, 2)) == []
    assert ids(recorded) == ["inr-overdue"]


def test_a_treatment_that_is_tried_out_keeps_the_edits_and_counts_as_treatment():
    edited = assessed(*FRAIL, edits={"mechanical_valve": True, "anticoagulant": False})
    tried = with_treatment(edited, "edoxaban")
    assert ids(tried) == ["doac-with-mechanical-valve"]
    assert tried.anticoagulation.outcome == "treated"
    assert "dose-not-checked" in [finding.id for finding in tried.findings]


@pytest.mark.parametrize(
    "given", [("aspirin",), ("apixaban", 0, 2), ("apixaban", float("nan"), 2), ("apixaban", 5, 9)]
)
def test_a_treatment_that_cannot_be_tried_is_refused(given):
    with pytest.raises(ValueError, match=r"Choose|Enter"):
        with_treatment(assessed(*FRAIL), *given)


def test_with_no_drug_named_only_the_rules_that_need_none_are_run():
    hazards = (c.platelets(20), c.haemoglobin(7, 2), condition(c.MECHANICAL_VALVE))
    bleeds = (condition(c.GUT_BLEED, ago(5)), condition(c.BRAIN_BLEED))
    found = assessed(*FRAIL, *hazards, *bleeds, edits={"anticoagulant": True})
    assert [finding.id for finding in found.findings] == [
        *("recent-bleed", "severe-thrombocytopenia", "haemoglobin-fall", "bleeding-lesion"),
    ]
    unchecked = {check.id for check in found.checks if check.status == "not-checked"}
    assert unchecked >= {"doac-with-mechanical-valve", "dose-too-high", "duplicate-anticoagulant"}


def test_the_register_gives_the_indication_both_doses_and_what_is_due():
    (entry,) = register_entries(assessed(*FRAIL, ON_APIXABAN))
    assert entry.indications == ("atrial fibrillation",)
    assert (entry.treatment.dose, entry.label_dose) == ((5, 2), (2.5, 2))
    due = {each.test: each.due for each in entry.monitoring if each.is_due}
    assert due == {"kidney tests": date(2026, 5, 2), "blood count": None, "liver tests": None}


def test_the_register_gives_no_dose_that_is_ruled_out_or_rests_on_an_unread_search():
    (entry,) = register_entries(assessed(*FRAIL, ON_APIXABAN, condition(c.MECHANICAL_VALVE)))
    assert (entry.indications[0], entry.label_dose) == ("mechanical valve", None)
    (entry,) = register_entries(c.with_unread("kidney", *FRAIL, ON_APIXABAN))
    assert entry.label_dose is entry.fit is None
