"""Sends requests side by side, and hands each reply to whoever asked, on the caller's thread."""

from collections import Counter
from collections.abc import Callable
from concurrent.futures import Future
from datetime import date
from queue import Empty, SimpleQueue

from fhir_mapping.client import limits
from fhir_mapping.client.limits import Features
from fhir_mapping.client.rest import FhirClient, Page
from fhir_mapping.client.turns import Turn
from fhir_mapping.sources.gather import RecordBuilder

Receiver = Callable[[Page], None]


class Requester:
    """The requests for one patient. `never_use` holds what the settings say the server lacks."""

    def __init__(
        self,
        client: FhirClient,
        builder: RecordBuilder,
        as_of: date,
        never_use: Features = frozenset(),
    ) -> None:
        self.client = client
        self.builder = builder
        self.as_of = as_of
        self.replies: Counter[str] = Counter()
        """How many have been delivered, by search. Medications count as "medications"."""
        self.looks_long = False
        """Whether any search has had more than one page."""
        self._never_use = never_use
        self._turn = Turn()
        self._arrivals: SimpleQueue[tuple[Receiver, Future[Page]]] = SimpleQueue()

    def lacking(self, resource_type: str) -> Features:
        return self._never_use | limits.lacking(self.client.base, resource_type)

    def remember(self, resource_type: str, features: Features) -> None:
        limits.remember(self.client.base, resource_type, features)

    def ask(self, link: str, trail: list[str], receive: Receiver) -> None:
        """Sends a request. The caller then has the turn until it calls `deliver` or `stop`."""
        self._turn.take(self.client.seconds_left)
        reading = self.client.start(link, trail)
        reading.add_done_callback(lambda done: self._arrivals.put((receive, done)))

    def deliver(self) -> bool:
        """Waits for a reply, then hands over all that have come. False at the deadline.

        The caller then has the turn until it calls this again, or `stop`.
        """
        self._turn.give_up()
        try:
            receive, done = self._arrivals.get(timeout=self.client.seconds_left)
        except Empty:
            return False
        self._turn.take(self.client.seconds_left)
        receive(done.result())
        while not self._arrivals.empty():
            receive, done = self._arrivals.get()
            receive(done.result())
        return True

    def stop(self) -> None:
        """Drops the requests that have not been sent, and lets the next call have its turn."""
        self._turn.give_up()
        self.client.stop()
