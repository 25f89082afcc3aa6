"""A bounded load test of a server that it starts itself, on loopback. Linux only.

    python -m benchmarks.load                      20,000 mixed calls; one worker is killed
    python -m benchmarks.load --cards --resources 500
    python -m benchmarks.load --cards --plain      no tokens and no store

It exits with 1 on any 5xx, wrong reply, lost feedback or growth in memory.
"""

import argparse
import http.client
import json
import os
import random
import signal
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from statistics import quantiles
from urllib.parse import urlsplit

import msgspec

from benchmarks.load_calls import AS_OF, KINDS, PLACEHOLDER, Kind, bodies
from cds_service.fire import Signer, new_key
from tests.serving import serving

PUBLIC_URL = "https://cds.example.org"
CONNECTIONS = 8
FLAT_MB = 15


@dataclass
class Job:
    kind: Kind
    patient: str
    token: str | None = None
    feedback_token: str | None = None


@dataclass
class Results:
    seconds: list[float] = field(default_factory=list)
    faults: list[str] = field(default_factory=list)
    acknowledged: list[Job] = field(default_factory=list)
    dropped: list[Job] = field(default_factory=list)


class Driver:
    def __init__(self, server, signer, resources):
        self._port = urlsplit(server.url).port
        self._signer = signer
        self._local = threading.local()
        self._bodies = bodies(resources)
        self.results = Results()

    def job(self, kind, patient):
        """Signed beforehand, so that signing does not take the server's CPU."""
        job, later = Job(kind, patient), int(time.time()) + 3000
        if self._signer:
            path = PUBLIC_URL + kind.path
            job.token = self._signer.token(path, exp=1 if kind.status == 401 else later)
            if kind.overridden:
                job.feedback_token = self._signer.token(f"{path}/feedback", exp=later)
        return job

    def run(self, jobs):
        with ThreadPoolExecutor(CONNECTIONS) as pool:
            list(pool.map(self._attempt, jobs))

    def _attempt(self, job):
        try:
            self._call(job)
        except (OSError, http.client.HTTPException):
            self.results.dropped.append(job)
            self._local.__dict__.clear()

    def _call(self, job):
        kind = job.kind
        body = self._bodies[kind.record].replace(PLACEHOLDER, job.patient.encode())
        status, reply = self._post(kind.path, body[:-9] if kind.status == 400 else body, job.token)
        cards = msgspec.json.decode(reply)["cards"] if status == 200 else []
        outcomes = tuple(card["extension"]["org.riskcards.outcome"] for card in cards)
        named = {part[: len(PLACEHOLDER)].decode() for part in reply.split(b'"Patient/')[1:]}
        if (status, outcomes) != (kind.status, kind.outcomes):
            self.results.faults.append(f"{kind.name}: got {status} {outcomes}")
        elif named != ({job.patient} if cards and kind.names_patient else set()):
            self.results.faults.append(f"{kind.name}: a card for the wrong patient")
        elif kind.overridden:
            batch = {"feedback": [{"card": cards[0]["uuid"], "outcome": "overridden"}]}
            status, reply = self._post(
                f"{kind.path}/feedback", json.dumps(batch), job.feedback_token
            )
            if status == 200 and b"recorded: 1" in reply:
                self.results.acknowledged.append(job)
            else:
                self.results.faults.append(f"feedback: got {status} {reply}")

    def _post(self, path, body, token):
        if not hasattr(self._local, "connection"):
            self._local.connection = http.client.HTTPConnection("127.0.0.1", self._port, timeout=30)
        headers = {"Content-Type": "application/json"}
        if token:
            headers["Authorization"] = f"Bearer {token}"
        started = time.perf_counter()
        with suppress(BrokenPipeError, ConnectionResetError):  # A refusal may come before the end.
            self._local.connection.request("POST", path, body, headers)
        response = self._local.connection.getresponse()
        reply = response.read()
        self.results.seconds.append(time.perf_counter() - started)
        return response.status, reply


def megabytes(pid):
    return int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 1e6


def cpu_seconds(pids):
    stats = [Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split() for pid in pids]
    return sum(int(stat[11]) + int(stat[12]) for stat in stats) / os.sysconf("SC_CLK_TCK")


