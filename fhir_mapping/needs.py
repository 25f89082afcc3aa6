"""What must be read for a set of predictors. Prefetch, scopes and exports follow from this."""

from collections.abc import Iterable
from functools import cache

from fhir_mapping.predictors import PREDICTORS
from fhir_mapping.searches import SEARCHES


@cache
def leaves(names: tuple[str, ...]) -> tuple[str, ...]:
    """Returns the predictors that are read straight from the record, among and behind these."""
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
