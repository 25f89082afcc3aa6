"""Which assessments have been sent to an EHR, remembered across launches.

The store holds only a keyed hash of each, which says nothing of the patient.
"""

import time
from enum import Enum

from cds_service.smart.addresses import runtime

# An assessment holds its date, so the same one cannot be made again after that day.
_KEPT_SECONDS = 2 * 24 * 3600


class Sent(Enum):
    SAVED = b"saved"
    UNCERTAIN = b"uncertain"


def ticket_for(fhir_base: str, content: bytes) -> str:
    """Returns a ticket that is the same for the same content and EHR, on any worker or launch."""
    return runtime().keyring.pseudonym("assessment", fhir_base, content).hex()


class Receipt:
    def __init__(self, ticket: str) -> None:
        store = runtime().store
        assert store, "A launch cannot exist without the store."
        self._entries, self._key = store.launches, f"{ticket}/receipt"

    def read(self) -> Sent | None:
        stored = self._entries.get(self._key)
        return Sent(stored) if stored else None

    def write(self, sent: Sent) -> None:
        self._entries.put(self._key, sent.value, time.time() + _KEPT_SECONDS)

    def remove(self) -> None:
        self._entries.take(self._key)
