"""A DOAC's dose by indication and phase, and the drugs that a label names."""

import pytest

from tests import clinical as c
from tests.clinical import GOOD_KIDNEYS, HAS_AF, ORDER_CHECK, draft, order_request
from tests.records import (
    INFARCTION,
    ago,
    assessed,
    cards_for,
    condition,
    creatinine,
    medicine,
    patient,
    procedure,
    weight,
)

HIGH, LOW, SCHEDULE = "dose-too-high", "dose-too-low", "wrong-frequency"
KIDNEY, BARRED, AVOID = (
    "kidney-contraindication",
    "interaction-contraindication",
    "interaction-avoid",
)
KNEE = "609588000"
FRAIL = (patient(85), creatinine(1.0), weight(55))


def on(drug, mg, times, days_ago=2):
    sig = f"{mg} mg {'once' if times == 1 else 'twice'} daily"
    return medicine(f"{drug} oral tablet", sig=sig, on=ago(days_ago))


def clot(days_ago):
    return condition(c.PULMONARY_EMBOLISM, ago(days_ago))


def clearance(ml_min):
    """At 68 and with a creatinine of 2, the clearance is half the weight."""
    return patient(68), creatinine(2.0), weight(ml_min * 2)


def ids(*resources, **site):
    return [finding.id for finding in c.on_cards(assessed(*resources, **site))]


@pytest.mark.parametrize("label", ["us", "eu"])
@pytest.mark.parametrize(
    ("record", "expected"),
    [
        # A loading dose has a week's grace, counted from the thrombosis or from its own start.
        ([clot(14), on("apixaban", 10, 2, 14)], None),
        ([clot(15), on("apixaban", 10, 2, 15)], HIGH),
        ([clot(20), on("apixaban", 10, 2, 10)], None),
        ([clot(120), on("apixaban", 10, 2, 1)], HIGH),
        ([clot(28), on("rivaroxaban", 15, 2, 28)], None),
        ([clot(29), on("rivaroxaban", 15, 2, 29)], HIGH),
        ([on("apixaban", 10, 2, 14)], None),
        ([on("apixaban", 10, 2, 15)], HIGH),
        ([HAS_AF, on("apixaban", 10, 2)], HIGH),
        # The extended doses are for after six months.
        ([clot(183), on("apixaban", 2.5, 2)], None),
        ([clot(180), on("apixaban", 2.5, 2)], LOW),
        ([clot(900), on("rivaroxaban", 10, 1)], None),
        ([clot(900), on("rivaroxaban", 20, 1)], None),
        ([clot(100), on("rivaroxaban", 10, 1)], LOW),
        ([HAS_AF, clot(900), on("rivaroxaban", 10, 1)], LOW),
        # Prophylaxis after a joint replacement.
        ([procedure(KNEE, ago(3)), on("rivaroxaban", 10, 1)], None),
        ([procedure(KNEE, ago(3)), on("rivaroxaban", 20, 1)], HIGH),
        ([procedure(KNEE, ago(3)), on("rivaroxaban", 20, 1, 200)], None),
        ([HAS_AF, procedure(KNEE, ago(45)), on("apixaban", 2.5, 2)], None),
        ([HAS_AF, procedure(KNEE, ago(46)), on("apixaban", 2.5, 2)], LOW),
        ([procedure(KNEE, ago(3)), on("dabigatran", 220, 1)], None),
        # Coronary disease explains the vascular dose, and says nothing against a full one.
        ([condition(INFARCTION), on("rivaroxaban", 2.5, 2), medicine(c.ASPIRIN)], None),
        ([condition(INFARCTION), on("rivaroxaban", 2.5, 1)], LOW),
        ([condition(INFARCTION), on("rivaroxaban", 20, 1)], None),
        ([HAS_AF, on("rivaroxaban", 2.5, 2)], LOW),
        # With no indication, only a dose outside every regimen is a finding.
        ([on("apixaban", 2.5, 2)], None),
        ([on("rivaroxaban", 10, 1)], None),
        ([on("rivaroxaban", 20, 2)], HIGH),
        ([on("edoxaban", 15, 1)], LOW),
        ([HAS_AF, on("apixaban", 10, 1)], SCHEDULE),
        ([HAS_AF, on("apixaban", 5, 1)], LOW),
        ([HAS_AF, on("rivaroxaban", 10, 2)], SCHEDULE),
        ([HAS_AF, on("edoxaban", 30, 2)], SCHEDULE),
    ],
)
def test_a_dose_is_judged_by_indication_and_phase(record, expected, label):
    assert ids(*GOOD_KIDNEYS, *record, label=label) == [expected] * bool(expected)


