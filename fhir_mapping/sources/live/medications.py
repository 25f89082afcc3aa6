"""Fetches the Medications that orders refer to, and that did not come with them."""

import re
from collections.abc import Iterable
from functools import partial

from msgspec.structs import replace

from fhir_mapping.client.rest import Page
from fhir_mapping.client.transport import TIMED_OUT
from fhir_mapping.decoding import decode
from fhir_mapping.drugs import UNIDENTIFIED
from fhir_mapping.facts.codes import id_in
from fhir_mapping.facts.medicine_fields import Medication
from fhir_mapping.facts.model import Medicine, RecordItem
from fhir_mapping.searches import MEDICINES
from fhir_mapping.sources.live.requester import Requester

MOST_MEDICATIONS = 60
"""Our limit on the Medications fetched for one patient, most needed first."""
_KEPT_FOR_LATER_PAGES = 30

_MEDICATION = re.compile(
    r"(https?://[^?#]+/)?Medication/[\w-][\w.-]*(/_history/\w[\w.-]*)?", re.ASCII
)


def unresolved(items: Iterable[RecordItem]) -> list[str]:
    """Returns the references to unseen Medications: active, then unnamed, then newest first."""
    medicines = [m for m in items if type(m) is Medicine and m.medication]
    medicines.sort(
        key=lambda m: (
            m.status != "active",
            UNIDENTIFIED not in m.concepts,
            -m.when.start if m.when else 0,
            m.medication,
        )
    )
    return list(dict.fromkeys(m.medication or "" for m in medicines))


class MedicationReads:
    """Fetches Medications. If one cannot be had, its order stays unidentified unless named."""

    def __init__(self, requester: Requester) -> None:
        self._requester = requester
        self._asked: set[str] = set()
        self.awaited: set[str] = set()

    def ask_for(self, links: Iterable[str], more_to_come: bool = False) -> None:
        """Requests these Medications.

        If there are `more_to_come`, part of the limit is kept back.
        """
        most = MOST_MEDICATIONS - (_KEPT_FOR_LATER_PAGES if more_to_come else 0)
        for link in links:
            if link in self._asked or not _MEDICATION.fullmatch(link):
                continue
            if len(self._asked) >= most:
                if not more_to_come:
                    self._report(f"there are more than {MOST_MEDICATIONS}")
                return
            self._asked.add(link)
            self.awaited.add(link)
            self._requester.ask(link, [], partial(self._receive, link))

    def give_up(self) -> None:
        if self.awaited:
            self._report(TIMED_OUT)

    def _receive(self, link: str, page: Page) -> None:
        self.awaited.remove(link)
        self._requester.replies["medications"] += 1
        found = decode(page.body) if page.body else None
        if isinstance(found, Medication) and found.id in (id_in(link), None):
            self._requester.builder.reader.add(replace(found, id=id_in(link)))
        else:
            self._report(page.failure or "the reply was not that Medication")

    def _report(self, cause: str) -> None:
        text = f"Could not fetch the details of some medicines: {cause}."
        self._requester.builder.add_caveat(MEDICINES, text)
