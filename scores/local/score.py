"""A saved model as a score that is shown beside the published ones. No advice reads it."""

from collections.abc import Callable, Iterable, Mapping
from inspect import Parameter, Signature
from itertools import product
from pathlib import Path

import numpy as np

from scores.local.hazards import Floats
from scores.local.saved_model import ModelError, SavedModel, load
from scores.model import Score, Span
from scores.stroke import multimorbid

INPUTS = (
    *multimorbid.SCORE.predictors.values(),
    "atrial_fibrillation",
    "years_since_af",
    "years_since_stroke",
)
"""The multi-morbid paper's, with its time to the end of follow-up replaced by time since AF."""

FEWEST_EVENTS = 100
"""A validation needs this many events to be trusted."""

_NUMBERS = ("age", "years_since_af", "years_since_stroke")  # The other inputs are yes or no.
_MOST_FLAGS_TRIED = 4  # Each one doubles the work.


class _Formula:
    """Takes the inputs that the model uses as keywords.

    It is a class so that it can be sent to other processes.
    """

    def __init__(self, model: SavedModel) -> None:
        self._model = model
        self.__signature__ = Signature([Parameter(n, Parameter.KEYWORD_ONLY) for n in model.used])

    def __call__(self, **values: float) -> float:
        return float(self._model.risk(self._rows([values]))[0])

    def bounds(self, spans: Mapping[str, Span]) -> Span:
        """Bounds on the risk. Trying yes/no inputs in every combination makes them tighter."""
        flags = [name for name, span in spans.items() if name not in _NUMBERS and span == (0, 1)]
        tried = flags[:_MOST_FLAGS_TRIED]
        cases = [dict(zip(tried, c, strict=True)) for c in product((0, 1), repeat=len(tried))]
        low = {name: span[0] for name, span in spans.items()}
        high = {name: span[1] for name, span in spans.items()}
        return self._model.risk_between(
            self._rows(low | case for case in cases), self._rows(high | case for case in cases)
        )

    def _rows(self, patients: Iterable[Mapping[str, float]]) -> Floats:
        """An input that the model does not use may have any value, and is given its lowest."""
        inputs = self._model.inputs
        return np.array([[p.get(i.predictor, i.lowest) for i in inputs] for p in patients], float)


def as_score(model: SavedModel, label: Callable[[str], str]) -> Score:
    training, formula = model.training, _Formula(model)
    c, low, high = training.test_c
    interval = f" (95% CI {low:.2f}-{high:.2f})" if low is not None and high is not None else ""
    doubts = [] if training.source_complete else ["Its training data were incomplete."]
    if training.test_events < FEWEST_EVENTS:
        doubts.append(
            "It rests on too few events to be trusted: "
            f"{training.events} in training and {training.test_events} in testing."
        )
    unseen = [each.predictor for each in model.inputs if each.highest == 0]
    if ignored := [label(name) for name in unseen if name not in _NUMBERS]:
        doubts.append(f"It ignores what nobody in training had: {', '.join(ignored)}.")
    return Score(
        id=model.id,
        name=model.name,
        topic="stroke",
        unit="%",
        formula=formula,
        bounds=formula.bounds,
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
            "Its inputs interact, so its range is a bound. It holds every risk that the unsure "
            "inputs allow, and may be wider.",
        ),
        notice=" ".join([f"{model.name} was trained here, and plays no part in advice.", *doubts]),
        version=str(training.index_date),
    )


def load_local_scores(paths: Iterable[Path], label: Callable[[str], str]) -> tuple[Score, ...]:
    """A score for each file, or ModelError. `label` gives a predictor's name in words."""
    scores: dict[str, Score] = {}
    for path in paths:
        model = load(path)
        if unknown := [each.predictor for each in model.inputs if each.predictor not in INPUTS]:
            raise ModelError(f"{path} cannot be used as a model: {unknown[0]} is not an input.")
        if model.id in scores:
            raise ModelError(f"{path} has the same id as another model, {model.id}: change one.")
        scores[model.id] = as_score(model, label)
    return tuple(scores.values())
