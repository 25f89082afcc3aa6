"""A saved model as a score that is shown beside the published ones. No advice reads it."""

from collections.abc import Iterable
from inspect import Parameter, Signature
from pathlib import Path

import numpy as np

from cds_service.research.saved_model import ModelError, SavedModel, load
from fhir_mapping.predictors import PREDICTORS
from scores.model import Score
from scores.stroke import multimorbid

INPUTS = (
    *multimorbid.SCORE.predictors.values(),
    "atrial_fibrillation",
    "years_since_af",
    "years_since_stroke",
)
"""The multi-morbid paper's, with its time to the end of follow-up replaced by time since AF."""

FEWEST_EVENTS = 100
"""For a validation to be trusted."""


class _Formula:
    """Takes the model's inputs as keywords. A class, so that it can be sent to other processes."""

    def __init__(self, model: SavedModel) -> None:
        self._model = model
        self._names = [each.predictor for each in model.inputs]
        self.__signature__ = Signature([Parameter(n, Parameter.KEYWORD_ONLY) for n in self._names])

    def __call__(self, **values: float) -> float:
        return float(self._model.risk(np.array([[float(values[n]) for n in self._names]]))[0])


def as_score(model: SavedModel) -> Score:
    training = model.training
    c, low, high = training.test_c
    interval = f" (95% CI {low:.2f}-{high:.2f})" if low is not None and high is not None else ""
    doubts = [] if training.source_complete else ["Its training data were incomplete."]
    if training.test_events < FEWEST_EVENTS:
        doubts.append(
            "It rests on too few events to be trusted: "
            f"{training.events} in training and {training.test_events} in testing."
        )
    unseen = [each.predictor for each in model.inputs if each.highest == 0]
    if ignored := [PREDICTORS[name].label for name in unseen if PREDICTORS[name].kind == "flag"]:
        doubts.append(f"It ignores what nobody in training had: {', '.join(ignored)}.")
    return Score(
        id=model.id,
        name=model.name,
        topic="stroke",
        unit="%",
        formula=_Formula(model),
        outcome="Ischaemic stroke or TIA, without anticoagulation",
        horizon_years=model.horizon_years,
        cohort="local cohort",
        population=f"{training.patients:,} local adults on no anticoagulant on "
        f"{training.index_date}, of whom {training.events:,} had a stroke or TIA",
        citation="Trained locally with riskcards fit; not published.",
        c_statistic="Could not be estimated"
        if c is None
        else f"{c:.2f}{interval} in {training.test_patients:,} patients held out of training",
        limits=(
            "An input outside the range seen in training is held at the edge of that range.",
            "Its inputs interact, so with several unknown the true range may be wider than shown.",
        ),
        notice=" ".join([f"{model.name} was trained here, and plays no part in advice.", *doubts]),
        version=str(training.index_date),
    )


def load_local_scores(paths: Iterable[Path]) -> tuple[Score, ...]:
    scores: dict[str, Score] = {}
    for path in paths:
        model = load(path)
        if unknown := [each.predictor for each in model.inputs if each.predictor not in INPUTS]:
            raise ModelError(f"{path} cannot be used as a model: {unknown[0]} is not an input.")
        if model.id in scores:
            raise ModelError(f"{path} has the same id as another model, {model.id}: change one.")
        scores[model.id] = as_score(model)
    return tuple(scores.values())
