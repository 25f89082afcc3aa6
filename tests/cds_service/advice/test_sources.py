"""What an assessment reads, from the record and the site, and what it reports as left out."""

from dataclasses import replace
from types import SimpleNamespace

import pytest

from cds_service.advice import assess
from cds_service.advice.scoring import predictors_of
from cds_service.advice.services import RULES
from cds_service.advice.site import Site
from fhir_mapping.record import Record
from scores.catalogue import BY_ID
from tests.clinical import HAS_AF
from tests.records import TODAY, assessed, observation, patient


def test_each_rule_asks_for_the_searches_that_it_rests_on():
    assert {"kidney", "body", "medicationRequests"} < RULES["dose-too-high"].searches
    assert "allergies" in RULES["anticoagulant-allergy"].searches
    assert RULES["doac-with-mechanical-valve"].searches.isdisjoint({"kidney", "allergies"})


@pytest.mark.parametrize(
    ("code", "searches"),
    [("2160-0", {"kidney"}), ("9318-7", {"urine"}), ("9830-1", {"lipids"})],
)
def test_an_unusable_result_is_reported_with_its_own_search_only(code, searches):
    found = assessed(observation(code, 5, "furlongs"))
    assert [gap[:8] for gap in found.gaps(frozenset(searches))] == ["Left out"]
    assert found.gaps(frozenset({"liver"})) == []


def test_a_score_needs_the_age_and_its_conditions_of_entry_too():
    assert {"age", "copd"} < set(predictors_of(BY_ID["haroon_2015"]))


def test_a_sites_own_model_is_scored_beside_the_published_ones():
    scores = assessed(
        patient(75), HAS_AF, local_models=(replace(BY_ID["chads2"], id="ours"),)
    ).scores
    assert (scores["ours"].value, scores["cha2ds2_vasc"].value) == (1, 2)


def test_deprivation_is_looked_up_only_if_the_patient_was_read():
    table = SimpleNamespace(lookup=lambda postcode, areas: 2.5)
    assert assessed(townsend=table).chart.townsend == 2.5
    assert assess(Record("p1", []), TODAY, Site(townsend=table)).chart.townsend is None
