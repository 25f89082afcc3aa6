"""Free-text directions.

Each phrase that is understood is taken out of the text. If a number, or a word that could change
the dose, is then left over, the whole text is unread.
"""

import re
from functools import lru_cache
from typing import Any

from fhir_mapping.dosage.model import UNREAD, Claims, Says
from fhir_mapping.dosage.quantities import MAX_TEXT_LENGTH, NUMBER, amount, normalised

_WEEKDAY = r"(?:mon|tues?|wed(?:nes)?|thu(?:rs?)?|fri|sat(?:ur)?|sun)(?:days?)?"
_A_DAY = r"(?:(?:(?: a| per| each| every| in a)? |/)day|/d| ?daily|(?: in| every) 24 ?h)"
ISO_MOMENT = r"\d{4}-\d\d-\d\d(?:t[\d:.]+(?:z|[-+]\d\d:?\d\d)?)?"
_NOT_WORD = r"(?![a-z])"

_LATIN = {"od": 1, "qd": 1, "bd": 2, "bid": 2, "tds": 3, "tid": 3, "qds": 4, "qid": 4}
_PARTS_OF_DAY = {
    **dict.fromkeys(["morning", "mornings", "mane", "breakfast", "am", "qam", "om"], "morning"),
    **dict.fromkeys(["noon", "midday", "lunch", "lunchtime", "afternoon"], "noon"),
    **dict.fromkeys(["evening", "evenings", "dinner", "supper", "teatime", "pm", "qpm"], "evening"),
    **dict.fromkeys(["night", "nightly", "nocte", "bedtime", "bed", "hs", "qhs"], "night"),
}

_DOTTED = re.compile(r"\b(?:[a-z]\.){1,2}[a-z]\b\.?")  # b.i.d.
_ECHO = re.compile(rf"({NUMBER}) \( ?\1\)")  # 2 (two)
_BRACKETED = re.compile(rf"\( ?({NUMBER})\)")
_NOISE = re.compile(
    "|".join(
        (
            rf"\b(?:starting|until|started|start date:?)(?: on)? (?:{_WEEKDAY} )?\d+/\d+/\d+",
            rf"\b(?:start|end): {ISO_MOMENT}",  # MEDITECH
            r"(?:#|\b(?:disp(?:ense)?|qty|quantity|supply)\b)[-: ]*\d+(?: ?item)?",
            r"\b\d+ refills?\b|\b(?:refills?[: ]+|r-)\d+",
            r"(?:\bfor|\bx) ?\d+(?: (?:days?|weeks?|months?|years?|doses)| ?d|/(?:7|52|12))\b",
            r"\bdo not (?:crush|chew|open|break)(?:(?:,|,? or) (?:crush|chew|open|break|split))*",
            r"\bdo not stop(?: taking)?(?: this medicine)?(?= unless| without| except|\.|$)",
            r"\b(?:unless otherwise directed|until finished|until discontinued)\b",
            r"\b(?:with|after) or (?:just )?(?:after|without|with)\b",
            r"\b(?:to )?(?:reduce|lower|decrease) (?:the |your )?(?:risk|stroke)",
            r"\bto (?:help )?stop (?:blood )?clot",
            r"\b12 ?h apart\b|\bsame time\b",
            rf"\b(?:first|last) dose on {_WEEKDAY} \d+/\d+/\d+(?: at \d{{4}})?",
        )
    )
)
_AS_NEEDED = re.compile(r"\bprn\b|\b(?:as|when|if|where) (?:needed|required|necessary)\b")
_VAGUE = re.compile(
    r"\b(?:directed|instructed|advised|mdu|asd|ud|utd|according|protocol|inr|see|as per)\b"
)
_TOPICAL = re.compile(
    r"\b(?:apply|applied|topical(?:ly)?|ophthalmic|otic|(?:eye|ear) (?:drops?|ointment)"
    r"|(?:in|into|to) (?:(?:the|each|both|left|right|affected) )*(?:eyes?|ears?|skin)"
    r"(?! infection))\b"
)
_SYSTEMIC = re.compile(r"\b(?:item|mouth|oral(?:ly)?|po|inject\w*|subcut\w*|patch|transdermal)\b")
_FLUSH = re.compile(r"\b(?:flush\w*|lock|dwell|intracatheter|patency)\b")

