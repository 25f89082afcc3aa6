import json
import math

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fhir_mapping.dosage import Dose, heparin_intensity, read_dose

APIXABAN = "Apixaban 5mg tablets"


def read(*dosages, name=APIXABAN, strength=None):
    entries = [{"text": d} if isinstance(d, str) else d for d in dosages]
    names = [name] if isinstance(name, str) else name
    return read_dose(msgspec.Raw(json.dumps(entries).encode()), names, strength)


def timing(frequency=2, period=1, unit="d", **more):
    repeat = {"frequency": frequency, "period": period, "periodUnit": unit, **more}
    return {"timing": {"repeat": repeat}}


def quantity(value, unit=None, **more):
    return {"doseAndRate": [{"doseQuantity": {"value": value, "unit": unit, **more}}]}


@pytest.mark.parametrize(
    ("text", "each_mg", "per_day"),
    [
        ("1 tablet twice daily", 5, 2),
        ("5 mg BID", 5, 2),
        ("5mg b.i.d.", 5, 2),
        ("one BD", 5, 2),
        ("1bd", 5, 2),
        ("Take ONE tablet TWICE a day", 5, 2),
        ("One To Be Taken Twice A Day", 5, 2),
        ("Take one twice daily to reduce the risk of stroke", 5, 2),
        ("half a tablet twice a day", 2.5, 2),
        ("Take one-half tablet by mouth twice daily", 2.5, 2),
        ("TAKE ONE HALF TABLET TWICE DAILY", 2.5, 2),
        ("Take half of a tablet BD", 2.5, 2),
        ("½ tab bd", 2.5, 2),
        ("1/2 tablet in the morning", 2.5, 1),
        ("one and a half tablets daily", 7.5, 1),
        ("1 1/2 tablets daily", 7.5, 1),
        ("1½ tablets daily", 7.5, 1),
        (".5 tab BID", 2.5, 2),
        ("2,5 mg twice daily", 2.5, 2),
        ("5 mg q12h", 5, 2),
        ("1 tab PO every 12 (twelve) hours", 5, 2),
        ("1 12-hourly for 5 days", 5, 2),
        ("1 OD", 5, 1),
        ("one ON", 5, 1),
        ("Take two daily", 10, 1),
        ("TAKE ONE 3 TIMES/DAY", 5, 3),
        ("one mane and nocte", 5, 2),
        ("One in the morning and one at night", 5, 2),
        ("1 tablet at 8am and 8pm", 5, 2),
        ("1-0-1", 5, 2),
        ("Take a tablet by mouth twice a day with food", 5, 2),
        ("Take one tablet at the same time each day", 5, 1),
        ("1 tablet, Oral, 2 times daily, First dose on Mon 1/8/24 at 2100", 5, 2),
        ("twice-daily", 5, 2),
        ("Take one tablet once daily with the evening meal", 5, 1),
        ("Take two 5 mg tablets twice daily", 10, 2),
        ("2 x 5mg BD", 10, 2),
        ("Take 1 tablet (5 mg total) by mouth 2 (two) times a day", 5, 2),
        ("Take 0.5 tablets (2.5 mg total) by mouth 2 (two) times a day.", 2.5, 2),
        ("Take 1 tablet (5 mg) by mouth in the morning and 1 tablet (5 mg) before bedtime.", 5, 2),
        ("Take 5 mg by mouth daily., Starting Mon 1/8/2024, Until Tue 1/7/2025, Normal", 5, 1),
        ("5 mg = 1 tab(s), Oral, BID, # 60 tab(s), 3 Refill(s)", 5, 2),
        ("One twice a day with or without food. Do not crush or chew.", 5, 2),
    ],
)
def test_common_directions(text, each_mg, per_day):
    dose = read(text)
    assert (dose.each_mg, dose.per_day, dose.daily_mg) == (each_mg, per_day, each_mg * per_day)
    assert dose.items_per_day == each_mg * per_day / 5


