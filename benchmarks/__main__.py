"""Time every interface, and print Markdown tables. Linux only.

    python3 run.py dev python -m benchmarks [PART...] [--seed N]

The whole run takes about twenty-five minutes, and needs 3 GB of free disk.
"""

import argparse
import subprocess
import sys

from benchmarks import commands, engine, http_peers
from benchmarks.tables import print_table

TABLES = {
    "engine": engine.bytes_to_cards,
    "peers": http_peers.against_peers,
    "orders": engine.order_check,
    "scaling": engine.scaling,
    "commands": commands.commands,
    "studies": commands.studies,
}
SCRIPTS = {
    "fetching": ["benchmarks.slow_server", "--seed={seed}"],
    "load": ["benchmarks.load", "--cards", "--resources=500", "--calls=10000"],
    "soak": ["benchmarks.load"],
    "app": ["benchmarks.app_edit"],
    "bulk": ["benchmarks.bulk_filters"],
    "cohort": ["benchmarks.cohort", "--million"],
}


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parts = list(dict.fromkeys(["fetching", *TABLES, *SCRIPTS]))
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(parts))
    parser.add_argument("--seed", type=int, default=1, help="for the records in the tables")
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(parts):
        parser.error(f"unknown part: {', '.join(unknown)}")
    for part in arguments.parts or parts:
        print(f"\n## {part}\n", flush=True)
        if part in SCRIPTS:
            script = [word.format(seed=arguments.seed) for word in SCRIPTS[part]]
            subprocess.run([sys.executable, "-m", *script], check=False)
            continue
        print_table(TABLES[part](arguments.seed))


if __name__ == "__main__":
    main()