_GRID = re.compile(r"(?<![\d./-])([012])-([012])-([012])(?:-([012]))?(?![\d/-]|\.\d)")  # 1-0-1
_RANGE = re.compile(r"\d ?(?:mg|item|units|times|h)? ?(?:-|–|to|or) ?\d|\d/\d+(?![\d.]* ?ml)")
_TIMES_A_DAY = re.compile(rf"(?:({NUMBER}) ?(?:times?|x)|\bonce)-?{_A_DAY}{_NOT_WORD}")
_INTERVAL = re.compile(rf"(?:\bevery |\bq ?)({NUMBER}) ?h(?:ourly)?\b|({NUMBER})[ -]?hourly\b")
_ABBREVIATION = re.compile(rf"(?<![a-z])({'|'.join(_LATIN)})\b")
_CLOCK = re.compile(r"\b(\d\d?(?:[:.]\d\d)? ?[ap]m|\d\d:\d\d)\b")
_PART_OF_DAY = re.compile(rf"\b({'|'.join(_PARTS_OF_DAY)}|on$)\b")
_DAILY = re.compile(r"\b(?:daily|(?:a|per|each|every) day|everyday|qday|qdaily)\b|/day\b")
_LESS_THAN_DAILY = re.compile(
    r"\b(?:every (?:other|second|2nd|third|3rd) day|(?:on )?alternate days|qod|eod"
    r"|every [2-7] days|(?:every |q ?)(?:48|72) ?h"
    r"|(?:(?:once|[1-6] times?) )?(?:weekly|(?:a|per|each|every) week))\b"
)
_ONCE = re.compile(
    r"\bonce(?= ?(?:$|[|,.]|(?:only|by|for|in|at|on|before|prior|now)\b))"
    r"|\b(?:stat|single dose|(?:for|x) 1 dose|1[ -]time|1[ -]off|x ?1)\b"
)
_SIZED_ITEMS = re.compile(
    rf"(?:({NUMBER})(?: ?[x×] ?| (?:of )?(?:a |the )?))?({NUMBER}) ?(mg|units) item\b"
    rf"|({NUMBER}) ?[x×] ?({NUMBER}) ?(mg|units)\b"
)
_AMOUNT = re.compile(
    rf"({NUMBER}) ?(?:of )?(?:an? )?((?:mg|mcg|g|units|ml)(?:/kg)?(?:/h)?|item)\b(?!/)"
)
# A number alone is a count only where a count belongs: first, or after "take" or "and".
_COUNT = re.compile(
    rf"(?:^|\b(?:take|give|and|item),? )(?:a )?({NUMBER})"
    r"(?=[ ,]*(?:\||to be|$|by|po\b|oral|in\b|at\b|each|every|with))"
)
_LEFT_OVER = re.compile(
    rf"[\d¼¾⅓<>]|\b(?:{_WEEKDAY}|then|thereafter|followed|until|taper\w*|wean\w*|titrat\w*|load\w*"
    r"|initial\w*|increas\w*|decreas\w*|reduc\w*|chang\w*|switch\w*|alternat\w*|alt|other|qod|eod"
    r"|second|third|except|days|week\w*|wk|fortnight\w*|month\w*|year\w*|mwf|times|divided|split"
    r"|halve\w*|halves|double|extra|additional|another|plus|max\w*|up to|or|not|no|dont|never"
    r"|stop\w*|hold|held|withhold|omit|skip|discontinue\w*|instead|dialysis|sliding|variable"
    r"|repeat|before and after"
    r"|mg|kg|h|hourly|ii|iii|eleven|hundred|thousand|(?:each|every|all) meals?)\b"
)
_FILLER = re.compile(
    r"\b(?:take|taken|give|inject|swallow|item|dose|a|an|the|to|be|by|in|at|on|each|every|and|with"
    r"|before|after|under|into|mouth|po|oral|orally|skin|sc|sq|subcut|subcutaneous(?:ly)?|food"
    r"|meals?|water|whole|scheduled|standard|routine)\b"
)


class _Remainder:
    """The part of a text that is not yet understood."""

    def __init__(self, text: str) -> None:
        self.text = text

    def take(self, pattern: re.Pattern[str]) -> list[Any]:
        found = pattern.findall(self.text)
        if found:
            self.text = pattern.sub(" | ", self.text)
        return found


def mentions_frequency(text: str) -> bool:
    """Whether normalised text says how often."""
    return any(p.search(text) for p in (_TIMES_A_DAY, _ABBREVIATION, _DAILY, _PART_OF_DAY))


