"""Time every interface, and print Markdown tables. Linux only.

    python3 run.py dev python -m benchmarks [PART...] [--seed N]

The whole run takes about ten minutes, and needs 3 GB of free disk.
"""

import argparse
import subprocess
import sys

from benchmarks import commands, engine, http_peers

TABLES = {
    "engine": engine.bytes_to_cards,
    "peers": http_peers.against_peers,
    "orders": engine.order_check,
    "scaling": engine.scaling,
    "commands": commands.commands,
    "studies": commands.studies,
}
SCRIPTS = {
    "load": ["benchmarks.load", "--cards", "--resources=500", "--calls=10000"],
    "soak": ["benchmarks.load"],
    "app": ["benchmarks.app_edit"],
    "cohort": ["benchmarks.cohort", "--million"],
}


def cell(value):
    if isinstance(value, float):
        return f"{value:,.{2 if value < 10 else 1 if value < 100 else 0}f}"
    return f"{value:,}" if isinstance(value, int) else value


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parts = [*TABLES, *SCRIPTS]
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(parts))
    parser.add_argument("--seed", type=int, default=1, help="for the records in the tables")
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(parts):
        parser.error(f"unknown part: {', '.join(unknown)}")
    for part in arguments.parts or parts:
        print(f"\n## {part}\n", flush=True)
        if part in SCRIPTS:
            subprocess.run([sys.executable, "-m", *SCRIPTS[part]], check=False)
            continue
        for number, row in enumerate(TABLES[part](arguments.seed)):
            print("|", " | ".join(map(cell, row)), "|", flush=True)
            if not number:
                print("|" + "---|" * len(row))


if __name__ == "__main__":
    main()
