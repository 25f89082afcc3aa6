"""DOAC doses, from a FHIR record to the finding. test_regimens.py has the uses other than AF."""

import pytest

from tests import clinical as c
from tests.clinical import HAS_AF, ORDER_CHECK, draft, order_request
from tests.records import (
    DMD,
    ICD10CM,
    RXNORM,
    SNOMED,
    ago,
    assessed,
    cards_for,
    concept,
    condition,
    creatinine,
    medicine,
    observation,
    outcomes,
    patient,
    procedure,
    weight,
)

PRODUCTS = {
    "apixaban 2.5": ("1364435", "42206411000001101"),
    "apixaban 5": ("1364445", "42206511000001102"),
    "rivaroxaban 15": ("1232082", "19842111000001101"),
    "rivaroxaban 20": ("1232086", "19842211000001107"),
    "edoxaban 30": ("1599551", "29903311000001108"),
    "edoxaban 60": ("1599555", "29903411000001101"),
    "dabigatran 75": ("1037179", "13532911000001104"),
    "dabigatran 110": ("1723476", "13532811000001109"),
    "dabigatran 150": ("1037045", "19469811000001101"),
}
HIGH, LOW, KIDNEY = "dose-too-high", "dose-too-low", "kidney-contraindication"
BARRED = "interaction-contraindication"


def man(age, kg, mg_dl):
    return patient(age), weight(kg), creatinine(mg_dl)


def clearance(ml_min):
    """At 68 and with a creatinine of 1, (140 - 68) / 72 makes the clearance equal to the weight."""
    return man(68, ml_min * 4, 4.0) if ml_min < 31 else man(68, ml_min * 2, 2.0)


def taking(name):
    return (*clearance(80), medicine(f"{name} oral tablet"))


DIALYSIS = (*clearance(80), condition(c.DIALYSIS))

# Product, patient, then the finding under the US label and under the EU label.
CASES = [
    ("apixaban 5", man(80, 60, 1.0), HIGH, HIGH),
    ("apixaban 5", man(79, 60, 1.0), None, None),
    ("apixaban 5", man(80, 60.1, 1.0), None, None),
    ("apixaban 5", man(80, 80, 1.5), HIGH, HIGH),
    ("apixaban 5", man(80, 80, 1.49), None, None),
    ("apixaban 5", man(60, 60, 1.5), HIGH, HIGH),
    ("apixaban 2.5", man(80, 60, 1.0), None, None),
    ("apixaban 2.5", man(79, 60, 1.0), LOW, LOW),
    ("apixaban 5", clearance(30), None, None),
    ("apixaban 5", clearance(29.9), None, HIGH),
    ("apixaban 2.5", clearance(15), None, None),
    ("apixaban 2.5", clearance(14.9), None, KIDNEY),
    ("apixaban 5", DIALYSIS, None, KIDNEY),
    ("apixaban 5", taking("ritonavir"), HIGH, "interaction-avoid"),
    ("apixaban 2.5", taking("amiodarone"), LOW, LOW),
    ("rivaroxaban 20", clearance(50.1), None, None),
    ("rivaroxaban 20", clearance(50), HIGH, None),
    ("rivaroxaban 20", clearance(49.9), HIGH, HIGH),
    ("rivaroxaban 15", clearance(50.1), LOW, LOW),
    ("rivaroxaban 15", clearance(50), None, LOW),
    ("rivaroxaban 15", clearance(15), None, None),
    ("rivaroxaban 15", clearance(14.9), None, KIDNEY),
    ("rivaroxaban 20", DIALYSIS, HIGH, KIDNEY),
    ("edoxaban 60", clearance(95), None, None),
    ("edoxaban 60", clearance(95.1), KIDNEY, None),
    ("edoxaban 60", clearance(50.1), None, None),
    ("edoxaban 60", clearance(50), HIGH, HIGH),
    ("edoxaban 30", clearance(50.1), LOW, LOW),
    ("edoxaban 30", clearance(15), None, None),
    ("edoxaban 30", clearance(14.9), KIDNEY, KIDNEY),
    ("edoxaban 60", man(68, 60, 1.0), None, HIGH),
    ("edoxaban 60", man(68, 60.1, 1.0), None, None),
    ("edoxaban 60", taking("dronedarone"), None, HIGH),
    ("edoxaban 30", DIALYSIS, KIDNEY, KIDNEY),
    ("dabigatran 150", clearance(80), None, None),
    ("dabigatran 150", clearance(30.1), None, None),
    ("dabigatran 150", clearance(30), HIGH, None),
    ("dabigatran 75", clearance(29.9), None, KIDNEY),
    ("dabigatran 75", clearance(15), None, KIDNEY),
    ("dabigatran 75", clearance(14.9), KIDNEY, KIDNEY),
    ("dabigatran 75", clearance(40), LOW, LOW),
    ("dabigatran 110", clearance(50), LOW, None),
    ("dabigatran 110", clearance(50.1), LOW, LOW),
    ("dabigatran 150", man(79, 80, 1.0), None, None),
    ("dabigatran 150", man(80, 80, 1.0), None, HIGH),
    ("dabigatran 110", man(75, 80, 1.0), LOW, None),
    ("dabigatran 110", man(74, 80, 1.0), LOW, LOW),
    ("dabigatran 110", (*clearance(80), condition(c.GUT_BLEED)), LOW, None),
    ("dabigatran 150", taking("verapamil"), None, HIGH),
    ("dabigatran 150", taking("dronedarone"), None, BARRED),
    ("dabigatran 150", DIALYSIS, KIDNEY, KIDNEY),
]


