"""What must be read for a set of predictors. Prefetch, scopes and exports follow from this."""

from collections.abc import Iterable, Mapping
from datetime import date
from functools import cache

from fhir_mapping.dates import months_before
from fhir_mapping.facts.model import Measurement, RecordItem
from fhir_mapping.predictors import PREDICTORS
from fhir_mapping.predictors.measurements import LOOK_BACK_MONTHS
from fhir_mapping.predictors.smoking import AMOUNTS
from fhir_mapping.searches import SEARCHES


@cache
def leaves(names: tuple[str, ...]) -> tuple[str, ...]:
    """The predictors that are read straight from the record, among and behind these."""
    found: list[str] = []
    for predictor in map(PREDICTORS.__getitem__, names):
        found += (predictor.id,) if predictor.sources else ()
        found += leaves(predictor.parts)
    return tuple(dict.fromkeys(found))


def searches_for(predictors: Iterable[str]) -> frozenset[str]:
    return frozenset().union(*(PREDICTORS[name].sources for name in leaves(tuple(predictors))))


_ALL_NEEDED = searches_for(PREDICTORS)
RESOURCE_TYPES = (
    *dict.fromkeys(s.resource_type for s in SEARCHES.values() if s.id in _ALL_NEEDED),
    "Medication",
)


def needed_on(
    as_of: date, by_patient: Mapping[str, list[RecordItem]]
) -> dict[str, list[RecordItem]]:
    """Without the results that are too old for any predictor to read on that date."""
    since = months_before(as_of, LOOK_BACK_MONTHS)
    return {
        patient: [
            item
            for item in items
            if type(item) is not Measurement
            or not item.when
            or item.when.last >= since
            or not item.concepts.isdisjoint(AMOUNTS)  # smoking at any time rules out "never"
        ]
        for patient, items in by_patient.items()
    }
