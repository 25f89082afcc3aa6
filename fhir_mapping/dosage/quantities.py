"""One spelling for the numbers and units in product names and directions."""

import re

# Our limit. Real names and directions are far shorter; anything longer is unclear.
MAX_TEXT_LENGTH = 1000

NUMBER = r"(?<![\d.])\d+(?:\.\d+)?"

_WORDS = {
    "one": "1", "two": "2", "three": "3", "four": "4", "five": "5", "six": "6", "seven": "7",
    "eight": "8", "nine": "9", "ten": "10", "twelve": "12", "fourteen": "14", "fifteen": "15",
    "twenty": "20", "thirty": "30", "forty": "40", "sixty": "60", "seventy": "70",
    "half": "0.5", "quarter": "0.25", "twice": "2 times", "thrice": "3 times",
    **dict.fromkeys(["milligram", "milligrams", "mgs"], "mg"),
    **dict.fromkeys(["microgram", "micrograms", "ug", "μg", "µg"], "mcg"),
    **dict.fromkeys(["gram", "grams", "gm"], "g"),
    **dict.fromkeys(["unit", "unt", "iu", "ie", "ui", "u"], "units"),
    **dict.fromkeys(["millilitre", "millilitres", "milliliter", "milliliters", "mls"], "ml"),
    **dict.fromkeys(["hour", "hours", "hr", "hrs"], "h"), "hrly": "hourly",
    **dict.fromkeys(
        ["tablet", "tablets", "tab", "tabs", "tbl", "capsule", "capsules", "cap", "caps", "caplet",
         "caplets", "pill", "pills", "syringe", "syringes", "ea"],
        "item",
    ),
}  # fmt: skip
_MG = {"mg": 1.0, "mcg": 0.001, "g": 1000.0}

_WORD = re.compile(r"[^\W\d_]+")
_REWRITES = tuple(
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        (r"\(s\)|[\[\]{}']|\binternational\b|\banti-?xa\b", ""),
        (r"\s+", " "),
        (r"(?<![\d.])([1-9]\d?)[ .](\d00) ?(?=units)", r"\1\2"),  # 5.000 IE, 10 000 IU
        (r"(?<![\d.,])([1-9]\d{0,2}),(\d{3})(?!\d)", r"\1\2"),  # 5,000
        (r"(?<![\d.,])(\d+),(\d{1,2})(?= ?m[gl]\b)", r"\1.\2"),  # 2,5 mg
        (r"(?<![\w.])\.(?=\d)", "0."),
        (r"(?<![\d./])(?:1/2(?![\d/])|1[ -]0\.5(?= item| \(?a item))|½", " 0.5"),  # one-half
        (r"(?<![\d./])1 (?:and (?:a |1[ -])?)? ?0\.5(?= ?item)", "1.5"),  # one and a half
        (r" ?/ ?| per (?=kg|h\b|ml)", "/"),
        (r" +", " "),
    )
)


def normalised(text: str) -> str:
    """Return the text in lower case, with digits for number words and one word for each unit."""
    text = _WORD.sub(lambda word: _WORDS.get(word[0], word[0]), text.lower())
    for pattern, replacement in _REWRITES:
        text = pattern.sub(replacement, text)
    return text.strip()


def amount(value: float, unit: str) -> tuple[float, str]:
    """Return the amount with any mass in milligrams, rounded so that equal amounts match."""
    base, slash, per = unit.partition("/")
    if base in _MG:
        value, base = value * _MG[base], "mg"
    return round(value, 6), base + slash + per
