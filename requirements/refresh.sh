#!/usr/bin/env bash
# Rewrites the pinned requirements from pyproject.toml. Pins stay unless they no longer fit.
#
#   python3 run.py dev requirements/refresh.sh [--upgrade | --upgrade-package NAME]
set -euo pipefail
cd "$(dirname "$0")/.."

pin() {
    uv pip compile --quiet --universal --python-version 3.11 --generate-hashes --no-annotate \
        --custom-compile-command "python3 run.py dev requirements/refresh.sh" \
        --output-file "requirements/$1.txt" "${@:2}" >/dev/null
}

pin dev pyproject.toml --all-extras --group dev "$@"
pin run pyproject.toml --constraints requirements/dev.txt
pin postgres pyproject.toml --extra postgres --constraints requirements/dev.txt
pin sekmet --group sekmet "$@"
