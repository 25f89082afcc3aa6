"""The latest usable value, in our unit, and the predictors that are thresholds on one."""

import pytest

from tests.records import (
    HEART_FAILURE,
    ICD10CM,
    LOINC,
    ago,
    assessed,
    concept,
    condition,
    creatinine,
    observation,
    patient,
    predictor,
    procedure,
    weight,
)

SYSTOLIC, EGFR, LVEF, BMI, HEIGHT = "8480-6", "33914-3", "10230-1", "39156-5", "8302-2"
TOTAL, HDL, RATIO = "2093-3", "2085-9", "9830-1"
DIPSTICK, ACR, PCR = "5804-0", "9318-7", "2890-2"


def pressure(mmhg, on="2026-03-02", **fields):
    return observation(SYSTOLIC, mmhg, "mm[Hg]", on, **fields)


def egfr(rate, comparator=None, on="2026-03-02"):
    return observation(EGFR, rate, "mL/min/{1.73_m2}", on, comparator=comparator)


def icd(code):
    return condition(code, system=ICD10CM)


@pytest.mark.parametrize(
    ("entries", "used"),
    [
        ([pressure(150, "2024-01-01"), pressure(120, "2025-01-01")], 120),
        ([pressure(150, "2021-06-01")], 150),
        ([pressure(150, "2021-05-31")], None),
        ([pressure(150, "2021")], 150),
        ([pressure(150, None)], None),
        ([pressure(150), pressure(120, ago(-1))], 150),
        ([pressure(150), pressure(120)], 150),
        ([pressure(150, "2026-03"), pressure(120, "2026-03-20")], 150),
        ([pressure(150, "2026-03-02T09:00:00Z"), pressure(120, "2026-03-02T09:05:00Z")], 120),
        ([pressure(150, "2026-03-02T09:00:00-05:00"), pressure(120, "2026-03-02T11:00:00")], 150),
        ([pressure(150), pressure(120, ago(1), status="cancelled")], 150),
        ([pressure(150), pressure(120, ago(1), status="entered-in-error")], 150),
        ([pressure(150), pressure(120, ago(1), status="amended")], 120),
    ],
)
@pytest.mark.parametrize("order", [1, -1])
def test_the_latest_within_5_years_is_used_and_a_tie_goes_to_the_riskier(entries, used, order):
    found = predictor("systolic_bp", *entries[::order])
    assert (found.value, found.basis) == ((used, "recorded") if used else (130, "assumed"))


@pytest.mark.parametrize(
    ("bad", "why"),
    [
        (observation("29463-7", 82_000, "kg", ago(1)), "impossible value"),
        (observation("29463-7", -82, "kg", ago(1)), "impossible value"),
        (observation("29463-7", 82, "furlong", ago(1)), "unknown unit"),
        (observation("29463-7", 82, None, ago(1)), "no unit"),
        (observation("29463-7", "NaN", "kg", ago(1)), "not a number"),
        (observation("29463-7", 82, "kg", "31/05/2026"), "date that cannot be read"),
    ],
)
def test_an_unusable_value_is_reported_and_the_one_before_it_is_used(bad, why):
    result = assessed(weight(70), bad)
    assert result.chart["weight"].value == 70
    assert [why in gap for gap in result.gaps()] == [True]


def test_an_unusable_value_is_reported_even_when_one_can_be_derived():
    result = assessed(creatinine(1.0), egfr(9000))
    assert result.chart["egfr"].basis == "derived"
    assert ["impossible value" in gap for gap in result.gaps()] == [True]


