"""Diagnoses whose date matters."""

from bisect import bisect_right
from collections.abc import Callable, Iterable

from fhir_mapping.dates import When
from fhir_mapping.facts.model import Diagnosis, Fact
from fhir_mapping.predictors.diagnoses import EITHER_SOURCE
from fhir_mapping.predictors.model import NO, UNKNOWN, Basis, Need, Predictor, Value, flag
from fhir_mapping.searches import CONDITIONS
from fhir_mapping.timeline import Timeline, is_since, may_be_since, newest_first

RECENT_STROKE_DAYS = 14
RECENT_BLEED_DAYS = 90
AFTER_SURGERY_DAYS = 30
PREGNANCY_MONTHS = 10
COPD_LOOK_BACK_MONTHS = 36
SAME_INFECTION_DAYS = 28
"""Our limit: entries closer together than this are one illness."""
UNDATED_YEARS = (1.0, 0.0, 20.0)
"""Our assumption for the time since an undated diagnosis, and its bounds."""
RECENT_DIALYSIS_DAYS = 90
"""Our limit: an older session, with no diagnosis, was for an illness that has passed."""

_PREGNANCY_SOURCES = EITHER_SOURCE | {"body"}


def happened_on(fact: Fact) -> When | None:
    """A "history of" entry is dated when it was written, not when the event was."""
    return None if "past_event" in fact.concepts else fact.when


def is_over(chart: Timeline, fact: Diagnosis) -> bool:
    return chart.has_happened(fact.abated) if fact.abated else fact.status is not None


def happened_after(facts: Iterable[Fact], when: When | None) -> list[Fact]:
    """The events that were surely later. Any dated one is later than an undated entry."""
    return [f for f in facts if is_since(happened_on(f), when.last + 1 if when else 1)]


def _certain(chart: Timeline, *concepts: str) -> list[Diagnosis]:
    return [fact for fact in newest_first(chart.facts(Diagnosis, concepts)) if fact.certain]


def _noted_within(
    name: str,
    label: str,
    concept: str,
    months: int,
    sources: frozenset[str],
    *,
    silences: bool,
    dated: Callable[[Timeline, Fact], When | None] = Timeline.last_noted,
) -> Predictor:
    inside = is_since if silences else may_be_since

    def read(chart: Timeline) -> Value:
        since = chart.months_ago(months)
        facts = [f for f in _certain(chart, concept) if inside(dated(chart, f), since)]
        return flag(chart, facts, sources)

    return Predictor(name, label, read, sources, concepts=(concept,))


def _narrowed(chart: Timeline, parts: tuple[str, ...], evidence: list[Fact]) -> Value:
    """For a predictor that picks among the evidence of its parts."""
    if evidence:
        return Value(True, Basis.RECORDED, newest_first(evidence))
    return UNKNOWN if any(chart[part].value is None for part in parts) else NO


def _happened_within(name: str, label: str, days: int, *parts: str) -> Predictor:
    def read(chart: Timeline) -> Value:
        since = chart.today - days
        facts = [f for p in parts for f in chart[p].evidence if may_be_since(happened_on(f), since)]
        return _narrowed(chart, parts, facts)

    return Predictor(name, label, read, parts=parts)


def _undated_intracranial_bleed(chart: Timeline) -> Value:
    """A "history of" entry older than the window shows that the bleed is older too."""
    bleeds = chart["intracranial_haemorrhage"].evidence
    since = chart.today - RECENT_BLEED_DAYS
    unplaced = [f for f in bleeds if not f.when or (not happened_on(f) and f.when.last >= since)]
    if any(happened_on(f) or (f.when and f.when.last < since) for f in bleeds):
        unplaced = [fact for fact in unplaced if "past_event" not in fact.concepts]
    return _narrowed(chart, ("intracranial_haemorrhage",), unplaced)


def _stroke_or_tia_since_af(chart: Timeline) -> Value:
    began = min((f.when for f in chart["atrial_fibrillation"].evidence if f.when), default=None)
    events = chart["stroke"].evidence + chart["tia"].evidence
    return _narrowed(chart, ("stroke", "tia"), happened_after(events, began) if began else [])


def _af_only_after_surgery(chart: Timeline) -> Value:
    """The evidence is the last operation before each episode."""
    surgery = chart["heart_surgery"].evidence
    dated = {when.last: (f, when) for f in reversed(surgery) if (when := happened_on(f))}
    days = sorted(dated)
    operations: list[Fact] = []
    for episode in chart["atrial_fibrillation"].evidence:
        first, last = episode.when, chart.last_noted(episode)
        listed = isinstance(episode, Diagnosis) and episode.category == "problem"
        if listed or not first or not last or not (before := bisect_right(days, first.first)):
            return NO
        operation, done = dated[days[before - 1]]
        if last.last - done.first > AFTER_SURGERY_DAYS:
            return NO
        operations.append(operation)
    return Value(True, Basis.DERIVED, newest_first(operations)) if operations else NO


def _on_dialysis(chart: Timeline) -> Value:
    """Now, for doses. The scores ask only for a history."""
    if chart["dialysis"].basis is Basis.ENTERED:
        return chart["dialysis"]
    transplants = chart["kidney_transplant"].evidence
    after_transplant = max((f.when.last + 1 for f in transplants if f.when), default=0)
    facts: list[Fact] = []
    for fact in chart["dialysis"].evidence + chart["dialysis_session"].evidence:
        since = after_transplant
        if fact.reference.startswith("Procedure") or "dialysis_session" in fact.concepts:
            since = max(since, chart.today - RECENT_DIALYSIS_DAYS)
        over = isinstance(fact, Diagnosis) and is_over(chart, fact)
        if not over and (not since or may_be_since(chart.last_noted(fact), since)):
            facts.append(fact)
    return _narrowed(chart, ("dialysis",), facts)


