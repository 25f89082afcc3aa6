"""Drives the client through every page of a search, so that it is tested without a plan."""

from concurrent.futures import FIRST_COMPLETED, wait
from dataclasses import dataclass, field

from fhir_mapping.client.rest import FhirClient
from fhir_mapping.client.transport import TIMED_OUT


@dataclass(frozen=True, slots=True)
class Fetched:
    """The pages that arrived, each a JSON resource. With a `failure` they are not the whole."""

    pages: list[bytes] = field(repr=False)
    failure: str | None = None
    status: int | None = None


class PagingClient(FhirClient):
    def fetch(self, urls):
        """Reads each URL and all its later pages, in parallel, until the deadline."""
        results = {key: Fetched([], TIMED_OUT) for key in urls}
        running = {}
        for key, url in urls.items():
            trail = []
            running[self.start(url, trail)] = key, trail
        while running and (done := wait(running, self.seconds_left, FIRST_COMPLETED).done):
            for future in done:
                (key, trail), page = running.pop(future), future.result()
                pages = results[key].pages + ([page.body] if page.body else [])
                if page.next_url and not page.failure:
                    results[key] = Fetched(pages, TIMED_OUT)
                    running[self.start(page.next_url, trail)] = key, trail
                else:
                    results[key] = Fetched(pages, page.failure, page.status)
        self.stop()
        return results
