"""Which medicines are current, and when treatment is unknown."""

from datetime import UTC, datetime

import pytest

from cds_service.advice import assess
from tests.records import (
    APIXABAN_5,
    DMD,
    ICD10CM,
    RXNORM,
    SNOMED,
    TODAY,
    WARFARIN,
    ago,
    assessed,
    concept,
    concept_of,
    condition,
    issue,
    medicine,
    observation,
    predictor,
    record_of,
    statement,
    weight,
)

INPATIENT = [concept_of("medicationrequest-category", "inpatient")]
ENOXAPARIN_40, ENOXAPARIN_80, RIVAROXABAN_2_5 = "854235", "854241", "2059015"
SALBUTAMOL, AMOXICILLIN = "245314", "308191"


def until(days_ago):
    return {"dispenseRequest": {"validityPeriod": {"end": ago(days_ago)}}}


def tablets(count, on, sig):
    supply = {"quantity": {"value": count}}
    return medicine(APIXABAN_5, "completed", on, sig=sig, dispenseRequest=supply)


def treated(*entries):
    return predictor("anticoagulant", *entries).value


@pytest.mark.parametrize(
    ("fields", "current"),
    [
        ({}, True),
        ({"on": None}, True),
        ({"on": "2009-01-01"}, True),
        ({"on": ago(-1)}, False),
        ({"intent": "plan", "reportedBoolean": True}, True),
        ({"intent": "proposal", "reportedBoolean": True}, True),
        ({"intent": "proposal"}, False),
        ({"intent": "option"}, False),
        ({"doNotPerform": True}, False),
        ({"status": "draft"}, False),
        ({"status": "cancelled"}, False),
        ({"status": "stopped"}, False),
        ({"status": "entered-in-error "}, False),
        ({"status": "on-hold"}, False),
        ({"status": "completed"}, False),
        ({"on": "2025", **until(90)}, True),
        ({"on": "2025", **until(91)}, False),
        ({"category": INPATIENT}, True),
        ({"category": INPATIENT, **until(1)}, False),
    ],
)
def test_an_active_order_is_current_unless_it_expired_over_90_days_ago(fields, current):
    assert treated(medicine(WARFARIN, **fields)) is current


@pytest.mark.parametrize(("days", "current"), [(0, True), (1, None), (30, None), (31, False)])
def test_an_active_entry_whose_own_period_has_ended_is_in_doubt_for_30_days(days, current):
    period = {"start": "2025-01-01", "end": ago(days)}
    directions = [{"timing": {"repeat": {"boundsPeriod": period}}}]
    assert treated(medicine(WARFARIN, on="2025", dosageInstruction=directions)) is current
    assert treated(statement(WARFARIN, effectivePeriod=period)) is current


@pytest.mark.parametrize("fields", [{"status": "not-taken"}, {"taken": "n"}])
def test_a_medicine_that_is_not_taken_is_not_current(fields):
    assert treated(statement(WARFARIN, **fields)) is False


@pytest.mark.parametrize(
    ("entries", "current"),
    [
        ([issue(WARFARIN, ago(58), 28)], True),
        ([issue(WARFARIN, ago(59), 28)], False),
        ([issue(WARFARIN, ago(1), 7)], True),
        ([issue(WARFARIN, ago(1), 6)], False),
        ([issue(WARFARIN, None)], None),
        ([tablets(56, ago(58), "One tablet twice a day")], True),
        ([tablets(56, ago(59), "One tablet twice a day")], False),
        ([tablets("inf", ago(300), "One tablet twice a day")], None),
        ([issue(WARFARIN, ago(1), category=INPATIENT)], False),
        ([issue(WARFARIN, ago(1), doNotPerform=True)], False),
        ([issue(WARFARIN, ago(10)), medicine(WARFARIN, "stopped", ago(9))], False),
        ([issue(WARFARIN, ago(10)), medicine(WARFARIN, "stopped", ago(11))], True),
        ([issue(WARFARIN, ago(10)), medicine(WARFARIN, "stopped", "2020", **until(9))], False),
        ([issue(WARFARIN, ago(10)), issue(APIXABAN_5, ago(9), 3)], False),
        ([issue(WARFARIN, ago(10)), issue(APIXABAN_5, ago(11), 3)], True),
    ],
)
def test_a_supply_of_7_days_or_more_lasts_30_days_longer_unless_ended(entries, current):
    assert treated(*entries) is current