@pytest.mark.parametrize(
    "text",
    [
        "",
        "as directed",
        "One twice daily as directed",
        "2 tablets twice daily for 7 days then 1 tablet twice daily",
        "10 mg BID x 7 days, 5 mg BID",
        "Loading dose: 10 mg BID",
        "1-2 tablets daily",
        "one or two twice a day",
        "1 tablet once or twice daily",
        "1 tablet every 4 to 6 hours",
        "one on alternate days",
        "1 tablet every other day",
        "5 mg every 48 hours",
        "one twice a week",
        "one daily Mon, Wed and Fri",
        "one daily except Sunday",
        "one daily on dialysis days",
        "5 mg in the morning and 2.5 mg at night",
        "one in the morning and half at night",
        "one daily and one at night",
        "one daily and at night",
        "one at night with the evening meal",
        "one twice daily and at bedtime",
        "10 mg daily in divided doses",
        "up to 2 tablets a day",
        "Do not take twice daily",
        "HOLD - one twice daily",
        "2 tablets (5 mg) twice daily",
        "3 mg twice daily",
        "5 BD",
        "0 tablets daily",
        "1 tablet 0 times a day",
        "1 tablet every 0 hours",
        "twenty five mg daily",
        "ii bd",
        "zwei Tabletten BID",
        "Take both tablets daily",
        "one daily, may repeat",
        "one tablet before and after breakfast",
        "¼ tablet daily",
        "take a double dose daily",
        "1/3 tablet daily",
        "1-0-2",
        "one 2.5 mg tablet twice daily",
        "one tablet, 2 h before breakfast",
        "one tablet within 12 hours",
    ],
)
def test_irregular_or_contradictory_directions_give_no_daily_dose(text):
    assert read(text).daily_mg is None


@pytest.mark.parametrize(
    ("dosage", "daily_mg"),
    [
        (timing() | quantity(5, "mg"), 10),
        (timing() | quantity(0.0025, "g"), 5),
        (timing() | quantity(1), 10),
        (timing() | quantity("0.5", "TAB"), 5),
        (timing() | quantity(2, "comprimé", code="{tbl}"), 20),
        (timing() | {"doseQuantity": {"value": 2.5, "code": "mg"}}, 5),
        (timing(), 10),
        (timing(1, 12, "h"), 10),
        (timing(when=["MORN.early", "EVE"]), 10),
        (timing(when=["C"]), 10),
        ({"timing": {"repeat": {"when": ["CM", "HS"]}}}, 10),
        ({"timing": {"repeat": {"timeOfDay": ["08:00:00", "20:00:00"]}}}, 10),
        ({"timing": {"code": {"coding": [{"code": "BID"}]}}}, 10),
        ({"timing": {"code": {"text": "2 times daily"}}}, 10),
        (timing() | {"text": "half a tablet"}, 5),
        (timing() | {"patientInstruction": "half a tablet"}, 5),
        ({"timing": {"code": {"coding": [{"code": "QOD"}]}}}, None),
        (timing(1) | {"timing": {"code": {"coding": [{"code": "WK"}]}}}, None),
        (timing(1, 2), None),
        (timing(1, 0), None),
        (timing(0), None),
        (timing(1, 1, "wk"), None),
        (timing(1, frequencyMax=2), None),
        (timing(1, 4, "h", periodMax=6), None),
        (timing(1, dayOfWeek=["mon", "thu"]), None),
        (timing(1, when=["MORN", "EVE"]), None),
        (timing() | quantity(5), None),
        (timing() | quantity(-1), None),
        (timing() | quantity(5, "mg", comparator="<"), None),
        (timing() | quantity(1, "puff"), None),
        (timing() | {"doseAndRate": [{"doseRange": {"low": {"value": 1}}}]}, None),
        (timing() | {"text": "one daily"}, None),
        (timing() | quantity(5, "mg") | {"text": "2.5 mg twice daily"}, None),
        (timing() | quantity(10, "mg") | {"text": "then reduce"}, None),
        (timing() | {"additionalInstruction": [{"text": "on alternate days"}]}, None),
        (timing() | {"modifierExtension": [{"url": "x"}]}, None),
    ],
)
def test_structured_dosage(dosage, daily_mg):
    assert read(dosage).daily_mg == daily_mg