def _pregnancy(chart: Timeline) -> Value:
    """A birth ends one that began by that day. "Not pregnant" ends one last noted before it."""
    ends = [f.when.first + 1 for f in _certain(chart, "pregnancy_ended") if f.when]
    since = max([chart.months_ago(PREGNANCY_MONTHS), *ends])
    denied = max((f.when.first for f in _certain(chart, "pregnancy_excluded") if f.when), default=0)
    facts = [
        fact
        for fact in _certain(chart, "pregnancy")
        if may_be_since(fact.when, since)
        and may_be_since(chart.last_noted(fact), denied)
        and not is_over(chart, fact)
    ]
    return flag(chart, facts, _PREGNANCY_SOURCES)


def _respiratory_infections(chart: Timeline) -> Value:
    since = chart.months_ago(COPD_LOOK_BACK_MONTHS)
    illnesses: list[Fact] = []
    previous = None
    for fact in reversed(_certain(chart, "lower_respiratory_infection")):
        if fact.when and fact.when.last >= since:
            if previous is None or fact.when.first - previous >= SAME_INFECTION_DAYS:
                illnesses.append(fact)
            previous = fact.when.first
    count = len(illnesses)
    if count < 2 and not chart.is_complete(CONDITIONS):
        return Value(None, Basis.UNKNOWN, tuple(illnesses), (count, 2))
    return Value(count, Basis.RECORDED if count else Basis.ABSENT, newest_first(illnesses))


def _years_since(name: str, label: str, part: str, pick: Callable[[list[int]], int]) -> Predictor:
    """Zero without the diagnosis. "History of" entries are used only when nothing else is dated."""

    def read(chart: Timeline) -> Value:
        found, (assumed, least, most) = chart[part], UNDATED_YEARS
        if found.value is None:
            return Value(None, Basis.UNKNOWN, options=(least, most))
        if not found.value:
            return Value(0.0, Basis.ABSENT)
        if days := [when.first for fact in found.evidence if (when := happened_on(fact))]:
            return Value(max(chart.today - pick(days), 0) / 365.25, Basis.DERIVED, found.evidence)
        if days := [fact.when.first for fact in found.evidence if fact.when]:
            assumed = least = max(chart.today - min(days), 0) / 365.25
        return Value(assumed, Basis.ASSUMED, found.evidence, (least, least + most))

    return Predictor(name, label, read, frozenset(), (part,), "number", "years", (0, 125))


_BLEEDS = ("intracranial_haemorrhage", "other_major_bleeding")

PREDICTORS = (
    _noted_within(
        "palliative_care", "Palliative care", "palliative_care", 12, EITHER_SOURCE, silences=True
    ),
    _noted_within(
        "anticoagulation_declined",
        "Anticoagulation declined or contraindicated",
        "anticoagulation_declined",
        12,
        CONDITIONS,
        silences=True,
    ),
    _noted_within(
        "long_term_anticoagulant",
        "Long-term anticoagulant use coded",
        "anticoagulant_long_term_use",
        12,
        CONDITIONS,
        silences=False,
    ),
    _noted_within(
        "recent_venous_thrombosis",
        "Venous thrombosis within 12 months",
        "venous_thrombosis",
        12,
        CONDITIONS,
        silences=False,
        dated=lambda _, fact: happened_on(fact),
    ),
    _noted_within(
        "dyspnoea",
        "Breathlessness within 3 years",
        "dyspnoea",
        COPD_LOOK_BACK_MONTHS,
        CONDITIONS,
        silences=False,
    ),
    _noted_within(
        "spirometry_done",
        "Spirometry within 3 years",
        "spirometry",
        COPD_LOOK_BACK_MONTHS,
        EITHER_SOURCE | {"lungs"},
        silences=True,
    ),
    _happened_within(
        "recent_stroke", "Ischaemic stroke within 14 days", RECENT_STROKE_DAYS, "stroke"
    ),
    _happened_within("recent_bleed", "Major bleeding within 90 days", RECENT_BLEED_DAYS, *_BLEEDS),
    _happened_within(
        "recent_infarction_or_stent",
        "Infarction or stent within 12 months",
        365,
        "myocardial_infarction",
        "coronary_stent",
    ),
    Predictor(
        "undated_intracranial_bleed",
        "Intracranial haemorrhage of unknown date",
        _undated_intracranial_bleed,
        parts=("intracranial_haemorrhage",),
    ),
    Predictor(
        "stroke_or_tia_since_af",
        "Stroke or TIA after AF began",
        _stroke_or_tia_since_af,
        parts=("atrial_fibrillation", "stroke", "tia"),
    ),
    Predictor(
        "af_only_after_surgery",
        "AF recorded only after heart surgery",
        _af_only_after_surgery,
        parts=("atrial_fibrillation", "heart_surgery"),
    ),
    Predictor(
        "on_dialysis",
        "Current dialysis",
        _on_dialysis,
        parts=("dialysis", "dialysis_session", "kidney_transplant"),
    ),
    _years_since("years_since_af", "Time since AF began", "atrial_fibrillation", min),
    _years_since("years_since_stroke", "Time since the last stroke or TIA", "stroke_or_tia", max),
    Predictor(
        "pregnancy",
        "Pregnancy",
        _pregnancy,
        _PREGNANCY_SOURCES,
        concepts=("pregnancy",),
        needs=(Need("obs_pregnancy_status", PREGNANCY_MONTHS),),
    ),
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
