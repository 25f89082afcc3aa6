"""Age, sex, death and ethnicity, and whose a resource is."""

import pytest

from tests.records import (
    AF,
    STROKE,
    assessed,
    concept,
    condition,
    patient,
    predictor,
    record_of,
)

US_CORE = "http://hl7.org/fhir/us/core/StructureDefinition/us-core-"


@pytest.mark.parametrize(
    ("born", "age", "could_be"),
    [
        ("1961-06-01", 65, ()),  # a birthday on the as-of date
        ("1961-06-02", 64, ()),
        ("1961-05", 65, ()),
        ("1961-07", 64, ()),
        ("1961-06", None, (64, 65)),
        ("1961", None, (64, 65)),
        ("1960-02-29", 66, ()),
        ("1961-06-01T23:30:00-08:00", 65, ()),
        (None, None, (18, 110)),
        ("2101-04-02", None, (18, 110)),  # shifted, as in one hospital's export
        ("0001-01-01", None, (18, 110)),
        ("01/06/1961", None, (18, 110)),
    ],
)
def test_age_is_in_completed_years_over_the_whole_span_of_the_date(born, age, could_be):
    found = predictor("age", patient(birthDate=born))
    assert (found.value, found.options) == (age, could_be)


def test_a_birth_date_that_cannot_be_read_is_reported():
    assert "birth date" in assessed(patient(birthDate="01/06/1961")).gaps()[0]


def test_an_extension_in_place_of_the_birth_date_leaves_age_unknown():
    masked = {"extension": [{"url": "data-absent-reason", "valueCode": "masked"}]}
    assert predictor("age", patient(None, _birthDate=masked)).basis == "unknown"


@pytest.mark.parametrize(
    ("gender", "birth_sex", "female"),
    [
        ("female", None, True),
        ("male", None, False),
        ("male", "F", True),
        ("female", "M", False),
        ("female", "UNK", True),
        ("other", None, None),
        ("unknown", None, None),
        (None, None, None),
    ],
)
def test_sex_is_birth_sex_else_gender(gender, birth_sex, female):
    extension = [{"url": f"{US_CORE}birthsex", "valueCode": birth_sex}] if birth_sex else None
    assert predictor("female", patient(gender=gender, extension=extension)).value is female


@pytest.mark.parametrize(
    ("fields", "dead"),
    [
        ({}, False),
        ({"deceasedBoolean": False}, False),
        ({"deceasedBoolean": True}, True),
        ({"deceasedDateTime": "2026-06-01"}, True),
        ({"deceasedDateTime": "2026-06-02"}, False),
        ({"deceasedDateTime": "last spring"}, True),
    ],
)
def test_death_counts_from_its_date(fields, dead):
    assert predictor("deceased", patient(**fields)).value is dead


def test_a_detailed_race_is_read_and_an_unrecorded_one_is_the_reference_group():
    coding = concept("2029-7", "urn:oid:2.16.840.1.113883.6.238")["coding"][0]
    race = {"url": f"{US_CORE}race", "extension": [{"url": "detailed", "valueCoding": coding}]}
    assert predictor("ethnicity", patient(extension=[race])).value == "indian"
    unrecorded = predictor("ethnicity")
    assert (unrecorded.value, unrecorded.basis) == ("white_or_unrecorded", "assumed")


@pytest.mark.parametrize(
    ("subject", "counts"),
    [
        ("Patient/p1", True),
        ("https://ehr.example/fhir/Patient/p1", True),
        ("Patient/p1/_history/3", True),
        ("urn:uuid:p1", True),
        (None, True),
        ("Patient/p2", False),
        ("Patient/p11", False),
        ("Group/p1", False),
    ],
)
def test_a_resource_about_somebody_else_is_never_used(subject, counts):
    stroke = condition(STROKE, subject=subject and {"reference": subject})
    assert predictor("stroke", condition(AF), stroke).value is counts


def test_a_record_in_which_everything_names_another_id_is_unknown_not_empty():
    stray = condition(AF, subject={"reference": "Patient/mrn-7"})
    assert predictor("atrial_fibrillation", stray).value is None


def test_two_people_with_one_id_are_not_mixed():
    record = record_of(patient(70), patient(41, "female"), condition(AF))
    assert not record.facts
    assert "Different people" in record.gaps[0].text


@pytest.mark.parametrize("order", [1, -1])
def test_a_death_in_either_copy_of_a_patient_stands(order):
    copies = [patient(), patient(deceasedBoolean=True)][::order]
    assert predictor("deceased", *copies).value is True


def test_a_record_that_was_merged_into_another_is_incomplete():
    link = [{"type": "replaced-by", "other": {"reference": "Patient/p2"}}]
    chart = assessed(patient(gender=None, link=link), condition(AF)).chart
    assert (chart["female"].value, chart["anticoagulant"].value) == (None, None)
