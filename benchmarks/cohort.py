"""Measures `riskcards cohort` on generated exports, against a bare scan of the same lines.

    python -m benchmarks.cohort [--megabytes 1000] [--folder DIR]

The command is run as a user would run it, so start-up is included. With duckdb installed, SQL
that works out CHA2DS2-VASc alone is timed too, and checked against scores.csv.
"""

import argparse
import csv
import hashlib
import os
import subprocess
import sys
import tempfile
import time
from importlib.util import find_spec
from pathlib import Path
from statistics import median
from typing import NamedTuple

import msgspec

from benchmarks.generate import AS_OF

RESULTS = (
    "anticoagulation.csv",
    "copd.csv",
    "safety.csv",
    "scores.csv",
    "report.html",
    "register.csv",
    "af-case-finding.csv",
    "measures.csv",
    "measure-patients.csv",
)
COMMAND = Path(sys.executable).with_name("riskcards")
# The codes are the generator's own, which flatters the SQL: real lists have thousands.
SQL = """
COPY (
  WITH codes AS (
    SELECT subject.reference[9:] AS id, unnest(code.coding).code AS code
    FROM read_ndjson('{folder}/Condition.ndjson', columns = {{
      subject: 'STRUCT(reference TEXT)', code: 'STRUCT(coding STRUCT(code TEXT)[])'}})
  ), history AS (
    SELECT id, bool_or(code IN ('49436004', 'I48.91')) AS af,
      bool_or(code IN ('84114007', 'I50.9'))::INT + bool_or(code IN ('38341003', 'I10'))::INT
      + bool_or(code IN ('44054006', 'E11.9'))::INT + bool_or(code = '22298006')::INT
      + 2 * bool_or(code IN ('422504002', 'I63.9', '266257000'))::INT AS points
    FROM codes GROUP BY id
  ), low_ejection_fraction AS (
    SELECT subject.reference[9:] AS id, arg_max(valueQuantity.value, effectiveDateTime) <= 40 AS low
    FROM read_ndjson('{folder}/Observation.ndjson', columns = {{
      subject: 'STRUCT(reference TEXT)', code: 'STRUCT(coding STRUCT(code TEXT)[])',
      effectiveDateTime: 'TEXT', valueQuantity: 'STRUCT(value DOUBLE)'}})
    WHERE code.coding[1].code = '10230-1' GROUP BY id
  ), people AS (
    SELECT id, gender, date_sub('year', birthDate, DATE '{as_of}') AS age
    FROM read_ndjson('{folder}/Patient.ndjson', columns = {{
      id: 'TEXT', gender: 'TEXT', birthDate: 'DATE'}})
  )
  SELECT id, points + coalesce(low, false)::INT + (gender = 'female')::INT + (age >= 65)::INT
    + (age >= 75)::INT
  FROM people JOIN history USING (id) LEFT JOIN low_ejection_fraction USING (id) WHERE af
) TO '{out}' (HEADER false)
"""
SQL_READS = ("Condition", "Observation", "Patient")


class Cost(NamedTuple):
    wall: float
    cpu: float
    megabytes: float
    """The most that any one process held."""


def measured(*command: object) -> Cost:
    start = time.perf_counter()
    process = subprocess.Popen(
        list(map(str, command)), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    )
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        sys.exit(f"This exited with {process.returncode}: {' '.join(map(str, command))}")
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6
    return Cost(time.perf_counter() - start, usage.ru_utime + usage.ru_stime, peak)


def generated(work: Path, *options: str) -> Path:
    """In another process, whose memory would otherwise count towards its children's."""
    folder = work / f"export{''.join(options)}"
    if not folder.exists():
        measured(sys.executable, "-m", "benchmarks.generate", folder, *options)
    return folder


def size(folder: Path) -> float:
    return sum(path.stat().st_size for path in folder.glob("*.ndjson")) / 1e6


class _Nothing(msgspec.Struct):
    pass


def scan(folder: Path) -> float:
    """CPU seconds to read each line and have msgspec pass over it, building nothing."""
    decode, start = msgspec.json.Decoder(_Nothing).decode, time.process_time()
    for path in folder.glob("*.ndjson"):
        with path.open("rb", buffering=2**17) as file:
            for line in file:
                decode(line)
    return time.process_time() - start


def cohort(folder: Path, out: Path, workers: int) -> Cost:
    return measured(COMMAND, "cohort", folder, "--out", out, "--as-of", AS_OF, "--workers", workers)


def digest(out: Path) -> str:
    return hashlib.sha256(b"".join((out / name).read_bytes() for name in RESULTS)).hexdigest()


