"""What each piece of advice asks to have read, and what it reports as left out."""

import pytest

from cds_service.advice import anticoagulation, copd, explanation, orders, safety
from fhir_mapping.needs import searches_for
from tests.records import assessed, observation

# A heparin's dose is judged by weight, and INRs are signs of treatment.
BASICS = "conditions procedures medicationRequests medicationStatements body blood"


@pytest.mark.parametrize(
    ("module", "searches"),
    [
        (anticoagulation, f"patient {BASICS}"),
        (explanation, f"allergies {BASICS}"),
        (safety, f"patient allergies kidney {BASICS}"),
        (orders, f"patient allergies kidney {BASICS}"),
        (
            copd,
            "patient conditions procedures medicationRequests medicationStatements lungs smoking",
        ),
    ],
    ids=lambda each: getattr(each, "__name__", ""),
)
def test_each_rule_asks_for_the_searches_that_it_rests_on(module, searches):
    assert searches_for(module.READS) == set(searches.split())


@pytest.mark.parametrize(
    ("code", "searches"),
    [("2160-0", {"kidney"}), ("9318-7", {"urine"}), ("9830-1", {"lipids"})],
)
def test_an_unusable_result_is_reported_with_its_own_search_only(code, searches):
    found = assessed(observation(code, 5, "furlongs"))
    assert [gap[:8] for gap in found.gaps(frozenset(searches))] == ["Left out"]
    assert found.gaps(frozenset({"liver"})) == []
