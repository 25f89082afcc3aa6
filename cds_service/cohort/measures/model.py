"""How a measure is declared, and the questions that several of them ask."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

from cds_service.advice import Assessment
from fhir_mapping.chart import Chart
from fhir_mapping.drugs import UNIDENTIFIED
from fhir_mapping.facts.model import Fact, Medicine
from fhir_mapping.predictors.taking import current, is_systemic
from fhir_mapping.searches import MEDICINES
from fhir_mapping.timeline import may_be_since

YEAR_MONTHS = 12


class Result(StrEnum):
    NUMERATOR = "numerator"
    DENOMINATOR_ONLY = "denominator only"
    EXCLUDED = "excluded"
    """By an exclusion, an exception or an adjustment."""
    UNKNOWN = "unknown"
    """The answer turns on what could not be read. It counts in neither part."""


Verdict = tuple[Result, str]
"""The result and its reason."""
MAY_NOT_APPLY: Verdict = (Result.UNKNOWN, "")
"""For somebody who may not be in the population at all. They are counted and not listed."""
MEDICINES_UNREAD: Verdict = (Result.UNKNOWN, "The medicines could not all be read.")
CODES_UNREAD: Verdict = (Result.UNKNOWN, "What could not be read may hold a score or an exclusion.")


class Measured(NamedTuple):
    measure: str
    result: Result
    reason: str


@dataclass(frozen=True)
class Measure:
    id: str
    title: str
    differences: str
    """Where our reading departs from the official rules."""
    judge: Callable[[Assessment], Verdict | None]
    """Returns None for a patient outside its population."""
    lower_is_better: bool = False


def outside_af(chart: Chart) -> Verdict | None:
    """Return the verdict on somebody who has no AF on record."""
    return MAY_NOT_APPLY if chart["atrial_fibrillation"].value is None else None


def within(chart: Chart, predictor: str, months: int) -> list[Fact]:
    since = chart.months_ago(months)
    return [f for f in chart[predictor].evidence if may_be_since(chart.last_noted(f), since)]


def issues(chart: Chart, drugs: Iterable[str], months: int) -> list[Medicine]:
    """Return the prescriptions and dispenses of these months, even of a drug since stopped."""
    since = chart.months_ago(months)
    return [
        medicine
        for medicine in chart.facts(Medicine, drugs)
        if medicine.kind in ("order", "dispense")
        and medicine.status != "not-taken"
        and not medicine.inpatient
        and may_be_since(medicine.when, since)
        and is_systemic(medicine)
    ]


def prescribed(chart: Chart, drugs: tuple[str, ...], months: int) -> bool:
    """Whether a drug was issued in these months, or is running: many EHRs export no issues."""
    return bool(current(chart, drugs) or issues(chart, drugs, months))


def medicines_are_known(chart: Chart) -> bool:
    return chart.is_complete(MEDICINES) and not current(chart, (UNIDENTIFIED,))
