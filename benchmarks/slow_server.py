"""Time to the right card behind a FHIR server that takes its time, on default settings.

    python -m benchmarks.slow_server [SERVER...] [--only TABLE] [--seed N] [--no-baseline]

A card is right if it says what the card for the whole chart says, and that has the known outcome.
Each row meets a new FHIR base, so its first call shows the cost of learning a server's limits.
"""

import argparse
import gc
import http.client
import json
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from statistics import median
from typing import NamedTuple
from urllib.parse import urlsplit

from benchmarks import every_page
from benchmarks.generate import AS_OF
from benchmarks.http_peers import cpu_seconds
from benchmarks.long_charts import long_chart
from benchmarks.tables import print_table
from cds_service.fire import SERVERS, Harness, build_request
from cds_service.fire.calls import OUTCOME_EXTENSION
from cds_service.fire.request import as_chart
from cds_service.fire.rest import FhirServer
from tests.long_histories import whole_chart_request
from tests.records import hook_request
from tests.serving import serving

SERVICE = "af-anticoagulation"
OUTCOMES = {"untreated": "recommend-review", "overdosed": "dose-too-high", "no-af": None}
LATER_CALLS = 3
CROWD, CROWD_REQUEST_SECONDS = 50, 0.3
_INDEXED = (
    "Observation?combo-code=x&code=x",
    "MedicationRequest?status=x&intent=x&authoredon=2000",
    "Condition?category=x",
)
"""Asked before the clock starts, since a real server has its indexes already."""


class Row(NamedTuple):
    story: str
    stay: bool
    prefetched: bool
    target_seconds: float | None
    """On the ordinary server. Otherwise the right card must come within the service's deadline."""


ROWS = (
    *(Row(story, False, False, 1.0) for story in ("untreated", "overdosed")),
    *(Row(story, False, True, 0.5) for story in ("untreated", "overdosed")),
    Row("no-af", False, False, 0.7),
    *(
        Row(story, True, ahead, None)
        for ahead in (False, True)
        for story in ("untreated", "overdosed")
    ),
)


class Service:
    """One worker of `riskcards serve`."""

    def __init__(self, running):
        self.pid, self.port = running.process.pid, urlsplit(running.url).port
        self.entry = Harness(running.url).select([SERVICE])[0]

    def send(self, body=None):
        """The seconds taken and what the cards say, or the status if it is not 200."""
        request = ("POST", f"/cds-services/{SERVICE}") if body else ("GET", "/healthz")
        started = time.perf_counter()
        with closing(http.client.HTTPConnection("127.0.0.1", self.port, timeout=60)) as connection:
            connection.request(*request, body, {"Content-Type": "application/json"})
            response = connection.getresponse()
            data = response.read()
        seconds = time.perf_counter() - started
        if response.status != 200:
            return seconds, response.status
        cards = json.loads(data)["cards"] if body else ()
        return seconds, [(_outcome(card), card["summary"]) for card in cards]

    def right_answer(self, chart, story):
        _, said = self.send(json.dumps(whole_chart_request(chart)))
        outcomes = [each for outcome, _ in said for each in outcome.split(",")] or [None]
        assert OUTCOMES[story] in outcomes, f"The whole {story} chart gave {said}"
        return said

    @contextmanager
    def request(self, server, chart, kind, prefetched):
        """A call's body, and the list in which its fetches will be noted."""
        held, token, fetches = as_chart(chart, "standard", kind), chart[0]["id"], []
        for query in _INDEXED:
            held.answer(f"{query}&patient={token}", server.url)
        entry = self.entry if prefetched else {"hook": self.entry["hook"]}
        body = build_request(entry, held, fhir_server=server.url, access_token=token)
        with server.opened(token, held, fetches):
            yield json.dumps(body), fetches


def _outcome(card):
    return card["extension"].get("org.riskcards.findings") or card["extension"][OUTCOME_EXTENSION]


@contextmanager
def service(**settings):
    with (
        tempfile.TemporaryDirectory() as folder,
        serving(f"--as-of={AS_OF}", database_url=f"sqlite:///{folder}/db", **settings) as running,
    ):
        yield Service(running)


def _brief(said):
    return f"HTTP {said}" if isinstance(said, int) else said[0][0] if said else "no card"


def verdict(wrong, seconds, target):
    if wrong:
        return f"WRONG in {len(wrong)}, as with {_brief(wrong[0])}"
    return "MISS" if target and seconds > target else "met"


