"""What counts as known on the index date, and how follow-up ends."""

import json
from datetime import date, timedelta

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cds_service.advice.site import Site
from cds_service.research.follow import Ending, Exclusion, Period
from cds_service.research.rewind import rewind
from cds_service.research.studies import Patients
from cds_service.research.subjects import subject_of
from fhir_mapping.chart import Chart
from fhir_mapping.decoding import decode
from fhir_mapping.predictors import PREDICTORS
from fhir_mapping.reader import Reader
from fhir_mapping.record import Record
from fhir_mapping.terminology import default_terminology
from scores.stroke.framingham_af import STROKE as FRAMINGHAM_AF
from tests import records as r
from tests.cds_service.research.export import SINUSITIS

INDEX = date(2020, 1, 1)
LISINOPRIL, HISTORY_OF_STROKE, FEV1_FVC = "314076", "Z86.73", "19926-5"


def on(days):
    return (INDEX + timedelta(days)).isoformat()


def record(*resources, last_seen=4000):
    person = [] if any(e["resourceType"] == "Patient" for e in resources) else [r.patient()]
    visits = [r.condition(SINUSITIS, on(day)) for day in (-4000, min(last_seen, 2000))]
    reader = Reader(default_terminology(), entry_dates=True)
    reader.add(decode(json.dumps(r.bundle(*person, *visits, *resources)).encode()))
    return Record("p1", reader.items["p1"])


def known(*resources):
    return Chart(rewind(record(*resources), INDEX).record, INDEX)


def subject(*resources, years=5, until=None, **options):
    period = Period(INDEX, years, until)
    return subject_of(record(*resources, **options), Site(), period)


def order(code, status, start, end=None, **fields):
    period = {"validityPeriod": {"end": on(end)}} if end is not None else None
    return r.medicine(code, status, on(start), dispenseRequest=period, **fields)


def statement(code, start, asserted):
    return r.resource(
        "MedicationStatement",
        status="active",
        medicationCodeableConcept=r.concept(code, r.RXNORM),
        effectivePeriod={"start": on(start)},
        dateAsserted=on(asserted),
    )


@st.composite
def later_entry(draw):
    """Written after the index date, about something that happened before or after it."""
    written = draw(st.integers(1, 2000))
    happened = draw(st.integers(-1000, written))
    diagnoses = [r.AF, r.STROKE, r.TIA, r.DIABETES, r.HEART_FAILURE, r.COPD, r.DYSPNOEA, r.SMOKER]
    diagnosis = draw(st.sampled_from(diagnoses))
    drug = draw(st.sampled_from([r.WARFARIN, LISINOPRIL, "salbutamol", "amoxicillin"]))
    status = draw(st.sampled_from(["active", "stopped", "completed", "on-hold"]))
    entries = [
        r.condition(diagnosis, on(happened), recordedDate=on(written)),
        r.condition(diagnosis, None, recordedDate=on(written)),
        r.observation("8480-6", 190, "mm[Hg]", on(happened), issued=on(written) + "T09:00:00Z"),
        r.creatinine(4, on(happened)) | {"issued": on(written)},
        r.smoking(r.SMOKER, on(happened)) | {"issued": on(written)},
        r.procedure("232717009", on(written)),
        order(drug, status, written),
        statement(drug, happened, written),
    ]
    return draw(st.sampled_from(entries))


@settings(derandomize=True, deadline=None, max_examples=60, database=None)
@given(
    later=st.lists(later_entry(), max_size=6),
    status=st.sampled_from(["active", "stopped", "completed", "on-hold"]),
    end=st.none() | st.integers(1, 2000),
    resolved=st.booleans(),
    died=st.booleans(),
)
def test_nothing_recorded_after_the_index_date_changes_a_predictor(
    later, status, end, resolved, died
):
    hypertension = r.condition(r.HYPERTENSION, on(-900))
    pressure = r.observation("8480-6", 140, "mm[Hg]", on(-1200))
    then = known(hypertension, pressure, order(LISINOPRIL, "active", -800, id="m"))
    over = {
        "clinicalStatus": r.concept_of("condition-clinical", "resolved"),
        "abatementDateTime": on(9),
    }
    now = known(
        r.patient(deceasedDateTime=on(2001) if died else None),
        hypertension | (over if resolved else {}),
        pressure,
        order(LISINOPRIL, status, -800, end, id="m"),
        *later,
    )
    assert then["treated_hypertension"].value
    assert {name: now[name] for name in PREDICTORS} == {name: then[name] for name in PREDICTORS}


@pytest.mark.parametrize(("recorded", "counts"), [(0, True), (1, False)])
def test_an_early_onset_is_known_only_once_it_is_recorded(recorded, counts):
    diabetes = r.condition(r.DIABETES, on(-700), recordedDate=on(recorded))
    assert known(diabetes)["diabetes"].value is counts
    assert subject(diabetes).recorded_later == (not counts)


