"""`riskcards serve` as a real process on a free loopback port."""

import json
import os
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import requests

COMMAND = [sys.executable, "-c", "from cds_service.cli import main; main()"]


class Serving:
    def __init__(self, process, log):
        self.process = process
        self._log = log

    def output(self):
        return self._log.read_text()

    def logged(self, message):
        lines = self.output().split("\n")[:-1]
        return [json.loads(line) for line in lines if f'"message":"{message}"' in line]

    @property
    def url(self):
        return self.logged("starting")[0]["url"].removesuffix("/cds-services")

    def workers(self):
        """The process id of every worker that has been started."""
        return [line["pid"] for line in self.logged("worker started")]

    def wait_for(self, workers):
        deadline = time.monotonic() + 90
        while self.process.poll() is None and time.monotonic() < deadline:
            with suppress(requests.ConnectionError):
                if len(self.workers()) >= workers and requests.get(f"{self.url}/healthz").ok:
                    return
            time.sleep(0.05)
        raise AssertionError(f"The server did not start:\n{self.output()}")


@contextmanager
def serving(*arguments, workers=1, **settings):
    """Settings are passed as RISKCARDS_* variables, and none is inherited."""
    variables = {k: v for k, v in os.environ.items() if not k.startswith("RISKCARDS_")}
    for key, value in settings.items():
        variables[f"RISKCARDS_{key.upper()}"] = (
            value if isinstance(value, str) else json.dumps(value)
        )
    command = [*COMMAND, "serve", "--port=0", f"--workers={workers}", *arguments]
    with (
        tempfile.NamedTemporaryFile(suffix=".log") as log,
        subprocess.Popen(command, env=variables, stdout=log, stderr=log) as process,
    ):
        try:
            server = Serving(process, Path(log.name))
            server.wait_for(workers)
            yield server
        finally:
            process.terminate()
            process.wait(30)