@pytest.mark.parametrize(
    ("name", "code", "value", "unit", "expected"),
    [
        ("weight", "29463-7", 82_000, "g", 82),
        ("weight", "29463-7", 180, "[lb_av]", 81.65),
        ("weight", "29463-7", "82.5", "kg", 82.5),
        ("height", HEIGHT, 1.8, "m", 180),
        ("height", HEIGHT, 70, "[in_i]", 177.8),
        ("creatinine", "2160-0", 88.4, "umol/L", 1),
        ("creatinine", "14682-9", 88.4, "\N{MICRO SIGN}mol/L", 1),
        ("creatinine", "14682-9", 88.4, "\N{GREEK SMALL LETTER MU}mol/l", 1),
        ("creatinine", "38483-4", 1.3, "mg/dL", 1.3),
        ("total_cholesterol", TOTAL, 5, "mmol/L", 193.35),
        ("egfr", EGFR, 52, "mL/min/1.73m²", 52),
        ("egfr", EGFR, 52, "mL/min", 52),
        ("haemoglobin", "718-7", 135, "g/L", 13.5),
        ("platelets", "777-3", 210, "10*3/uL", 210),
        ("platelets", "777-3", 210, "x10^9/L", 210),
        ("systolic_bp", SYSTOLIC, 142, None, 142),
        ("lvef", LVEF, 0.35, "1", 35),
        ("fev1_fvc", "19926-5", 0.65, None, 65),
        ("fev1_fvc", "19926-5", 65, "%", 65),
    ],
)
@pytest.mark.parametrize("field", ["code", "unit"])
def test_a_value_is_converted_by_its_unit_coded_or_not(name, code, value, unit, expected, field):
    result = observation(code, valueQuantity={"value": value, field: unit})
    assert predictor(name, result).value == pytest.approx(expected, abs=0.005)


@pytest.mark.parametrize(
    "fields",
    [
        {"valueQuantity": {"unit": "kg"}},
        {"dataAbsentReason": {"text": "Refused"}},
        {"valueRange": {}},
    ],
)
def test_an_observation_with_no_value_says_nothing(fields):
    result = assessed(weight(70), observation("29463-7", on=ago(1), **fields))
    assert (result.chart["weight"].value, result.gaps()) == (70, [])


@pytest.mark.parametrize(
    ("entries", "impaired", "sure"),
    [
        ([egfr(44.9)], True, True),
        ([egfr(45)], False, True),
        ([egfr(60, ">")], False, True),
        ([egfr(45, ">=")], False, True),
        ([egfr(45, "<")], True, True),
        ([egfr(60, "<")], False, False),
        ([observation(EGFR, valueString=">60")], False, True),
        ([], False, False),
        ([icd("N18.32")], True, True),
        ([icd("N18.4")], True, True),
        ([icd("N18.31")], False, False),
        ([icd("N18.32"), egfr(58)], False, True),
        ([icd("N18.6"), egfr(58)], True, True),
        ([procedure("302497006")], True, True),
    ],
)
def test_atria_s_kidney_is_egfr_under_45_or_dialysis_else_a_coded_stage(entries, impaired, sure):
    found = predictor("kidney_impairment", *entries)
    assert (found.value, not found.options) == (impaired, sure)


@pytest.mark.parametrize(
    ("code", "counts"),
    [("N18.32", False), ("N18.4", True), ("N18.5", True), ("Z99.2", True), ("Z94.0", True)],
)
def test_qstroke_s_kidney_is_stage_4_or_5_dialysis_or_a_transplant(code, counts):
    assert predictor("advanced_kidney_disease", icd(code)).value is counts


@pytest.mark.parametrize(
    ("entries", "counts"),
    [
        ([observation(DIPSTICK, 30, "mg/dL")], True),
        ([observation(DIPSTICK, 29, "mg/dL")], False),
        ([observation("20454-5", valueCodeableConcept=concept("LA11841-6", LOINC))], True),
        ([observation("20454-5", valueString="++")], True),
        ([observation("20454-5", valueString="Trace")], False),
        ([observation(ACR, 301, "mg/g")], True),
        ([observation(ACR, 300, "mg/g")], False),
        ([observation(ACR, 35, "mg/mmol")], True),
        ([observation(ACR, 33, "mg/mmol")], False),
        ([observation(PCR, 501, "mg/g")], True),
        ([observation(PCR, 500, "mg/g")], False),
        ([observation(ACR, 900, "mg/g", "2025"), observation(DIPSTICK, 0, "mg/dL")], False),
        ([observation(ACR, 900, "mg/g"), observation(DIPSTICK, 0, "mg/dL")], True),
        ([icd("R80.9")], True),
        ([icd("R80.9"), observation(ACR, 12, "mg/g")], False),
        ([condition("312975006")], False),  # microalbuminuria
    ],
)
def test_proteinuria_is_by_the_latest_test_else_by_diagnosis(entries, counts):
    assert predictor("proteinuria", *entries).value is counts