def test_the_same_dose_in_two_units_must_agree():
    def both(mg):
        amounts = quantity(mg, "mg")["doseAndRate"] + quantity(2, "tablet")["doseAndRate"]
        return read(timing() | {"doseAndRate": amounts})

    assert (both(10).daily_mg, both(5).daily_mg) == (20, None)


def test_several_dosages_add_up_only_at_different_times_of_day():
    assert read("one in the morning", "one at night").per_day == 2
    assert read("one in the morning", "two at night").daily_mg is None
    assert read("two twice daily", "one twice daily").daily_mg is None
    steps = [{"sequence": 1, "text": "one mane"}, {"sequence": 2, "text": "one nocte"}]
    assert read(*steps).daily_mg is None
    assert not read("one daily", "one as needed").as_needed


@pytest.mark.parametrize(
    ("name", "mg", "units"),
    [
        ("rivaroxaban 2.5 MG Oral Tablet [Xarelto]", 2.5, None),
        ("apixaban (ELIQUIS) tablet 5 mg", 5, None),
        ("Digoxin 125microgram tablets", 0.125, None),
        ("0.4 ML Enoxaparin sodium 100 MG/ML Prefilled Syringe", 40, None),
        ("Clexane 40mg/0.4ml solution for injection pre-filled syringes", 40, None),
        ("Inhixa 4,000 IU (40 mg)/0.4 mL syringe", 40, 4000),
        ("Dalteparin sodium 12,500units/0.5ml solution for injection syringes", None, 12500),
        ("Fragmin 5.000 IE", None, 5000),
        ("Innohep 10 000 IU/mL, 0.45 mL syringe", None, 4500),
        ("Clexane 300mg/3ml solution for injection multidose vials", None, None),
        ("enoxaparin sodium 100 MG/ML Injectable Solution", None, None),
        ("Rivaroxaban 1mg/ml oral suspension", None, None),
        ("Rivaroxaban 15mg tablets and Rivaroxaban 20mg tablets", None, None),
        ("Xarelto 15mg/20mg treatment initiation pack", None, None),
        ("{74 (apixaban 5 MG Oral Tablet) } Pack", None, None),
        ("Aspirin 325 MG / Oxycodone 10 MG Oral Tablet", None, None),
        ("hydrocodone-acetaminophen 5-325 mg tablet", None, None),
        ("72 HR Fentanyl 0.025 MG/HR Transdermal System", None, None),
    ],
)
def test_product_strength(name, mg, units):
    dose = read(name=name)
    assert (dose.strength_mg, dose.strength_units, dose.each_mg) == (mg, units, None)


def test_the_product_must_be_beyond_doubt():
    assert read("one BD", name="apixaban", strength=2.5).daily_mg == 5
    assert read("one BD", strength=2.5).daily_mg is None
    assert read("5 mg BD", name=[APIXABAN, "apixaban 2.5 MG Oral Tablet"]).daily_mg is None
    assert read("one BD", name="Eliquis 5 mg 30-Day Starter Pack").daily_mg is None
    assert read("2 tablets (5 mg) BD", name="apixaban").daily_mg is None
    assert read("2 tablets (5 mg total) BD", name="apixaban").daily_mg == 10


def test_a_supply_can_be_timed_without_a_strength():
    dose = read("two BD", name="apixaban")
    assert (dose.each_mg, dose.items_per_day) == (None, 4)


def test_directions_typed_into_the_name():
    assert read(name="Eliquis 2.5 mg BID").daily_mg == 5
    assert read(name="Apixaban 5mg tablets, half a tablet BD").daily_mg == 5
    assert read("twice daily", name="Apixaban 5mg (half tablet)").daily_mg is None


def test_a_volume_becomes_a_dose():
    dose = read("Inject 0.7 mL under the skin every 12 hours", name="enoxaparin 80 mg/0.8 mL")
    assert (dose.each_mg, dose.items_per_day) == (70, 2)