def busiest(workers, results, requests, running):
    """The worker that does the most during the next few requests."""
    before = {pid: cpu_seconds([pid]) for pid in workers}
    enough = len(results.seconds) + requests
    while len(results.seconds) < enough and not running.done():
        time.sleep(0.001)
    return max(workers, key=lambda pid: cpu_seconds([pid]) - before[pid])


def measure(server, signer, calls, resources, only_cards):
    driver = Driver(server, signer, resources)
    mixed = [kind for kind in KINDS.values() if kind.share]
    choices = random.Random(0).choices(mixed, [kind.share for kind in mixed], k=calls)
    kinds = [KINDS["untreated"]] * calls if only_cards else choices
    jobs = [driver.job(kind, f"p{n:0{len(PLACEHOLDER) - 1}}") for n, kind in enumerate(kinds)]
    warm, steady = calls // 5, calls if only_cards else calls * 9 // 10
    workers, results = server.workers(), driver.results

    driver.run(jobs[:warm])
    results.seconds.clear()
    before, cpu, started = list(map(megabytes, workers)), cpu_seconds(workers), time.monotonic()
    driver.run(jobs[warm:steady])
    elapsed, cpu = time.monotonic() - started, cpu_seconds(workers) - cpu
    after, timed = list(map(megabytes, workers)), list(results.seconds)
    if results.dropped:
        results.faults.append(f"{len(results.dropped)} calls were dropped by healthy workers")
    if any(end - start > FLAT_MB for start, end in zip(before, after, strict=True)):
        results.faults.append("memory grew")

    if not only_cards:
        with ThreadPoolExecutor(1) as background:
            rest = background.submit(driver.run, jobs[steady:])
            os.kill(busiest(workers, results, (calls - steady) // 10, rest), signal.SIGKILL)
            rest.result()
        server.wait_for(len(workers) + 1)
    dropped = len(results.dropped)
    driver.run([driver.job(KINDS["silenced"], job.patient) for job in results.acknowledged])
    if len(results.dropped) > dropped:
        results.faults.append("some feedback could not be checked")
    percentiles = quantiles(timed, n=100)
    return {
        "calls": calls,
        "requests_timed": len(timed),
        "requests_a_second": round(len(timed) / elapsed),
        "server_cpu_ms_a_request": round(1000 * cpu / len(timed), 2),
        "p50_ms": round(1000 * percentiles[49], 1),
        "p99_ms": round(1000 * percentiles[98], 1),
        "worker_mb_after_warm_up": [round(size) for size in before],
        "worker_mb_at_the_end": [round(size) for size in after],
        "dropped_by_the_killed_worker": dropped,
        "feedback_acknowledged_and_checked": len(results.acknowledged),
        "faults": results.faults,
    }


def load_test(calls, resources=50, workers=2, only_cards=False, plain=False, database_url=None):
    signer = None if plain else Signer(new_key("RS384"), "https://ehr.example.org")
    with tempfile.TemporaryDirectory() as folder:
        settings = {"store": False}
        if signer:
            keys = Path(folder, "jwks.json")
            keys.write_text(json.dumps(signer.jwks()))
            settings = {
                "public_url": PUBLIC_URL,
                "issuers": [{"iss": signer.issuer, "jwks_file": str(keys)}],
                "fhir_bases": [signer.issuer],
                "database_url": database_url or f"sqlite:///{folder}/store.db",
                "secret_key": os.urandom(32).hex(),
            }
        with serving(f"--as-of={AS_OF}", workers=workers, **settings) as server:
            return measure(server, signer, calls, resources, only_cards or plain)


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--calls", type=int, default=20_000)
    parser.add_argument("--resources", type=int, default=50)
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument("--cards", dest="only_cards", action="store_true", help="a card every call")
    parser.add_argument("--plain", action="store_true", help="no tokens and no store")
    parser.add_argument("--database-url", help="an empty throwaway database; SQLite by default")
    report = load_test(**vars(parser.parse_args()))
    print(json.dumps(report, indent=2))
    sys.exit(1 if report["faults"] else 0)


if __name__ == "__main__":
    main()
