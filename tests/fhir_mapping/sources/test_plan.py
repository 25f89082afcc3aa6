"""A record fetched by the plan gives what the whole record would, however the server behaves."""

import random
from dataclasses import replace
from urllib.parse import quote

import pytest

from cds_service.advice.site import Site
from cds_service.fire import SERVERS, Behaviour, fhir_server
from fhir_mapping.chart import Chart
from fhir_mapping.client import limits
from fhir_mapping.client.limits import Feature
from fhir_mapping.client.rest import FhirClient
from fhir_mapping.facts.units import MEASURES
from fhir_mapping.predictors import PREDICTORS
from fhir_mapping.searches import OBSERVATIONS
from fhir_mapping.sources.plan import first_queries
from fhir_mapping.sources.search_codes import concepts_in
from fhir_mapping.sources.server import fetch_record
from fhir_mapping.terminology import default_terminology
from tests.fhir_mapping.random_records import DRUGS, random_record
from tests.records import (
    AF,
    LOINC,
    STROKE,
    TODAY,
    WARFARIN,
    ago,
    concept,
    condition,
    creatinine,
    medicine,
    observation,
    patient,
    record_of,
    resource,
    weight,
)

TERMINOLOGY = default_terminology()
SMALL_PAGES = Behaviour(page=10, largest_page=10)
BEHAVIOURS = {
    "ordinary": Behaviour(),
    "small pages": SMALL_PAGES,
    "small pages, newest first": replace(SMALL_PAGES, newest_first=True, ignores=("_sort",)),
    **{
        f"{does} {name}": replace(SMALL_PAGES, **{does: (name,)})
        for does in ("refuses", "ignores")
        for name in ("_sort", "_count", "date", "combo-code", "_include", "authoredon")
    },
    "demands intent": SERVERS["demands-intent"],
}


@pytest.fixture(autouse=True)
def nothing_remembered():
    """The system may give a test the port that an earlier one had."""
    limits._lacking.clear()


def fetched(server, **site):
    return fetch_record(FhirClient(server.url, None, 30), "p1", Site(**site).source, TODAY)


def serving(resources, behaviour="ordinary"):
    return fhir_server(resources, behaviour, delay=False)


def values(record):
    """Evidence is compared by reference, as the server writes the same JSON differently."""
    chart = Chart(record, TODAY)
    return {
        name: (v.value, v.basis, v.options, [f.reference for f in v.evidence + v.set_aside])
        for name, v in ((name, chart[name]) for name in PREDICTORS)
    }


def long_record(seed):
    """Every measure that we read, some often and some seldom, over twelve years."""
    chance = random.Random(seed)
    found = [each for each in random_record(seed) if "Medication/lost" not in str(each)]
    # A result dated "2026" ties with every later one, but a server sorts it as of January.
    found = [each for each in found if each.get("effectiveDateTime") not in ("2026", "2026-01")]
    for measure in MEASURES.values():
        code = TERMINOLOGY.codes(measure.concept)[0]
        unit = next((unit for unit, factor in measure.factors.items() if factor == 1), None)
        least, most = measure.possible
        for _ in range(chance.choice([0, 1, 4, 30])):
            on = ago(chance.randint(0, chance.choice([200, 700, 4400])))
            value = round(chance.uniform(least, least + (most - least) / 4), 1)
            spoilt = chance.random() < 0.1
            system = TERMINOLOGY.uri(code.system)
            found.append(observation(code.code, value, "ell" if spoilt else unit, on, system))
    for _ in range(chance.choice([5, 60])):
        status = chance.choice(["completed", "stopped"])
        found.append(medicine(chance.choice(DRUGS), status, ago(chance.randint(0, 4400))))
    return found + [medicine(WARFARIN, on=ago(500))] * (seed % 2)


@pytest.mark.parametrize(("seed", "name"), [*enumerate([*BEHAVIOURS, *["small pages"] * 10])])
def test_every_predictor_is_the_same_as_on_the_whole_record(seed, name):
    """If this fails for a new predictor, it reads more than its `needs` declare."""
    resources = long_record(seed)
    with serving(resources, BEHAVIOURS[name]) as server:
        record = fetched(server)
    whole = record_of(*resources)
    assert record.incomplete == whole.incomplete
    assert values(record) == values(whole)


def test_a_need_names_a_concept_that_its_predictor_s_searches_find():
    for predictor in PREDICTORS.values():
        found = set().union(*map(concepts_in, predictor.sources & OBSERVATIONS))
        assert {need.concept for need in predictor.needs} <= found, predictor.id


ROUTINE = (weight(70), observation("718-7", 13, "g/dL"))
"""Without these, recent results of every kind are read, in case their codes are malformed."""


def creatinines(number):
    return [creatinine(1 + day / 1000, ago(day)) for day in range(10, 10 + number)]


def test_older_pages_are_not_fetched_once_the_latest_result_is_in():
    with serving([patient(), *creatinines(900), *ROUTINE]) as server:
        record = fetched(server)
    assert (Chart(record, TODAY)["creatinine"].value, record.incomplete) == (1.01, frozenset())
    assert sum(fetch.resources for fetch in server.fetches) <= 103


def test_a_refused_parameter_is_not_sent_to_that_server_again():
    with serving([patient(), *creatinines(5)], "refuses-sort") as server:
        fetched(server)
        assert 400 in {fetch.status for fetch in server.fetches}
        server.fetches.clear()
        assert not fetched(server).incomplete
        assert 400 not in {fetch.status for fetch in server.fetches}
        assert limits.lacking(server.url, "Observation") == {Feature.SORT}
        assert limits.lacking(f"{server.url}/other", "Observation") == set()


