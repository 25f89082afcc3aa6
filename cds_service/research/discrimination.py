"""How well a score ranks patients: Harrell's C, and Royston's D and R².

lifelines gives these for one sample, but far too slowly to repeat for hundreds of resamples of a
whole population. The tests hold the two to the same values.
"""

from math import pi, sqrt

import numpy as np
from scipy.special import ndtri

from cds_service.research.resampling import Floats, Ints, Resamples, from_the_top, ratio
from cds_service.research.survival import FollowUp

_KAPPA = sqrt(8 / pi)
_LARGEST_COEFFICIENT = 12  # Past this the events are separated perfectly: there is no finite value.


def ranks_among(values: Floats, marks: Floats) -> Ints:
    """Ranks that keep only whether each value is below, at or above each of the marks."""
    marks = np.unique(marks)
    return np.searchsorted(marks, values) + np.searchsorted(marks, values, side="right")


def harrell_c(score: Floats, follow_up: FollowUp, resamples: Resamples) -> Floats:
    """Returns the share of pairs in which whoever had the event first also scored higher.

    Tied scores count a half. Two events on one day are no pair. A lower rank differs from a higher
    one at exactly one leading bit, so one pass for each bit counts all pairs in O(n log n).
    """
    event = follow_up.event
    rank = ranks_among(score, score[event])
    time = 2 * follow_up.days + ~event
    span = 2 * follow_up.horizon + 2

    def pairs(group: Ints, earlier: Ints, later: Ints) -> Floats:
        """Pairs in one group, of an event among `earlier` and one of `later` who outlasted it."""
        key, asking = group * span + time, event & (earlier > 0)
        after, until = key[asking] + 1, (group[asking] + 1) * span
        edges = np.unique(np.concatenate([after, until]))
        between = np.searchsorted(edges, key, side="right")
        before = resamples.totals(between, len(edges) + 1, later > 0).cumsum(axis=0)
        partners = before[np.searchsorted(edges, until)] - before[np.searchsorted(edges, after)]
        count: Floats = (partners * resamples.draws[resamples.rows[asking]]).sum(axis=0)
        return count

    everyone = np.ones_like(rank)
    concordant = pairs(rank, everyone, everyone) / 2
    for bit in range(int(rank.max(initial=0)).bit_length()):
        higher = (rank >> bit) & 1
        concordant += pairs(rank >> (bit + 1), higher, 1 - higher)
    return ratio(concordant, pairs(everyone, everyone, everyone))


def royston_d(score: Floats, follow_up: FollowUp, resamples: Resamples) -> Floats:
    """The Cox coefficient of the score's normal ranks: about the log hazard ratio of its halves."""
    return cox_coefficient(_rankits(score) / _KAPPA, follow_up, resamples)


def cox_coefficient(z: Floats, follow_up: FollowUp, resamples: Resamples) -> Floats:
    """Fits one covariate. Each resample takes one Newton step from the sample's own value."""
    if follow_up.events and np.ptp(z):
        z, alone, beta = z - z.mean(), Resamples.draw(len(z)), 0.0
        for _ in range(50):
            step = float(_cox_step(beta, z, follow_up, alone)[0])
            if abs(step) < 1e-6:
                return beta + _cox_step(beta, z, follow_up, resamples)
            beta += float(np.clip(step, -1, 1))
            if not abs(beta) < _LARGEST_COEFFICIENT:
                break
    return np.full(resamples.draws.shape[1], np.nan)


def r_squared(d: Floats) -> Floats:
    """Royston and Sauerbrei's explained variation, in percent."""
    variance = (d / _KAPPA) ** 2
    return 100 * variance / (pi**2 / 6 + variance)


def _rankits(score: Floats) -> Floats:
    """Blom's expected normal order statistics, averaged over ties."""
    _, level, tied = np.unique(score, return_inverse=True, return_counts=True)
    expected = ndtri((np.arange(1, len(score) + 1) - 3 / 8) / (len(score) + 1 / 4))
    means: Floats = np.add.reduceat(expected, tied.cumsum() - tied) / tied
    return means[level]


def _cox_step(beta: float, z: Floats, follow_up: FollowUp, resamples: Resamples) -> Floats:
    """Newton's step on the partial likelihood of one covariate, with Breslow's ties."""
    lasted, last = follow_up.risk_sets()
    hazard = np.exp(beta * z)
    s0, s1, s2 = (
        from_the_top(resamples.totals(lasted, last + 1, hazard * z**power)) for power in range(3)
    )
    events = resamples.totals(lasted, last + 1, follow_up.event)
    observed = resamples.totals(lasted, last + 1, z * follow_up.event)
    mean = ratio(s1, s0)
    slope = np.nansum(observed - events * mean, axis=0)
    return ratio(slope, np.nansum(events * (ratio(s2, s0) - mean**2), axis=0))
