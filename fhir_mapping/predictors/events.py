"""Events whose date matters: strokes, bleeds, infarctions, operations and infections."""

from bisect import bisect_right
from collections.abc import Callable, Iterable

from fhir_mapping.dates import When
from fhir_mapping.facts.linking import PAST_EVENT
from fhir_mapping.facts.model import Diagnosis, Fact
from fhir_mapping.predictors.model import NO, UNKNOWN, Predictor
from fhir_mapping.searches import CONDITIONS, ONLY
from fhir_mapping.timeline import Timeline, is_since, may_be_since, newest_first
from fhir_mapping.values import Basis, Value

RECENT_STROKE_DAYS = 14
RECENT_BLEED_DAYS = 90
RECENT_INFARCTION_DAYS = 365
AFTER_SURGERY_DAYS = 30
AFTER_CARDIOVERSION_DAYS, AFTER_ABLATION_DAYS = 28, 61
"""ESC 2024 and ACC/AHA 2023 anticoagulate everybody for 4 weeks and for 2 months after these."""
COPD_LOOK_BACK_MONTHS = 36
SAME_INFECTION_DAYS = 28
"""Our limit: entries closer together than this are one illness."""
ASSUMED_YEARS, MOST_YEARS = 1.0, 20.0
"""Our assumption for the time since an undated diagnosis, and its upper bound."""

_ENCOUNTERS = ONLY["encounters"]
_DAYS_A_YEAR = 365.25
_BLEEDS = ("other_major_bleeding", "intracranial_haemorrhage")


def happened_on(fact: Fact) -> When | None:
    """Returns the event's date, or None for a "history of" entry, dated by its writing."""
    return None if PAST_EVENT in fact.concepts else fact.when


def is_over(chart: Timeline, fact: Diagnosis) -> bool:
    """Whether it had ended by the chart's date: by its abatement if dated, else by its status."""
    return chart.has_happened(fact.abated) if fact.abated else fact.status is not None


def happened_after(facts: Iterable[Fact], when: When | None) -> list[Fact]:
    """Returns the events that were surely later. If `when` is None, any dated one was."""
    next_day = when.last + 1 if when else 1
    return [fact for fact in facts if is_since(happened_on(fact), next_day)]


def certain_diagnoses(chart: Timeline, *concepts: str) -> list[Diagnosis]:
    """Returns the diagnoses newest first, leaving out those that are only possible."""
    return [fact for fact in newest_first(chart.facts(Diagnosis, concepts)) if fact.certain]


def flag_from_parts(chart: Timeline, parts: tuple[str, ...], evidence: list[Fact]) -> Value:
    """Returns true on any evidence. With none, it is unknown if any part is, and else false."""
    if evidence:
        return Value(True, Basis.RECORDED, newest_first(evidence))
    return UNKNOWN if any(chart[part].value is None for part in parts) else NO


def _happened_within(name: str, label: str, days: int, *parts: str) -> Predictor:
    """Declares a flag for an event that may have happened within these days."""

    def read(chart: Timeline) -> Value:
        events = [fact for part in parts for fact in chart[part].evidence]
        recent = [fact for fact in events if may_be_since(happened_on(fact), chart.today - days)]
        return flag_from_parts(chart, parts, recent)

    return Predictor(name, label, read, _ENCOUNTERS, parts, implies=parts)


def _vague_onset(fact: Fact) -> str | None:
    return fact.vague_onset if isinstance(fact, Diagnosis) else None


def _had_ended_before(fact: Fact, day: int) -> bool:
    return isinstance(fact, Diagnosis) and fact.abated is not None and fact.abated.last < day


def _of_unknown_date(events: tuple[Fact, ...], since: int) -> list[Fact]:
    """Returns the entries that cannot be placed before or after a day.

    An acute code with no date is always among them, as is one written since that day with an onset
    such as "last week". So is a "history of" entry that is undated or was written since that day,
    unless another entry dates the event or shows that it is older.
    """
    unended = [fact for fact in events if not _had_ended_before(fact, since)]
    acute = [
        fact
        for fact in unended
        if (not fact.when and PAST_EVENT not in fact.concepts)
        or (_vague_onset(fact) == "words" and may_be_since(fact.when, since))
    ]
    is_placed = any(happened_on(fact) or (fact.when and fact.when.last < since) for fact in events)
    return acute if is_placed else unended


def _undated_intracranial_bleed(chart: Timeline) -> Value:
    bleeds = chart["intracranial_haemorrhage"].evidence
    undated = _of_unknown_date(bleeds, chart.today - RECENT_BLEED_DAYS)
    return flag_from_parts(chart, ("intracranial_haemorrhage",), undated)


def _has_no_date_anywhere(fact: Fact) -> bool:
    """Whether nothing hints at when it happened.

    An age at onset is such a hint, and so is the day on which a "history of" entry was written.
    """
    return _vague_onset(fact) == "words" or (not fact.when and _vague_onset(fact) != "age")


def _undated(name: str, label: str, days: int, *parts: str) -> Predictor:
    """Declares a flag for an undated event that could have been within these days."""

    def read(chart: Timeline) -> Value:
        undated = [
            fact
            for part in parts
            for fact in _of_unknown_date(chart[part].evidence, chart.today - days)
            if _has_no_date_anywhere(fact)
        ]
        return flag_from_parts(chart, parts, undated)

    return Predictor(name, label, read, _ENCOUNTERS, parts)


