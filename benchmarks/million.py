"""Checks that `riskcards cohort` grows in step with the number of patients, up to a million.

    python -m benchmarks.million [--patients 1000000] [--seed N]

Each patient has one or two resources, so nearly all the time goes on assessing and listing them.
"""

import argparse
import tempfile
from pathlib import Path

from benchmarks.cohort import cohort, generated
from benchmarks.tables import print_table

WORKERS = 2


def growth(work, most, seed):
    yield "Patients", "Wall s", "CPU s", "CPU ms a patient", "Peak MB a process"
    for patients in (most // 10, most):
        export = generated(work, f"--seed={seed}", f"--patients={patients}", "--tiny")
        cost = cohort(export, work / f"out-{patients}", WORKERS)
        yield patients, cost.wall, cost.cpu, cost.cpu * 1000 / patients, cost.megabytes


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Measure riskcards cohort on many patients.")
    parser.add_argument("--patients", type=int, default=1_000_000)
    parser.add_argument("--seed", type=int, default=1)
    asked = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        print_table(growth(Path(temporary), asked.patients, asked.seed))