def usual(product):
    return f"Take one {'twice' if product.startswith(('api', 'dabi')) else 'once'} daily"


def ids(*resources, **site):
    return [finding.id for finding in c.on_cards(assessed(HAS_AF, *resources, **site))]


@pytest.mark.parametrize("system", [RXNORM, DMD])
@pytest.mark.parametrize(("product", "record", "us", "eu"), CASES)
def test_each_label_on_each_side_of_its_boundaries(product, record, us, eu, system):
    code = PRODUCTS[product][system == DMD]
    order = order_request([draft(code, usual(product), system=system)], HAS_AF, *record)
    for label, finding in (("us", us), ("eu", eu)):
        expected = [finding] if finding else []
        taken = medicine(code, system=system, sig=usual(product))
        assert ids(*record, taken, label=label) == expected
        assert outcomes(cards_for(order, ORDER_CHECK, label=label)) == expected


@pytest.mark.parametrize(
    ("guideline", "label"),
    [("acc-aha-2023", "us"), ("atria-2013", "us")]
    + [(name, "eu") for name in ("esc-2024", "nice-ng196", "qstroke-2013")],
)
def test_the_label_follows_the_guideline(guideline, label):
    record = (*clearance(100), medicine("1599555", sig="1 tablet daily"))
    assert ids(*record, guideline=guideline) == ([KIDNEY] if label == "us" else [])


REDUCE = man(85, 55, 1.0)
STRUCTURED = {
    "timing": {"repeat": {"frequency": 2, "period": 1, "periodUnit": "d"}},
    "doseAndRate": [{"doseQuantity": {"value": 5, "unit": "mg"}}],
}


