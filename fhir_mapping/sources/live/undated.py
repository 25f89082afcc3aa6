"""Looks for the results that have no `effective` date, which a sort or a date bound passes over."""

from fhir_mapping.client.limits import Feature
from fhir_mapping.sources.live.pages import Pages, sort_date
from fhir_mapping.sources.live.requester import Requester
from fhir_mapping.sources.plan import UNDATED_RESULTS


class UndatedResults:
    """One query serves every Observation search. Not every server can answer it."""

    def __init__(self, requester: Requester) -> None:
        self._requester = requester
        can_ask = Feature.MISSING not in requester.lacking("Observation")
        self._pages = Pages(requester, UNDATED_RESULTS) if can_ask else None

    def advance(self) -> bool:
        """Returns whether a page is awaited."""
        if self._pages is None:
            return False
        if any(map(sort_date, self._pages.matches)):
            self._requester.remember("Observation", frozenset({Feature.MISSING}))
            return False
        self._pages.ask_for_more()
        return self._pages.is_waiting
