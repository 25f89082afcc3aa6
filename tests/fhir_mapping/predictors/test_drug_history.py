"""One timeline for each drug. Each rule is beside a look-alike that it must leave alone."""

import pytest

from fhir_mapping.chart import Chart
from fhir_mapping.predictors.taking import State
from tests.medicine_entries import (
    bounded,
    dispense,
    history,
    lasting,
    order,
    stated,
    stopped,
    supply,
    valid,
)
from tests.records import (
    APIXABAN_2_5,
    APIXABAN_5,
    TODAY,
    WARFARIN,
    ago,
    concept,
    issue,
    medicine,
    record_of,
    statement,
)

TAKING, DOUBT, HELD, STOPPED, LAPSED, NEVER = State
TWICE = "1 tablet twice daily"
APIXABAN = APIXABAN_5
PLAN = {"reference": "MedicationRequest/plan"}


@pytest.mark.parametrize(
    ("entries", "state"),
    [
        ([stated("active", 2000), stated("stopped", 2000, 900)], STOPPED),
        ([stated("active", 800), stated("stopped", 2000, 900)], TAKING),
        ([stated("active", 2000), stated("completed", 2000, 900)], STOPPED),
        ([stated("active", 2000), stated("completed", 930, 900)], TAKING),  # one fill
        ([order(2000), order(900, "stopped")], STOPPED),
        ([order(900), order(2000, "stopped")], TAKING),
        ([order(200), stated("not-taken", 10)], DOUBT),
        ([order(200), order(10, doNotPerform=True)], DOUBT),
        ([order(200, doNotPerform=True), order(10)], TAKING),
        ([order(200), stated("stopped", 200, 10)], DOUBT),
        ([order(5), stated("not-taken", 10)], TAKING),
        ([order(200), stated("not-taken", 10), dispense(3)], TAKING),
        ([dispense(20), stated("not-taken", 10)], STOPPED),
        ([order(200, "stopped"), stated("active", 10)], TAKING),
        ([medicine(APIXABAN, on=None), order(50, "stopped")], DOUBT),
        ([order(200), stated("on-hold", 10)], HELD),
        ([order(200), stated("on-hold", 100)], DOUBT),
        ([order(200, "on-hold"), order(100)], TAKING),
        ([order(200, "on-hold"), order(100, "stopped")], STOPPED),
        ([order(200), order(10, "stopped", WARFARIN)], TAKING),
        ([order(200, id="a"), order(200, "stopped", id="a")], STOPPED),  # two versions of it
        ([order(200, id="a"), order(200, "stopped", id="b")], TAKING),
    ],
)
def test_the_newest_evidence_wins(entries, state):
    assert history(*entries).state is state
    assert history(*reversed(entries)).state is state


@pytest.mark.parametrize(
    ("old_ended", "state"), [(100, TAKING), (99, TAKING), (10, TAKING), (9, DOUBT)]
)
def test_the_old_dose_may_be_stopped_on_or_after_the_day_that_the_new_one_starts(old_ended, state):
    assert history(stopped(500, old_ended), order(100, code=APIXABAN_2_5)).state is state


@pytest.mark.parametrize(("code", "state"), [(APIXABAN_2_5, TAKING), (APIXABAN, STOPPED)])
def test_a_stop_ends_that_day_s_supply_unless_it_is_of_another_strength(code, state):
    assert history(stopped(500, 5), dispense(5, code=code)).state is state


@pytest.mark.parametrize(("warfarin_ends", "state"), [(-3, DOUBT), (-4, TAKING), (None, TAKING)])
def test_a_planned_switch_is_not_two_drugs_at_once(warfarin_ends, state):
    warfarin = order(300, code=WARFARIN, **bounded(300, warfarin_ends))
    assert history(warfarin, order(1, **bounded(-3, None))).state is state


def test_stopping_one_strength_of_warfarin_leaves_the_other_in_doubt():
    kept, ended = order(300, code="warfarin 3 mg tablets"), stopped(300, 9, "warfarin 1 mg tablets")
    assert history(kept, ended, drug="warfarin").state is DOUBT


@pytest.mark.parametrize(
    ("ended", "state"), [("ibuprofen 400 mg tablet", TAKING), ("Naproxen 250mg", STOPPED)]
)
def test_stopping_one_member_of_a_class_does_not_stop_another(ended, state):
    entries = order(90, code="naproxen 500 mg tablet"), order(9, "stopped", ended)
    assert history(*entries, drug="nsaid").state is state


