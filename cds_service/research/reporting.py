"""Puts the studies together as a report, with what a reader must know first."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from importlib.metadata import version
from typing import Literal

import msgspec

from cds_service.research import page
from cds_service.research.conclusions import conclude
from cds_service.research.fitting import CannotFit, fit
from cds_service.research.results import ModelResult, Report, StudyResult
from cds_service.research.studies import ADULTS, AF, COPD, Patients, run
from fhir_mapping.predictors import PREDICTORS
from fhir_mapping.sources.earlier_results import STUDY_REPORTS
from fhir_mapping.sources.losses import Problem
from scores.local.saved_model import SavedModel
from scores.local.score import FEWEST_EVENTS, INPUTS

Command = Literal["evaluate", "fit"]
Files = dict[str, bytes]

_MOST_CAUSES = 20
_FEW_AT_HORIZON = 0.1  # Our choice: below this share, a few patients stand in for everyone.


def causes_of(problems: Iterable[Problem]) -> list[str]:
    """Returns the commonest causes without the files' names, which are often their patients'."""
    counts = Counter(problem.cause for problem in problems)
    listed = [
        f"{'' if cause[0].isupper() or cause[0].isdigit() else _places(count)}{cause}"
        for cause, count in counts.most_common(_MOST_CAUSES)
    ]
    more = len(counts) - len(listed)
    return [*listed, f"And {more:,} other causes."] if more else listed


def _places(count: int) -> str:
    return "One file or line: " if count == 1 else f"{count:,} files or lines: "


def build(
    command: Command,
    patients: Patients,
    problems: Sequence[str],
    resamples: int,
    seed: int,
    earlier_files: Collection[str] = (),
) -> tuple[Report, Files]:
    """The report, and the files to write by name: any models, then the JSON, then the page."""
    models: list[SavedModel] = []
    untrained = []
    if command == "evaluate":
        studies = [run(study, patients, resamples, seed) for study in (AF, ADULTS, COPD)]
    else:
        try:
            models, studies = fit(patients, resamples, seed, complete=not problems)
        except CannotFit as cause:
            studies = [run(study, patients, resamples, seed) for study in (ADULTS, AF)]
            untrained = [
                f"No model was trained: {cause}. The report shows who was left out, and the fixed "
                "scores on everyone else. Any model files in its folder are from an earlier run."
            ]
    files = {f"{model.id}.json": model.to_json() for model in models}
    name = STUDY_REPORTS[command]
    period, subjects = patients.period, patients.subjects
    report = Report(
        command=command,
        version=version("riskcards"),
        complete=not problems,
        source_problems=list(problems),
        warnings=untrained + _warnings(studies),
        conclusions=[conclude(study) for study in studies],
        index_date=period.index_date,
        horizon_years=period.years,
        followed_until=period.followed_until,
        resamples=resamples,
        seed=seed,
        patients=len(subjects),
        undated_diagnoses=sum(subject.undated for subject in subjects),
        patients_with_undated_diagnoses=sum(subject.undated > 0 for subject in subjects),
        diagnoses_recorded_later=sum(subject.recorded_later for subject in subjects),
        patients_with_a_stroke_coded_again=sum(subject.recoded for subject in subjects),
        model_inputs=_labels(name for name in INPUTS if any(name in m.used for m in models)),
        models=[
            ModelResult(model.id, model.name, file, model.training, _labels(model.used))
            for model, file in zip(models, files, strict=True)
        ],
        earlier_models=sorted({*earlier_files} - {*files, f"{name}.json", f"{name}.html"}),
        studies=studies,
    )
    encoded = msgspec.json.encode(report, enc_hook=lambda number: number.item())
    files[f"{name}.json"] = msgspec.json.format(encoded, indent=1) + b"\n"
    files[f"{name}.html"] = page.render(report).encode()
    return report, files


def _labels(predictors: Iterable[str]) -> list[str]:
    return [PREDICTORS[name].label for name in predictors]


def _warnings(studies: Sequence[StudyResult]) -> list[str]:
    warnings = []
    few = []
    for study in studies:
        counts = {f"{s.name} in “{study.title}”": s.overall.events for s in study.scores}
        if study.events < FEWEST_EVENTS:
            counts = {f"“{study.title}”": study.events}
        few += [f"{events} for {what}" for what, events in counts.items() if events < FEWEST_EVENTS]
    if few:
        warnings.append(
            f"Too few events to judge by: {'; '.join(few)}. With under {FEWEST_EVENTS}, chance "
            "alone can make a score look good or bad."
        )
    for study in studies:
        if study.patients and study.reached_horizon < _FEW_AT_HORIZON * study.patients:
            warnings.append(
                f"{study.title}: only {study.reached_horizon:,} of {study.patients:,} patients "
                "reached the horizon. Give a shorter horizon, or an earlier index date."
            )
    return warnings
