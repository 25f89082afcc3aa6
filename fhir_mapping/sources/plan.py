"""The search plan: what is asked of a live server, worked out from what the predictors need."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date
from functools import cache
from urllib.parse import quote

from fhir_mapping.client.limits import Feature, Features
from fhir_mapping.dates import months_before
from fhir_mapping.predictors import PREDICTORS
from fhir_mapping.predictors.model import Need
from fhir_mapping.searches import BY_CODE, CODED_OBSERVATIONS, OLDER_MEDICINES, SEARCHES
from fhir_mapping.sources.search_codes import PANELS, concepts_in, packed, tokens_for
from fhir_mapping.sources.templates import CONDITION_CATEGORIES, EVERY_INTENT, LONGEST_TEMPLATE
from fhir_mapping.terminology import Terminology

FIRST_PAGE = 100
"""For results, where the newest are usually enough, and a smaller page comes sooner."""
FULL_PAGE = 200
"""The most that Oracle sends."""

CURRENT = "status=active,on-hold,unknown"
ENDED = "status=completed,stopped"
RECENT_MEDICINES_MONTHS = 36
"""Orders and dispenses are read at least this far back: the longest that any rule counts them."""
RECENT_REQUESTS_MONTHS = 12
"""No rule counts an older ServiceRequest."""
RECENT_DOSES_DAYS = 14
"""Our limit: an older administration says nothing of what is being taken now."""

_DATE_PARAMETERS = {
    "Condition": "recorded-date",
    "Procedure": "date",
    "Observation": "date",
    "MedicationRequest": "authoredon",
    "MedicationStatement": "effective",
    "MedicationDispense": "whenhandedover",
    "MedicationAdministration": "effective-time",
    "ServiceRequest": "authored",
    "Encounter": "date",
}
_CATEGORIES = {
    "Condition": tuple(CONDITION_CATEGORIES.values()),
    "Observation": ("laboratory", "vital-signs"),
}
_NAME_A_MEDICATION = tuple(kind for kind in _DATE_PARAMETERS if kind.startswith("Medication"))


@dataclass(frozen=True)
class Source:
    """How a site's records are read from its server."""

    terminology: Terminology
    unsupported_resources: frozenset[str] = frozenset()
    unsupported_parameters: Features = frozenset()
    coded_observations: bool = False
    """Whether to look for diagnoses that are coded as Observations."""