def typical(costs: list[Cost]) -> Cost:
    wall, cpu, megabytes = zip(*costs, strict=True)
    return Cost(median(wall), median(cpu), max(megabytes))


def show(name: str, megabytes: float, cost: Cost) -> None:
    print(
        f"{name:<36}{megabytes:>9,.0f}{cost.wall:>9.2f}{cost.cpu:>9.2f}"
        f"{megabytes / cost.cpu:>11,.0f}{cost.megabytes:>9.0f}",
        flush=True,
    )


def sql(folder: Path, out: Path) -> None:
    result = out / "sql.csv"
    query = "SET threads = 1;" + SQL.format(folder=folder, as_of=AS_OF, out=result)
    cost = measured(sys.executable, "-c", "import duckdb, sys; duckdb.execute(sys.argv[1])", query)
    read = sum((folder / f"{name}.ndjson").stat().st_size for name in SQL_READS) / 1e6
    show("DuckDB, CHA2DS2-VASc alone", read, cost)
    with result.open() as theirs, (out / "scores.csv").open(encoding="utf-8") as table:
        ours = {r["patient"]: r["cha2ds2_vasc"] for r in csv.DictReader(table) if r["cha2ds2_vasc"]}
        differing = {key for key, _ in ours.items() ^ {tuple(row) for row in csv.reader(theirs)}}
    print(f"  It differs from scores.csv for {len(differing)} of {len(ours)} patients with AF.")


def main(work: Path, seed: int, megabytes: int, rounds: int) -> bool:
    large = generated(work, f"--seed={seed}", f"--megabytes={megabytes}")
    small = generated(work, f"--seed={seed}", f"--megabytes={megabytes // 10}")
    other = generated(work, f"--seed={seed}", f"--megabytes={megabytes // 10}", "--order=1")
    runs = {
        "One process": (large, work / "one", 1),
        "Two workers": (large, work / "two", 2),
        "One process, a tenth": (small, work / "tenth", 1),
        "Three workers, a tenth, reordered": (other, work / "reordered", 3),
    }
    cohort(small, work / "tenth", 2)  # to warm up
    scans: list[float] = []
    costs: dict[str, list[Cost]] = {name: [] for name in runs}
    for _ in range(rounds):
        scans.append(scan(large))
        for name, run in runs.items():
            costs[name].append(cohort(*run))
    print(f"{'':<36}{'MB':>9}{'wall s':>9}{'CPU s':>9}{'MB/CPU s':>11}{'peak MB':>9}")
    floor = median(scans)
    print(
        f"{'Bare msgspec scan':<36}{size(large):>9,.0f}{floor:>18.2f}{size(large) / floor:>11,.0f}"
    )
    one, two, tenth, _ = every = [typical(each) for each in costs.values()]
    for (name, run), cost in zip(runs.items(), every, strict=True):
        show(name, size(run[0]), cost)
    if find_spec("duckdb"):
        sql(large, work / "one")
    digests = [digest(out) for _, out, _ in runs.values()]
    differing = (digests[0] != digests[1]) + (digests[2] != digests[3])
    peak = max(cost.megabytes for cost in every)
    goals = (
        ("CPU of one process, in scans", one.cpu / floor, "at most 11", one.cpu <= 11 * floor),
        (
            "Speed-up with two workers",
            one.wall / two.wall,
            "at least 1.7",
            one.wall >= 1.7 * two.wall,
        ),
        (
            "CPU for ten times the input",
            one.cpu / tenth.cpu,
            "at most 11",
            one.cpu <= 11 * tenth.cpu,
        ),
        ("Most MB in any process", peak, "under 200", peak < 200),
        ("Pairs of runs whose results differ", differing, "0", not differing),
    )
    for name, value, goal, met in goals:
        print(f"{name:<36}{value:>9.2f}  goal: {goal}, {'met' if met else 'MISSED'}")
    return all(met for *_, met in goals)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Measure riskcards cohort.")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--megabytes", type=int, default=1000)
    parser.add_argument("--rounds", type=int, default=3, help="medians are of this many runs")
    parser.add_argument("--folder", type=Path, help="keep and reuse the generated exports here")
    asked = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        # An installed package has its bytecode, so no run should be timed compiling it.
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
        os.environ["PYTHONPYCACHEPREFIX"] = str(Path(temporary, "bytecode"))
        folder = asked.folder or Path(temporary)
        sys.exit(not main(folder, asked.seed, asked.megabytes, asked.rounds))
