"""What one entry says about the as-of date, before it is weighed against the drug's others.

The numbers of days here are our own choices, unless a source is given.
"""

import math
from datetime import date
from enum import Enum, auto

from msgspec import Struct

from fhir_mapping.dates import When
from fhir_mapping.drugs import ANTI_INFECTIVES, ANTICOAGULANTS, HEPARINS, ORAL_ANTICOAGULANTS
from fhir_mapping.facts.model import Medicine
from fhir_mapping.predictors.taking.directions import course_of, dose_of, supply_days
from fhir_mapping.predictors.taking.stays import discharged, in_hospital, is_finished_within
from fhir_mapping.timeline import Timeline

GRACE_DAYS = 30
"""How late the next supply of a long-term drug may be."""
AFTER_COURSE_DAYS = 5
"""How long an anti-infective goes on interacting. Fluconazole's label says 4 to 5 days."""
LONG_TERM_SUPPLY_DAYS = 28
SHORTEST_ANTICOAGULANT_SUPPLY_DAYS = 7
LAST_FILL_DAYS = 90
"""How long a supply of unknown size may last."""
HOSPITAL_COURSE_DAYS = 30
BRIEF_ORDER_DAYS = 21
"""A prescription is seldom valid for so short a time, so such a period is that of the dosing."""
STARTS_SOON_DAYS = 7
YEAR_DAYS = 365
PAXLOVID_DAYS = 5
"""The one course that its label gives."""

UNKNOWN_LENGTH = "a supply of unknown length"

_FOR_HIV = frozenset({"drug_ritonavir", "drug_hiv_protease_inhibitor"})
_OFTEN_A_COURSE = frozenset((*HEPARINS, "drug_nsaid", "drug_tramadol"))


class Says(Enum):
    """What an entry says about whether the drug is being taken on the as-of date."""

    RUNS = auto()
    MAYBE = auto()
    OVER = auto()
    """It has run its course, which says nothing of the drug's other entries."""
    STOP = auto()
    HOLD = auto()


class Span(Struct, gc=False):
    """One entry's stretch of time. Days are ordinals, and 0 where the entry has no date."""

    medicine: Medicine
    first: int
    noted: int
    """The last day on which somebody wrote it down. For a stop, the day that it stopped."""
    hospital: bool
    """It speaks only of a stay, and so neither ends nor outlasts what is taken at home."""
    says: Says = Says.RUNS
    last: int | None = None
    """The last day of its dosing or supply, if it gives one."""
    is_supply: bool = False
    remark: str | None = None

    def saying(self, says: Says, remark: str | None = None) -> "Span":
        """Changes what this span says, in place, and returns it."""
        self.says, self.remark = says, remark
        return self


def day_text(day: int) -> str:
    return date.fromordinal(max(1, min(day, date.max.toordinal()))).isoformat()


def span_of(chart: Timeline, medicine: Medicine) -> Span | None:
    """Works out what one entry says by itself, or returns None if it is yet to be written."""
    if medicine.kind == "draft":
        return Span(medicine, chart.today, chart.today, False)
    course = course_of(medicine)
    dated_by_directions = course.starts if medicine.kind != "dispense" else None
    start = dated_by_directions or medicine.starts or medicine.when
    written = chart.last_noted(medicine) or start
    hospital = in_hospital(chart, medicine)
    span = Span(medicine, start.first if start else 0, written.last if written else 0, hospital)
    has_started = chart.has_happened(start)
    if not has_started and not (medicine.when and chart.has_happened(medicine.when)):
        # Nothing in a live record is from the future: it is planned, or misdated.
        ahead = chart.now is not None and medicine.status in ("active", "unknown")
        return span.saying(Says.MAYBE, "dated in the future") if ahead else None
    if span.noted > chart.today and start:
        span.noted = min(start.last, chart.today)
    if medicine.status == "held":
        return span.saying(Says.HOLD)
    if medicine.status in ("stopped", "not-taken"):
        return _stopped(chart, span, has_started)
    if not has_started and (medicine.status != "active" or hospital):
        return None
    if span.first > chart.today + STARTS_SOON_DAYS:
        return span.saying(Says.MAYBE, f"to start on {day_text(span.first)}")
    if hospital and medicine.kind in ("administration", "dispense"):
        given = medicine.ends or medicine.when
        span.last = given.last if given else 0
        return _until(chart, span, math.ceil(medicine.supply_days or 1))
    span.is_supply = _is_supply(medicine) and not hospital
    if (last := _last_day_of_dosing(chart, span, start)) is not None:
        span.last = last
        return _with_an_end(chart, span)
    if span.is_supply and start:
        return _supplied(chart, span, start)
    return _active(chart, span, start) if medicine.status == "active" else _unended(chart, span)


