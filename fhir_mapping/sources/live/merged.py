"""Reads what is still filed under the ids of records that were merged into this patient's."""

from collections.abc import Sequence
from dataclasses import replace

from fhir_mapping.client.transport import TIMED_OUT
from fhir_mapping.searches import CONDITIONS, EVERYTHING, MEDICINES, ONLY, PATIENT, SEARCHES
from fhir_mapping.sources.live.lists import WholeList
from fhir_mapping.sources.live.requester import Requester
from fhir_mapping.sources.live.searches import NOT_OFFERED
from fhir_mapping.sources.plan import first_queries
from fhir_mapping.sources.replies import may_not_be_kept

MOST_MERGED = 3
"""Our limit on the old ids that are searched."""
_NOT_BY_PATIENT = PATIENT | ONLY["encounters"]
_NOT_READ = "A record that was merged into this one could not all be read."


class MergedRecords:
    """Searches the old ids. Many servers move everything and refuse them, which is a caveat."""

    def __init__(self, requester: Requester) -> None:
        self._requester = requester
        self._lists: dict[tuple[str, str], list[WholeList]] = {}

    def ask_for(self, old_ids: Sequence[str], wanted: frozenset[str]) -> None:
        """Begins the wanted searches, and always those that could bring the patient into scope."""
        builder = self._requester.builder
        if old_ids[MOST_MERGED:]:
            builder.add_caveat(EVERYTHING, _NOT_READ)
        for search in sorted((wanted | CONDITIONS | MEDICINES) - _NOT_BY_PATIENT):
            is_kept = SEARCHES[search].resource_type not in builder.unsupported
            for old in old_ids[:MOST_MERGED]:
                if is_kept and (search, old) not in self._lists:
                    self._lists[search, old] = [
                        WholeList(self._requester, replace(query, patient=old))
                        for query in first_queries([search], self._requester.as_of)
                    ]

    def advance(self) -> bool:
        """Returns whether any page is awaited."""
        waiting = [each.advance() for lists in self._lists.values() for each in lists]
        return any(waiting)

    def finish(self) -> None:
        builder = self._requester.builder
        for (search, _), lists in self._lists.items():
            for first in (each.ends[0] for each in lists if not each.is_whole):
                if first.has_begun or first.status not in NOT_OFFERED:
                    builder.fail(search, first.failure or TIMED_OUT)
                elif not may_not_be_kept(search):
                    builder.add_caveat(EVERYTHING, _NOT_READ)
