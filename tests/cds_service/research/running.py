"""Runs `evaluate` and `fit` as a user would."""

import json

from typer.testing import CliRunner

from cds_service.cli import app
from tests.cds_service.research.export import INDEX

PATIENTS = 1500
MODELS = ["local_logistic", "local_tree", "local_boosting", "local_network"]


def riskcards(*arguments):
    return CliRunner().invoke(app, [str(each) for each in arguments], catch_exceptions=False)


def study(command, source, out, *options, index=INDEX, years=5):
    period = ["--index-date", index, "--horizon", years, "--resamples", 50, "--workers", 1]
    return riskcards(command, source, "--out", out, *period, *options)


def report_in(folder, name="evaluation"):
    return json.loads((folder / f"{name}.json").read_text())