@pytest.mark.parametrize(
    ("entry", "answer"),
    [
        (medicine(WARFARIN, "unknown", "2025-06-01"), None),
        (medicine(WARFARIN, "unknown", "2025-05-31"), False),
        (medicine(WARFARIN, "unknown", None), None),
        (medicine(WARFARIN, None), None),
        (medicine(WARFARIN, "unknown", "2020", **until(10)), None),
        (medicine(WARFARIN, "unknown", "2020", **until(-200)), None),
        (statement(WARFARIN, "unknown", effectiveDateTime="2015", dateAsserted=ago(9)), None),
        (statement(WARFARIN, "unknown", effectiveDateTime="2015", dateAsserted="2016"), False),
        (medicine("314076", "unknown"), False),
        (medicine("enoxaparin injection"), None),
        (medicine(concept("8841", "urn:oid:1.2.3")), None),
        (medicine(concept("8841", "urn:oid:1.2.3"), "stopped"), False),
        (medicine({"coding": [{"system": RXNORM, "code": "RXCUI"}]}), None),
        (medicine("Non-formulary medication"), None),
        (medicine("Blood thinner"), None),
        (medicine("Do not give warfarin"), None),
        (medicine("Andexanet alfa for apixaban reversal"), None),
        (medicine("Warfarin (on hold)"), None),
        (medicine(None), None),
        (medicine("860975"), False),  # in no list of ours, but a standard code
        (medicine("Levothyroxine 50 mcg"), False),
    ],
)
def test_treatment_is_unknown_only_when_an_entry_could_be_a_current_anticoagulant(entry, answer):
    assert treated(entry) is answer
    assert treated(entry, medicine(APIXABAN_5)) is True


@pytest.mark.parametrize(
    ("entry", "answer"),
    [
        (medicine(WARFARIN, on="02/05/2026"), True),
        (issue(WARFARIN, "02/05/2026"), None),
        (medicine(WARFARIN, dispenseRequest={"validityPeriod": {"end": "May"}}), True),
    ],
)
def test_an_anticoagulant_with_an_unreadable_date_is_reported_and_never_absent(entry, answer):
    result = assessed(entry)
    assert result.chart["anticoagulant"].value is answer
    assert ["date that cannot be read" in gap for gap in result.gaps()] == [True]


@pytest.mark.parametrize(
    ("entry", "answer"),
    [
        (medicine(WARFARIN, on="2026-06-02T08:00:00+12:00"), True),  # already tomorrow there
        (medicine(WARFARIN, on="2026-06-02"), True),
        (medicine(WARFARIN, on="2026-06-09"), None),
        (statement(WARFARIN, effectivePeriod={"start": "2026-06-09"}), None),
        (medicine(WARFARIN, "stopped", "2026-06-09"), False),
    ],
)
def test_on_a_live_call_an_anticoagulant_dated_ahead_leaves_treatment_unknown(entry, answer):
    now = datetime(2026, 6, 1, 21, tzinfo=UTC).timestamp()
    assert assess(record_of(entry), TODAY, now=now).chart["anticoagulant"].value is answer


@pytest.mark.parametrize(
    ("code", "by_name"),
    [
        (concept("319735007", DMD), False),
        (concept("319735007", "https://dmd.nhs.uk/"), False),
        (concept("319735007", SNOMED), False),
        (concept("B01AF02", "http://www.whocc.no/atc"), False),
        ({"text": "ELIQUIS 5MG TAB"}, True),
        ({"text": "warfarin(Coumadin)5mg"}, True),
        ({"coding": [{"system": RXNORM, "code": "RXCUI"}], "text": "Xarelto 20 mg"}, True),
        (concept("196421000000109") | {"text": "Warfarin 1mg tablets"}, True),
    ],
)
def test_a_medicine_matches_by_code_or_by_a_whole_word_of_its_name(code, by_name):
    assert [fact.by_name for fact in predictor("anticoagulant", medicine(code)).evidence] == [
        by_name
    ]


@pytest.mark.parametrize(
    ("entry", "answer"),
    [
        (medicine(RIVAROXABAN_2_5), False),
        (medicine("1232086"), True),
        (medicine(ENOXAPARIN_40, sig="40 mg once daily"), False),
        (medicine(ENOXAPARIN_80, sig="80 mg every 12 hours"), True),
        (medicine("fondaparinux injection", sig="7.5 mg once daily"), True),
        (medicine("fondaparinux injection", sig="2.5 mg once daily"), False),
        (medicine("heparin lock flush"), False),
        (medicine("243670"), False),  # aspirin
        (medicine("clopidogrel 75 mg"), False),
    ],
)
def test_only_a_treatment_dose_is_anticoagulation_for_af(entry, answer):
    assert treated(entry, weight(80)) is answer


def test_a_held_or_stopped_anticoagulant_is_named():
    entries = [medicine(WARFARIN, "stopped", year, id=year) for year in ("2019", "2021", "2020")]
    chart = assessed(*entries, medicine(APIXABAN_5, "on-hold")).chart
    assert [fact.note for fact in chart["held_anticoagulant"].evidence] == ["on hold"]
    assert [fact.when.text for fact in chart["past_anticoagulant"].evidence] == ["2021"]


def inr(value, days):
    return observation("6301-6", value, on=ago(days))