@pytest.mark.parametrize(
    ("entry", "diagnosed", "for_vasc"),
    [
        (condition(HEART_FAILURE), True, True),
        (observation(LVEF, 40, "%"), False, True),
        (observation(LVEF, 41, "%"), False, False),
        (observation(LVEF, valueString="30-35%"), False, True),
        (observation(LVEF, valueRange={"low": {"value": 55}, "high": {"value": 60}}), False, False),
    ],
)
def test_an_lvef_of_40_or_less_is_heart_failure_for_cha2ds2_vasc_only(entry, diagnosed, for_vasc):
    assert predictor("heart_failure", entry).value is diagnosed
    assert predictor("heart_failure_or_low_lvef", entry).value is for_vasc


@pytest.mark.parametrize(
    ("name", "reported", "parts", "derived"),
    [
        ("bmi", (BMI, 31, "kg/m2"), [weight(81), observation(HEIGHT, 180, "cm")], 81 / 1.8**2),
        (
            "cholesterol_ratio",
            (RATIO, 6),
            [observation(TOTAL, 200, "mg/dL"), observation(HDL, 50, "mg/dL")],
            4,
        ),
        # CKD-EPI 2021 for a man of 70.
        ("egfr", (EGFR, 30), [creatinine(1.2)], 142 * (1.2 / 0.9) ** -1.2 * 0.9938**70),
    ],
)
def test_a_value_is_derived_only_from_parts_newer_than_a_reported_one(
    name, reported, parts, derived
):
    found = predictor(name, observation(*reported, on="2026-03-01"), *parts)
    assert (found.value, found.basis) == (pytest.approx(derived), "derived")
    assert predictor(name, observation(*reported, on="2026-03-02"), *parts).value == reported[1]


@pytest.mark.parametrize(
    ("name", "mean"),
    [("systolic_bp", 130), ("bmi", 26), ("cholesterol_ratio", 4.1), ("townsend", 0)],
)
def test_a_missing_measurement_is_assumed_with_a_range_around_it(name, mean):
    found = predictor(name)
    assert (found.value, found.basis) == (mean, "assumed")
    assert found.options[0] < mean < found.options[1]


@pytest.mark.parametrize(
    ("entries", "clearance"),
    [
        ([creatinine(1.0), weight(72)], 70),  # (140 - 70) × 72 / (72 × 1.0)
        ([creatinine(1.0), weight(72), patient(gender="female")], 70 * 0.85),
        ([creatinine(1.0, "2025-06-01"), weight(72, "2025-06-01")], 70),
        ([creatinine(1.0, "2025-05-31"), weight(72)], None),
        ([creatinine(1.0), weight(72, "2025-05-31")], None),
        ([creatinine(1.0), weight(72), patient(gender="unknown")], None),
    ],
)
def test_clearance_needs_a_creatinine_and_a_weight_within_12_months(entries, clearance):
    assert predictor("creatinine_clearance", *entries).value == pytest.approx(clearance)


@pytest.mark.parametrize(("on", "count"), [("2025-06-01", 40), ("2025-05-31", None)])
def test_platelets_count_for_12_months(on, count):
    assert predictor("platelets", observation("777-3", 40, "10*9/L", on)).value == count


@pytest.mark.parametrize(
    ("gender", "level", "low"),
    [
        ("male", 12.9, True),
        ("male", 13, False),
        ("female", 11.9, True),
        ("female", 12, False),
        ("unknown", 12.5, None),
        ("unknown", 11, True),
    ],
)
def test_low_haemoglobin_depends_on_sex(gender, level, low):
    entries = patient(gender=gender), observation("718-7", level, "g/dL")
    assert predictor("low_haemoglobin", *entries).value is low


def test_on_one_day_the_ratio_after_a_bronchodilator_is_the_one_used():
    before, after = observation("19926-5", 64, "%"), observation("69970-2", 73, "%")
    assert predictor("fev1_fvc", before, after).value == 73
    assert predictor("fev1_fvc", after, observation("19926-5", 64, "%", ago(1))).value == 64