@pytest.mark.parametrize(
    ("record", "us", "eu"),
    [
        ([*FRAIL, HAS_AF, clot(90), on("apixaban", 2.5, 2)], LOW, LOW),
        ([*FRAIL, HAS_AF, clot(91), on("apixaban", 2.5, 2)], None, None),
        ([*FRAIL, HAS_AF, clot(91), on("apixaban", 5, 2)], None, None),
        ([*clearance(49), clot(60), on("rivaroxaban", 15, 1)], LOW, None),
        ([*clearance(50), clot(60), on("rivaroxaban", 15, 1)], LOW, LOW),
        ([*clearance(14.9), clot(60), on("rivaroxaban", 20, 1)], KIDNEY, KIDNEY),
        ([*clearance(15), clot(60), on("rivaroxaban", 20, 1)], None, None),
        ([*clearance(30), clot(60), on("dabigatran", 150, 2)], KIDNEY, None),
        ([*clearance(30.1), clot(60), on("dabigatran", 150, 2)], None, None),
        ([*clearance(100), clot(60), on("edoxaban", 60, 1)], None, None),
        ([patient(40), creatinine(0.8), weight(60), clot(60), on("edoxaban", 60, 1)], HIGH, HIGH),
        ([patient(40), creatinine(0.8), weight(61), clot(60), on("edoxaban", 60, 1)], None, None),
        ([*clearance(14), on("dabigatran", 150, 2)], KIDNEY, KIDNEY),
    ],
)
def test_a_thrombosis_has_limits_and_reductions_of_its_own(record, us, eu):
    for label, expected in (("us", us), ("eu", eu)):
        assert ids(*record, label=label) == [expected] * bool(expected)


USUAL = {"apixaban": (5, 2), "rivaroxaban": (20, 1), "dabigatran": (150, 2), "edoxaban": (60, 1)}
INFO = "a recalled row, which is never a warning"

# The other drug, then what the US and the EU label make of it beside each DOAC's usual dose in AF.
# fmt: off
BESIDE = {
    #                   apixaban        rivaroxaban     dabigatran      edoxaban
    "ketoconazole":  ((HIGH, AVOID), (AVOID, AVOID), (None, BARRED), (None, HIGH)),
    "itraconazole":  ((HIGH, AVOID), (AVOID, AVOID), (None, BARRED), (None, None)),
    "voriconazole":  ((None, AVOID), (None, AVOID),  (None, None),   (None, None)),
    "ritonavir":     ((HIGH, AVOID), (AVOID, AVOID), (None, AVOID),  (None, None)),
    "dronedarone":   ((None, None),  (None, AVOID),  (None, BARRED), (None, HIGH)),
    "ciclosporin":   ((None, None),  (None, None),   (None, BARRED), (None, HIGH)),
    "tacrolimus":    ((None, None),  (None, None),   (None, AVOID),  (None, None)),
    "glecaprevir":   ((None, None),  (None, None),   (None, BARRED), (None, None)),
    "verapamil":     ((None, None),  (None, None),   (None, HIGH),   (None, None)),
    "amiodarone":    ((None, None),  (None, None),   (None, None),   (None, None)),
    "erythromycin":  ((None, None),  (None, None),   (None, None),   (None, HIGH)),
    "rifampicin":    ((AVOID, None), (AVOID, INFO),  (AVOID, INFO),  (AVOID, None)),
    "carbamazepine": ((AVOID, None), (AVOID, INFO),  (INFO, INFO),   (None, None)),
    "cobicistat":    ((None, None),  (None, None),   (AVOID, AVOID), (None, None)),
    "apalutamide":   ((AVOID, AVOID), (None, None),  (None, None),   (None, None)),
}
# fmt: on