@pytest.mark.parametrize(
    ("entry", "state"),
    [
        (order(29, **lasting(30)), TAKING),
        (order(30, **lasting(30)), DOUBT),
        (order(60, **lasting(30)), LAPSED),
        (order(60, **lasting(30), **supply(refills=2)), TAKING),
        (order(60, sig=f"{TWICE} for 10 days"), LAPSED),
        (order(60, sig=f"{TWICE} x10d"), LAPSED),
        (order(60, sig=f"{TWICE} for 2/52"), LAPSED),
        (order(60, sig=f"{TWICE} for 3/12"), TAKING),
        (order(60, sig=f"{TWICE} for 20 doses"), LAPSED),
        (order(60, sig=f"{TWICE} for 180 doses"), TAKING),
        (order(60, sig=f"{TWICE}, 10 day course"), LAPSED),
        (order(395, **supply(30, refills=0)), TAKING),
        (order(396, **supply(30, refills=0)), DOUBT),
        (order(900, **supply(30)), TAKING),
        (order(60, sig=f"2 tablets twice daily for 7 days, then {TWICE}"), TAKING),
        (order(300, **bounded(300, 200), **supply(valid_until=-30)), LAPSED),
        (order(300, **supply(valid_until=90)), TAKING),
        (order(300, **supply(valid_until=91)), LAPSED),
        (order(300, **supply(90, refills=3, valid_until=200)), TAKING),
        (order(100, "completed", **bounded(100, -200)), TAKING),
        (order(100, "completed", **bounded(100, 1)), LAPSED),
        (order(120, "completed", **supply(30, refills=2)), TAKING),
        (order(121, "completed", **supply(30, refills=2)), LAPSED),
        (order(2, **bounded(-7, -90)), TAKING),
        (order(2, **bounded(-8, -90)), DOUBT),
    ],
)
def test_a_course_ends_by_its_own_dosing_and_refills_count(entry, state):
    assert history(entry).state is state


@pytest.mark.parametrize(
    ("drug", "entry", "state"),
    [
        ("erythromycin", issue("erythromycin tablets", ago(12), 7), TAKING),
        ("erythromycin", issue("erythromycin tablets", ago(13), 7), LAPSED),
        ("erythromycin", order(13, code="erythromycin", **supply(7)), LAPSED),
        ("erythromycin", order(300, code="erythromycin", **supply(28)), TAKING),
        ("erythromycin", order(300, code="erythromycin", **supply(28, refills=0)), LAPSED),
        (
            "erythromycin",
            order(9, code="erythromycin", sig="1 four times a day for 5 days"),
            TAKING,
        ),
        ("erythromycin", order(10, code="erythromycin", sig="1 qds for 5 days"), LAPSED),
        ("ritonavir", order(10, code="Paxlovid"), LAPSED),
        ("ritonavir", order(900, code="ritonavir 100 mg", **supply(30, refills=0)), TAKING),
        ("ritonavir", issue("ritonavir 100 mg", ago(55), 30), TAKING),
        ("nsaid", issue("naproxen tablets", ago(20), 7), LAPSED),
        ("nsaid", issue("naproxen tablets", ago(50), 28), TAKING),
        ("aspirin", issue("aspirin tablets", ago(20), 7), TAKING),
    ],
)
def test_grace_is_for_long_term_drugs_and_a_course_lingers_5_days(drug, entry, state):
    assert history(entry, drug=drug).state is state


def route(code):
    return {"dosageInstruction": [{"route": concept(code)}]}


@pytest.mark.parametrize(
    ("drug", "name", "fields", "state"),
    [
        ("ketoconazole", "ketoconazole", route("6064005"), NEVER),
        ("ketoconazole", "ketoconazole", route("26643006"), TAKING),
        ("ketoconazole", "ketoconazole", {"sig": "Apply to the scalp"}, NEVER),
        ("ketoconazole", "ketoconazole 2%", {}, NEVER),
        ("ketoconazole", "ketoconazole shampoo", {}, NEVER),
        ("tacrolimus", "tacrolimus 0.1% ointment", {}, NEVER),
        ("tacrolimus", "Prograf 1 mg capsules", {}, TAKING),
        ("metronidazole", "metronidazole", route("Vaginal"), NEVER),
        ("metronidazole", "metronidazole 0.5% infusion", {}, TAKING),
        ("miconazole_oral", "Miconazole 20mg/g oromucosal gel", {"sig": "Apply"}, TAKING),
        ("miconazole_oral", "Miconazole 2% cream", {}, NEVER),
    ],
)
def test_only_systemic_forms_are_on_the_timeline(drug, name, fields, state):
    assert history(medicine(name, **fields), drug=drug).state is state