def _is_supply(medicine: Medicine) -> bool:
    """Whether it is a dispense or an issue, which is a completed order with a quantity."""
    sized = medicine.kind == "order" and bool(medicine.supply_days or medicine.quantity)
    return medicine.status == "completed" and (sized or medicine.kind == "dispense")


def _dated_end(span: Span) -> When | None:
    """Returns the date on which dosing ends, if the entry gives one.

    A community prescription's validity says only how long it may be filled, so it is not an end.
    """
    medicine = span.medicine
    if medicine.kind == "dispense":
        return None
    own = medicine.ends if span.hospital or _has_a_period_of_dosing(medicine) else None
    return min(filter(None, (course_of(medicine).ends, own)), default=None)


def _has_a_period_of_dosing(medicine: Medicine) -> bool:
    """True of a statement, a finished plan, and a short finished order with nothing to dispense."""
    if medicine.kind == "statement":
        return True
    if medicine.status not in ("stopped", "completed"):
        return False
    if medicine.kind == "plan":
        return True
    is_anticoagulant = not medicine.concepts.isdisjoint(ANTICOAGULANTS)
    longest = LAST_FILL_DAYS if is_anticoagulant else BRIEF_ORDER_DAYS
    return is_finished_within(medicine, longest) and not course_of(medicine).days


def _last_day_of_dosing(chart: Timeline, span: Span, start: When | None) -> int | None:
    medicine = span.medicine
    if end := _dated_end(span):
        # On a ward, an order that ended this morning is no duplicate of this evening's.
        passed = span.hospital and chart.now is not None and end.start == end.end < chart.now
        return min(end.last, chart.today - 1) if passed else end.last
    days = course_of(medicine).days
    if not days and "drug_ritonavir" in medicine.concepts:
        names = " ".join(medicine.names).lower()
        days = PAXLOVID_DAYS if "paxlovid" in names or "nirmatrelvir" in names else None
    elif not days and not span.is_supply and medicine.dosage and dose_of(medicine).once:
        days = 1
    # "For 30 days" on a month's supply gives the size of the supply, and not the end of treatment.
    if not days or not start or (span.is_supply and days >= LONG_TERM_SUPPLY_DAYS):
        return None
    return start.last + math.ceil(days * (1 + (medicine.refills or 0))) - 1


def _stopped(chart: Timeline, span: Span, has_started: bool) -> Span:
    """Judges a stopped entry, which may still have been running on a past as-of date."""
    medicine = span.medicine
    end = _dated_end(span)
    if not end and medicine.ends and chart.has_happened(medicine.ends):
        end = medicine.ends
    if end and (end.last < chart.today or (end.last == chart.today and not span.hospital)):
        span.last = span.noted = end.last
    elif end and medicine.status == "stopped" and _is_history(chart, end):
        span.last = end.last
        return span.saying(Says.RUNS if has_started else Says.OVER, _to(end.last))
    elif medicine.status == "stopped" and _may_have_ended_later(chart, span):
        return span.saying(Says.MAYBE, "stopped since, on a date that is not recorded")
    return span.saying(Says.STOP, f"stopped on {day_text(span.last)}" if span.last else None)


def _is_history(chart: Timeline, end: When) -> bool:
    """Whether a stopped entry's end is when it did stop, rather than the end that was planned.

    An end that has still not come was only planned. Shifted research dates lie beyond today.
    """
    return chart.now is None and not chart.today <= date.today().toordinal() <= end.last