@pytest.mark.parametrize("onset", [None, "2020"])
def test_a_diagnosis_that_cannot_be_placed_is_left_out_and_counted_once(onset):
    diabetes = r.condition(r.DIABETES, onset)
    assert known(diabetes)["diabetes"].value is False
    assert subject(diabetes, diabetes).undated == 1


def test_ethnicity_needs_no_date():
    coding = {"system": "urn:oid:2.16.840.1.113883.6.238", "code": "2034-7"}
    race = {
        "url": "http://hl7.org/fhir/us/core/StructureDefinition/us-core-race",
        "extension": [{"url": "detailed", "valueCoding": coding}],
    }
    assert known(r.patient(extension=[race]))["ethnicity"].value == "chinese"
    assert subject(r.patient(extension=[race])).undated == 0


def test_a_year_of_birth_is_enough():
    assert known(r.patient(birthDate="1950"))["age"].value == 69


def test_the_time_inputs_run_from_the_first_af_and_the_last_stroke():
    chart = known(
        *(r.condition(r.AF, on(day)) for day in (-1461, -10)),
        *(r.condition(r.STROKE, on(day)) for day in (-2922, -731, 5)),
        r.condition(HISTORY_OF_STROKE, on(-3), r.ICD10CM),
    )
    assert chart["years_since_af"].value == 4
    assert chart["years_since_stroke"].value == pytest.approx(2, abs=0.01)
    assert known()["years_since_af"].value == known()["years_since_stroke"].value == 0


@pytest.mark.parametrize(
    ("medicine", "excluded"),
    [
        (order(r.WARFARIN, "active", -900), True),
        (order(r.WARFARIN, "stopped", -900, 30), True),
        (order(r.WARFARIN, "stopped", -900), True),
        (order(r.WARFARIN, "stopped", -900, -1), False),
        (r.medicine(r.WARFARIN, on=None), True),
        (statement(r.WARFARIN, -100, 100), True),
        (r.issue(r.WARFARIN, on(-58)), True),  # 28 days' supply, and 30 days' grace
        (r.issue(r.WARFARIN, on(-59)), False),
        (order(r.WARFARIN, "completed", -30, category=[{"coding": [{"code": "inpatient"}]}]), True),
        (
            order(r.WARFARIN, "completed", -31, category=[{"coding": [{"code": "inpatient"}]}]),
            False,
        ),
        (order("rivaroxaban 2.5 mg tablet", "active", -10), False),
    ],
)
def test_anyone_who_may_have_been_anticoagulated_is_left_out_of_the_stroke_study(
    medicine, excluded
):
    found = subject(medicine)
    assert (found.stroke is Exclusion.ANTICOAGULATED) is excluded
    assert found.copd == (1826, Ending.HORIZON)


@pytest.mark.parametrize(
    ("resources", "course"),
    [
        ([], (1826, Ending.HORIZON)),
        ([r.condition(r.TIA, on(1)), r.condition(r.STROKE, on(50))], (1, Ending.EVENT)),
        ([r.condition(r.STROKE, on(1826))], (1826, Ending.EVENT)),
        ([r.condition(r.STROKE, on(1827))], (1826, Ending.HORIZON)),
        ([r.condition(r.STROKE, on(0))], (1826, Ending.HORIZON)),
        ([r.condition(r.STROKE, None, recordedDate=on(7))], (7, Ending.EVENT)),
        ([r.condition(r.STROKE, on(-400), recordedDate=on(7))], (1826, Ending.HORIZON)),
        ([r.condition(r.STROKE, on(7), verificationStatus="provisional")], (1826, Ending.HORIZON)),
        ([r.condition(HISTORY_OF_STROKE, on(7), r.ICD10CM)], (1826, Ending.HORIZON)),
        ([r.condition(r.STROKE, on(day)) for day in (-8, 20)], (1826, Ending.HORIZON)),
        ([r.condition(r.STROKE, on(day)) for day in (-8, 21)], (21, Ending.EVENT)),
        (
            [order(r.WARFARIN, "stopped", 9), r.condition(r.STROKE, on(10))],
            (9, Ending.ANTICOAGULATED),
        ),
        ([order(r.WARFARIN, "active", 10), r.condition(r.STROKE, on(10))], (10, Ending.EVENT)),
        ([r.patient(deceasedDateTime=on(10))], (10, Ending.DIED)),
        ([r.patient(deceasedDateTime=on(10)), r.condition(r.STROKE, on(10))], (10, Ending.EVENT)),
        ([r.patient(deceasedDateTime=on(0))], Exclusion.DEAD),
        ([r.patient(birthDate="2002-01-02")], Exclusion.CHILD),
        ([r.patient(birthDate="2021-01-01")], Exclusion.CHILD),
        ([r.patient(gender="unknown")], Exclusion.AGE_OR_SEX),
        ([r.condition(r.STROKE) | {"code": 5}], Exclusion.UNREADABLE),
    ],
)
def test_follow_up_to_stroke(resources, course):
    assert subject(*resources).stroke == course