@pytest.mark.parametrize(
    ("entry", "state"),
    [
        (stated("completed", 2000), DOUBT),
        (stated("unknown", 2000), DOUBT),
        (stated(None, 2000), DOUBT),
        (stated("unknown", 2000, -9), DOUBT),
        (stated("completed", 2000, -9), TAKING),
        (stated("unknown", 2000, 31), LAPSED),
        (stated("completed", 2000, basedOn=[PLAN]), LAPSED),  # GP Connect's acute course
        (statement(APIXABAN, "completed", effectiveDateTime=ago(90)), LAPSED),
        (order(500, "completed", **bounded(500, None)), DOUBT),
        (order(20, "completed", **valid(20, None)), DOUBT),
        (order(500, "completed", **valid(500, None)), LAPSED),
        (order(200, "completed", **supply(refills=11)), DOUBT),
    ],
)
def test_a_finished_or_unknown_entry_with_an_open_period_is_a_sign_of_treatment(entry, state):
    assert history(entry).state is state


@pytest.mark.parametrize(
    ("entries", "state"),
    [
        ([dispense(60)], TAKING),
        ([dispense(61)], LAPSED),
        ([dispense(70) | {"daysSupply": {"value": 90, "unit": "Day(s)"}}], TAKING),
        ([dispense(5, status="cancelled")], NEVER),
        ([dispense(5, status="preparation")], NEVER),
        ([dispense(30, None)], TAKING),
        ([dispense(31, None)], DOUBT),
        ([dispense(121, None)], LAPSED),
        ([dispense(None)], DOUBT),
        ([dispense(None, authorizingPrescription=[PLAN])], NEVER),
        ([dispense(9, authorizingPrescription=[PLAN]), order(90, "stopped", id="plan")], STOPPED),
        ([dispense(9), order(90, "stopped")], TAKING),
        ([dispense(20), dispense(10, code=WARFARIN)], LAPSED),
        ([dispense(20), dispense(10, code=WARFARIN), dispense(40, code=WARFARIN)], TAKING),
        ([order(20), dispense(10, code=WARFARIN)], TAKING),
    ],
)
def test_a_drug_that_was_only_dispensed_is_being_taken(entries, state):
    assert history(*entries).state is state


@pytest.mark.parametrize(
    ("earlier", "began"),
    [
        ([], 10),
        ([order(375, "stopped"), order(740, "completed")], 740),
        ([order(900, "stopped")], 10),
        ([stopped(300, 17)], 300),
        ([stopped(300, 18)], 10),
        ([dispense(70), dispense(100), dispense(300)], 100),
        ([stated("not-taken", 12)], 10),
    ],
)
def test_a_renewal_is_not_a_new_start(earlier, began):
    assert history(order(10), *earlier).began.text == ago(began)


def test_the_dose_dates_from_its_last_change_and_a_bare_dispense_does_not_hide_it():
    found = history(
        order(400, "stopped", sig=TWICE),
        order(120, "stopped", sig="2 tablets twice daily"),
        order(60, "stopped", sig="2 tablets twice daily"),
        order(10, sig="2 tablets twice daily"),
        dispense(3),
    )
    assert (found.dose.each_mg, found.dose.per_day) == (10, 2)
    assert (found.began.text, found.dose_began.text) == (ago(400), ago(120))


@pytest.mark.parametrize(
    ("entries", "ran_out"),
    [
        ([order(300, intent="plan"), issue(APIXABAN, ago(270), 28)], 242),
        ([order(300), dispense(200), dispense(100)], 70),
        ([order(80), dispense(200)], 80),
        ([order(80), issue(APIXABAN, ago(270), 28)], None),
        ([order(300), dispense(100, None)], None),
        ([order(300)], None),
    ],
)
def test_when_the_last_supply_ran_out(entries, ran_out):
    found = history(*entries)
    assert found.state is TAKING
    assert found.supply_ran_out == (ran_out and TODAY.toordinal() - ran_out)


def test_an_entry_sent_twice_is_shown_once():
    stop = order(9, "stopped")
    found = history(stop, stop)
    assert (len(found.entries), found.other_entries(9)) == (1, ())


def test_the_timeline_is_shown_as_evidence():
    entries = stated("active", 2000), stated("stopped", 2000, 900), dispense(5, code=WARFARIN)
    found = Chart(record_of(*entries), TODAY)["anticoagulant"]
    assert [entry.note for entry in found.evidence] == ["dispensed"]
    assert {entry.note for entry in found.set_aside} == {
        f"stopped on {ago(900)}",
        f"listed as active, then recorded as stopped on {ago(900)}",
    }
