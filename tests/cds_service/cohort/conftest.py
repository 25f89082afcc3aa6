import csv
import json
import shutil
from functools import partial

import pytest
from typer.testing import CliRunner

from benchmarks.generate import write_export
from cds_service.cli import app
from tests.cds_service.cohort.people import WELL, write

RESULTS = ("anticoagulation.csv", "copd.csv", "safety.csv", "scores.csv", "report.html")


class Run:
    def __init__(self, result, out):
        if result.exception and not isinstance(result.exception, SystemExit):
            raise result.exception
        self.status, self.stdout, self.stderr = result.exit_code, result.stdout, result.stderr
        self.out = out

    def rows(self, name):
        with (self.out / f"{name}.csv").open(encoding="utf-8-sig", newline="") as file:
            return list(csv.DictReader(file))

    def outcomes(self, name="anticoagulation"):
        return [(row["Patient id"], row["Outcome"]) for row in self.rows(name)]

    @property
    def record(self):
        return json.loads((self.out / "run.json").read_bytes())

    @property
    def report(self):
        return (self.out / "report.html").read_text(encoding="utf-8")

    @property
    def results(self):
        return {name: (self.out / name).read_bytes() for name in RESULTS}


@pytest.fixture
def cohort(tmp_path):
    def run(source, *options, out=None, as_of="2026-06-01"):
        out = out or tmp_path / "out"
        if not {"--workers", "--scheduler"} & {*options}:
            options = (*options, "--workers", 1)
        arguments = [
            "cohort",
            source,
            "--out",
            out,
            *(["--as-of", as_of] if as_of else []),
            *options,
        ]
        return Run(CliRunner().invoke(app, list(map(str, arguments))), out)

    return run


@pytest.fixture
def export_of(tmp_path):
    return partial(write, tmp_path / "export")


@pytest.fixture(scope="session")
def generated(tmp_path_factory):
    """Large enough for its Observations to be read in several byte ranges."""
    folder = tmp_path_factory.mktemp("generated")
    write_export(folder, patients=400, size=20)
    return folder


@pytest.fixture
def month(cohort, tmp_path):
    """Runs one month, on one unnamed source or on the practices that are given by name."""

    def run(as_of, *people, options=(), **practices):
        root = tmp_path / f"exports-{as_of}"
        shutil.rmtree(root, ignore_errors=True)
        sources = [write(root / name, *WELL, *own) for name, own in practices.items()]
        return cohort(*sources or [write(root, *WELL, *people)], *options, as_of=as_of)

    return run


@pytest.fixture
def book(tmp_path):
    return tmp_path / "out" / "worklists.xlsx"
