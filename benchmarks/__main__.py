"""Time every interface, and print the figures that docs/performance.md gives. Linux only.

    python3 run.py dev python -m benchmarks [PART...] [--seed N] [--sizes N,N...]

The whole run takes about 25 minutes, and needs 3 GB of free disk.
"""

import argparse
import subprocess
import sys
import time

from benchmarks import calls, commands, engine, http_peers
from benchmarks.tables import print_table


def _parts(seed, sizes):
    """Each part is a table, whose rows are measured as they are read, or a script's arguments."""
    seeded = f"--seed={seed}"
    return {
        "fetching": ["benchmarks.slow_server", "ordinary", seeded],
        "servers": ["benchmarks.slow_server", "--only=cards", "--no-baseline", seeded],
        "peers": http_peers.against_peers(seed, sizes),
        "engine": engine.bytes_to_cards(seed, sizes),
        "orders": engine.order_check(seed, sizes),
        "scaling": engine.scaling(seed),
        "load": ["benchmarks.load", "--cards", "--resources=500", "--calls=5000"],
        "soak": ["benchmarks.load"],
        "commands": commands.commands(seed),
        "app": ["benchmarks.app_edit"],
        "studies": commands.studies(seed),
        "bulk": ["benchmarks.bulk_filters", seeded],
        "cohort": ["benchmarks.cohort", seeded],
        "million": ["benchmarks.million", seeded],
    }


def _sizes(text):
    return [int(size) for size in text.split(",")]


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(_parts(0, ())))
    parser.add_argument("--seed", type=int, default=1, help="for the generated records")
    parser.add_argument("--sizes", type=_sizes, default=calls.SIZES, help="resources in a call")
    arguments = parser.parse_args()
    parts = _parts(arguments.seed, arguments.sizes)
    if unknown := set(arguments.parts) - set(parts):
        parser.error(f"unknown part: {', '.join(unknown)}")
    for name in arguments.parts or parts:
        print(f"\n## {name}\n", flush=True)
        started, part = time.monotonic(), parts[name]
        if isinstance(part, list):
            subprocess.run([sys.executable, "-m", *part], check=False)
        else:
            print_table(part)
        print(f"\nThat took {time.monotonic() - started:.0f} s.", flush=True)


if __name__ == "__main__":
    main()