@pytest.mark.parametrize("dosage", ["one BD PRN", timing() | {"asNeededBoolean": True}])
def test_as_needed_has_no_daily_dose(dosage):
    dose = read(dosage)
    assert (dose.as_needed, dose.daily_mg) == (True, None)


@pytest.mark.parametrize(
    ("dosage", "once"),
    [
        ("5 mg once", True),
        ("one tablet STAT", True),
        ({"timing": {"repeat": {"count": 1}}}, True),
        ("5 mg once a day", False),
        ("5 mg one time daily", False),
        ("5 mg once a week", False),
        ("5 mg stat then 5 mg daily", False),
        ("Start once surgery is over", False),
        ({"timing": {"repeat": {"count": 1, "periodUnit": "d"}}}, False),
    ],
)
def test_single_dose(dosage, once):
    assert read(dosage).once is once


@pytest.mark.parametrize(
    ("dosage", "name", "topical"),
    [
        ("Apply thinly 2-3 times a day", "diclofenac", True),
        ("1 drop in each affected eye twice daily", "ciclosporin", True),
        ({"route": {"coding": [{"code": "6064005"}]}}, "ketoconazole", True),
        ({"route": {"text": "Both Eyes"}}, "erythromycin", True),
        ("", "Ketoconazole 2% shampoo", True),
        ("500 mg QDS due to ear infection", "erythromycin", False),
        ("Inject 40 mg into the skin daily", "enoxaparin", False),
        ("", "Ibuprofen 200 mg liquid gel capsules", False),
    ],
)
def test_topical(dosage, name, topical):
    assert read(dosage, name=name).topical is topical


@pytest.mark.parametrize(
    "raw",
    [b"[", b"3", b'[{"text": 4}]', b'[{"text": "\xff"}]', b'[{"x":' + b"[" * 100_000],
    ids=range(5),
)
def test_malformed_json_is_unclear(raw):
    assert read_dose(raw, [APIXABAN]) == Dose(strength_mg=5, unread=True)


def test_no_dosage_leaves_only_the_strength():
    assert read_dose(b"", [APIXABAN]) == read_dose(b"null", [APIXABAN]) == Dose(strength_mg=5)


def test_huge_text_is_unclear():
    assert read("one BD" + " " * 1_000_000).daily_mg is None
    assert read("one BD", name=APIXABAN + " " * 1_000_000).daily_mg is None


WORDS = "0 1 2 0.5 1/2 12 5,000 half one mg ml units /kg /h / tablet x times a day BD q h and ( ) -"
PHRASES = st.lists(st.sampled_from([*WORDS.split(), "9" * 400]) | st.text(max_size=3), max_size=9)
TEXTS = st.builds(str.join, st.sampled_from([" ", ""]), PHRASES)
NUMBERS = st.sampled_from([0, 1, 2, 12, -1, 0.5, 1e308, 1e-320, "nan", "inf", None])


@settings(derandomize=True, max_examples=300, deadline=None, database=None)
@given(TEXTS, TEXTS, NUMBERS, NUMBERS, NUMBERS, st.sampled_from([None, "mg", "mL", "units/h"]))
def test_any_input_gives_positive_finite_numbers_or_none(text, name, times, period, value, unit):
    for dosage in (text, timing(times, period) | quantity(value, unit)):
        dose = read(dosage, name=[name, "enoxaparin 40 mg/0.4 mL"])
        for number in (dose.strength_mg, dose.each_mg, dose.per_day, dose.items_per_day):
            assert number is None or 0 < number < math.inf
        for concept in ("drug_lmwh", "drug_heparin", "drug_fondaparinux"):
            assert heparin_intensity(concept, ["enoxaparin"], dose, 70)


@settings(derandomize=True, max_examples=300, deadline=None, database=None)
@given(TEXTS)
def test_text_never_changes_a_structured_dose_into_another(text):
    assert read(timing() | quantity(5, "mg") | {"text": text}).daily_mg in (10, None)
