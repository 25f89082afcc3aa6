"""One patient's scores, each run when it is first asked for."""

from collections.abc import Iterable

from fhir_mapping.chart import Chart
from scores.catalogue import BY_ID
from scores.evaluate import evaluate
from scores.model import Result, Score


class Results:
    """Gives each score's result by id."""

    def __init__(self, chart: Chart, local: Iterable[Score] = ()) -> None:
        self.chart = chart
        self.catalogue = {**BY_ID, **{score.id: score for score in local}} if local else BY_ID
        self._results: dict[str, Result] = {}

    def __getitem__(self, score_id: str) -> Result:
        if score_id not in self._results:
            self._results[score_id] = evaluate(self.catalogue[score_id], self.chart)
        return self._results[score_id]


def predictors_of(score: Score) -> tuple[str, ...]:
    """Its inputs, and what decides whether it applies."""
    return (
        *dict.fromkeys(["age", *score.predictors.values(), *(r.predictor for r in score.requires)]),
    )