@pytest.mark.parametrize(
    ("earlier", "later", "is_event"),
    [
        (r.condition(r.STROKE, on(-900)), {}, False),
        (r.condition(r.STROKE, on(-900)), {"recordedDate": on(90) + "T09:00:00Z"}, False),
        (r.condition(HISTORY_OF_STROKE, on(-900), r.ICD10CM), {}, False),
        (r.condition(r.TIA, on(-900)), {}, True),
        (r.condition(r.STROKE, on(-900)), {"on": on(90), "recordedDate": on(92)}, True),
        (
            r.condition(r.STROKE, on(-900)),
            dict.fromkeys(["on", "recordedDate"], on(90) + "T09:00:00Z"),
            True,
        ),
    ],
)
def test_a_recurrence_needs_an_onset_of_its_own(earlier, later, is_event):
    found = subject(earlier, r.condition(r.STROKE, **{"on": None, "recordedDate": on(90)} | later))
    assert found.stroke == ((90, Ending.EVENT) if is_event else (1826, Ending.HORIZON))
    assert found.recoded is not is_event


@pytest.mark.parametrize(("coded", "ending"), [(38, Ending.EVENT), (39, Ending.DIED)])
def test_a_stroke_coded_soon_after_death_happened_by_then(coded, ending):
    stroke = r.condition(r.STROKE, None, recordedDate=on(coded))
    assert subject(r.patient(deceasedDateTime=on(10)), stroke).stroke == (10, ending)


def test_a_record_ends_at_its_last_entry_whatever_the_code():
    assert subject(last_seen=300).stroke == (300, Ending.RECORD_ENDED)
    assert subject(last_seen=0).stroke is Exclusion.NOT_SEEN_AGAIN
    assert subject(r.patient(deceasedBoolean=True), last_seen=300).stroke == (300, Ending.DIED)


def test_a_stated_end_of_follow_up_replaces_the_last_entry():
    until = INDEX + timedelta(900)
    assert subject(last_seen=0, until=until).stroke == (900, Ending.RECORD_ENDED)
    assert subject(r.condition(r.STROKE, on(901)), until=until).stroke == (900, Ending.RECORD_ENDED)


def test_someone_first_seen_after_the_index_date_was_not_a_patient_then():
    period = Period(date(2000, 1, 1), 5)
    late = record(r.condition(r.DIABETES, "1990-01-01", recordedDate=on(0)))
    assert subject_of(late, Site(), period).stroke is Exclusion.NOT_YET_SEEN


@pytest.mark.parametrize(
    ("resources", "course"),
    [
        ([r.condition(r.COPD, on(40))], (40, Ending.EVENT)),
        (
            [r.observation(FEV1_FVC, 69, "%", on(30)), r.condition(r.COPD, on(40))],
            (30, Ending.EVENT),
        ),
        ([r.observation(FEV1_FVC, 70, "%", on(30))], (1826, Ending.HORIZON)),
        ([r.observation(FEV1_FVC, 70, "%", on(30), comparator="<")], (30, Ending.EVENT)),
        ([r.observation(FEV1_FVC, 60, "%", on(-3000))], Exclusion.KNOWN_COPD),
        ([r.condition(r.COPD, on(-9), recordedDate=on(40))], Exclusion.KNOWN_COPD),
        ([r.condition(r.COPD, None)], Exclusion.KNOWN_COPD),
    ],
)
def test_follow_up_to_copd(resources, course):
    assert subject(*resources).copd == course


def test_risks_are_given_at_the_horizon():
    af = r.condition(r.AF, on(-30))

    def risks(years):
        patients = Patients.of([subject(af, years=years)], Site(), Period(INDEX, years))
        return {name: column.values[0] for name, column in patients.scores.items()}

    five, ten = risks(5), risks(10)
    chart = known(af)
    published = FRAMINGHAM_AF.formula(
        **{k: chart[p].value for k, p in FRAMINGHAM_AF.predictors.items()}
    )
    assert five["framingham_af_stroke"] == published
    assert ten["framingham_af_stroke"] == pytest.approx(2 * published - published**2 / 100)
    assert np.all(np.diff([risks(1)["qstroke"], five["qstroke"], ten["qstroke"]]) > 1)
    assert risks(2)["framingham_1991"] == pytest.approx(risks(4)["framingham_1991"] / 2, rel=0.01)
    assert five["targetcopd"] == ten["targetcopd"]
