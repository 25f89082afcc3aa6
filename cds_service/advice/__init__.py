"""From predictors and scores to advice. Every surface calls `assess`, so they cannot disagree."""

import time
from collections.abc import Mapping
from datetime import date
from typing import Any

from cds_service.advice.assessment import Assessment
from cds_service.advice.site import Site
from cds_service.advice.topics import TOPICS
from fhir_mapping.chart import Chart
from fhir_mapping.record import Record

__all__ = ["RULES_VERSION", "TOPICS", "Assessment", "assess", "assess_live", "present_moment"]

RULES_VERSION = "3"
"""Changes whenever a rule does, and is recorded with each card that is shown."""


def assess(
    record: Record,
    as_of: date,
    site: Site | None = None,
    edits: Mapping[str, Any] | None = None,
    now: float | None = None,
) -> Assessment:
    """Assesses a record on a date.

    `edits` are values by predictor id, to use in place of the record's.
    """
    site = site or Site()
    person = record.person
    townsend = (
        site.townsend.lookup(person.postcode, person.areas) if site.townsend and person else None
    )
    return Assessment(Chart(record, as_of, edits, townsend, now), site, TOPICS)


def present_moment(as_of: date) -> float | None:
    """Returns the `now` for `assess`: this moment if `as_of` is today, and otherwise None."""
    return time.time() if as_of == date.today() else None


def assess_live(record: Record, as_of: date, site: Site) -> Assessment:
    """Assesses a chart that is open now."""
    return assess(record, as_of, site, now=present_moment(as_of))