def _stroke_or_tia_since_af(chart: Timeline) -> Value:
    af_dates = [fact.when for fact in chart["atrial_fibrillation"].evidence if fact.when]
    events = chart["stroke"].evidence + chart["tia"].evidence
    later = happened_after(events, min(af_dates)) if af_dates else []
    return flag_from_parts(chart, ("stroke", "tia"), later)


def _af_only_after_surgery(chart: Timeline) -> Value:
    """True if every entry of AF is within 30 days after heart surgery, and none is a problem.

    The evidence is the last operation before each entry.
    """
    operations = {
        when.last: (fact, when)
        for fact in reversed(chart["heart_surgery"].evidence)
        if (when := happened_on(fact))
    }
    days = sorted(operations)
    evidence: list[Fact] = []
    for episode in chart["atrial_fibrillation"].evidence:
        began, last_noted = episode.when, chart.last_noted(episode)
        on_problem_list = isinstance(episode, Diagnosis) and episode.category == "problem"
        if on_problem_list or not began or not last_noted:
            return NO
        operations_before = bisect_right(days, began.first)
        if not operations_before:
            return NO
        operation, done = operations[days[operations_before - 1]]
        if last_noted.last - done.first > AFTER_SURGERY_DAYS:
            return NO
        evidence.append(operation)
    return Value(True, Basis.DERIVED, newest_first(evidence)) if evidence else NO


def _respiratory_infections(chart: Timeline) -> Value:
    """Counts the separate illnesses. Two are enough for the score, even if some are unread."""
    since = chart.months_ago(COPD_LOOK_BACK_MONTHS)
    illnesses: list[Fact] = []
    previous = None
    for fact in reversed(certain_diagnoses(chart, "lower_respiratory_infection")):
        if fact.when and fact.when.last >= since:
            if previous is None or fact.when.first - previous >= SAME_INFECTION_DAYS:
                illnesses.append(fact)
            previous = fact.when.first
    count = len(illnesses)
    if count < 2 and not chart.is_complete(CONDITIONS):
        return Value(None, Basis.UNKNOWN, tuple(illnesses), (count, 2))
    return Value(count, Basis.RECORDED if count else Basis.ABSENT, newest_first(illnesses))


def _years_since(name: str, label: str, part: str, pick: Callable[[list[int]], int]) -> Predictor:
    """Declares the years since a diagnosis, which are zero without it.

    `pick` chooses the first or the last of its days.
    """

    def read(chart: Timeline) -> Value:
        found = chart[part]
        if found.value is None:
            return Value(None, Basis.UNKNOWN, options=(0.0, MOST_YEARS))
        if not found.value:
            return Value(0.0, Basis.ABSENT)
        if happened := [when.first for fact in found.evidence if (when := happened_on(fact))]:
            years = max(chart.today - pick(happened), 0) / _DAYS_A_YEAR
            return Value(years, Basis.DERIVED, found.evidence)
        # A "history of" entry shows that the event is at least as old as the entry.
        if written := [fact.when.first for fact in found.evidence if fact.when]:
            least = max(chart.today - min(written), 0) / _DAYS_A_YEAR
            return Value(least, Basis.ASSUMED, found.evidence, (least, least + MOST_YEARS))
        return Value(ASSUMED_YEARS, Basis.ASSUMED, found.evidence, (0.0, MOST_YEARS))

    return Predictor(name, label, read, parts=(part,), kind="number", unit="years", limits=(0, 125))


PREDICTORS = (
    _happened_within(
        "recent_stroke", "Ischaemic stroke within 14 days", RECENT_STROKE_DAYS, "stroke"
    ),
    _happened_within("recent_bleed", "Major bleeding within 90 days", RECENT_BLEED_DAYS, *_BLEEDS),
    _happened_within(
        "recent_infarction_or_stent",
        "Infarction or stent within 12 months",
        RECENT_INFARCTION_DAYS,
        "myocardial_infarction",
        "coronary_stent",
    ),
    _happened_within(
        "recent_embolism", "Embolism within 14 days", RECENT_STROKE_DAYS, "systemic_embolism"
    ),
    _happened_within(
        "recent_cardioversion",
        "Cardioversion within 4 weeks",
        AFTER_CARDIOVERSION_DAYS,
        "cardioversion",
    ),
    _happened_within(
        "recent_ablation", "Ablation within 2 months", AFTER_ABLATION_DAYS, "af_ablation"
    ),
    _undated("undated_stroke", "Ischaemic stroke, date unknown", RECENT_STROKE_DAYS, "stroke"),
    _undated("undated_bleed", "Major bleeding, date unknown", RECENT_BLEED_DAYS, *_BLEEDS),
    Predictor(
        "undated_intracranial_bleed",
        "Intracranial haemorrhage, date unknown",
        _undated_intracranial_bleed,
        parts=("intracranial_haemorrhage",),
    ),
    Predictor(
        "stroke_or_tia_since_af",
        "Stroke or TIA after AF began",
        _stroke_or_tia_since_af,
        parts=("atrial_fibrillation", "stroke", "tia"),
        implies=("stroke_or_tia_history", "stroke", "tia"),
    ),
    Predictor(
        "af_only_after_surgery",
        "AF recorded only after heart surgery",
        _af_only_after_surgery,
        parts=("atrial_fibrillation", "heart_surgery"),
    ),
    _years_since("years_since_af", "Time since AF began", "atrial_fibrillation", min),
    _years_since("years_since_stroke", "Time since the last stroke or TIA", "stroke_or_tia", max),
    Predictor(
        "respiratory_infections",
        "Chest infections within 3 years",
        _respiratory_infections,
        CONDITIONS,
        kind="number",
        limits=(0, 50),
        concepts=("lower_respiratory_infection",),
    ),
)
