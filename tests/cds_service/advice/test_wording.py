import pytest

from cds_service.advice import assess, wording
from fhir_mapping.record import Record
from fhir_mapping.values import Basis, Value
from scores.catalogue import BY_ID
from scores.model import Result, Status
from tests.records import AF, TODAY, assessed, concept, condition, patient, predictor


@pytest.mark.parametrize(
    ("percent", "text"),
    [
        (0.95, "1 in 100"),
        (0.94, "fewer than 1 in 100 (0.9%)"),
        (0.1, "fewer than 1 in 100 (0.1%)"),
        (0.04, "fewer than 1 in 100 (0.04%)"),
    ],
)
def test_a_risk_in_100(percent, text):
    assert wording.in_100(percent) == text


@pytest.mark.parametrize(
    ("score", "value", "span", "text"),
    [
        ("chads2", None, None, "does not apply"),
        ("chads2", None, (3, 5), "3–5"),
        ("chads2", 3, (3, 5), "3 (3–5)"),
        ("haroon_2015", 2.456, None, "2.46"),
        ("qstroke", 27.31, (21, 35.2), "27.3% (21.0–35.2%)"),
        ("targetcopd", 1, None, "1%"),
        ("targetcopd", 30, None, "30%"),
        ("targetcopd", 30.1, (30.1, 50), "over 30%"),
        ("targetcopd", None, (0.99, 5), "under 1% to 5%"),
    ],
)
def test_a_result_shows_no_more_than_is_known(score, value, span, text):
    assert wording.result_text(BY_ID[score], Result(Status.ESTIMATED, value, span)) == text


@pytest.mark.parametrize(
    ("name", "value", "basis", "text"),
    [
        ("lvef", None, Basis.UNKNOWN, "unknown"),
        ("lvef", None, Basis.ABSENT, "not recorded"),
        ("lvef", 35, Basis.RECORDED, "35%"),
        ("weight", 61.24, Basis.RECORDED, "61.2 kg"),
        ("diabetes", True, Basis.RECORDED, "yes"),
        ("diabetes", False, Basis.ABSENT, "no"),
    ],
)
def test_a_value_in_words(name, value, basis, text):
    assert wording.value_text(name, Value(value, basis)) == text


def test_names_and_abbreviations_keep_their_capitals_within_a_sentence():
    names = map(wording.named, ("townsend", "child_pugh_class", "copd", "diabetes"))
    assert [*names] == ["Townsend deprivation score", "Child-Pugh class", "COPD", "diabetes"]


def test_evidence_is_the_newest_entry_with_its_status():
    entries = (
        condition(concept(AF, display="AF"), "2019"),
        condition(concept(AF, display="Past AF"), "2021", clinicalStatus="resolved"),
    )
    evidence = predictor("atrial_fibrillation", *entries).evidence
    assert wording.cited_first(evidence) == "Past AF (2021, resolved)"
    assert wording.cited_first(()) == "entered by hand"


def test_a_patient_is_named_as_far_as_the_record_allows():
    name, number = (
        [{"given": ["Ann"], "family": "Lee"}],
        [{"value": "123", "type": {"text": "MRN"}}],
    )
    people = (patient(70, "female", name=name, identifier=number), patient(), patient(None, None))
    assert [wording.who(assessed(person).chart) for person in people] == [
        "Ann Lee, 70, female (123)",
        "Unnamed patient, 70, male (p1)",
        "Unnamed patient, age unknown, sex unknown (p1)",
    ]
    assert wording.who(assess(Record("p1", []), TODAY).chart).endswith("sex unknown (p1)")
