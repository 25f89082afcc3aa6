"""A second look for results that a search by code misses, because their codes are malformed.

Such a result is matched by its name when it is read, so it is enough to ask for its category.
"""

from typing import NamedTuple

from fhir_mapping.client.transport import TIMED_OUT
from fhir_mapping.dates import months_before
from fhir_mapping.facts.model import Measurement
from fhir_mapping.facts.units import measure_among
from fhir_mapping.predictors.measurements import DOSING_MONTHS
from fhir_mapping.sources.live.lists import WholeList
from fhir_mapping.sources.live.requester import Requester
from fhir_mapping.sources.live.slices import moment_of
from fhir_mapping.sources.plan import FULL_PAGE, Query


class _Expected(NamedTuple):
    concepts: frozenset[str]
    """Any one of these shows that the search by code works."""
    category: str


EXPECTED = {
    "kidney": _Expected(frozenset({"obs_creatinine", "obs_egfr"}), "laboratory"),
    "blood": _Expected(frozenset({"obs_haemoglobin", "obs_platelets"}), "laboratory"),
    "body": _Expected(frozenset({"obs_weight"}), "vital-signs"),
}
"""By search: the results that the checks of a dose rest on."""


class MiscodedResults:
    """Reads the last year of a category, once, if a search found no result that a dose needs."""

    def __init__(self, requester: Requester) -> None:
        self._requester = requester
        self._since = months_before(requester.as_of, DOSING_MONTHS) - 1
        self._considered: set[str] = set()
        self._lists: dict[str, WholeList] = {}

    def consider(self, search: str) -> None:
        """To be called when this search by code has been read as far as it will be."""
        concepts, category = EXPECTED[search]
        is_kept = "Observation" not in self._requester.builder.unsupported
        if search in self._considered or category in self._lists or not is_kept:
            return
        self._considered.add(search)
        recent = (m for m in self._measurements() if m.when and m.when.last >= self._since)
        if all(concepts.isdisjoint(result.concepts) for result in recent):
            query = Query(
                search,
                f"category={category}",
                since=self._since,
                newest_first=True,
                count=FULL_PAGE,
            )
            self._lists[category] = WholeList(self._requester, query)

    def advance(self) -> bool:
        """Returns whether any page is awaited."""
        waiting = [each.advance() for each in self._unfinished()]
        return any(waiting)

    def finish(self) -> None:
        """If it was cut short, a result that it did find may not be the latest of its kind."""
        for unfinished in self._unfinished():
            for result in self._measurements():
                if result.by_name and (measure := measure_among(result.concepts)):
                    cause = unfinished.ends[0].failure or TIMED_OUT
                    self._requester.builder.fail(measure.source, cause)

    def _unfinished(self) -> list[WholeList]:
        since = moment_of(self._since)
        return [each for each in self._lists.values() if not each.is_read_back_to(since)]

    def _measurements(self) -> list[Measurement]:
        return [item for item in self._requester.builder.items() if type(item) is Measurement]
