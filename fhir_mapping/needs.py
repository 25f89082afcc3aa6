"""What must be read for a set of predictors. Prefetch, scopes and exports follow from this."""

from collections.abc import Iterable

from fhir_mapping.predictors import PREDICTORS
from fhir_mapping.searches import SEARCHES


def searches_for(predictors: Iterable[str]) -> frozenset[str]:
    found: set[str] = set()
    for predictor in map(PREDICTORS.__getitem__, predictors):
        found |= predictor.sources | searches_for(predictor.parts)
    return frozenset(found)


RESOURCE_TYPES = (
    *dict.fromkeys(s.resource_type for s in SEARCHES.values() if s.id in searches_for(PREDICTORS)),
    "Medication",
)
