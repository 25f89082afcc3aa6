"""Trains the four models on two thirds of the patients, and judges them on the rest."""

from dataclasses import replace
from importlib.metadata import version
from math import isfinite

import numpy as np
from msgspec import structs

from cds_service.research.learners import LEARNERS, train
from cds_service.research.resampling import Flags
from cds_service.research.results import StudyResult
from cds_service.research.studies import ADULTS, AF, Patients, run
from cds_service.research.validation import Column
from scores.local.saved_model import FORMAT, FORMAT_VERSION, SavedModel, Training
from scores.local.score import INPUTS


class CannotFit(ValueError):
    """The message is a plain cause."""


def fit(
    patients: Patients, resamples: int, seed: int, *, complete: bool
) -> tuple[list[SavedModel], list[StudyResult]]:
    period = patients.period
    values = np.column_stack([patients.described[name] for name in INPUTS])
    columns = {name: c for name, c in patients.scores.items() if not name.startswith("local_")}
    # Whoever lacks an input is left unscored throughout, so that all are judged on the same people.
    reference = columns[ADULTS.scores[0]]
    usable = np.where(np.isnan(values).any(axis=1), np.nan, reference.values)
    columns[reference.id] = replace(reference, values=usable)
    patients = replace(patients, scores=columns)
    followed, follow_up = patients.follow_up(patients.courses(ADULTS))
    if not follow_up.events:
        raise CannotFit(
            f"none of the {followed.sum():,} patients who could be followed had a stroke or TIA, "
            "so there is nothing to learn"
        )
    if not follow_up.completed.any():
        raise CannotFit("nobody was followed to the horizon")
    training = _two_thirds([follow_up.event, followed & ~follow_up.event], seed)
    held_out = followed & ~training
    if not held_out.any():
        raise CannotFit("there are too few patients to hold any out for testing")
    learning, models = follow_up[training], []
    for learner in LEARNERS:
        fitted, inputs, baseline = train(learner, INPUTS, values[training], learning, seed)
        summary = Training(
            index_date=period.index_date,
            patients=len(learning),
            events=learning.events,
            person_years=learning.person_years,
            seed=seed,
            settings=fitted.settings,
            software={name: version(name) for name in ("riskcards", "scikit-learn")},
            source_complete=complete,
            test_patients=int(held_out.sum()),
            test_events=follow_up.events - learning.events,
        )
        model = SavedModel(
            *(FORMAT, FORMAT_VERSION, learner.id, learner.name, period.years),
            *(summary, inputs, baseline, fitted.predictor),
        )
        risks = np.full(len(values), np.nan)
        risks[held_out] = model.risk(values[held_out])
        columns[model.id] = Column(model.id, model.name, "%", risks, np.zeros(len(values), bool))
        models.append(model)

    studies = [run(study, patients, resamples, seed, training) for study in (ADULTS, AF)]
    return [_with_c(model, studies[0]) for model in models], studies


def _two_thirds(strata: list[Flags], seed: int) -> Flags:
    """Picks two thirds of each stratum. scikit-learn's splitter refuses a stratum of one."""
    random, chosen = np.random.default_rng(seed), np.zeros_like(strata[0])
    for rows in map(np.flatnonzero, strata):
        chosen[random.choice(rows, round(2 * len(rows) / 3), replace=False)] = True
    return chosen


def _with_c(model: SavedModel, study: StudyResult) -> SavedModel:
    c = next(score.overall.harrell_c for score in study.scores if score.id == model.id)
    known = tuple(value if isfinite(value) else None for value in (c.value, c.low, c.high))
    return structs.replace(model, training=structs.replace(model.training, test_c=known))
