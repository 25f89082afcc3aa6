"""FHIR dates as spans, since "2019" and "2019-03" stand for every day in them."""

import calendar
import re
from contextlib import suppress
from datetime import UTC, date, datetime
from functools import lru_cache

from msgspec import Struct

EPOCH = date(1970, 1, 1).toordinal()
SECONDS_A_DAY = 86_400
_FHIR_DATE = re.compile(r"(\d{4})(?:-(\d\d)(?:-(\d\d))?)?", re.ASCII)
_LONGEST_DATE = len("2019-03-02")
_LONGEST_WRITTEN_DATE = 40
_WRITTEN_DATES = {
    **dict.fromkeys(("%d %B %Y", "%d %b %Y", "%d-%b-%Y", "%B %d, %Y", "%b %d, %Y"), _LONGEST_DATE),
    **dict.fromkeys(("%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%Y/%m/%d"), _LONGEST_DATE),
    **dict.fromkeys(("%B %Y", "%b %Y", "%m/%Y"), len("2019-03")),
}
"""Each way to write a date, with how much of an ISO date it gives."""
_HL7_TIMESTAMP = re.compile(r"(\d{4})(\d\d)(\d\d)(?:\d{4}[-+.\d]*)?", re.ASCII)
_from_iso = datetime.fromisoformat
DAYS_IN = {"h": 1 / 24, "d": 1, "wk": 7, "mo": 30, "a": 365}
"""The length of each unit of time, by its UCUM code and by its name."""
DAYS_IN |= {"hour": 1 / 24, "day": 1, "week": 7, "month": 30, "year": 365}
NEVER = "9999"
_PLACEHOLDER_YEARS = (1, int(NEVER))
"""The least and greatest that databases hold, which they write where they have no date."""


class When(Struct, frozen=True, gc=False, array_like=True, order=True):
    first: int
    """The first and last day, as ordinals of the date as the record writes it."""
    last: int
    start: float
    """Timestamps, to put entries in order. They are equal when the time of day is given."""
    end: float
    text: str
    """The date without its time."""


def parse_when(text: str | None) -> When | None:
    """Parses a FHIR date. It returns None for a placeholder, and for text such as 03/02/2019."""
    if not text:
        return None
    return _parsed_lately(text) if len(text) <= _LONGEST_WRITTEN_DATE else _parsed(text)


def _parsed(text: str) -> When | None:
    text = text.strip()
    if text[4:11:3] not in ("--T", "-- "):
        return _span(text) if len(text) <= _LONGEST_DATE else None
    try:
        moment = _from_iso(text)
    except ValueError:
        return _span(text[:10])  # a leap second or a named zone, say: the day still stands
    if moment.year in _PLACEHOLDER_YEARS:
        return None
    instant = (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()
    day = moment.toordinal()
    return When(day, day, instant, instant, text[:10])


# The entries of one visit, and the results of one sample, share their time.
_parsed_lately = lru_cache(maxsize=512)(_parsed)


def date_in_words(text: str | None) -> When | None:
    """Parses a text that is only a date, such as "18 May 2026". An ambiguous one gives None."""
    if not text or len(text) > _LONGEST_WRITTEN_DATE:
        return None
    if when := parse_when(text):
        return when
    if stamp := _HL7_TIMESTAMP.fullmatch(text.strip()):
        return _span("-".join(stamp.groups()))
    readings = set()
    for pattern, length in _WRITTEN_DATES.items():
        with suppress(ValueError):
            readings.add(datetime.strptime(text.strip(), pattern).date().isoformat()[:length])
    return _span(readings.pop()) if len(readings) == 1 else None


@lru_cache(maxsize=2048)
def _span(text: str) -> When | None:
    """Parses a year, a month or a day, with no time."""
    match = _FHIR_DATE.fullmatch(text)
    if not match or int(match[1]) in _PLACEHOLDER_YEARS:
        return None
    year, month, day = match.groups()
    try:
        first = last = date(int(year), int(month or 1), int(day or 1)).toordinal()
    except ValueError:
        return None
    if not day:
        last_month = int(month or 12)
        last = date(
            int(year), last_month, calendar.monthrange(int(year), last_month)[1]
        ).toordinal()
    start, end = (first - EPOCH) * SECONDS_A_DAY, (last + 1 - EPOCH) * SECONDS_A_DAY
    return When(first, last, float(start), end - 0.001, text)


@lru_cache(maxsize=256)
def months_before(day: date, months: int) -> int:
    """Returns the ordinal of the same day that many months earlier, or a shorter month's end."""
    year, month = divmod(day.year * 12 + day.month - 1 - months, 12)
    if year < 1:
        return 1
    return date(year, month + 1, min(day.day, calendar.monthrange(year, month + 1)[1])).toordinal()


def age_on(born: int, day: int) -> int:
    """Completed years between two ordinals."""
    birth, then = date.fromordinal(born), date.fromordinal(day)
    return then.year - birth.year - ((then.month, then.day) < (birth.month, birth.day))
