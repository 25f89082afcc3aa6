"""What acting on a score would have done by the horizon: ROC, cut-points, lift, benefit and NRI.

scikit-learn gives a weighted ROC area for one sample, and the tests hold ours to it. Here all the
resamples are done at once.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from msgspec import Struct

from cds_service.research.discrimination import ranks_among
from cds_service.research.resampling import Estimate, Floats, Ints, Resamples, from_the_top, ratio
from cds_service.research.survival import (
    FollowUp,
    censoring_weights,
    quantile_groups,
    well_followed,
)

TARGETED_PERCENT = (1, 2, 5, 10, 15, 20, 30, 40, 50, 60, 70, 80, 90, 100)
_FEWEST_TARGETED = 50  # Our choice: in fewer patients, one event more or less swamps the lift.
_ROC_POINTS = 100


class CutPoint(Struct, frozen=True):
    """Flagging everyone who scores this or more. Shares are percentages."""

    cut: float
    flagged: int
    flagged_percent: float
    sensitivity: Estimate
    specificity: Estimate
    ppv: Estimate
    npv: Estimate
    number_needed_to_test: Estimate


class Curve(Struct, frozen=True):
    name: str
    x: list[float]
    y: list[float]


class Nri(Struct, frozen=True):
    """Net percentages moved the right way: events up, and the others down."""

    events: Estimate
    non_events: Estimate
    total: Estimate


@dataclass(frozen=True)
class Outcomes:
    """Cases and non-cases at the horizon, weighted to stand in for the censored."""

    cases: Floats
    others: Floats
    resamples: Resamples

    @classmethod
    def at_horizon(cls, follow_up: FollowUp, score: Floats, resamples: Resamples) -> Self:
        """Censoring may depend on the score: it is estimated by tenth, or in wider groups."""
        groupings = (quantile_groups(score, count) for count in (10, 5, 3, 2))
        return cls._weighted(follow_up, censoring_weights(follow_up, groupings), resamples)

    @classmethod
    def by_bands(cls, follow_up: FollowUp, old: Ints, new: Ints, resamples: Resamples) -> Self:
        """Censoring may depend on either of two scores, and treatment usually follows the old one.

        It is estimated in each cell of their table. A thin cell joins the fullest of its row.
        """
        shape = (old.max() + 1, new.max() + 1)
        cell = old * shape[1] + new
        sizes = np.bincount(cell, follow_up.completed, shape[0] * shape[1]).reshape(shape)
        fullest = old * shape[1] + sizes.argmax(axis=1)[old]
        groupings = (np.where(well_followed(follow_up, cell), cell, fullest), old, old // 2)
        return cls._weighted(follow_up, censoring_weights(follow_up, groupings), resamples)

    @classmethod
    def _weighted(cls, follow_up: FollowUp, weights: Floats, resamples: Resamples) -> Self:
        return cls(weights * follow_up.event, weights * ~follow_up.event, resamples)

    def _totals(self, groups: Ints, size: int) -> tuple[Floats, Floats]:
        totals = self.resamples.totals
        return totals(groups, size, self.cases), totals(groups, size, self.others)

    def _flagged(self, score: Floats, cuts: Floats) -> tuple[Floats, Floats]:
        """Cases and non-cases in the sample itself at or above each of the rising cuts."""
        passed = np.searchsorted(cuts, score, side="right")
        cases, others = (
            from_the_top(np.bincount(passed, weights, len(cuts) + 1).astype(float))[1:]
            for weights in (self.cases, self.others)
        )
        return cases, others

    def observed_over_expected(self, risk: Floats) -> Floats:
        everyone = np.zeros(len(risk), np.intp)
        totals = self.resamples.totals
        return ratio(totals(everyone, 1, self.cases), totals(everyone, 1, risk / 100))[0, :]

    def roc_area(self, score: Floats) -> Floats:
        rank = ranks_among(score, score[self.cases > 0])
        cases, others = self._totals(rank, int(rank.max()) + 1)
        beaten = others.cumsum(axis=0) - others / 2
        return ratio((cases * beaten).sum(axis=0), cases.sum(axis=0) * others.sum(axis=0))

    def roc(self, name: str, score: Floats) -> Curve:
        """Sensitivity against 100 − specificity."""
        shares = np.linspace(0, 1, _ROC_POINTS)
        cuts = [np.quantile(s, shares, method="lower") for s in (score, score[self.cases > 0])]
        cases, others = self._flagged(score, np.unique(np.concatenate([*cuts, [np.inf]])))
        x, y = 100 * ratio(others, others[0]), 100 * ratio(cases, cases[0])
        return Curve(name, x[::-1].tolist(), y[::-1].tolist())

    def lift(self, name: str, score: Floats) -> Curve:
        """The risk in the top x% over the risk in everyone. Tied patients share their cases."""
        cases, others = self._flagged(score, np.append(np.unique(score), np.inf))
        fewest = min(_FEWEST_TARGETED, len(score) / 5)
        shares = [share for share in TARGETED_PERCENT if share * len(score) >= 100 * fewest]
        targeted, patients = np.array(shares) / 100, cases + others
        reached = np.interp(targeted, patients[::-1] / patients[0], cases[::-1] / cases[0])
        return Curve(name, list(shares), (reached / targeted).tolist())

    def net_benefit(self, name: str, score: Floats, cuts: Floats, thresholds: Floats) -> Curve:
        """Returns true cases per 100 patients, less the false at the odds of each threshold (%).

        `cuts` holds the score acted on at each threshold, or one score for all of them.
        """
        cases, others = self._flagged(score, cuts)
        net = cases - others * thresholds / (100 - thresholds)
        return Curve(name, thresholds.tolist(), (100 * net / len(score)).tolist())

    def cut_points(self, score: Floats, cuts: Sequence[float]) -> list[CutPoint]:
        passed = np.searchsorted(cuts, score, side="right")
        cases, others = self._totals(passed, len(cuts) + 1)
        rows = []
        for above, cut in enumerate(cuts, 1):
            found, missed = cases[above:].sum(axis=0), cases[:above].sum(axis=0)
            alarms, cleared = others[above:].sum(axis=0), others[:above].sum(axis=0)
            flagged = int((passed >= above).sum())
            rows.append(
                CutPoint(
                    cut=cut,
                    flagged=flagged,
                    flagged_percent=100 * flagged / len(score),
                    sensitivity=Estimate.of(100 * ratio(found, found + missed)),
                    specificity=Estimate.of(100 * ratio(cleared, cleared + alarms)),
                    ppv=(ppv := Estimate.of(100 * ratio(found, found + alarms))),
                    npv=Estimate.of(100 * ratio(cleared, cleared + missed)),
                    number_needed_to_test=Estimate(
                        *(100 / p if p else np.nan for p in (ppv.value, ppv.high, ppv.low))
                    ),
                )
            )
        return rows

    def nri(self, old_band: Ints, new_band: Ints) -> Nri:
        cases, others = self._totals(np.sign(new_band - old_band) + 1, 3)
        events = 100 * ratio(cases[2] - cases[0], cases.sum(axis=0))
        non_events = 100 * ratio(others[0] - others[2], others.sum(axis=0))
        return Nri(Estimate.of(events), Estimate.of(non_events), Estimate.of(events + non_events))