@pytest.mark.parametrize(
    ("entries", "expected"),
    [
        ([medicine("1364445", sig="1 tablet twice daily")], [HIGH]),
        ([medicine("apixaban", sig="5 mg BID")], [HIGH]),
        ([medicine("1364445", sig="one BD")], [HIGH]),
        ([medicine("apixaban", dosageInstruction=[STRUCTURED])], [HIGH]),
        ([medicine("1364445", sig="half a tablet twice daily")], []),
        ([medicine("1364445", sig="as directed")], []),
        ([medicine("1364445")], []),
        ([medicine("1364435", sig="1 tablet once daily")], [LOW]),
        ([c.ON_APIXABAN, medicine("1364435", on=ago(3), sig="one BD")], []),
        ([c.ON_APIXABAN, medicine("1364435", sig="one BD")], []),  # the same day, so unclear
        ([c.ON_APIXABAN, medicine("1364445", sig="2 tablets twice daily")], []),
        ([c.ON_APIXABAN, medicine("1364435")], []),
        ([c.ON_APIXABAN, medicine("1364445")], [HIGH]),
        ([medicine("1364435", sig="1 tablet daily"), medicine("amiodarone oral tablet")], [LOW]),
        ([c.ON_APIXABAN, condition(c.PULMONARY_EMBOLISM, ago(365))], []),
        ([c.ON_APIXABAN, condition(c.PULMONARY_EMBOLISM, ago(366))], [HIGH]),
    ],
)
def test_a_dose_is_judged_only_when_it_is_clear_and_for_af(entries, expected):
    assert ids(*REDUCE, *entries) == expected


@pytest.mark.parametrize(
    ("kg", "days", "expected"),
    [(99, 365, [HIGH]), (99, 366, []), (90, 366, [HIGH]), (90, 800, []), (83, 800, [HIGH])],
)
def test_an_old_weight_may_have_moved_by_a_tenth_and_an_older_one_by_a_fifth(kg, days, expected):
    """His clearance is half his weight, and the dose is reduced at 50 mL/min or less."""
    record = (patient(68), creatinine(2.0), weight(kg, ago(days)))
    assert ids(*record, medicine("1232086", sig="1 tablet daily")) == expected


@pytest.mark.parametrize(("mg_dl", "expected"), [(4.4, [KIDNEY]), (4.3, [])])
def test_with_no_weight_a_limit_must_hold_up_to_130_kg(mg_dl, expected):
    """At 68 his clearance is 130 / 4.4 = 29.5 mL/min at most, or 130 / 4.3 = 30.2."""
    order = medicine("1037045", sig="one BD")
    assert ids(patient(68), creatinine(mg_dl), order, label="eu") == expected


def egfr(rate, on="2026-03-02", **fields):
    return observation("98979-8", rate, "mL/min/{1.73_m2}", on, **fields)


@pytest.mark.parametrize(
    ("results", "expected"),
    [
        ([egfr(12)], [KIDNEY]),
        ([egfr(60, comparator=">")], [HIGH]),
        ([creatinine(0.9, ago(300)), egfr(12, ago(5))], [KIDNEY]),
        ([egfr(12, ago(300)), creatinine(0.9, ago(5))], [HIGH]),
        ([egfr(12, ago(400))], [HIGH, "kidney-test-due"]),
    ],
)
def test_an_egfr_stands_in_for_a_creatinine_that_is_missing_or_older(results, expected):
    record = (patient(84, "female"), weight(70), medicine("1037045", sig="one BD"))
    assert ids(*record, *results, label="eu") == expected


@pytest.mark.parametrize("rate", [12, 35])
def test_no_dose_is_named_for_a_drug_that_the_kidneys_may_rule_out(rate):
    record = (patient(84, "female"), weight(62), egfr(rate), medicine("1037045", sig="one BD"))
    found = finding(*record, label="eu")
    assert found.indicator == "warning" and f"eGFR {rate}" in " ".join(found.details)
    assert "110" not in found.headline + " ".join(found.details)


@pytest.mark.parametrize(
    ("code", "sig", "expected"),
    [
        ("1364445", "2 tablets twice daily", [HIGH]),
        ("1364445", "1 tablet twice daily", []),
        ("1364435", "1 tablet twice daily", []),
        ("1364435", "1 tablet once daily", [LOW]),
    ],
)
def test_with_no_weight_only_a_dose_that_is_wrong_either_way_is_found(code, sig, expected):
    assert ids(patient(85), creatinine(1.0), medicine(code, sig=sig)) == expected


