"""A hospital's records, in which only the Encounters are dated."""

import json

import pytest

from cds_service.advice.site import Site
from cds_service.research.follow import Ending, Exclusion, Period
from cds_service.research.rewind import rewind
from cds_service.research.subjects import subject_of
from fhir_mapping.chart import Chart
from fhir_mapping.decoding import decode
from fhir_mapping.predictors import PREDICTORS
from fhir_mapping.reader import Reader
from fhir_mapping.record import Record
from fhir_mapping.terminology import default_terminology
from tests import records as r
from tests.cds_service.research.running import report_in, study
from tests.cds_service.research.test_subjects import INDEX, on


def visit(start, end, *codes, setting="IMP", status="finished"):
    """An Encounter, and the undated diagnoses that were coded for it."""
    period = {"start": f"{on(start)}T08:00:00-05:00", "end": f"{on(end)}T17:00:00-05:00"}
    found = r.resource("Encounter", status=status, period=period, **{"class": {"code": setting}})
    link = {"reference": f"Encounter/{found['id']}"}
    coded = [r.condition(c, None, category="encounter-diagnosis", encounter=link) for c in codes]
    return [found, *coded]


def record(*resources):
    reader = Reader(default_terminology(), entry_dates=True)
    whole = r.bundle(r.patient(), *visit(-2000, -1998), *resources)
    reader.add(decode(json.dumps(whole).encode()))
    return Record("p1", reader.items["p1"])


def known(*resources):
    return Chart(rewind(record(*resources), INDEX).record, INDEX)


def subject(*resources):
    return subject_of(record(*resources), Site(), Period(INDEX, 5))


@pytest.mark.parametrize(
    ("start", "end", "has_af"),
    [(-9, -1, True), (-9, 0, True), (-9, 1, False), (-200, 30, False), (400, 405, False)],
)
def test_a_stays_diagnosis_is_known_from_discharge(start, end, has_af):
    past = rewind(record(*visit(start, end, r.AF)), INDEX)
    assert Chart(past.record, INDEX)["atrial_fibrillation"].value is has_af
    assert (past.undated, past.recorded_later) == (0, start < 0 < end)


def test_only_the_visits_that_had_begun_are_kept_and_none_shows_a_later_end():
    past = rewind(record(*visit(-3, 4), *visit(10, 12)), INDEX).record
    assert [(v.start[:10], v.end and v.end[:10]) for v in past.visits.values()] == [
        (on(-2000), on(-1998)),
        (on(-3), None),
    ]


def test_a_later_entry_neither_hides_an_orders_reason_nor_makes_a_stroke_a_repeat():
    order = r.medicine("metoprolol", on=on(-30), reasonCode=[r.concept(r.AF, r.SNOMED)])
    then = [order, *visit(-10, -10, r.STROKE, setting="AMB")]
    later = [r.condition(code, on(-900), recordedDate=on(50)) for code in (r.AF, r.STROKE)]
    before, after = known(*then), known(*then, *later)
    assert before["atrial_fibrillation"].value is True
    assert [name for name in PREDICTORS if before[name] != after[name]] == []


def test_an_order_from_a_stay_that_had_ended_is_over_if_it_has_a_period_and_else_in_doubt():
    (stay,) = visit(-20, -15)
    link = {"reference": f"Encounter/{stay['id']}"}
    order = r.medicine(r.WARFARIN, "completed", on(-19), encounter=link)
    period = {"dispenseRequest": {"validityPeriod": {"start": on(-19), "end": on(-15)}}}
    assert known(stay, order | period)["anticoagulant"].value is False
    assert known(stay, order)["anticoagulant"].value is None
    assert known(order)["anticoagulant"].value is True


@pytest.mark.parametrize(
    ("status", "course"),
    [("finished", (700, Ending.RECORD_ENDED)), ("cancelled", Exclusion.NOT_SEEN_AGAIN)],
)
def test_a_visit_that_took_place_shows_that_the_patient_was_still_followed(status, course):
    assert subject(*visit(695, 700, status=status)).stroke == course


def test_an_event_counts_from_admission_and_so_before_the_anticoagulant_begun_for_it():
    found = subject(*visit(300, 320, r.STROKE, r.COPD), r.medicine(r.WARFARIN, on=on(302)))
    assert found.stroke == found.copd == (300, Ending.EVENT)


@pytest.mark.parametrize(
    "earlier", [visit(-400, -390, r.STROKE), [r.condition("Z86.73", on(-400), r.ICD10CM)]]
)
@pytest.mark.parametrize(
    ("setting", "ending"),
    [("AMB", Ending.RECORD_ENDED), ("IMP", Ending.EVENT), ("EMER", Ending.EVENT)],
)
def test_a_stroke_coded_again_is_new_in_hospital_and_not_at_a_clinic(earlier, setting, ending):
    found = subject(*earlier, *visit(200, 200, r.STROKE, setting=setting))
    assert (found.stroke, found.recoded) == ((200, ending), ending is not Ending.EVENT)


def test_a_first_stroke_counts_wherever_it_is_coded():
    assert subject(*visit(200, 200, r.STROKE, setting="AMB")).stroke == (200, Ending.EVENT)


def test_evaluate_reads_an_exports_encounters(tmp_path):
    (export := tmp_path / "export").mkdir()
    care = [r.medicine("metoprolol", on=on(-49)), r.creatinine(1, on(-49))]
    for each in [r.patient(), *care, *visit(-50, -45, r.AF), *visit(365, 370, r.STROKE)]:
        with (export / f"{each['resourceType']}.ndjson").open("a") as file:
            print(json.dumps(each), file=file)
    study("evaluate", export, tmp_path / "out", index=INDEX)
    report = report_in(tmp_path / "out")
    with_af = report["studies"][0]
    assert (with_af["patients"], with_af["events"], report["undated_diagnoses"]) == (1, 1, 0)
