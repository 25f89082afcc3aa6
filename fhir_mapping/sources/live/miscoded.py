"""A second look for results that a search by code misses, because their codes are malformed.

Such a result is matched by its name when it is read, so it is enough to ask for recent results.
"""

from fhir_mapping.dates import months_before
from fhir_mapping.facts.model import Measurement
from fhir_mapping.facts.units import measure_among
from fhir_mapping.predictors.measurements import DOSING_MONTHS
from fhir_mapping.sources.live.pages import Pages
from fhir_mapping.sources.live.requester import Requester
from fhir_mapping.sources.plan import Query

EXPECTED = {
    "kidney": frozenset({"obs_creatinine", "obs_egfr"}),
    "blood": frozenset({"obs_haemoglobin", "obs_platelets"}),
    "body": frozenset({"obs_weight"}),
}
"""By search, the results that a dose rests on. Any one shows that the search by code works."""
MOST_RESULTS = 400
"""Our limit. The newest few hundred hold the latest of any routine test."""


class MiscodedResults:
    """Reads the newest results of every kind, once, if a search found none that a dose needs."""

    def __init__(self, requester: Requester) -> None:
        self._requester = requester
        self._since = months_before(requester.as_of, DOSING_MONTHS) - 1
        self._considered: set[str] = set()
        self._pages: Pages | None = None

    def consider(self, search: str) -> None:
        """Begins the second look if this search, now finished, found none of what it should."""
        is_kept = "Observation" not in self._requester.builder.unsupported
        if self._pages or search in self._considered or not is_kept:
            return
        self._considered.add(search)
        recent = (m for m in self._measurements() if m.when and m.when.last >= self._since)
        if all(EXPECTED[search].isdisjoint(result.concepts) for result in recent):
            query = Query(search, since=self._since, newest_first=True)
            self._pages = Pages(self._requester, query)

    def advance(self) -> bool:
        """Returns whether a page is awaited."""
        if self._pages and len(self._pages.matches) < MOST_RESULTS:
            self._pages.ask_for_more()
        return self._pages is not None and self._pages.is_waiting

    def finish(self) -> None:
        """Fails a search whose latest miscoded result may be among the pages that were not read."""
        if self._pages is None or self._pages.is_whole:
            return
        reached = self._pages.reached
        named = [result for result in self._measurements() if result.by_name and result.when]
        settled = {m.concepts for m in named if m.when and m.when.start > reached}
        for concepts in {result.concepts for result in named} - settled:
            if measure := measure_among(concepts):
                cause = self._pages.failure or "their codes are unusable, and only some were read"
                self._requester.builder.fail(measure.source, cause)

    def _measurements(self) -> list[Measurement]:
        return [item for item in self._requester.builder.items() if type(item) is Measurement]
