"""How long the directions say that a medicine is to be taken."""

import math
import re

import msgspec

from fhir_mapping.dates import DAYS_IN, When, parse_when
from fhir_mapping.dosage.quantities import MAX_TEXT_LENGTH, NUMBER, normalised
from fhir_mapping.dosage.structured import Dosage, claims_of, decode_dosages
from fhir_mapping.dosage.text import ISO_MOMENT

# British prescribers write 5/7 for five days, 6/52 for six weeks and 3/12 for three months.
_WRITTEN_DAYS = {unit: DAYS_IN[unit] for unit in ("d", "day", "wk", "week", "month", "year")}
_WRITTEN_DAYS |= {"/7": 1, "/52": 7, "/12": 30}
_LONGEST_DAYS = 36_500
_FOR = re.compile(
    rf"(?:\bfor(?: the next| a total of)?|\bx) ?({NUMBER}) ?({'|'.join(_WRITTEN_DAYS)})s?\b"
)
_COURSE_OF = re.compile(rf"({NUMBER})[ -](day|week|month) course\b")
_DOSES = re.compile(r"(?:\bfor|\bx) ?(\d+) doses\b")
# "For 7 days, then…" and "hold for 2 days before surgery" do not say when the medicine ends.
_GOES_ON = re.compile(
    r"\b(?:then(?! stop)|thereafter|followed|after(?:wards| that| which)|continue|initial\w*|first"
    r"|hold|omit|withhold|stop(?= for| taking)|(?:in|de)crease|reduce|repeat|review"
    r"|load\w*|start with|(?:each|every|a|per) (?:week|month|cycle))\b"
)
_START = re.compile(rf"\bstart: ({ISO_MOMENT})")
_END = re.compile(rf"\bend: ({ISO_MOMENT})")


class Course(msgspec.Struct, frozen=True):
    """When a medicine is to be taken. It has an end only if each of its Dosages has one."""

    starts: When | None = None
    ends: When | None = None
    days: float | None = None
    """Its length, where the directions give one in place of a last day."""


_OPEN = Course()


def read_course(dosage: bytes) -> Course:
    """Read `boundsPeriod`, `boundsDuration`, a count of doses, or words such as "for 5 days"."""
    dosages = decode_dosages(dosage)
    if not dosages:
        return _OPEN
    steps = [_course(each) for each in dosages]
    starts = min((step.starts for step in steps if step.starts), default=None)
    ends = [step.ends for step in steps if step.ends]
    if len(ends) == len(steps):
        return Course(starts, max(ends))
    if not all(step.days for step in steps):
        return Course(starts)
    # Dosages with one sequence number run side by side, and the others one after another.
    longest: dict[int | None, float] = {}
    for each, step in zip(dosages, steps, strict=True):
        longest[each.sequence] = max(step.days or 0, longest.get(each.sequence, 0))
    return Course(starts, None, sum(longest.values()))


def _course(dosage: Dosage) -> Course:
    texts = [text for text in (dosage.text, dosage.patient_instruction) if text]
    text = ". ".join(texts).lower()
    text = text if len(text) <= MAX_TEXT_LENGTH else ""
    starts, ends = (_moment(pattern, text) for pattern in (_START, _END))
    repeat = dosage.timing.repeat if dosage.timing else None
    if repeat and repeat.bounds_period:
        starts = parse_when(repeat.bounds_period.start) or starts
        ends = parse_when(repeat.bounds_period.end) or ends
    days = _timed_days(dosage) or _written_days(text, dosage)
    return Course(starts, ends, days if days and 0 < days <= _LONGEST_DAYS else None)


def _moment(pattern: re.Pattern[str], text: str) -> When | None:
    match = pattern.search(text)
    return parse_when(match[1].upper()) if match else None


def _timed_days(dosage: Dosage) -> float | None:
    repeat = dosage.timing.repeat if dosage.timing else None
    if not repeat:
        return None
    if (length := repeat.bounds_duration) and length.value:
        units = ((unit or "").lower().removesuffix("s") for unit in (length.code, length.unit))
        return length.value * next((DAYS_IN[unit] for unit in units if unit in DAYS_IN), math.nan)
    # Some systems write "one a day" as a count of 1 with a period unit.
    if not repeat.count or repeat.count <= 1:
        return None
    if repeat.period and repeat.period_unit in DAYS_IN:
        periods = repeat.count / (repeat.frequency or 1)
        return periods * repeat.period * DAYS_IN[repeat.period_unit]
    return _days_to_take(repeat.count, dosage)


def _days_to_take(doses: float, dosage: Dosage) -> float | None:
    per_day = claims_of(dosage).per_day
    return doses / min(per_day) if len(per_day) == 1 and min(per_day) else None


def _written_days(text: str, dosage: Dosage) -> float | None:
    text = normalised(text)
    written = _FOR.findall(text) + _COURSE_OF.findall(text)
    lengths: set[float | None] = {float(number) * _WRITTEN_DAYS[unit] for number, unit in written}
    lengths = lengths or {_days_to_take(float(doses), dosage) for doses in _DOSES.findall(text)}
    return lengths.pop() if len(lengths) == 1 and not _GOES_ON.search(text) else None