@dataclass(frozen=True)
class Query:
    """A question for a server. Leaving out a feature only ever widens it."""

    search: str
    filter: str = ""
    """Parameters that every server takes."""
    concepts: frozenset[str] = frozenset()
    """The Observation concepts to find by code."""
    ids: tuple[str, ...] = ()
    missing: str = ""
    """A parameter for which the resources must have no value."""
    since: int | None = None
    before: int | None = None
    """This and `since` are days, as ordinals."""
    newest_first: bool = False
    count: int = FULL_PAGE
    essential: Feature | None = None
    """A feature without which it is not worth asking, as another query already finds the same."""
    patient: str | None = None
    """The id to search under, if not the patient's own."""

    @property
    def resource_type(self) -> str:
        return SEARCHES[self.search].resource_type

    @property
    def is_bounded(self) -> bool:
        return bool(self.since or self.before or self.missing == "date")

    def could_find(self, day: int) -> bool:
        """Whether a resource with this date could match, in some time zone."""
        first, last = (self.since or 0) - 1, self.before or date.max.toordinal()
        return self.missing != "date" and first <= day <= last

    def features(self) -> Features:
        """Returns the features that it would use on a server that has them all."""
        kind = self.resource_type
        is_narrowed = self.filter or self.concepts or self.missing
        uses = {
            Feature.SORT: self.newest_first and kind in _DATE_PARAMETERS,
            Feature.COUNT: kind != "Patient",
            Feature.DATE: self.since or self.before,
            Feature.INCLUDE: kind in _NAME_A_MEDICATION,
            Feature.IDS: self.ids,
            Feature.COMBO_CODE: self.concepts,
            Feature.BARE_CODES: self.concepts,
            Feature.MISSING: self.missing,
            Feature.NO_INTENT: kind == "MedicationRequest",
            Feature.NO_CATEGORY: kind in _CATEGORIES and not is_narrowed,
        }
        return frozenset(feature for feature, used in uses.items() if used)

    def urls(
        self, patient_id: str, terminology: Terminology, lacking: Features = frozenset()
    ) -> list[str]:
        """Returns its URLs, percent-encoded and relative to the base. Many codes take several."""
        kind, patient = self.resource_type, quote(self.patient or patient_id, safe="")
        if kind == "Patient":
            return [f"Patient/{patient}"]
        used, dropped = self.features() - lacking, self.features() & lacking
        by_date = _DATE_PARAMETERS.get(kind)
        parameters = [f"patient={patient}", self.filter]
        if Feature.NO_INTENT in dropped:
            parameters.append(f"intent={EVERY_INTENT}")
        if Feature.MISSING in used:
            parameters.append(f"{self.missing}:missing=true")
        for prefix, day in (("ge", self.since), ("lt", self.before)):
            if day and Feature.DATE in used:
                parameters.append(f"{by_date}={prefix}{date.fromordinal(day)}")
        if Feature.INCLUDE in used:
            parameters.append(f"_include={kind}%3Amedication")
        if Feature.SORT in used:
            parameters.append(f"_sort=-{by_date}")
        if Feature.COUNT in used:
            parameters.append(f"_count={self.count}")
        url = f"{kind}?{'&'.join(filter(None, parameters))}"
        if Feature.NO_CATEGORY in dropped:
            return [f"{url}&category={name}" for name in _CATEGORIES[kind]]
        tokens: Iterable[str]
        if Feature.IDS in used:
            url, tokens = f"{url}&_id=", (quote(each, safe="") for each in self.ids)
        elif self.concepts:
            in_components = Feature.COMBO_CODE in used
            url += "&combo-code=" if in_components else "&code="
            panels = () if in_components else PANELS.get(self.search, ())
            bare = Feature.BARE_CODES in used
            tokens = tokens_for(self.concepts, terminology, panels, bare, by_oid_too=True)
        else:
            return [url]
        return [url + each for each in packed(tokens, LONGEST_TEMPLATE - len(url))]


UNDATED_RESULTS = Query("vitals", missing="date", count=20, essential=Feature.MISSING)
"""Finds undated results of any kind, in small pages, as a lenient server sends every result."""


@cache
def needs_in(search: str) -> frozenset[Need]:
    """Returns what all the predictors together need of an Observation search.

    One that reads the search and names none of its concepts needs all of it.
    """
    concepts = concepts_in(search)
    needs: set[Need] = set()
    for predictor in PREDICTORS.values():
        declared = [need for need in predictor.needs if need.concept in concepts]
        if declared or search in predictor.sources:
            needs.update(declared or map(Need, concepts))
    return frozenset(needs)


def first_day(need: Need, as_of: date) -> int:
    """Returns the day from which results can matter to this need, or 0 if any can.

    It is a day early, as the server's time zone may not be the record's.
    """
    return 0 if need.months is None else months_before(as_of, need.months) - 1


def first_queries(searches: Iterable[str], as_of: date) -> list[Query]:
    """Returns the queries with which the searches begin when nothing was prefetched.

    No Observation search has a date bound yet. Most are whole in one page, and a bound would lose
    the results that have no `effective` date.
    """
    queries = []
    for search in sorted(set(searches) - OLDER_MEDICINES):
        if search in BY_CODE:
            concepts = concepts_in(search)
            queries.append(Query(search, concepts=concepts, newest_first=True, count=FIRST_PAGE))
        elif search == "medicationRequests":
            queries += [Query(search, CURRENT), Query(search, ENDED, newest_first=True)]
        elif search in ("dispenses", "serviceRequests"):
            queries.append(Query(search, newest_first=True))
        elif search == "administrations":
            today = as_of.toordinal()
            queries.append(Query(search, since=today - RECENT_DOSES_DAYS, before=today + 2))
        elif search in CODED_OBSERVATIONS:
            # Their codes run to thousands, so ask for whatever is not a number.
            queries.append(Query(search, missing="value-quantity"))
        else:
            queries.append(Query(search))
    return queries