def _may_have_ended_later(chart: Timeline, span: Span) -> bool:
    """Whether an anticoagulant that has ended may still have been taken on the as-of date.

    Its status is as of the export, which may have been made later.
    """
    medicine = span.medicine
    brief = span.hospital or not medicine.concepts.isdisjoint(HEPARINS)
    if chart.now is not None or medicine.concepts.isdisjoint(ANTICOAGULANTS):
        return False
    if span.hospital and (left := discharged(chart, medicine)) and left.last < chart.today:
        return False
    if medicine.kind == "statement":
        stated_later = not chart.has_happened(medicine.recorded)
        return bool(medicine.starts) and stated_later
    # An order has to be renewed within a year. A home medicine stays listed until it is stopped.
    lasts = math.inf if medicine.kind == "plan" else YEAR_DAYS + GRACE_DAYS
    age = chart.today - span.first
    return 0 <= age <= (HOSPITAL_COURSE_DAYS if brief else lasts) and chart.goes_on_later


def _with_an_end(chart: Timeline, span: Span) -> Span:
    """Judges an entry whose dosing has an end, which counts for more than its status."""
    medicine, last = span.medicine, span.last or 0
    lingers = 0 if medicine.concepts.isdisjoint(ANTI_INFECTIVES) else AFTER_COURSE_DAYS
    ended = f"ended on {day_text(last)}"
    stated = medicine.kind == "statement" and not medicine.based_on
    # A statement of a month or two may be of one fill or one stay, rather than of the treatment.
    whole = not medicine.starts or last - span.first > LAST_FILL_DAYS
    if stated and whole and medicine.status == "completed" and last + lingers <= chart.today:
        span.noted = last
        return span.saying(Says.STOP, ended)
    if last + lingers >= chart.today:
        if medicine.status == "unknown" and not span.hospital:
            return span.saying(Says.MAYBE)
        return span.saying(Says.RUNS, None if medicine.status == "active" else _to(last))
    awaits_renewal = medicine.status != "completed" or span.is_supply
    long_term = not span.hospital and not _is_a_course(medicine, last - span.first + 1)
    if awaits_renewal and long_term and last + GRACE_DAYS >= chart.today:
        return span.saying(Says.MAYBE, f"{ended}, and not yet renewed")
    return span.saying(Says.OVER, ended)


def _to(last: int) -> str:
    return f"until {day_text(last)}"


def _until(chart: Timeline, span: Span, grace_days: int) -> Span:
    """Leaves the span running until `grace_days` after its last day, and then ends it."""
    if (span.last or 0) + grace_days >= chart.today:
        return span
    remark = f"ran out on {day_text(span.last or 0)}" if span.is_supply else None
    return span.saying(Says.OVER, remark)


def _is_a_course(medicine: Medicine, days: float) -> bool:
    concepts = medicine.concepts
    if not concepts.isdisjoint(ANTI_INFECTIVES) and concepts.isdisjoint(_FOR_HIV):
        return True
    return days < LONG_TERM_SUPPLY_DAYS and not concepts.isdisjoint(_OFTEN_A_COURSE | _FOR_HIV)


def _supplied(chart: Timeline, span: Span, start: When) -> Span:
    """Judges a dispense or an issue by how long it would last."""
    medicine = span.medicine
    days = supply_days(medicine) or course_of(medicine).days
    fills = 1 + (medicine.refills or 0)
    if days is None:
        # Warfarin is often supplied "as directed". At a tablet a day, it would still last.
        age = chart.today - start.last
        fresh = AFTER_COURSE_DAYS if _is_a_course(medicine, 0) else GRACE_DAYS
        if medicine.kind == "dispense" and age <= fresh:
            return span
        longest = min(medicine.quantity or LAST_FILL_DAYS, YEAR_DAYS) * fills
        may_last = longest >= SHORTEST_ANTICOAGULANT_SUPPLY_DAYS and age <= longest + GRACE_DAYS
        return span.saying(Says.MAYBE, UNKNOWN_LENGTH) if may_last else span.saying(Says.OVER)
    span.last = start.last + math.ceil(days * fills)
    if _is_a_course(medicine, days):
        return _until(chart, span, AFTER_COURSE_DAYS)
    if days * fills >= SHORTEST_ANTICOAGULANT_SUPPLY_DAYS:
        return _until(chart, span, GRACE_DAYS)
    # A few days' anticoagulant, as given on discharge, does not show that it was carried on.
    anticoagulant = medicine.kind == "order" and not medicine.concepts.isdisjoint(
        ORAL_ANTICOAGULANTS
    )
    return span.saying(Says.OVER) if anticoagulant else _until(chart, span, 0)


