"""Recognises the files that riskcards wrote in a folder, which are ours to replace and no input."""

from pathlib import Path
from typing import Literal, TypeVar

import msgspec

from fhir_mapping.json_errors import NOT_JSON

RUN = "run.json"
STUDY_REPORTS = {"evaluate": "evaluation", "fit": "fit"}
"""The name, by command, of the report's .json and .html files."""
_IN_EVERY_RUN = ("anticoagulation.csv", "copd.csv", "safety.csv", "scores.csv", "report.html")
_RISK_ASSESSMENTS = "RiskAssessment.ndjson"

Shape = TypeVar("Shape")


class _Versions(msgspec.Struct):
    riskcards: str


class _Counts(msgspec.Struct):
    resources: dict[str, int] = {}
    rows: dict[str, int] = {}


class Baseline(msgspec.Struct):
    """How many resources of each type a source is expected to hold."""

    counts: dict[str, int]
    filter_name: str = "none"
    """How the Observations of the export that they were counted in were filtered."""
    keeps_no_orders: bool = False
    """Whether it has been accepted that its medicines are all statements."""


class EarlierRun(msgspec.Struct):
    """What a later run needs from a run.json. The first release wrote only the first two fields."""

    versions: _Versions
    counts: _Counts
    files: list[str] | None = None
    baselines: dict[str, Baseline] | None = None

    @property
    def file_names(self) -> list[str]:
        """The names of the files that the run wrote, relative to its folder."""
        if self.files is not None:
            return self.files
        optional = [_RISK_ASSESSMENTS] if _RISK_ASSESSMENTS in self.counts.rows else []
        return [*_IN_EVERY_RUN, *optional, RUN]


class _Model(msgspec.Struct):
    file: str


class _StudyReport(msgspec.Struct):
    command: Literal["evaluate", "fit"]
    models: list[_Model] = []
    earlier_models: list[str] = []


def earlier_run(folder: Path) -> EarlierRun | None:
    """Return the folder's run.json, or None if it has none that `cohort` wrote."""
    return _decoded(folder / RUN, EarlierRun)


def study_files(folder: Path, command: str) -> set[str]:
    """Return the names of the files that `evaluate`, or `fit`, has written in a folder."""
    name = STUDY_REPORTS[command]
    report = _decoded(folder / f"{name}.json", _StudyReport)
    if not report:
        return set()
    models = (model.file for model in report.models)
    return {f"{name}.json", f"{name}.html", *models, *report.earlier_models}


def results_among(folder: Path, names: list[str]) -> set[str]:
    """Return the files that `cohort`, `evaluate` or `fit` wrote in a folder that holds `names`."""
    run = earlier_run(folder) if RUN in names else None
    found = set(run.file_names if run else ())
    for command, name in STUDY_REPORTS.items():
        if f"{name}.json" in names:
            found |= study_files(folder, command)
    return found


def _decoded(path: Path, shape: type[Shape]) -> Shape | None:
    try:
        return msgspec.json.decode(path.read_bytes(), type=shape)
    except (OSError, *NOT_JSON):
        return None