@pytest.mark.parametrize(
    ("entries", "signs"),
    [
        ([condition("Z79.01", ago(300), ICD10CM)], True),
        ([inr(1.8, 120), inr(1.8, 273)], True),  # 4 and 9 months to the day
        ([inr(1.8, 121), inr(1.8, 200)], False),
        ([inr(1.8, 5), inr(1.8, 274)], False),
        ([inr(2.5, 5), inr(1.7, 30)], False),
        ([inr(2.5, 5), inr(2.5, 5)], False),
        ([medicine(WARFARIN, "on-hold", ago(29))], True),
        ([medicine(WARFARIN, "on-hold", ago(30))], False),
        ([statement(WARFARIN, "on-hold", effectiveDateTime="2020", dateAsserted=ago(3))], True),
        ([tablets(28, ago(20), "As directed")], True),
    ],
)
def test_signs_of_treatment_elsewhere(entries, signs):
    assert predictor("treatment_elsewhere", *entries).value is signs


def test_time_in_range_leaves_out_the_baseline_and_the_first_six_weeks():
    settling = [inr(1.0, 150), inr(1.1, 100), inr(1.4, 95), inr(4.0, 80), inr(1.5, 59)]
    settled = [inr(2.5, days) for days in (58, 40, 20, 0)]
    found = predictor("time_in_range", medicine(WARFARIN, on=ago(100)), *settling, *settled)
    assert (found.value, len(found.evidence)) == (100, 4)


@pytest.mark.parametrize("ordered", [10, 100, 900])
@pytest.mark.parametrize(("high", "share"), [(2.4, 100 * 0.4 / 1.1), (1.3, 0)])
def test_a_renewal_keeps_the_inrs_before_it(ordered, high, share):
    # A straight line from 1.3 to 2.4 is in range for 0.4 of its 1.1.
    readings = [inr((1.3, high)[n % 2], 23 + 21 * n) for n in range(8)]
    found = predictor("time_in_range", medicine(WARFARIN, on=ago(ordered)), *readings)
    assert (found.value, len(found.evidence)) == (pytest.approx(share), 8)


def test_normal_inrs_before_a_new_order_are_not_time_out_of_range():
    liver_clinic = [inr(1.1, days) for days in range(20, 170, 21)]
    assert predictor("time_in_range", medicine(WARFARIN, on=ago(10)), *liver_clinic).value is None


def test_a_restart_after_a_recorded_stop_begins_again():
    stopped = statement(WARFARIN, "stopped", effectivePeriod={"start": "2020", "end": ago(120)})
    before = [inr(2.5, days) for days in (180, 160, 140, 121)] + [inr(1.0, 80)]
    assert (
        predictor("time_in_range", stopped, medicine(WARFARIN, on=ago(30)), *before).value is None
    )


def test_time_in_range_needs_a_vitamin_k_antagonist():
    # Straight lines between 2.5 and 3.5 spend half their time under 3.
    readings = [inr(2.5 + week % 2, 14 * week) for week in range(11)]
    assert predictor("time_in_range", medicine(WARFARIN), *readings).value == pytest.approx(50)
    assert predictor("time_in_range", medicine(APIXABAN_5), *readings).value is None


@pytest.mark.parametrize(
    ("entries", "count"),
    [
        ([medicine(SALBUTAMOL, "stopped", "2023-06-01"), issue(SALBUTAMOL, ago(9))], 2),
        ([medicine(SALBUTAMOL, on="2023-05-31")], 0),
        ([medicine(SALBUTAMOL, on=None)], 0),
        ([medicine(SALBUTAMOL), medicine("albuterol inhaler")], 1),
        ([medicine(SALBUTAMOL, category=INPATIENT)], 0),
        ([medicine(SALBUTAMOL, "cancelled")], 0),
        ([medicine(SALBUTAMOL, intent="plan"), issue(SALBUTAMOL, ago(9))], 1),
    ],
)
def test_salbutamol_counts_once_a_day_for_3_years_outside_hospital(entries, count):
    assert predictor("salbutamol_prescriptions", *entries).value == count


@pytest.mark.parametrize(
    ("entry", "counts"),
    [
        (medicine(AMOXICILLIN, "completed", "2023-06-01"), True),
        (medicine(AMOXICILLIN, "completed", "2023-05-31"), False),
        (medicine(AMOXICILLIN, category=INPATIENT), False),
        (medicine("erythromycin 250 mg tablets"), True),
        (medicine("erythromycin eye ointment"), False),
        (medicine("nitrofurantoin 50 mg capsules"), False),
    ],
)
def test_an_antibiotic_counts_if_systemic_and_one_of_the_six(entry, counts):
    assert predictor("antibiotic_prescribed", entry).value is counts


@pytest.mark.parametrize(("name", "counts"), [("ibuprofen tablet", True), ("ibuprofen gel", False)])
def test_an_nsaid_on_the_skin_is_not_counted(name, counts):
    assert predictor("nsaid", medicine(name)).value is counts
