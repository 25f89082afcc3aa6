"""Whole commands, from starting the process to its exit."""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

from benchmarks import generate
from tests.cds_service.research import export as simulated
from tests.serving import serving

ROUNDS = 7
RISKCARDS = Path(sys.executable).with_name("riskcards")
AS_OF = f"--as-of={generate.AS_OF}"


def seconds(*arguments, rounds=ROUNDS):
    variables = {k: v for k, v in os.environ.items() if not k.startswith("RISKCARDS_")}
    variables.pop("PYTHONDONTWRITEBYTECODE", None)  # an installed package has its bytecode
    times = []
    for _ in range(rounds):
        started = time.perf_counter()
        subprocess.run([RISKCARDS, *arguments], env=variables, capture_output=True, check=True)
        times.append(time.perf_counter() - started)
    return median(times)


def commands(seed):
    yield "Command", "Input", "Seconds"
    yield "--help", "", seconds("--help")
    with tempfile.TemporaryDirectory() as folder, serving(AS_OF, store=False) as server:
        for size in (500, 5_000):
            record = Path(folder, f"{size}.json")
            record.write_text(json.dumps(generate.record(size, seed=seed, af=True)))
            patient = f"One patient, {size:,} resources"
            yield "assess", patient, seconds("assess", record, AS_OF)
            yield "assess --json", patient, seconds("assess", record, AS_OF, "--json")
            yield "fire", patient, seconds("fire", server.url, record, rounds=3)
        for megabytes in (10, 100):
            export = Path(folder, f"export-{megabytes}")
            patients = generate.write_export(export, megabytes=megabytes, seed=seed)
            given = f"{megabytes} MB, {patients} patients"
            yield "assess --json", given, seconds("assess", export, AS_OF, "--json", rounds=3)
            yield "terminology audit", given, seconds("terminology", "audit", export, rounds=3)
            yield "fire --quiet", given, seconds("fire", server.url, export, "--quiet", rounds=1)


def studies(seed):
    yield "Command", "Input", "Seconds"
    with tempfile.TemporaryDirectory() as folder:
        export = simulated.write_export(Path(folder, "export"), 100_000, seed)
        size = sum(path.stat().st_size for path in export.iterdir()) / 1e6
        period = (f"--index-date={simulated.INDEX}", "--horizon=5", "--out", Path(folder, "out"))
        for command in ("evaluate", "fit"):
            yield (
                command,
                f"100,000 patients, {size:,.0f} MB",
                seconds(command, export, *period, rounds=1),
            )