def test_a_parameter_that_the_settings_rule_out_is_never_sent():
    with serving([patient(), *creatinines(5)]) as server:
        fetched(server, unsupported_parameters=frozenset({Feature.SORT, Feature.BARE_CODES}))
    queries = " ".join(fetch.query for fetch in server.fetches)
    assert "_sort" not in queries
    assert "http%3A%2F%2Floinc.org%7C2160-0" in queries


@pytest.mark.parametrize("lacking", [frozenset(), frozenset(Feature)], ids=["nothing", "all"])
def test_queries_are_encoded_and_under_2000_characters(lacking):
    for query in first_queries(OBSERVATIONS, TODAY):
        for url in query.urls("a b&" * 50, TERMINOLOGY, lacking):
            assert url == quote(url, safe="?=&,%")
            assert len(url) < 2000


@pytest.mark.parametrize(
    "latest",
    [
        observation("2160-0", 2.4, "mg/dL", ago(1), system="urn:oid:2.16.840.1.113883.6.1"),
        observation("2160-0", 2.4, "mg/dL", on=None, issued=f"{ago(1)}T09:00:00Z"),
        observation(
            "a local panel",
            on=ago(1),
            component=[
                {"code": concept("2160-0", LOINC), "valueQuantity": {"value": 2.4, "code": "mg/dL"}}
            ],
        ),
    ],
    ids=["LOINC by OID", "dated only by its issue", "a component"],
)
@pytest.mark.parametrize("older", [3, 300])
def test_a_live_search_finds_what_a_file_would(latest, older):
    with serving([patient(), latest, *creatinines(older), *ROUTINE]) as server:
        assert Chart(fetched(server), TODAY)["creatinine"].value == 2.4


def test_an_undated_order_is_not_lost_when_a_long_list_is_cut_into_slices():
    orders = [medicine("314076", "completed", ago(day)) for day in range(600)]
    with serving([patient(), *orders, medicine(WARFARIN, "stopped", on=None)]) as server:
        record = fetched(server)
    assert any("authoredon=ge" in fetch.query for fetch in server.fetches)
    assert Chart(record, TODAY)["past_anticoagulant"].value is True


@pytest.mark.parametrize(
    ("site", "found"),
    [
        ({}, False),
        ({"guideline": "nice-ng196"}, True),
        ({"coded_observations": True}, True),
        ({"guideline": "nice-ng196", "coded_observations": False}, False),
    ],
)
def test_diagnoses_coded_as_observations_are_fetched_in_the_uk_or_by_a_setting(site, found):
    with serving([patient(), observation(concept(AF)), *creatinines(3), *ROUTINE]) as server:
        assert Chart(fetched(server, **site), TODAY)["atrial_fibrillation"].value is found


@pytest.mark.parametrize("onset", [None, ago(400)])
def test_encounters_are_fetched_only_to_date_a_diagnosis(onset):
    stay = resource("Encounter", id="e1", status="finished", period={"start": ago(2)})
    stroke = condition(STROKE, onset, encounter={"reference": "Encounter/e1"})
    with serving([patient(), stroke, stay]) as server:
        assert Chart(fetched(server), TODAY)["recent_stroke"].value is (onset is None)
    assert any(f.query.startswith("Encounter") for f in server.fetches) is (onset is None)


def test_the_stay_that_an_active_order_belongs_to_is_fetched():
    period = {"start": ago(90), "end": ago(80)}
    stay = resource("Encounter", id="e1", status="finished", period=period)
    stay["class"] = {"code": "IMP"}
    order = medicine(WARFARIN, on=ago(85), encounter={"reference": "Encounter/e1"})
    with serving([patient(), order, stay]) as server:
        assert Chart(fetched(server), TODAY)["anticoagulant"].value is None


@pytest.mark.parametrize("well_coded", [False, True])
def test_results_of_every_kind_are_read_only_when_codes_find_no_recent_one(well_coded):
    code = concept("2160-0" if well_coded else "21600", LOINC, "Creatinine")
    results = [observation(code, 2.4, "mg/dL"), *ROUTINE]
    with serving([patient(), *results]) as server:
        assert Chart(fetched(server), TODAY)["creatinine"].value == 2.4
    asked = [fetch.query for fetch in server.fetches if fetch.query.startswith("Observation")]
    assert all("code=" in query for query in asked) is well_coded


def test_an_old_result_matched_by_name_is_not_taken_for_the_latest():
    code = concept("21600", LOINC, "Creatinine")
    results = [observation(code, 1.0, "mg/dL", ago(300 - n // 2)) for n in range(500)]
    for server_kind, is_known in (("ordinary", True), ("ignores-sort", False)):
        with serving([patient(), *results], server_kind) as server:
            assert ("kidney" not in fetched(server).incomplete) is is_known


def test_what_is_filed_under_a_merged_record_s_id_is_fetched():
    survivor = patient(link=[{"type": "replaces", "other": {"reference": "Patient/p2"}}])
    with serving([survivor, condition(AF, subject={"reference": "Patient/p2"})]) as server:
        record = fetched(server)
    assert (Chart(record, TODAY)["atrial_fibrillation"].value, record.gaps) == (True, ())