def cards(seed, servers, with_baseline):
    yield (
        *("Server", "Chart", "Resources", "Prefetch", "First call s", "Later calls s", "Requests"),
        *("Fetched", "Target s", "Result", "Every page s", "Every page, _count=200 s"),
    )
    baselines = _baselines(seed, servers) if with_baseline else {}
    with service() as ours:
        for name in servers:
            for row in ROWS:
                times, wrong, fetches = _calls(ours, SERVERS[name], row, seed)
                later = median(times[1:])
                target = row.target_seconds if name == "ordinary" else None
                yield (
                    *(name, row.story, 3_900 if row.stay else 950),
                    *("first pages" if row.prefetched else "none", times[0], later),
                    *(len(fetches), sum(fetch.resources for fetch in fetches)),
                    *(target or "deadline", verdict(wrong, later, target)),
                    *baselines.get((name, row.stay, row.prefetched), ("", "")),
                )


def _calls(ours, kind, row, seed):
    """Each call's time, any wrong answers, and the last call's fetches."""
    times, wrong = [], []
    with FhirServer().running() as server:
        for number in range(1 + LATER_CALLS):
            chart = long_chart(
                row.story, stay=row.stay, seed=seed + number, patient_id=f"p{number}"
            )
            right = ours.right_answer(chart, row.story)
            with ours.request(server, chart, kind, row.prefetched) as (body, fetches):
                seconds, said = ours.send(body)
            times.append(seconds)
            if said != right:
                wrong.append(said)
    return times, wrong, fetches


def _baselines(seed, servers):
    """They spend their time waiting, so several run side by side."""
    charts = {stay: long_chart(stay=stay, seed=seed) for stay in (False, True)}

    def timed(key):
        name, stay, prefetched, count = key
        seconds = every_page.seconds(charts[stay], name, count=count, prefetched=prefetched)
        return "refused" if seconds is None else seconds

    rows = [(name, stay, ahead) for name in servers for stay in charts for ahead in (False, True)]
    with ThreadPoolExecutor(8) as pool:
        jobs = {row: [pool.submit(timed, (*row, count)) for count in (None, 200)] for row in rows}
    return {row: [job.result() for job in pair] for row, pair in jobs.items()}


def prefetch():
    yield "Settings", "Prefetch queries", "Target", "Result"
    for name, settings, target in (("default", {}, 21), ("lean", {"lean": True}, 4)):
        with service(**settings) as ours:
            queries = len(ours.entry["prefetch"])
        yield name, queries, target, verdict([], queries, target)


def crowd(seed, servers):
    """Many calls with no prefetch at once, while others that need no fetching keep arriving."""
    yield "Server", "Call", "Right", "Slowest s", "Target s", "Result", "Our CPU s", "Server CPU s"
    stories = [("untreated", "overdosed")[number % 2] for number in range(CROWD)]
    charts = [long_chart(s, seed=seed + n, patient_id=f"p{n}") for n, s in enumerate(stories)]
    whole = json.dumps(hook_request(*charts[0]))
    for name in servers:
        kind = replace(SERVERS[name], request_seconds=CROWD_REQUEST_SECONDS)
        with service() as ours, FhirServer().running() as server, ExitStack() as stack:
            right = list(map(ours.right_answer, charts, stories))
            bodies = [stack.enter_context(ours.request(server, c, kind, False))[0] for c in charts]
            # A collection of the charts would stall both the EHR and the stopwatch, for 0.3 s.
            gc.freeze()
            stack.callback(gc.unfreeze)
            ours_before, server_before = cpu_seconds(ours.pid), time.process_time()
            with ThreadPoolExecutor(CROWD) as pool:
                calls = [pool.submit(ours.send, body) for body in bodies]
                health, prefetched = [], []
                while wait(calls, 0.1).not_done:
                    health.append(ours.send())
                    prefetched.append(ours.send(whole))
            cpu = cpu_seconds(ours.pid) - ours_before, time.process_time() - server_before
        for label, results, expected, target in (
            (f"{CROWD} fetching at once", [call.result() for call in calls], right, 2.0),
            ("/healthz meanwhile", health, [[]] * len(health), 0.3),
            ("Fully prefetched meanwhile", prefetched, [right[0]] * len(prefetched), 0.3),
        ):
            wrong = [said for (_, said), due in zip(results, expected, strict=True) if said != due]
            slowest = max(seconds for seconds, _ in results)
            share = f"{len(results) - len(wrong)} of {len(results)}"
            yield name, label, share, slowest, target, verdict(wrong, slowest, target), *cpu


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("servers", nargs="*", metavar="SERVER", help=", ".join(SERVERS))
    parser.add_argument("--only", choices=("cards", "prefetch", "crowd"))
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--no-baseline", action="store_true")
    arguments = parser.parse_args()
    if unknown := set(arguments.servers) - set(SERVERS):
        sys.exit(f"Unknown server: {', '.join(unknown)}")
    seed, servers = arguments.seed, arguments.servers or SERVERS
    tables = {
        "cards": cards(seed, servers, not arguments.no_baseline),
        "prefetch": prefetch(),
        "crowd": crowd(seed, servers),
    }
    for name, table in tables.items():
        if arguments.only in (None, name):
            print_table(table)
            print()


if __name__ == "__main__":
    main()
