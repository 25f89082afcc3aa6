"""A throwaway PostgreSQL cluster on a free loopback port."""

import os
import secrets
import shutil
import socket
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import psycopg
import pytest


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def _programs():
    on_path = [Path(found).resolve() for found in [shutil.which("initdb")] if found]
    candidates = [*on_path, *Path("/usr/lib/postgresql").glob("*/bin/initdb")]
    if candidates:
        return candidates[0].parent
    if os.environ.get("REQUIRE_POSTGRES"):
        pytest.fail("REQUIRE_POSTGRES is set, but PostgreSQL's initdb was not found")
    pytest.skip("PostgreSQL's server is not installed: initdb was not found")


class Cluster:
    def __init__(self, folder):
        self._programs = _programs()
        self._folder = folder
        self._port = free_port()
        self._password = secrets.token_hex(16)
        # PostgreSQL will not run as root.
        self._user = "nobody" if hasattr(os, "geteuid") and os.geteuid() == 0 else None
        (folder / "password").write_text(self._password)
        if self._user:
            shutil.chown(folder, self._user)
            shutil.chown(folder / "password", self._user)
        self._run("initdb", "--no-sync", "-Utests", "-Apassword", "--pwfile=password", "-EUTF8")

    def _run(self, program, *arguments, check=True):
        command = [self._programs / program, "-D", "data", *arguments]
        done = subprocess.run(command, cwd=self._folder, user=self._user, capture_output=True)
        assert not (check and done.returncode), done.stderr.decode()

    def start(self):
        options = f"-h 127.0.0.1 -p {self._port} -k '' -c fsync=off"
        self._run("pg_ctl", "start", "--wait", "--log=log", "-o", options)

    def stop(self):
        self._run("pg_ctl", "stop", "--mode=fast", check=False)

    @contextmanager
    def stopped(self):
        self.stop()
        try:
            yield
        finally:
            self.start()

    def new_database(self):
        """The URL of an empty database."""
        server, name = (
            f"postgresql://tests:{self._password}@127.0.0.1:{self._port}",
            secrets.token_hex(6),
        )
        with psycopg.connect(f"{server}/postgres", autocommit=True) as connection:
            connection.execute(f'CREATE DATABASE "{name}"')
        return f"{server}/{name}"


@contextmanager
def running_cluster():
    with tempfile.TemporaryDirectory(prefix="riskcards-postgres-") as folder:
        cluster = Cluster(Path(folder))
        try:
            cluster.start()
            yield cluster
        finally:
            cluster.stop()
