"""Puts queries about one patient to a server, and describes what came back."""

import time
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from itertools import pairwise

from fhir_mapping.bundles import Bundle, Resource
from fhir_mapping.client.limits import Feature, Features
from fhir_mapping.client.rest import FhirClient
from fhir_mapping.dates import When
from fhir_mapping.decoding import decode
from fhir_mapping.resources import CodeableConcept, OperationOutcome
from fhir_mapping.sources.live.pages import sort_date
from fhir_mapping.sources.plan import Query
from fhir_mapping.sources.replies import SHORT_OF_TOTAL, as_bundle, fault_in, matches_in
from fhir_mapping.terminology import Terminology

SECONDS_A_SEARCH = 120
EVERY_FEATURE = frozenset(Feature)
NEWEST_FIRST, OLDEST_FIRST, NO_ORDER = "newest first", "oldest first", "no order"
_BEFORE_A_RETRY = (None, 401, 408, 429, 500, 502, 503, 504)


@dataclass
class Answer:
    """What one query brought. A long list of codes makes a query into several URLs."""

    pages: list[Bundle] = field(default_factory=list)
    matches: list[list[Resource]] = field(default_factory=list)
    """Those of each URL, in the order that they came."""
    page_size: int | None = None
    """Known only if some page was followed by another."""
    first_seconds: float = 0
    """The slowest first page."""
    seconds: float = 0
    failure: str | None = None
    status: int | None = None

    @property
    def found(self) -> list[Resource]:
        return [each for matches in self.matches for each in matches]

    @property
    def is_refused(self) -> bool:
        """Whether it failed in a way that asking again would not cure."""
        return bool(self.failure) and self.status not in _BEFORE_A_RETRY

    @property
    def order(self) -> str | None:
        """None if there are too few dates to tell."""
        steps = [pair for matches in self.matches for pair in pairwise(dates_of(matches))]
        forward = sum(later.start > earlier.end for earlier, later in steps)
        back = sum(later.end < earlier.start for earlier, later in steps)
        if forward and back:
            return NO_ORDER
        if forward + back < 2:
            return None
        return OLDEST_FIRST if forward else NEWEST_FIRST

    @property
    def warnings(self) -> set[str]:
        """The issue codes of the warnings among the results, such as `suppressed`."""
        notices = (entry.resource for page in self.pages for entry in page.entry)
        issues = (i for each in notices if isinstance(each, OperationOutcome) for i in each.issue)
        return {issue.code for issue in issues if issue.code and issue.severity != "information"}


@dataclass(frozen=True)
class Asker:
    base: str
    token: str | None = field(repr=False)
    patient_id: str
    terminology: Terminology

    def ask(self, query: Query, lacking: Features, whole: bool = False) -> Answer:
        """The first page of the query as it is worded for such a server, or the `whole` of it."""
        return self.read(
            query.search, query.urls(self.patient_id, self.terminology, lacking), whole
        )

    def read(self, search: str, urls: Iterable[str], whole: bool = False) -> Answer:
        answer, started = Answer(), time.monotonic()
        client = FhirClient(self.base, self.token, SECONDS_A_SEARCH)
        for url in urls:
            if not answer.failure:
                self._read_pages(client, search, url, whole, answer)
        return replace(answer, seconds=time.monotonic() - started)

    def _read_pages(
        self, client: FhirClient, search: str, url: str, whole: bool, answer: Answer
    ) -> None:
        trail: list[str] = []
        matches: list[Resource] = []
        answer.matches.append(matches)
        while True:
            started, first = time.monotonic(), not trail
            page = client.read(url, trail)
            if first:
                answer.first_seconds = max(answer.first_seconds, time.monotonic() - started)
            if page.failure or not page.body:
                answer.failure, answer.status = page.failure, page.status
                return
            reply = as_bundle(search, decode(page.body))
            if not isinstance(reply, Bundle):
                answer.failure = "the reply was not a Bundle that could be read"
                return
            answer.failure = fault_in(search, reply, self.patient_id, first)
            answer.pages.append(reply)
            matches += (on_page := matches_in(search, reply))
            if page.next_url:
                answer.page_size = max(answer.page_size or 0, len(on_page))
            elif len(matches) < (reply.total or 0):
                answer.failure = SHORT_OF_TOTAL
            if answer.failure or not (whole and page.next_url):
                return
            url = page.next_url


def dates_of(resources: Iterable[Resource]) -> list[When]:
    return [when for when in map(sort_date, resources) if when]


def codes_in(found: Resource) -> list[tuple[str, str]]:
    """The system and code of whatever names the resource or its components."""
    names = [getattr(found, name, None) for name in ("code", "medication_codeable_concept", "type")]
    names += [component.code for component in getattr(found, "component", ())]
    concepts = (name for name in names if isinstance(name, CodeableConcept))
    return [(c.system or "", c.code) for name in concepts for c in name.coding if c.code]
