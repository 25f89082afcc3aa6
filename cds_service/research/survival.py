"""Censored follow-up: event rates, Kaplan-Meier risks and censoring weights."""

from collections.abc import Iterable
from dataclasses import dataclass
from math import sqrt

import numpy as np
from lifelines import KaplanMeierFitter
from scipy.stats import gamma

from cds_service.research.resampling import Estimate, Flags, Floats, Ints

DAYS_A_YEAR = 365.25
_Z = 1.959964
_EXACT_BELOW = 100  # Events. From here the normal interval is within 2% of the exact one.
_FOLLOWED_IN_A_STRATUM = 20  # Our choice: fewer would each stand for too many others.


@dataclass(frozen=True)
class FollowUp:
    days: Ints
    """From the index date to the event or to censoring: at least 1, at most the horizon."""
    event: Flags
    horizon: int
    """In days."""

    def __getitem__(self, patients: Flags | Ints) -> "FollowUp":
        return FollowUp(self.days[patients], self.event[patients], self.horizon)

    def __len__(self) -> int:
        return len(self.days)

    @property
    def events(self) -> int:
        return int(self.event.sum())

    @property
    def person_years(self) -> float:
        return float(self.days.sum()) / DAYS_A_YEAR

    @property
    def completed(self) -> Flags:
        """Who reached the horizon without the event."""
        return (self.days >= self.horizon) & ~self.event

    def risk_sets(self) -> tuple[Ints, int]:
        """How many of the days with an event each patient lasted to, and the most there can be."""
        event_days = np.unique(self.days[self.event])
        return np.searchsorted(event_days, self.days, side="right"), len(event_days)


def event_rate(events: int, person_years: float) -> Estimate:
    """Per 100 person-years. The interval is exact Poisson for few events, and normal for many."""
    if not person_years:
        return Estimate()
    if events < _EXACT_BELOW:
        low = float(gamma.ppf(0.025, events)) if events else 0.0
        high = float(gamma.ppf(0.975, events + 1))
    else:
        low, high = events - _Z * sqrt(events), events + _Z * sqrt(events)
    return Estimate(*(100 * count / person_years for count in (events, low, high)))


def observed_risk(follow_up: FollowUp) -> Estimate:
    """The Kaplan-Meier risk at the horizon, in percent. Unknown if everyone was censored before."""
    completed = int(follow_up.completed.sum())
    if not follow_up.events:
        # Greenwood's interval has no width without an event: use the exact binomial one.
        return Estimate(0.0, 0.0, 100 * (1 - 0.025 ** (1 / completed))) if completed else Estimate()
    curve = KaplanMeierFitter().fit(follow_up.days, follow_up.event, timeline=[follow_up.horizon])
    survival = float(curve.survival_function_.iloc[-1, 0])
    if not survival:
        return Estimate(100.0)
    if follow_up.days.max() < follow_up.horizon:
        return Estimate()
    low, high = sorted(100 * (1 - curve.confidence_interval_.iloc[-1]))
    return Estimate(100 * (1 - survival), low, high)


def quantile_groups(values: Floats, count: int) -> Ints:
    """Up to `count` groups of about one size, numbered from the lowest. Ties stay together."""
    if not len(values):
        return np.zeros(0, np.intp)
    tops = np.quantile(values, np.arange(1, count) / count, method="inverted_cdf")
    return np.unique(np.searchsorted(tops, values), return_inverse=True)[1]


def well_followed(follow_up: FollowUp, groups: Ints) -> Flags:
    """For each patient, whether enough of their group reached the horizon to stand for the rest."""
    return np.bincount(groups, follow_up.completed)[groups] >= _FOLLOWED_IN_A_STRATUM


def censoring_weights(follow_up: FollowUp, groupings: Iterable[Ints]) -> Floats:
    """How many patients each one stands for at the horizon; zero for those censored before it.

    High scorers die or start anticoagulation sooner, so the chance of staying uncensored is
    estimated within groups: those of the first grouping in which enough of each reach the horizon.
    """
    completed = follow_up.completed
    sound = (each for each in groupings if well_followed(follow_up, each).all())
    strata = next(sound, np.zeros(len(follow_up), np.intp))
    known = follow_up.event | completed
    weights = known.astype(float)
    # On any one day, events come before censoring.
    times = follow_up.days - 0.5 * known
    for stratum in np.unique(strata[~known]):
        members = strata == stratum
        curve = KaplanMeierFitter().fit(times[members], ~known[members])
        weights[members & known] /= curve.survival_function_at_times(times[members & known]).values
    return weights
