"""A seeded bootstrap in which every statistic is worked out for all resamples at once.

A statistic is an array whose last axis has the sample itself first, then each resample. All the
scores in a study share the resamples, so the difference of two such arrays is a paired comparison.
"""

from dataclasses import dataclass
from math import nan
from typing import Self

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray
from scipy.sparse import csc_array

Floats = NDArray[np.float64]
Ints = NDArray[np.intp]
Flags = NDArray[np.bool_]

_BLOCK = 2048  # Patients widened to floats at a time: few enough to stay in the cache.
_DEFINED_SHARE = 0.9  # Our choice: with more undefined resamples, the rest are a biased few.


class Estimate(Struct, frozen=True):
    """A value and its 95% interval. What cannot be estimated is NaN, and null in JSON."""

    value: float = nan
    low: float = nan
    high: float = nan

    @classmethod
    def of(cls, statistic: Floats) -> Self:
        """The sample's value, with the percentile interval of the resamples."""
        value, resampled = float(statistic[0]), statistic[1:]
        defined = resampled[np.isfinite(resampled)]
        if not np.isfinite(value):
            return cls()
        if len(defined) < max(1, _DEFINED_SHARE * len(resampled)):
            return cls(value)
        low, high = np.percentile(defined, [2.5, 97.5]).tolist()
        # Three cases found of three is 100% in every resample, which is no proof of certainty.
        return cls(value, low, high) if high - low > 1e-9 else cls(value)


@dataclass(frozen=True)
class Resamples:
    draws: NDArray[np.uint8]
    """How often each patient (row) is in each resample (column). The first column is all ones."""
    rows: Ints

    @classmethod
    def draw(cls, patients: int, count: int = 0, seed: int = 0) -> Self:
        random = np.random.default_rng(seed)
        draws = np.ones((count + 1, patients), np.uint8)
        for resample in draws[1:] if patients else ():
            resample[:] = np.bincount(random.integers(patients, size=patients), minlength=patients)
        return cls(np.ascontiguousarray(draws.T), np.arange(patients))

    def __getitem__(self, patients: Flags) -> "Resamples":
        return Resamples(self.draws, self.rows[patients])

    def totals(self, groups: Ints, size: int, weights: Floats | Flags) -> Floats:
        """The sum of the patients' weights in each of `size` groups (rows), in each resample."""
        totals = np.zeros((size, self.draws.shape[1]))
        counted = np.flatnonzero(weights)
        counted = counted[np.argsort(groups[counted])]
        for start in range(0, len(counted), _BLOCK):
            block = counted[start : start + _BLOCK]
            first, last = groups[block[0]], groups[block[-1]]
            members = csc_array(
                (weights[block].astype(float), groups[block] - first, np.arange(len(block) + 1))
            )
            totals[first : last + 1] += members @ self.draws[self.rows[block]]
        return totals


def ratio(top: Floats, bottom: Floats) -> Floats:
    """NaN, without a warning, where there is nothing to divide by."""
    top, bottom = np.broadcast_arrays(top, bottom)
    quotient: Floats = np.divide(top, bottom, out=np.full(top.shape, nan), where=bottom != 0)
    return quotient


def from_the_top(totals: Floats) -> Floats:
    """Returns each group's total added to those of all the later groups."""
    return totals[::-1].cumsum(axis=0)[::-1]
