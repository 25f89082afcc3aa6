"""Counts what `_typeFilter` and `_since` save, and checks that the lists stay the same.

    python -m benchmarks.bulk_filters [--patients 1000]

The generated records span about fourteen years. The server holds them as they stood on one day, and
a month later gains that month's entries, stops one active order in twenty and deletes one in fifty.
"""

import argparse
import subprocess
import sys
import tempfile
from datetime import timedelta
from pathlib import Path

from benchmarks import generate
from benchmarks.bulk_server import BulkServer
from benchmarks.cohort import COMMAND

LISTS = ("anticoagulation.csv", "copd.csv", "safety.csv", "scores.csv")
# The generator's last month has few visits, so the month that is measured is an earlier, full one.
FIRST_DAY = generate.AS_OF - timedelta(150)
SECOND_DAY = FIRST_DAY + timedelta(31)


def written_by(day, resource):
    return resource.get("meta", {}).get("lastUpdated", "")[:10] <= day.isoformat()


def run(server, work, name, day, *options):
    """Return the lists, the number of Observations exported, and that of all resources."""
    command = [COMMAND, "cohort", server.base, "--out", work / name, "--as-of", str(day)]
    subprocess.run([*command, "--workers", "1", *options], check=True, capture_output=True)
    lists = [(work / name / each).read_bytes() for each in LISTS]
    return lists, len(server.exported["Observation"]), sum(map(len, server.exported.values()))


def pass_a_month(server, resources):
    server.now = f"{SECOND_DAY}T23:59:59Z"
    new = [r for r in resources if written_by(SECOND_DAY, r) and not written_by(FIRST_DAY, r)]
    orders = [
        each
        for each in resources
        if each.get("intent") and each["status"] == "active" and written_by(FIRST_DAY, each)
    ]
    stamp = {"meta": {"versionId": "2", "lastUpdated": f"{SECOND_DAY}T12:00:00Z"}}
    server.put(*new, *(order | stamp | {"status": "stopped"} for order in orders[::20]))
    for order in orders[1::50]:
        server.delete(order)


def main(work, patients, seed):
    resources = [each for n in range(patients) for each in generate.resources(n, seed=seed)]
    with BulkServer(f"{FIRST_DAY}T23:59:59Z").running() as server:
        server.put(*generate.MEDICATIONS, *(r for r in resources if written_by(FIRST_DAY, r)))
        kept = ("--filter", "codes", "--download", work / "kept")
        first = {
            "No filter": run(server, work, "none", FIRST_DAY, "--filter", "none"),
            "Years": run(server, work, "years", FIRST_DAY),
            "Years and codes": run(server, work, "codes", FIRST_DAY, *kept),
        }
        pass_a_month(server, resources)
        second = {
            "A month later, no filter": run(server, work, "all", SECOND_DAY, "--filter", "none"),
            "A month later, _since": run(server, work, "since", SECOND_DAY, *kept),
        }
    print("| Export | Observations | Share | Resources | Share | Same lists |")
    print("|---|--:|--:|--:|--:|---|")
    differing = 0
    for runs in (first, second):
        right, all_results, all_resources = next(iter(runs.values()))
        for name, (lists, results, total) in runs.items():
            differing += lists != right
            print(
                f"| {name} | {results:,} | {results / all_results:.0%} | {total:,} "
                f"| {total / all_resources:.1%} | {'yes' if lists == right else 'NO'} |"
            )
    goals = {
        "the same lists": not differing,
        "at most half the Observations": first["Years and codes"][1] <= first["No filter"][1] / 2,
        "at most a tenth of the resources a month later": second["A month later, _since"][2]
        <= first["Years and codes"][2] / 10,
    }
    for goal, met in goals.items():
        print(f"\nGoal: {goal}, {'met' if met else 'MISSED'}")
    return all(goals.values())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Measure what Bulk Data filters save.")
    parser.add_argument("--patients", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=1)
    with tempfile.TemporaryDirectory() as temporary:
        sys.exit(not main(Path(temporary), **vars(parser.parse_args())))
