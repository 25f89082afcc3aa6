"""Prefetch and scopes follow from what predictors declare, so the declarations must be whole."""

import re

import pytest

from fhir_mapping.chart import Chart, _known_by_absence
from fhir_mapping.facts.service_requests import PENDING
from fhir_mapping.facts.units import MEASURES
from fhir_mapping.needs import searches_for
from fhir_mapping.predictors import PREDICTORS
from fhir_mapping.record import Record
from fhir_mapping.searches import MEDICINES, OPTIONAL, SEARCHES
from fhir_mapping.terminology import default_terminology
from tests.fhir_mapping.random_records import random_record
from tests.records import ROOT, TODAY, record_of

TERMINOLOGY = default_terminology()
MAPS = TERMINOLOGY.concept_ids


class Watched(dict):
    """Notes each concept that is asked for. No shortcut can tell that one is absent."""

    def __init__(self, facts):
        super().__init__(facts)
        self.asked = set()

    def get(self, concept, default=None):
        self.asked.add(concept)
        return super().get(concept, default)

    def __contains__(self, concept):
        return True

    def keys(self):
        return {*MAPS, *PENDING}


@pytest.fixture(scope="module")
def concepts_read():
    """By predictor, through its parts too, over records that take many paths."""
    read = {name: set() for name in PREDICTORS}
    for seed in range(40):
        record = record_of(*random_record(seed))
        record.facts = Watched(record.facts)
        for name in PREDICTORS:
            record.facts.asked = read[name]
            Chart(record, TODAY)[name]
    return read


def searches_holding(concept):
    if concept in MEASURES:
        return {MEASURES[concept].source}
    if concept.startswith("drug_") or concept == "unidentified_medicine":
        return MEDICINES
    if concept in PENDING:
        return {"serviceRequests"}
    if concept.startswith("ethnicity_"):
        return {"patient"}
    # Answers on past illness only add to the Conditions, so nothing need declare their searches.
    also = {s.id for s in SEARCHES.values() if concept in s.also} - {"heart", "history"}
    found = {"conditions"} | also
    systems = {entry.system for entry in TERMINOLOGY.codes(concept)}
    return found | {"procedures"} if "icd10pcs" in systems else found


def test_a_predictor_reads_only_from_the_searches_that_it_or_its_parts_declare(concepts_read):
    undeclared = {
        (name, concept)
        for name, concepts in concepts_read.items()
        for concept in concepts
        if not searches_holding(concept) <= searches_for([name])
    }
    assert not undeclared


def test_every_concept_that_a_predictor_reads_has_a_map(concepts_read):
    assert set().union(*concepts_read.values()) - MAPS == {"unidentified_medicine", *PENDING}


def test_a_predictor_is_known_by_absence_only_while_all_that_it_asks_for_is_absent():
    only_end_a_state = {"pregnancy_ended", "pregnancy_excluded"}
    for name in _known_by_absence(Record("", ())):
        record = record_of()
        record.facts = Watched({})
        PREDICTORS[name].read(Chart(record, TODAY))
        for concept in record.facts.asked - only_end_a_state:
            record.facts = {concept: []}
            assert name not in _known_by_absence(record), concept


@pytest.mark.parametrize("share", [1, 3, 10])
def test_what_is_known_by_absence_is_what_reading_would_give(share):
    for seed in range(20):
        first, *rest = random_record(seed)
        chart = Chart(record_of(first, *rest[::share]), TODAY)
        assert not [name for name, each in PREDICTORS.items() if each.read(chart) != chart[name]]


def quoted_words():
    """In the source, apart from the module that only relates maps to each other."""
    paths = [p for name in ("fhir_mapping", "cds_service") for p in (ROOT / name).rglob("*.py")]
    text = "".join(
        p.read_text("utf-8") for p in paths if p.parts[-2:] != ("terminology", "implications.py")
    )
    return set(re.findall(r'"(\w+)"', text))


def test_every_concept_named_in_the_source_has_a_map():
    named = {w for w in quoted_words() if re.fullmatch("(drug|obs|ethnicity|dipstick)_.+", w)}
    assert named - {"drug_name"} <= MAPS


def test_every_map_is_used(concepts_read):
    words = quoted_words()
    used = set().union(*concepts_read.values(), words, (f"drug_{word}" for word in words))
    assert not MAPS - used


@pytest.mark.parametrize("search", sorted(SEARCHES.keys() - OPTIONAL))
def test_with_a_search_unread_nothing_that_it_could_hold_is_absent(search):
    record = record_of()
    record.incomplete = frozenset({search})
    chart = Chart(record, TODAY)
    direct = [p for p in PREDICTORS.values() if search in p.sources and not p.parts]
    assert direct or search == "urine"
    # The Patient was read, and says all that it has to say.
    assert search == "patient" or {chart[p.id].basis for p in direct} <= {"unknown"}
