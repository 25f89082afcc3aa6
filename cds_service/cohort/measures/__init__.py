"""Quality measures. Each gives one patient's result, and the results are counted by practice."""

from cds_service.advice import Assessment
from cds_service.advice.scope import not_a_living_adult
from cds_service.cohort.measures.guideline import ANTICOAGULATED
from cds_service.cohort.measures.mips import MIPS_326
from cds_service.cohort.measures.model import Measured
from cds_service.cohort.measures.pincer import PINCER_D, PINCER_E
from cds_service.cohort.measures.qof import AF006, AF008

__all__ = ["ANTICOAGULATED", "MEASURES", "Measured", "measured"]

MEASURES = {each.id: each for each in (ANTICOAGULATED, AF006, AF008, MIPS_326, PINCER_D, PINCER_E)}


def measured(assessment: Assessment) -> list[Measured]:
    """Return a living adult's result on each measure whose population they are or may be in."""
    if not_a_living_adult(assessment.chart):
        return []
    results = ((each.id, each.judge(assessment)) for each in MEASURES.values())
    return [Measured(name, *verdict) for name, verdict in results if verdict]
