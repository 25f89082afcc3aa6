"""Every statistic for one score, on the patients to whom it applies."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from cds_service.research.decisions import Curve, Outcomes
from cds_service.research.discrimination import cox_coefficient, harrell_c, r_squared, royston_d
from cds_service.research.resampling import Estimate, Flags, Floats, Resamples
from cds_service.research.results import (
    AtHorizon,
    Calibration,
    Cell,
    Group,
    RateRow,
    Reclassification,
    ScoreResult,
    Tenth,
)
from cds_service.research.survival import FollowUp, event_rate, observed_risk, quantile_groups
from scores.model import Rate

_RISK_CUTS = (0.5, 1, 2.5, 5, 7.5, 10, 12.5, 15, 20, 30, 40, 50)
_MOST_ROWS = 16  # ATRIA's range. A score with more values is shown in groups.


@dataclass(frozen=True)
class Column:
    """One score for each patient in a study."""

    id: str
    name: str
    unit: str
    values: Floats
    """NaN where it does not apply. A percentage is a risk at the study's horizon."""
    estimated: Flags
    bands: tuple[float, ...] = ()
    """The lowest value of each published risk band above the first."""
    rates: tuple[Rate, ...] = ()
    published_c: str = ""
    notes: tuple[str, ...] = ()


def validate(
    column: Column,
    reference: Column,
    follow_up: FollowUp,
    subgroups: Mapping[str, Flags],
    resamples: Resamples,
) -> ScoreResult:
    """Returns every statistic for a score. The reference must have a value wherever it has."""
    scored = ~np.isnan(column.values)
    values, others = column.values[scored], reference.values[scored]
    followed, drawn = follow_up[scored], resamples[scored]
    gain = None
    if column is not reference:
        gain = Estimate.of(harrell_c(values, followed, drawn) - harrell_c(others, followed, drawn))
    return ScoreResult(
        id=column.id,
        name=column.name,
        unit=column.unit,
        published_c=column.published_c,
        notes=list(column.notes),
        estimated=int(column.estimated[scored].sum()),
        overall=_group("All", column, scored, follow_up, resamples),
        c_over_reference=gain,
        rates=_rates(column, values, followed),
        at_horizon=(
            _at_horizon(column, values, reference, others, followed, drawn)
            if followed.events and followed.completed.any()
            else None
        ),
        subgroups=[
            _group(label, column, scored & members, follow_up, resamples)
            for label, members in subgroups.items()
            if (scored & members).any()
        ],
    )


def _group(
    label: str, column: Column, members: Flags, follow_up: FollowUp, resamples: Resamples
) -> Group:
    values, follow_up, resamples = column.values[members], follow_up[members], resamples[members]
    d, agreement = royston_d(values, follow_up, resamples), Estimate()
    if column.unit == "%" and follow_up.events and follow_up.completed.any():
        outcomes = Outcomes.at_horizon(follow_up, values, resamples)
        agreement = Estimate.of(outcomes.observed_over_expected(values))
    return Group(
        label=label,
        patients=len(follow_up),
        events=follow_up.events,
        rate=event_rate(follow_up.events, follow_up.person_years),
        harrell_c=Estimate.of(harrell_c(values, follow_up, resamples)),
        royston_d=Estimate.of(d),
        r_squared=Estimate.of(r_squared(d)),
        observed_over_expected=agreement,
    )


def _rates(column: Column, values: Floats, follow_up: FollowUp) -> list[RateRow]:
    """Returns event rates by the published table's rows, or else by value, or else by fifth."""
    if column.rates:
        spans = sorted({(float(rate.lowest), float(rate.highest)) for rate in column.rates})
    elif column.unit != "%" and len(levels := np.unique(values)) <= _MOST_ROWS:
        spans = [(level, level) for level in levels]
    else:
        fifth = quantile_groups(values, 5)
        spans = [(values[fifth == n].min(), values[fifth == n].max()) for n in np.unique(fifth)]
    rows = []
    for lowest, highest in spans:
        group = follow_up[(lowest <= values) & (values <= highest)]
        rows.append(
            RateRow(
                label=_span(column, lowest, highest),
                patients=len(group),
                events=group.events,
                person_years=group.person_years,
                rate=event_rate(group.events, group.person_years),
                published={
                    rate.cohort: rate.per_100_years
                    for rate in column.rates
                    if (rate.lowest, rate.highest) == (lowest, highest)
                },
            )
        )
    return rows