def _left_hospital(chart: Timeline, span: Span) -> tuple[int, str] | None:
    """Returns the last day of the entry's stay and a remark, or None if it may be going on."""
    if left := discharged(chart, span.medicine):
        is_over = left.last < chart.today
        return (left.last, f"from a stay that ended on {left.text}") if is_over else None
    # Some systems never close a ward's orders, and send no Encounter.
    is_old = 0 < span.noted < chart.today - YEAR_DAYS
    return (span.noted, "from a stay over a year ago") if is_old else None


def _active(chart: Timeline, span: Span, start: When | None) -> Span:
    """Judges an active entry whose directions give no end."""
    medicine = span.medicine
    if span.hospital and (left := _left_hospital(chart, span)):
        span.last, remark = left
        goes_home = not medicine.concepts.isdisjoint(ORAL_ANTICOAGULANTS)
        return span.saying(Says.MAYBE if goes_home else Says.OVER, remark)
    if not (medicine.ends or medicine.supply_days or medicine.quantity):
        return span
    days = supply_days(medicine) or 0
    filled_until = start.last + math.ceil(days * (1 + (medicine.refills or 0))) if start else 0
    if start and days and not medicine.concepts.isdisjoint(ANTI_INFECTIVES):
        # A month's supply that says nothing of refills may be one of many.
        all_supplied = days < LONG_TERM_SUPPLY_DAYS or medicine.refills is not None
        if all_supplied and _is_a_course(medicine, days):
            span.last = filled_until
            return _with_an_end(chart, span)
    if not medicine.ends:
        is_counted = start and days and medicine.kind == "order" and medicine.refills is not None
        long_gone = is_counted and filled_until + YEAR_DAYS < chart.today
        if long_gone and not medicine.concepts.isdisjoint(ANTICOAGULANTS):
            return span.saying(Says.MAYBE, f"but its last fill ran out on {day_text(filled_until)}")
        return span
    last_fill = medicine.ends.last + max(LAST_FILL_DAYS, math.ceil(days) + GRACE_DAYS)
    if max(last_fill, filled_until + GRACE_DAYS if days else 0) >= chart.today:
        return span
    span.last = medicine.ends.last
    return span.saying(Says.OVER, f"expired on {medicine.ends.text}")


def _unended(chart: Timeline, span: Span) -> Span:
    """Judges an entry that is completed or of unknown status, and whose dosing gives no end."""
    medicine = span.medicine
    if span.hospital:
        left = discharged(chart, medicine)
        staying = chart.today <= (left.last if left else span.noted + HOSPITAL_COURSE_DAYS)
        unsure = medicine.status == "unknown" or _may_have_ended_later(chart, span)
        return span.saying(Says.MAYBE if staying and unsure else Says.OVER)
    # A statement that is based on a request only repeats it.
    own_period = medicine.kind == "statement" and medicine.starts and not medicine.based_on
    if own_period or (course_of(medicine).starts and medicine.kind != "dispense"):
        return span.saying(Says.MAYBE, "no end is recorded")
    if medicine.ends and medicine.ends.last >= chart.today:
        return span.saying(Says.MAYBE, f"valid {_to(medicine.ends.last)}")
    if medicine.status == "unknown":
        dated = max(span.noted, medicine.ends.last if medicine.ends else 0)
        recent = not span.noted or dated >= chart.months_ago(12)
        return span.saying(Says.MAYBE if recent else Says.OVER)
    if medicine.kind != "order" or medicine.ends:
        return span.saying(Says.OVER)
    may_be_filled = medicine.starts or medicine.refills
    longest = min(LAST_FILL_DAYS * (1 + (medicine.refills or 0)), YEAR_DAYS) + GRACE_DAYS
    if may_be_filled and chart.today - span.first <= longest:
        return span.saying(Says.MAYBE, UNKNOWN_LENGTH)
    if _may_have_ended_later(chart, span):
        return span.saying(Says.MAYBE, "completed since, on a date that is not recorded")
    return span.saying(Says.OVER)
