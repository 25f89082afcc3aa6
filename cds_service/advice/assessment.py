"""One patient's predictors, scores and advice. Each part is worked out when it is first read."""

import time
from collections.abc import Mapping
from datetime import date
from functools import cached_property
from typing import Any

from cds_service.advice import anticoagulation, copd, safety
from cds_service.advice.findings import Finding
from cds_service.advice.guidelines import GUIDELINES
from cds_service.advice.labels import Region
from cds_service.advice.model import Advice
from cds_service.advice.outlook import Outlook, outlook
from cds_service.advice.scoring import Results
from cds_service.advice.site import Site
from cds_service.advice.stroke_risk import Standing, standing
from cds_service.advice.wording import cited
from fhir_mapping.chart import Chart
from fhir_mapping.facts.model import Measurement
from fhir_mapping.predictors import PREDICTORS
from fhir_mapping.record import Record
from fhir_mapping.searches import EVERYTHING
from fhir_mapping.timeline import newest_first

_MEASURED = tuple(p for p in PREDICTORS.values() if p.sources and (p.unit or p.parts or p.limits))


class Assessment:
    def __init__(self, chart: Chart, site: Site) -> None:
        self.chart = chart
        """The predictors by id, the record and the as-of date."""
        self.site = site
        self.guideline = GUIDELINES[site.guideline]
        self.label: Region = site.label or self.guideline.label
        self.scores = Results(chart, site.local_models)
        """Results by id. `scores.catalogue` lists the scores."""

    @cached_property
    def anticoagulation(self) -> Advice:
        return anticoagulation.advise(self.scores, self.guideline)

    @cached_property
    def copd(self) -> Advice:
        return copd.advise(self.scores, self.site.copd_cut_point)

    @cached_property
    def findings(self) -> tuple[Finding, ...]:
        return safety.findings(self.chart, self.label, self.site.disabled_findings)

    @cached_property
    def standing(self) -> Standing | None:
        """Stroke risk against the guideline, treated or not. None unless a living adult has AF."""
        if anticoagulation.out_of_scope(self.chart) or not self.chart["atrial_fibrillation"].value:
            return None
        return standing(self.scores, self.guideline)

    @cached_property
    def outlook(self) -> Outlook | None:
        if not self.standing:
            return None
        return outlook(self.scores, self.standing.guideline, self.guideline.bleeding_score)

    def gaps(self, searches: frozenset[str] = EVERYTHING) -> list[str]:
        """What could not be read in these searches, and the results that had to be left out."""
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


def assess(
    record: Record,
    as_of: date,
    site: Site | None = None,
    edits: Mapping[str, Any] | None = None,
    now: float | None = None,
) -> Assessment:
    """`edits` are values by predictor id, to use in place of the record's."""
    site = site or Site()
    person = record.person
    townsend = (
        site.townsend.lookup(person.postcode, person.areas) if site.townsend and person else None
    )
    return Assessment(Chart(record, as_of, edits, townsend, now), site)


def present_moment(as_of: date) -> float | None:
    """The `now` for `assess`: if `as_of` is today, everything up to this moment counts."""
    return time.time() if as_of == date.today() else None


def assess_live(record: Record, as_of: date, site: Site) -> Assessment:
    """For a chart that is open."""
    return assess(record, as_of, site, now=present_moment(as_of))