def _at_horizon(
    column: Column,
    values: Floats,
    reference: Column,
    others: Floats,
    follow_up: FollowUp,
    resamples: Resamples,
) -> AtHorizon:
    outcomes = Outcomes.at_horizon(follow_up, values, resamples)
    drawn = [(column, values, outcomes)]
    if column is not reference:
        drawn.append((reference, others, Outcomes.at_horizon(follow_up, others, resamples)))
    # To four times the average risk: past that, too few patients are flagged to say anything.
    thresholds = np.linspace(0, np.clip(400 * outcomes.cases.mean(), 5, 60), 51)[1:]
    return AtHorizon(
        roc_area=Estimate.of(outcomes.roc_area(values)),
        calibration=calibration(values, follow_up, outcomes) if column.unit == "%" else None,
        cut_points=outcomes.cut_points(values, _cuts(column, values)),
        reclassification=(
            None
            if column is reference
            else _reclassification(column, values, reference, others, follow_up, resamples)
        ),
        roc=[own.roc(each.name, scores) for each, scores, own in drawn],
        lift=[own.lift(each.name, scores) for each, scores, own in drawn],
        net_benefit=[
            *(curve for each in drawn for curve in _strategies(*each, thresholds)),
            outcomes.net_benefit("Everyone", values, np.array([-np.inf]), thresholds),
        ],
    )


def calibration(risk: Floats, follow_up: FollowUp, outcomes: Outcomes) -> Calibration:
    tenth, tenths = quantile_groups(risk, 10), []
    for number in np.unique(tenth):
        group, predicted = follow_up[tenth == number], float(risk[tenth == number].mean())
        tenths.append(Tenth(len(group), group.events, predicted, observed_risk(group)))
    log_hazard = np.log(-np.log1p(-np.clip(risk / 100, 1e-9, 1 - 1e-9)))
    slope = cox_coefficient(log_hazard, follow_up, outcomes.resamples)
    return Calibration(
        Estimate.of(outcomes.observed_over_expected(risk)), Estimate.of(slope), tenths
    )


def _cuts(column: Column, values: Floats) -> list[float]:
    if column.unit == "%":
        cuts = np.array(_RISK_CUTS)
    elif len(cuts := np.unique(values)) > _MOST_ROWS:
        cuts = np.quantile(values, np.arange(1, 20) / 20, method="lower")
    dividing = cuts[(values.min() < cuts) & (cuts <= values.max())]
    return sorted({*dividing.tolist(), *map(float, column.bands)})


def _strategies(column: Column, values: Floats, outcomes: Outcomes, at: Floats) -> list[Curve]:
    """Returns the decision curves: one for a risk, and one for each band of a points score."""
    if column.unit == "%":
        return [outcomes.net_benefit(column.name, values, at, at)]
    return [
        outcomes.net_benefit(f"{column.name} ≥{_number(cut)}", values, np.array([cut]), at)
        for cut in column.bands
    ]


def _reclassification(
    column: Column,
    values: Floats,
    reference: Column,
    others: Floats,
    follow_up: FollowUp,
    resamples: Resamples,
) -> Reclassification:
    old = np.searchsorted(reference.bands, others, side="right")
    cuts: Sequence[float] = column.bands
    if matched := len(cuts) != len(reference.bands):
        rising = np.append(np.sort(values), np.inf)
        cuts = [float(rising[(others < cut).sum()]) for cut in reference.bands]
    new = np.searchsorted(cuts, values, side="right")
    bands = range(len(cuts) + 1)
    groups = [[follow_up[(old == was) & (new == now)] for now in bands] for was in bands]
    return Reclassification(
        reference_bands=_band_names(reference, reference.bands),
        bands=_band_names(column, cuts),
        matched=matched,
        cells=[[Cell(len(g), g.events, observed_risk(g)) for g in row] for row in groups],
        nri=Outcomes.by_bands(follow_up, old, new, resamples).nri(old, new),
    )


def _band_names(column: Column, cuts: Sequence[float]) -> list[str]:
    names = ("Low", "High") if len(cuts) == 1 else ("Low", "Moderate", "High")
    whole = all(isinstance(cut, int) for cut in cuts)
    labels = []
    for name, (low, high) in zip(names, pairwise([0, *cuts, np.inf]), strict=True):
        if not low < high:
            labels.append(name)
        elif high == np.inf:
            labels.append(f"{name} (≥{_number(low)}{_suffix(column)})")
        else:
            labels.append(f"{name} ({_span(column, low, high - whole)})")
    return labels


def _span(column: Column, lowest: float, highest: float) -> str:
    return "–".join(dict.fromkeys(map(_number, (lowest, highest)))) + _suffix(column)


def _number(value: float) -> str:
    return f"{round(value, 2 if value < 10 else 1):g}"


def _suffix(column: Column) -> str:
    return "%" if column.unit == "%" else ""
