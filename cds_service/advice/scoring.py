"""One patient's scores, each run when it is first asked for."""

from collections.abc import Iterable

from msgspec.structs import replace

from cds_service.advice.guidelines import DEFAULT, Guideline
from fhir_mapping.chart import Chart
from fhir_mapping.predictors.model import EITHER
from scores.catalogue import BY_ID
from scores.evaluate import evaluate
from scores.model import Inputs, Result, Score


class Results:
    """Gives each score's result by id."""

    def __init__(
        self, chart: Chart, local: Iterable[Score] = (), guideline: Guideline = DEFAULT
    ) -> None:
        self.chart = chart
        self._guideline = guideline
        self.catalogue = {**BY_ID, **{score.id: score for score in local}} if local else BY_ID
        self._results: dict[str, Result] = {}

    def __getitem__(self, score_id: str) -> Result:
        if score_id not in self._results:
            score = self.catalogue[score_id]
            self._results[score_id] = evaluate(score, self._inputs(score))
        return self._results[score_id]

    def _inputs(self, score: Score) -> Inputs:
        """Returns a score's inputs.

        A factor that only signs suggest widens the range of the guideline's own score, but is not
        counted.
        """
        chart, guideline = self.chart, self._guideline
        if score.id != guideline.score or not (possible := guideline.possible_factors(chart)):
            return chart
        inputs = {name: chart[name] for name in predictors_of(score)}
        return inputs | {name: replace(chart[name], options=EITHER) for name in possible}


def predictors_of(score: Score) -> tuple[str, ...]:
    """Returns the ids of a score's inputs, and of the predictors that decide whether it applies."""
    return (
        *dict.fromkeys(["age", *score.predictors.values(), *(r.predictor for r in score.requires)]),
    )