def test_lower_rivaroxaban_with_clopidogrel_after_a_stent_is_taken_as_meant():
    record = (*clearance(80), medicine("1232082", sig="1 tablet daily"))
    assert ids(*record, procedure(c.STENT, ago(60))) == [LOW]
    assert ids(*record, procedure(c.STENT, ago(60)), medicine(c.CLOPIDOGREL)) == []
    assert LOW in ids(*record, procedure(c.STENT, ago(366)), medicine(c.CLOPIDOGREL))
    apixaban = (*clearance(80), medicine("1364435", sig="one BD"))
    assert ids(*apixaban, procedure(c.STENT, ago(60)), medicine(c.CLOPIDOGREL)) == [LOW]


@pytest.mark.parametrize("added", [c.ASPIRIN, c.IBUPROFEN])
def test_a_drug_that_adds_to_bleeding_allows_the_lower_eu_dabigatran(added):
    record = (*clearance(80), medicine("1723476", sig="one BD"), medicine(added))
    assert ids(*record, label="eu") == ["antiplatelet-or-nsaid"]


@pytest.mark.parametrize(
    "result", [weight(55, ago(366)), observation("29463-7", 55, "kg", comparator=">")]
)
def test_an_old_or_inexact_weight_meets_no_criterion(result):
    assert ids(patient(85), creatinine(1.0), result, c.ON_APIXABAN) == []


def finding(*resources, **site):
    return c.on_cards(assessed(HAS_AF, *resources, **site))[0]


@pytest.mark.parametrize(
    ("sig", "dose"),
    [
        ("3 tablets once daily", "15 mg once daily"),
        ("2 tablets twice daily", "10 mg twice daily"),
        ("1 tablet three times daily", "15 mg a day"),
    ],
)
def test_the_headline_gives_the_dose_as_it_is_taken(sig, dose):
    assert finding(*REDUCE, medicine("1364445", sig=sig)).headline.startswith(f"Apixaban {dose} is")


def test_the_details_give_the_order_the_clearance_and_the_labels_rule():
    order = medicine(concept("1364445", RXNORM, "Eliquis"), sig="one BD")
    found = finding(patient(85, "female"), weight(55), creatinine(1.0), order)
    cited, clearance, rule, *_ = found.details
    assert cited.startswith("Eliquis") and found.caveat
    # (140 - 85) × 55 / 72 × 0.85
    assert clearance.startswith("Clearance 35.7 mL/min (Cockcroft-Gault), for a woman of 85")
    assert "Grounds for 2.5 mg twice daily: two of age, weight and creatinine" in rule


@pytest.mark.parametrize(
    ("result", "known"), [(creatinine(1.2), "1.2 mg/dL"), (weight(55), "55 kg")]
)
def test_with_no_clearance_what_is_known_is_shown(result, known):
    line = finding(result, medicine("1364445", sig="2 tablets twice daily")).details[1]
    assert line.startswith(("No clearance", "Clearance probably")) and known in line


def test_a_bleeding_risk_that_was_found_is_a_criterion_met():
    record = (*clearance(80), condition(c.GUT_BLEED), medicine("1037179", sig="one BD"))
    met = "Met: gastritis, oesophagitis, reflux or another bleeding risk (optional)."
    assert met in finding(*record, label="eu").details


@pytest.mark.parametrize(
    ("code", "system", "explains"),
    [("235595009", SNOMED, True), ("K29.70", ICD10CM, True), ("K29.80", ICD10CM, False)],
)
def test_reflux_or_gastritis_allows_the_lower_eu_dose_of_dabigatran(code, system, explains):
    record = (*clearance(80), condition(code, system=system), medicine("1723476", sig="one BD"))
    found = [each.id for each in c.on_cards(assessed(HAS_AF, *record, label="eu"))]
    assert found == ([] if explains else ["dose-too-low"])


def test_only_a_finding_from_a_label_cites_one():
    record = (*DIALYSIS, c.ON_APIXABAN, medicine(c.ASPIRIN))
    found = c.on_cards(assessed(HAS_AF, *record, label="eu"))
    assert {f.id: bool(f.caveat) for f in found} == {KIDNEY: True, "antiplatelet-or-nsaid": False}
