"""Facts, predictors and scores in words. Every surface uses these, so the numbers read alike."""

from collections.abc import Sequence

from fhir_mapping.chart import Chart
from fhir_mapping.facts.model import Fact, rounded
from fhir_mapping.predictors import PREDICTORS
from fhir_mapping.predictors.model import Value
from scores.model import Result, Score

COPD_CEILING_PERCENT = 30
"""TargetCOPD had few data above this."""

_CHOICES = {
    "ex": "ex-smoker",
    "never": "never smoked",
    "current": "current smoker",
    "light": "smokes under 10 a day",
    "moderate": "smokes 10–19 a day",
    "heavy": "smokes 20 or more a day",
}


def who(chart: Chart) -> str:
    """Name, age, sex and id, as far as the record has them."""
    person, age = chart.record.person, chart["age"].value
    sex = {True: "female", False: "male", None: "sex unknown"}[chart["female"].value]
    number = (person and person.identifier) or chart.record.patient_id
    name = (person and person.name) or "Unnamed patient"
    return f"{name}, {'age unknown' if age is None else age}, {sex} ({number})"


def dated(fact: Fact) -> str:
    """Its date, and its status if that needs saying."""
    return ", ".join(filter(None, (fact.when.text if fact.when else "undated", fact.note)))


def cited(fact: Fact) -> str:
    return f"{fact.text} ({dated(fact)})"


def cited_first(facts: Sequence[Fact], most: int = 1) -> str:
    """The first few, each named once."""
    named = {fact.text: fact for fact in reversed(facts[: most * 5])}
    return "; ".join(map(cited, [*reversed(named.values())][:most])) or "entered by hand"


def lower_first(text: str) -> str:
    """For the middle of a sentence. Abbreviations such as COPD and names keep their capitals."""
    return (
        text if text[1:2].isupper() or text.startswith("Townsend") else text[:1].lower() + text[1:]
    )


def named(predictor: str) -> str:
    """Its label, for the middle of a sentence."""
    return lower_first(PREDICTORS[predictor].label)


def choice_text(choice: str) -> str:
    return _CHOICES.get(choice, choice.replace("_", " "))


def value_text(name: str, value: Value) -> str:
    if value.value is None:
        return "unknown" if value.basis == "unknown" else "not recorded"
    if isinstance(value.value, bool):
        return "yes" if value.value else "no"
    if isinstance(value.value, str):
        return choice_text(value.value)
    unit = PREDICTORS[name].unit
    return f"{rounded(value.value)}{'' if unit == '%' else ' '}{unit}".rstrip()


def in_100(percent: float) -> str:
    if percent >= 0.95:
        return f"{percent:.0f} in 100"
    return f"fewer than 1 in 100 ({percent:.{1 if percent >= 0.1 else 2}f}%)"


def number_text(score: Score, value: float) -> str:
    if score.unit == "points":
        return f"{round(value, 2):g}"
    if score.id == "targetcopd":
        return f"over {COPD_CEILING_PERCENT}%" if value > COPD_CEILING_PERCENT else _whole(value)
    return f"{value:.1f}%"


def _whole(percent: float) -> str:
    return "under 1%" if percent < 1 else f"{percent:.0f}%"


def range_text(score: Score, span: tuple[float, float]) -> str:
    low, high = number_text(score, span[0]), number_text(score, span[1])
    if low == high:
        return low
    return f"{low.removesuffix('%')}–{high}" if (low + high).count(" ") == 0 else f"{low} to {high}"


def result_text(score: Score, result: Result, with_range: bool = True) -> str:
    """Such as "4", "27.3% (21.0–35.2%)" or, with an input unknown, "3–5"."""
    span = range_text(score, result.range) if result.range else None
    if result.value is None:
        return span or "does not apply"
    value = number_text(score, result.value)
    return f"{value} ({span})" if span and span != value and with_range else value
