"""What happened to one patient after the index date, going by the whole record."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date
from enum import StrEnum

from cds_service.research.rewind import middle
from fhir_mapping.chart import Chart
from fhir_mapping.dates import When, parse_when
from fhir_mapping.drugs import ANTICOAGULANTS
from fhir_mapping.facts.model import Diagnosis, Entries, Fact, Measurement, Medicine
from fhir_mapping.facts.units import MEASURES
from fhir_mapping.predictors.events import happened_on
from fhir_mapping.predictors.lungs import SPIROMETRY_RESULTS, is_obstructed, ratios_among
from fhir_mapping.predictors.person import ADULT
from fhir_mapping.predictors.taking import as_it_stood, intensity
from fhir_mapping.record import Record
from fhir_mapping.searches import CONDITIONS

SAME_STROKE_DAYS = 28
"""Our limit: an entry this soon after an earlier stroke or TIA is the same event."""
CODED_AFTER_DEATH_DAYS = 28
"""Our limit: a fatal stroke is often written down after the death."""
_STROKES = ("stroke_ischaemic", "tia")
_LUNGS = frozenset({MEASURES["obs_fev1_fvc"].source})


class Exclusion(StrEnum):
    """In the order of the cohort flow."""

    UNREADABLE = "Diagnoses could not be read"
    AGE_OR_SEX = "Age or sex unknown"
    CHILD = "Under 18, or not yet born"
    DEAD = "Died by the index date"
    NOT_YET_SEEN = "No entry by the index date"
    NOT_SEEN_AGAIN = "Not followed past the index date"
    NO_AF = "No atrial fibrillation"
    ANTICOAGULATED = "Anticoagulated, or may have been"
    KNOWN_COPD = "COPD or obstruction already recorded"
    OUTSIDE_AGES = "Outside the score’s ages"
    UNSCORED = "An input could not be read"


class Ending(StrEnum):
    """On a day with several, the first of these ends follow-up."""

    EVENT = "Had the event"
    HORIZON = "Reached the horizon without it"
    ANTICOAGULATED = "Censored: started an anticoagulant"
    DIED = "Censored: died"
    RECORD_ENDED = "Censored: record ended"


Course = tuple[int, Ending] | Exclusion
"""Days followed and how that ended, or why the patient was not followed."""


@dataclass(frozen=True)
class Period:
    index_date: date
    years: int
    followed_until: date | None = None
    """When given, the living are followed to this day, and not to their last entry."""

    @property
    def days(self) -> int:
        return self.years * 365 + self.years // 4


def courses(record: Record, known: Chart, period: Period) -> tuple[Course, Course]:
    """Towards stroke, and towards COPD. `known` is the chart as it stood on the index date."""
    day = known.today
    first, last = _span(record)
    ends = _ends(record, last, period)
    if reason := _exclusion(record, known, first, ends):
        return reason, reason
    ends[Ending.HORIZON] = day + period.days
    return _stroke(record, known, ends), _copd(record, known, ends)


def _span(record: Record) -> tuple[int, int]:
    """The days of its first and last entries. An Encounter that took place is an entry."""
    firsts, lasts = [date.max.toordinal()], [0]
    for item in record.items:
        if isinstance(item, Entries):
            firsts.append(item.first)
            lasts.append(item.last)
        elif isinstance(item, Diagnosis | Measurement | Medicine) and item.when:
            firsts.append((item.recorded or item.when).last)
            lasts.append(middle(item.when))
    return min(firsts), max(lasts)


def _ends(record: Record, last: int, period: Period) -> dict[Ending, int]:
    person = record.person
    until = period.followed_until.toordinal() if period.followed_until else None
    if person and person.deceased:
        died = middle(person.died) if person.died else last
        if until is None or died <= until:
            return {Ending.DIED: died}
    return {Ending.RECORD_ENDED: until or min(last, date.today().toordinal())}


def _exclusion(
    record: Record, known: Chart, first: int, ends: dict[Ending, int]
) -> Exclusion | None:
    born = record.person and record.person.born
    if not known.is_complete(CONDITIONS):
        return Exclusion.UNREADABLE
    if born and middle(born) > known.today:
        return Exclusion.CHILD
    if known["age"].value is None or known["female"].value is None:
        return Exclusion.AGE_OR_SEX
    if known["age"].value < ADULT:
        return Exclusion.CHILD
    if Ending.DIED in ends and ends[Ending.DIED] <= known.today:
        return Exclusion.DEAD
    if first > known.today:
        return Exclusion.NOT_YET_SEEN
    return Exclusion.NOT_SEEN_AGAIN if min(ends.values()) <= known.today else None


def _stroke(record: Record, known: Chart, ends: dict[Ending, int]) -> Course:
    # Treatment is no predictor, so it is judged on all that is known now, however late recorded.
    day = known.today
    items = [as_it_stood(i, day) if isinstance(i, Medicine) else i for i in record.items]
    then = Chart(Record(record.patient_id, items), known.as_of)
    treatments = [
        fact
        for fact in _facts(record, ANTICOAGULANTS)
        if isinstance(fact, Medicine) and intensity(then, fact) == "treatment"
    ]
    if then["anticoagulant"].value is not False or then["treatment_elsewhere"].value:
        return Exclusion.ANTICOAGULATED
    coded = _diagnoses(record, "anticoagulant_long_term_use")
    starts = [f.when.first for f in (*treatments, *coded) if f.when and f.when.first > day]

    new, _ = later_strokes(record, day)
    if died := ends.get(Ending.DIED):
        new = [died if died < each <= died + CODED_AFTER_DEATH_DAYS else each for each in new]
    return _first(day, ends, {Ending.EVENT: new, Ending.ANTICOAGULATED: starts})


def later_strokes(record: Record, day: int) -> tuple[list[int], list[int]]:
    """The days of new strokes and TIAs, and of entries that may only repeat an earlier one.

    An old stroke is often coded again at each visit. Counting those as events would flatter every
    score that gives points for a stroke, so a recurrence needs an onset of its own, or an
    admission or emergency visit.
    """
    facts = _diagnoses(record, *_STROKES, "stroke_or_tia_history")
    before = [fact for fact in facts if fact.when and fact.when.first <= day]
    had = {concept for fact in before for concept in fact.concepts}
    repeatable = had.intersection(_STROKES) if "stroke_or_tia_history" not in had else {*_STROKES}
    latest = max((when.first for fact in before if (when := happened_on(fact))), default=0)
    new: list[int] = []
    repeats: list[int] = []
    for fact in _diagnoses(record, *_STROKES):
        if not fact.when or fact.when.first <= max(day, latest + SAME_STROKE_DAYS):
            continue
        if fact.origin == "repeat":
            repeats.append(_day_of(fact, fact.when))
        elif happened_on(fact):
            is_repeat = repeatable & fact.concepts and not _is_shown_to_be_new(fact, record)
            (repeats if is_repeat else new).append(_day_of(fact, fact.when))
    return new, repeats


def _is_shown_to_be_new(fact: Diagnosis, record: Record) -> bool:
    visit = record.visits.get(fact.encounter or "")
    if visit and visit.setting in ("inpatient", "emergency"):
        return True
    is_dated_by_entry = fact.when and fact.recorded == parse_when(fact.when.text)
    return not (is_dated_by_entry or fact.origin == "encounter")


def _day_of(fact: Fact, when: When) -> int:
    """A diagnosis dated by a stay counts from admission, so before any treatment begun for it."""
    if isinstance(fact, Diagnosis) and fact.origin == "encounter":
        return middle(parse_when(when.text) or when)
    return middle(when)


def _copd(record: Record, known: Chart, ends: dict[Ending, int]) -> Course:
    """Someone whose COPD is undated or was recorded late cannot be a new case, so is left out."""
    tests = [fact for fact in _facts(record, SPIROMETRY_RESULTS) if isinstance(fact, Measurement)]
    ratios = [fact for fact in ratios_among(tests) if not fact.problem]
    obstructed = [fact for fact in ratios if is_obstructed(fact.low, fact.high)]
    found = [*_diagnoses(record, "copd", "airflow_obstruction"), *obstructed]
    new = [_day_of(f, f.when) for f in found if f.when and f.when.first > known.today]
    if len(new) < len(found):
        return Exclusion.KNOWN_COPD
    if not known.is_complete(_LUNGS):
        return Exclusion.UNSCORED
    return _first(known.today, ends, {Ending.EVENT: new})


def _facts(record: Record, concepts: Iterable[str]) -> list[Fact]:
    return [fact for concept in concepts for fact in record.facts.get(concept, ())]


def _diagnoses(record: Record, *concepts: str) -> list[Diagnosis]:
    return [f for f in _facts(record, concepts) if isinstance(f, Diagnosis) and f.certain]


def _first(day: int, ends: dict[Ending, int], others: dict[Ending, list[int]]) -> Course:
    ends = ends | {ending: min(days) for ending, days in others.items() if days}
    ending = min((each for each in Ending if each in ends), key=ends.__getitem__)
    return ends[ending] - day, ending
