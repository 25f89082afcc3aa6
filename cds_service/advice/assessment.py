"""One patient's predictors, scores and advice. Each part is worked out when it is first read."""

from collections.abc import Callable, Mapping
from functools import wraps
from typing import TYPE_CHECKING, Any, TypeVar

from cds_service.advice.guidelines import GUIDELINES
from cds_service.advice.model import Advice, Check, Finding, Summary
from cds_service.advice.scoring import Results
from cds_service.advice.site import Site
from cds_service.advice.wording import cited
from fhir_mapping.chart import Chart
from fhir_mapping.facts.model import Measurement
from fhir_mapping.predictors import PREDICTORS
from fhir_mapping.searches import EVERYTHING
from fhir_mapping.timeline import newest_first
from scores.model import Score

if TYPE_CHECKING:
    from cds_service.advice.topic import Topic

Result = TypeVar("Result")

_MEASURED = tuple(p for p in PREDICTORS.values() if p.sources and (p.unit or p.parts or p.limits))


class Assessment:
    """One patient's scores and advice. Each topic's advice is an attribute, such as `copd`."""

    def __init__(self, chart: Chart, site: Site, topics: Mapping[str, "Topic"]) -> None:
        self.chart = chart
        """The predictors by id, the record and the as-of date."""
        self.site = site
        self.topics = topics
        self.guideline = GUIDELINES[site.guideline]
        self.scores = Results(chart, site.local_models, self.guideline)
        """Results by id. `scores.catalogue` lists the scores."""
        self.cards_only = False
        """Whether to leave out the rules that can never raise a card, as a hook call does."""
        self.worked_out: dict[object, Any] = {}

    def advice(self, topic_id: str) -> Advice:
        if topic_id not in self.worked_out:
            self.worked_out[topic_id] = self.topics[topic_id].advise(self)
        advice: Advice = self.worked_out[topic_id]
        return advice

    def __getattr__(self, name: str) -> Advice:
        if name not in vars(self).get("topics", ()):
            raise AttributeError(f"An assessment has no attribute or topic called {name}.")
        return self.advice(name)

    def summary(self, topic_id: str) -> Summary | None:
        """Returns what stands behind a topic's advice, or None if it has only findings."""
        explain = self.topics[topic_id].explain
        return explain(self, self.advice(topic_id)) if explain else None

    def rate_withheld(self, score: Score) -> str | None:
        """Returns a sentence on why this score's rate or risk must not be shown, or None."""
        for topic in self.topics.values():
            if topic.rate_withheld and (why := topic.rate_withheld(self, score)):
                return why
        return None

    @property
    def findings(self) -> tuple[Finding, ...]:
        """The findings of every topic's rules."""
        return tuple(finding for advice in self._with_rules() for finding in advice.findings)

    @property
    def checks(self) -> tuple[Check, ...]:
        """How each of every topic's rules ended."""
        return tuple(check for advice in self._with_rules() for check in advice.checks)

    def _with_rules(self) -> list[Advice]:
        return [self.advice(topic.id) for topic in self.topics.values() if topic.rules]

    def what_if(self, edits: Mapping[str, Any]) -> "Assessment":
        return Assessment(self.chart.what_if(edits), self.site, self.topics)

    def gaps(self, searches: frozenset[str] = EVERYTHING) -> list[str]:
        """Returns sentences on what these searches could not read, and on results left out."""
        record = self.chart.record
        texts = [gap.text for gap in record.gaps if not gap.sources.isdisjoint(searches)]
        if record.has_unusable_results:
            left_out = [
                fact
                for predictor in _MEASURED
                if predictor.sources <= searches
                for fact in self.chart[predictor.id].set_aside
                if isinstance(fact, Measurement)
            ]
            texts += [f"Left out {cited(fact)}." for fact in newest_first(left_out)]
        return list(dict.fromkeys(texts))


def once(work_out: Callable[[Assessment], Result]) -> Callable[[Assessment], Result]:
    """Makes a function of an assessment keep its result, for as long as the assessment lives."""

    @wraps(work_out)
    def remembered(assessment: Assessment) -> Result:
        if work_out not in assessment.worked_out:
            assessment.worked_out[work_out] = work_out(assessment)
        result: Result = assessment.worked_out[work_out]
        return result

    return remembered
