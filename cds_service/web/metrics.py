"""Prometheus metrics. Every label's values come from our own short lists, never from a caller."""

import os
from functools import cache

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, generate_latest
from prometheus_client.multiprocess import MultiProcessCollector

_SECONDS = (0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2, 5)


class Metrics:
    def __init__(self) -> None:
        self._registry = registry = CollectorRegistry()

        def counter(name: str, meaning: str, *labels: str) -> Counter:
            return Counter(f"riskcards_{name}", meaning, labels, registry=registry)

        # Looking a label up costs more than counting, so each is looked up once.
        self.requests = cache(
            counter("requests", "Requests answered.", "route", "service", "status").labels
        )
        self.durations = cache(
            Histogram(
                "riskcards_request_seconds",
                "Time to answer a request.",
                ("route", "service"),
                buckets=_SECONDS,
                registry=registry,
            ).labels
        )
        self.cards = cache(counter("cards", "Cards made.", "topic", "outcome", "fate").labels)
        self.with_gaps = counter(
            "calls_with_gaps", "Calls answered from a record that was not fully read.", "service"
        ).labels
        self.feedback = counter("feedback", "Feedback received, repeats too.", "result").labels
        self.refusals = counter("refused_tokens", "Calls answered 401.", "reason").labels
        self.without_store = counter(
            "store_failures", "Jobs that went without the store because it was down.", "job"
        ).labels
        self._store_up = Gauge(
            "riskcards_store_up",
            "1 if the store could be written during this scrape, else 0.",
            ("database",),
            multiprocess_mode="mostrecent",
            registry=registry,
        )

    def note_store(self, database: str, up: bool) -> None:
        self._store_up.labels(database).set(up)

    def exposition(self) -> bytes:
        """Summed over every worker, living or dead, when they share a folder as under `serve`."""
        if "PROMETHEUS_MULTIPROC_DIR" not in os.environ:
            return generate_latest(self._registry)
        workers = CollectorRegistry()
        MultiProcessCollector(workers)  # type: ignore[no-untyped-call]
        return generate_latest(workers)