@pytest.mark.parametrize("other", BESIDE)
def test_each_interaction_on_the_chart_and_with_either_drug_as_the_draft(other):
    added, base = f"{other} oral tablet", (HAS_AF, *GOOD_KIDNEYS)
    for (drug, dose), by_region in zip(USUAL.items(), BESIDE[other], strict=True):
        taken, beside = on(drug, *dose), medicine(added, on=ago(1))
        for label, result in zip(("us", "eu"), by_region, strict=True):
            expected = [(AVOID, "info") if result == INFO else (result, "warning")] * bool(result)
            found = c.on_cards(assessed(*base, taken, beside, label=label))
            assert [(f.id, f.indicator) for f in found] == expected, (drug, label)
            for order, rest in ((draft(added), taken), (taken | {"status": "draft"}, beside)):
                cards = cards_for(order_request([order], *base, rest), ORDER_CHECK, label=label)
                assert c.findings_in(cards) == [each for each, _ in expected], (drug, label)


@pytest.mark.parametrize(
    "look_alike",
    [
        medicine("ketoconazole 2% shampoo"),
        medicine("tacrolimus 0.1% ointment"),
        medicine("dronedarone oral tablet", "stopped"),
        medicine("itraconazole capsule", on=ago(40), sig="1 daily for 7 days"),
    ],
)
def test_a_topical_or_finished_drug_does_not_interact(look_alike):
    assert ids(HAS_AF, *GOOD_KIDNEYS, on("dabigatran", 150, 2), look_alike, label="eu") == []


@pytest.mark.parametrize(
    ("record", "expected"),
    [
        ([*clearance(29.9), on("dabigatran", 75, 2), medicine("amiodarone")], KIDNEY),
        ([*clearance(30), on("dabigatran", 75, 2), medicine("amiodarone")], None),
        ([*clearance(50), on("dabigatran", 150, 2), medicine("dronedarone")], HIGH),
        ([*clearance(50.1), on("dabigatran", 150, 2), medicine("dronedarone")], None),
        ([*FRAIL, on("apixaban", 2.5, 2), medicine("ritonavir", on=ago(1))], BARRED),
        ([*GOOD_KIDNEYS, on("apixaban", 2.5, 2), medicine("ritonavir", on=ago(1))], None),
    ],
)
def test_us_interactions_that_turn_on_the_patient(record, expected):
    assert ids(HAS_AF, *record) == [expected] * bool(expected)


@pytest.mark.parametrize(("began", "expected"), [(100, [AVOID]), (2, [])])
def test_apixaban_that_is_already_at_its_lowest_dose_cannot_be_halved(began, expected):
    record = (clot(400), on("apixaban", 2.5, 2, began), medicine("ritonavir", on=ago(1)))
    assert ids(*GOOD_KIDNEYS, *record) == expected


def test_a_dose_that_another_drug_lowers_names_it():
    record = (HAS_AF, *GOOD_KIDNEYS, on("apixaban", 5, 2), medicine("Paxlovid", on=ago(1)))
    assert "2.5 mg twice daily with ritonavir" in assessed(*record).findings[0].headline


@pytest.mark.parametrize(
    ("record", "is_checked"),
    [
        ([*GOOD_KIDNEYS, on("rivaroxaban", 20, 1)], True),
        ([*GOOD_KIDNEYS, medicine(c.RIVAROXABAN_20, sig="as directed")], False),
        ([creatinine(1.0), on("rivaroxaban", 20, 1)], False),
        ([weight(80), on("rivaroxaban", 20, 1)], False),
        ([creatinine(1.0), on("apixaban", 5, 2)], True),  # No weight could give two criteria.
    ],
)
def test_a_dose_that_cannot_be_judged_is_listed_and_is_said_on_an_order(record, is_checked):
    found = assessed(HAS_AF, *record)
    listed = {f.id: f.indicator for f in found.findings}
    assert listed.get("dose-not-checked", "no") == ("no" if is_checked else None)
    status = next(check.status for check in found.checks if check.id == HIGH)
    assert status == ("passed" if is_checked else "not-checked")
    *rest, order = record
    cards = cards_for(order_request([order | {"status": "draft"}], HAS_AF, *rest), ORDER_CHECK)
    assert ("dose-not-checked" not in c.findings_in(cards)) == is_checked
