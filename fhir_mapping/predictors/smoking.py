"""Smoking. The latest statement wins, but nobody who has smoked goes back to "never"."""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any

from msgspec.structs import replace

from fhir_mapping.facts.model import Diagnosis, Fact, Measurement
from fhir_mapping.predictors.events import is_over
from fhir_mapping.predictors.model import Predictor, cut_short
from fhir_mapping.searches import CONDITIONS
from fhir_mapping.timeline import Timeline, latest, newest_first
from fhir_mapping.values import Basis, Value

LEVELS = ("never", "ex", "light", "moderate", "heavy")
CURRENT = LEVELS[2:]
CIGARETTES_A_PACK = 20
MODERATE_FROM, HEAVY_FROM = 10, 20  # cigarettes a day, as QStroke bands them

_STATUSES = frozenset({"smoking"})
_SOURCES = CONDITIONS | _STATUSES
AMOUNTS = {"obs_cigarettes_per_day": 1, "obs_packs_per_day": CIGARETTES_A_PACK}
_RISK_ORDER = ("never", "ex", "current", *CURRENT)
_STATES = {
    "smoking_heavy": "heavy",
    "smoking_moderate": "moderate",
    "smoking_light": "light",
    "smoking_current": "current",
    "smoking_ex": "ex",
    "smoking_non_smoker": "never",
    "smoking_never": "never",
}


@lru_cache(maxsize=256)
def _stated(concepts: frozenset[str]) -> str:
    return next(state for concept, state in _STATES.items() if concept in concepts)


def _state(chart: Timeline, fact: Fact) -> str:
    if isinstance(fact, Measurement):
        a_day = fact.low * max(AMOUNTS.get(concept, 0) for concept in fact.concepts)
        if not fact.high:
            return "never"
        return "heavy" if a_day >= HEAVY_FROM else "moderate" if a_day >= MODERATE_FROM else "light"
    state = _stated(fact.concepts)
    over = isinstance(fact, Diagnosis) and is_over(chart, fact)
    return "ex" if over and state != "never" else state


def _as_last_stated(chart: Timeline, fact: Diagnosis) -> Diagnosis:
    when = (
        fact.abated if fact.abated and chart.has_happened(fact.abated) else chart.last_noted(fact)
    )
    return fact if when is fact.when else replace(fact, when=when)


def _riskiest(chart: Timeline, facts: Sequence[Fact]) -> Fact | None:
    tied = newest_first(latest(facts))
    return max(tied, key=lambda fact: _RISK_ORDER.index(_state(chart, fact)), default=None)


def _is_on_a_later_day(fact: Fact, other: Fact) -> bool:
    """Whether it is surely later. Any dated entry is later than an undated one."""
    return fact.when is not None and (not other.when or fact.when.first > other.when.last)


def _smoking(chart: Timeline) -> Value:
    statements = [_as_last_stated(chart, f) for f in chart.facts(Diagnosis, _STATES) if f.certain]
    amounts = [fact for fact in chart.facts(Measurement, AMOUNTS) if not fact.problem]
    last, amount = _riskiest(chart, statements), _riskiest(chart, amounts)
    # Epic keeps a former smoker's old packs a day beside the status, so on one day the status wins.
    if amount and (not last or _is_on_a_later_day(amount, last)):
        last = amount
    if last is None:
        if chart.is_complete(_SOURCES):
            return Value("never", Basis.ASSUMED, options=LEVELS)
        return Value(None, Basis.UNKNOWN, options=LEVELS)
    state, is_stale = _state(chart, last), cut_short(chart, _STATUSES)
    if state == "never" or is_stale:
        smoked = newest_first([f for f in (*statements, *amounts) if _state(chart, f) != "never"])
        if is_stale:
            # What was read may not be the latest. It can show only that the patient has smoked.
            return Value(None, Basis.UNKNOWN, smoked[:1], LEVELS[1:] if smoked else LEVELS)
        if smoked:
            return Value("ex", Basis.DERIVED, (last, smoked[0]))
    if state != "current":
        return Value(state, Basis.RECORDED, (last,))
    if amount and (band := _state(chart, amount)) in CURRENT:
        return Value(band, Basis.RECORDED, (last, amount))
    return Value("moderate", Basis.ASSUMED, (last,), CURRENT)


def _coarser(name: str, label: str, levels: Mapping[str, Any]) -> Predictor:
    """Declares a predictor that maps the five levels of smoking onto fewer."""

    def read(chart: Timeline) -> Value:
        smoking = chart["smoking"]
        options = tuple(dict.fromkeys(levels[option] for option in smoking.options))
        if len(options) == 1:
            return Value(options[0], Basis.RECORDED, smoking.evidence)
        return replace(smoking, value=levels.get(smoking.value), options=options)

    choices = tuple(dict.fromkeys(levels.values()))
    if choices == (False, True):
        return Predictor(name, label, read, parts=("smoking",))
    return Predictor(name, label, read, parts=("smoking",), kind="choice", choices=choices)


def _recorded_status(chart: Timeline) -> Value:
    """Haroon 2015 has a weight of its own for smoking that nobody recorded."""
    status = chart["smoking_status"]
    return Value("unrecorded", Basis.ABSENT) if status.basis is Basis.ASSUMED else status


PREDICTORS = (
    Predictor("smoking", "Smoking", _smoking, _SOURCES, kind="choice", choices=LEVELS),
    _coarser("smoking_status", "Smoking", {s: "current" if s in CURRENT else s for s in LEVELS}),
    _coarser("current_smoker", "Current smoker", {s: s in CURRENT for s in LEVELS}),
    Predictor(
        "recorded_smoking_status",
        "Smoking",
        _recorded_status,
        parts=("smoking_status",),
        kind="choice",
        choices=("never", "ex", "current", "unrecorded"),
    ),
)