def read_text(text: str) -> Claims:
    return _read(text) if len(text) <= MAX_TEXT_LENGTH else UNREAD


@lru_cache(maxsize=2048)
def _read(original: str) -> Claims:
    text = normalised(_DOTTED.sub(lambda m: m[0].replace(".", ""), original.lower()))
    text = _BRACKETED.sub(r"\1", _ECHO.sub(r"\1", text)).rstrip(". ")
    rest = _Remainder(text)
    rest.take(_NOISE)
    says = Says.AS_NEEDED if rest.take(_AS_NEEDED) else Says.NOTHING
    for pattern, flag in (
        (_VAGUE, Says.VAGUE),
        (_TOPICAL, Says.TOPICAL),
        (_SYSTEMIC, Says.SYSTEMIC),
        (_FLUSH, Says.FLUSH),
    ):
        if pattern.search(rest.text):
            says |= flag
    unread = Claims(says=says | Says.UNREAD)
    if rest.take(_LESS_THAN_DAILY):
        return Claims(says=unread.says | Says.LESS_THAN_DAILY) if _is_one_amount(rest) else unread

    grid = [float(count) for row in rest.take(_GRID) for count in row if count not in ("", "0")]
    if _RANGE.search(rest.text):
        return unread
    timing = _timing(rest)
    if timing is None:
        return unread
    per_day, times = timing
    if grid:
        per_day.add(len(grid))
    if rest.take(_ONCE):
        says |= Says.ONCE

    amounts, strengths = _amounts(rest)
    units = [unit for _, unit in amounts]
    # "One daily and one at night" repeats the amount more often than it names a time.
    repeated = any(units.count(unit) not in (1, len(times)) for unit in units)
    if repeated or _LEFT_OVER.search(rest.text) or not all(v for v, _ in (*amounts, *strengths)):
        return unread
    amounts += [(count, "item") for count in grid]
    if "total" not in text and any(unit == "item" and count != 1 for count, unit in amounts):
        says |= Says.NEEDS_STRENGTH
    if any(map(str.isalpha, _FILLER.sub("", rest.text))):
        says |= Says.STRANGE_WORDS
    return Claims(frozenset(amounts), frozenset(strengths), frozenset(per_day), times, says)


def _is_one_amount(rest: _Remainder) -> bool:
    """Whether nothing else is left. "Dispense weekly" does not say how often to take it."""
    rest.take(_PART_OF_DAY)
    units = [unit for _, unit in _amounts(rest)[0]]
    return len(set(units)) == len(units) and not any(map(str.isalnum, _FILLER.sub("", rest.text)))


def _timing(rest: _Remainder) -> tuple[set[float], frozenset[str]] | None:
    """Return each claim of doses a day and the parts of the day named, or None if irregular."""
    joined = " and " in rest.text or "&" in rest.text
    per_day = {float(count or 1) for count in rest.take(_TIMES_A_DAY)}
    per_day |= {_LATIN[word] for word in rest.take(_ABBREVIATION)}
    for every, hourly in rest.take(_INTERVAL):
        hours = float(every or hourly)
        if not hours or 24 % hours:
            return None
        per_day.add(24 / hours)
    clock = set(rest.take(_CLOCK))
    times = frozenset(_PARTS_OF_DAY.get(word, "night") for word in rest.take(_PART_OF_DAY))
    daily = rest.take(_DAILY)
    # "At night with the evening meal" may be one dose, and "daily and at night" may be two.
    if times in ({"evening", "night"}, {"evening", "noon"}) or (
        daily and joined and len(times) == 1
    ):
        return None
    if len(times) > 1 and not joined and not per_day:
        return None
    per_day |= {len(named) for named in (clock, times) if named}
    return per_day or ({1} if daily else set()), times


def _amounts(rest: _Remainder) -> tuple[list[tuple[float, str]], list[tuple[float, str]]]:
    """Return the amounts of a dose, and the strengths in phrases such as "two 2.5 mg tablets"."""
    amounts, strengths = [], []
    for groups in rest.take(_SIZED_ITEMS):
        count, size, unit = groups[:3] if groups[1] else groups[3:]
        strengths.append(amount(float(size), unit))
        if count:
            amounts.append((float(count), "item"))
    amounts += [amount(float(value), unit) for value, unit in rest.take(_AMOUNT)]
    amounts += [(float(count), "item") for count in rest.take(_COUNT)]
    return amounts, strengths
