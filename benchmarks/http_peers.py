"""Server CPU for a hook call over loopback HTTP, taking turns with the peers. Linux only."""

import ctypes
import http.client
import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from statistics import median
from urllib.parse import urlsplit

from benchmarks import calls
from benchmarks.generate import AS_OF
from tests.records import ROOT
from tests.serving import serving

ROUNDS = 5
HEALTHCHAIN = "healthchain==0.16.1"


def _cpu_clock(pid):
    """The clock counts threads that have ended too, which /proc no longer lists."""
    clock = ctypes.c_int()
    if ctypes.CDLL(None).clock_getcpuclockid(pid, ctypes.byref(clock)):
        raise ProcessLookupError(pid)
    return clock.value


def cpu_seconds(pid):
    """Of a process, its threads and its descendants, to the nanosecond."""
    total = time.clock_gettime(_cpu_clock(int(pid)))
    for task in Path(f"/proc/{pid}/task").iterdir():
        try:
            total += sum(map(cpu_seconds, (task / "children").read_text().split()))
        except (FileNotFoundError, ProcessLookupError):
            continue  # an idle thread has ended
    return total


class Target:
    def __init__(self, pid, port, path):
        self.pid, self.port, self.path = pid, port, path

    def cpu_ms(self, bodies, is_right):
        with closing(http.client.HTTPConnection("127.0.0.1", self.port, timeout=120)) as connection:
            self._post(connection, bodies[-1], is_right)
            before = cpu_seconds(self.pid)
            for body in bodies:
                self._post(connection, body, is_right)
            return (cpu_seconds(self.pid) - before) * 1000 / len(bodies)

    def _post(self, connection, body, is_right):
        connection.request("POST", self.path, body, {"Content-Type": "application/json"})
        response = connection.getresponse()
        reply = response.read()
        assert response.status == 200 and is_right(reply), (self.path, reply[:300])


@contextmanager
def peer(command, path):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    process = subprocess.Popen(
        [*command, str(port)], cwd=ROOT, stdout=subprocess.DEVNULL, start_new_session=True
    )
    try:
        deadline = time.monotonic() + 600  # the first run installs it
        while not _is_listening(port):
            if process.poll() is not None or time.monotonic() > deadline:
                sys.exit(f"The peer did not start: {command}")
            time.sleep(0.2)
        yield Target(process.pid, port, path)
    finally:
        if process.poll() is None:
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def _is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def _start_all(stack):
    uv = os.environ.get("UV", "uv")  # It is among the development tools.
    isolated = [uv, "run", "--quiet", "--no-project", "--isolated", "--python", sys.executable]
    healthchain = [*isolated, "--with", HEALTHCHAIN, "benchmarks/peers/healthchain_service.py"]
    flask = [sys.executable, "-m", "benchmarks.peers.flask_service"]
    ours = stack.enter_context(serving(f"--as-of={AS_OF}", store=False))
    return (
        Target(ours.process.pid, urlsplit(ours.url).port, "/cds-services/af-anticoagulation"),
        stack.enter_context(peer(healthchain, "/cds/cds-services/cha2ds2-vasc")),
        stack.enter_context(peer(flask, "/cds-services/stroke-risk")),
    )


def _one_round(targets, kind, bodies, size):
    """The slowest peer gets fewer calls, to keep the run short."""
    ours, healthchain, flask = targets
    repeated = bodies * max(2, 4_000 // size)

    def has_a_card_for_af(reply):
        return (b"summary" in reply) == kind.af

    return (
        ours.cpu_ms(repeated, kind.is_answered_by),
        healthchain.cpu_ms(repeated, has_a_card_for_af),
        flask.cpu_ms(repeated[: 1 + 500 // size], has_a_card_for_af),
    )


def against_peers(seed, sizes):
    yield (
        *("Record", "Resources", "riskcards ms", "HealthChain ms", "Times as fast"),
        *("Flask with fhir.resources ms", "Times as fast"),
    )
    with ExitStack() as stack:
        targets = _start_all(stack)
        for kind in calls.KINDS:
            for size in sizes:
                bodies = calls.patient_views(kind, size, seed)
                rounds = [_one_round(targets, kind, bodies, size) for _ in range(ROUNDS + 1)]
                ours, healthchain, flask = map(median, zip(*rounds[1:], strict=True))
                yield kind.name, size, ours, healthchain, healthchain / ours, flask, flask / ours
