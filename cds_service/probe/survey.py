"""What one resource type's searches do for one patient, and what they miss."""

from collections import Counter
from dataclasses import dataclass, field
from datetime import date

from cds_service.probe.asking import EVERY_FEATURE, Answer, Asker, codes_in
from cds_service.probe.trials import Verdict, try_features
from fhir_mapping.client.limits import Feature, Features
from fhir_mapping.facts.model import IN_WORDS, Diagnosis, Fact
from fhir_mapping.reader import ALL_ABOUT_OTHERS, SOME_ABOUT_OTHERS
from fhir_mapping.searches import CODED_OBSERVATIONS, SEARCHES, searches_for_type
from fhir_mapping.sources.gather import RecordBuilder
from fhir_mapping.sources.plan import FULL_PAGE, Query, Source, first_queries

IGNORES_PATIENT = "the search ignores `patient`"
_OBSERVATION_CATEGORIES = ("laboratory", "vital-signs", "social-history", "survey", "exam")
_READ_ONLY_IF_RECENT = "MedicationAdministration"


@dataclass(frozen=True)
class Miss:
    """A kind of entry that the rules would read in a file, and that no search of ours finds."""

    resource_type: str
    codes: str
    is_diagnosis: bool


@dataclass
class Survey:
    resource_type: str
    failure: str | None = None
    """Why even the plainest search is of no use."""
    status: int | None = None
    default_page: int | None = None
    default_order: str | None = None
    verdicts: dict[Feature, Verdict] = field(default_factory=dict)
    searches: list[tuple[Query, Answer]] = field(default_factory=list)
    misses: Counter[Miss] = field(default_factory=Counter)
    broad_failure: str | None = None
    """Why the search for misses is incomplete."""

    @property
    def lacking(self) -> Features:
        bad = (Verdict.LOSES, Verdict.REFUSED)
        lacking = {feature for feature, verdict in self.verdicts.items() if verdict in bad}
        # Ignoring these brings every result. Ignoring any other costs nothing.
        costly = (Feature.COMBO_CODE, Feature.MISSING)
        return frozenset(lacking | {f for f in costly if self.verdicts.get(f) is Verdict.IGNORED})


def survey(asker: Asker, kind: str, patient: Answer, source: Source, as_of: date) -> Survey:
    """`patient` is the answer that holds the Patient."""
    searches = searches_for_type(kind)
    query, plain = _plainest(asker, searches, as_of)
    found = Survey(kind, plain.failure, plain.status, plain.page_size, plain.order)
    if not plain.failure and _ignores_patient(asker, query, plain, patient):
        return Survey(kind, IGNORES_PATIENT)
    if plain.failure:
        return found
    found.verdicts = try_features(asker, query, plain)
    lacking = found.lacking | source.unsupported_parameters
    if kind == "Observation" and source.coded_observations:
        searches |= CODED_OBSERVATIONS
    found.searches = [(q, asker.ask(q, lacking, True)) for q in first_queries(searches, as_of)]
    if kind != _READ_ONLY_IF_RECENT:
        _look_for_misses(asker, query.search, lacking, patient, found)
    return found


def _plainest(asker: Asker, searches: frozenset[str], as_of: date) -> tuple[Query, Answer]:
    """The first query that fills a page, or else the one that finds the most."""
    tried = []
    for query in first_queries(searches, as_of):
        undated = Query(query.search, query.filter, query.concepts)
        tried.append((undated, answer := asker.ask(undated, EVERY_FEATURE)))
        if answer.page_size and not answer.failure:
            return tried[-1]
    return max(tried, key=lambda pair: (not pair[1].failure, len(pair[1].found)))


def _builder(asker: Asker, search: str, answer: Answer, patient: Answer) -> RecordBuilder:
    builder = RecordBuilder(asker.patient_id, asker.terminology)
    builder.add_page("patient", patient.pages[0], True)
    for page in answer.pages:
        builder.add_page(search, page, False)
    return builder


def _ignores_patient(asker: Asker, query: Query, plain: Answer, patient: Answer) -> bool:
    """A lenient server warns of a parameter that it passed over, or just sends everybody's."""
    has_only_patient = "&" not in query.urls("", asker.terminology, EVERY_FEATURE)[0]
    if has_only_patient and "not-supported" in plain.warnings:
        return True
    gaps = _builder(asker, query.search, plain, patient).record().gaps
    return ALL_ABOUT_OTHERS in gaps or SOME_ABOUT_OTHERS in gaps


def _look_for_misses(
    asker: Asker, search: str, lacking: Features, patient: Answer, found: Survey
) -> None:
    """Reads the type whole, as an export would give it, and compares what the rules get."""
    broad = asker.ask(Query(search, count=FULL_PAGE), lacking, True)
    if broad.is_refused and found.resource_type == "Observation":
        by_category = (
            Query(search, f"category={c}", count=FULL_PAGE) for c in _OBSERVATION_CATEGORIES
        )
        urls = [
            url for q in by_category for url in q.urls(asker.patient_id, asker.terminology, lacking)
        ]
        broad = asker.read(search, urls, True)
    found.broad_failure = broad.failure
    if any(answer.failure for _, answer in found.searches):
        found.broad_failure = "one of our own searches failed"
        return
    ours = {each.id for _, answer in found.searches for each in answer.found}
    kind = SEARCHES[search].resource_type
    unseen = {f"{kind}/{each.id}": each for each in broad.found if each.id not in ours}
    for fact in _builder(asker, search, broad, patient).items():
        if not isinstance(fact, Fact) or not fact.concepts or IN_WORDS in fact.concepts:
            continue
        if resource := unseen.pop(fact.reference, None):
            codes = ", ".join(f"{system}|{code}" for system, code in codes_in(resource))
            found.misses[Miss(kind, codes or "no code", isinstance(fact, Diagnosis))] += 1
