"""Facts, predictors and scores in words. Every surface uses these, so the numbers read alike."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from cds_service.advice.scoring import Results
from fhir_mapping.chart import Chart
from fhir_mapping.facts.model import Fact, rounded
from fhir_mapping.predictors import PREDICTORS
from fhir_mapping.values import Value
from scores.model import Result, Score

_ONE_IN_100_FROM = 0.95
_CHOICES = {
    "ex": "ex-smoker",
    "never": "never smoked",
    "current": "current smoker",
    "light": "smokes under 10 a day",
    "moderate": "smokes 10–19 a day",
    "heavy": "smokes 20 or more a day",
}


def who(chart: Chart) -> str:
    """Returns the patient's name, age, sex and id, as far as the record has them."""
    person, age = chart.record.person, chart["age"].value
    sex = {True: "female", False: "male", None: "sex unknown"}[chart["female"].value]
    number = (person and person.identifier) or chart.record.patient_id
    name = (person and person.name) or "Unnamed patient"
    return f"{name}, {'age unknown' if age is None else age}, {sex} ({number})"


def dated(fact: Fact) -> str:
    """Returns a fact's date, and its status if that needs saying."""
    return ", ".join(filter(None, (fact.when.text if fact.when else "undated", fact.note)))


def cited(fact: Fact) -> str:
    return f"{fact.text} ({dated(fact)})"


def cited_first(facts: Sequence[Fact], most: int = 1) -> str:
    """Cites the first few facts. Of several with one name, it cites only the first."""
    firsts: dict[str, Fact] = {}
    for fact in facts:
        firsts.setdefault(fact.text, fact)
        if len(firsts) == most:
            break
    return "; ".join(map(cited, firsts.values())) or "entered by hand"


def lower_first(text: str) -> str:
    """Lowers the first letter for the middle of a sentence, unless it begins an abbreviation."""
    return text if text[1:2].isupper() else text[:1].lower() + text[1:]


def named(predictor: str) -> str:
    """Returns a predictor's label, for the middle of a sentence."""
    declared = PREDICTORS[predictor]
    return declared.label if declared.is_eponym else lower_first(declared.label)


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


def whole_in_100(percent: float) -> int:
    """Returns how many people in 100 a picture fills in and its caption names: 0 if rare."""
    return round(percent) if percent >= _ONE_IN_100_FROM else 0


def in_100(percent: float) -> str:
    if people := whole_in_100(percent):
        return f"{people} in 100"
    return f"fewer than 1 in 100 ({percent:.{1 if percent >= 0.1 else 2}f}%)"


def chance(percent: float, at_least: bool) -> str:
    """Returns words such as "about 4 in 100". A lower bound never reads as "fewer than"."""
    people = whole_in_100(percent)
    if at_least:
        return f"at least {people or format(percent, '.1g')} in 100"
    return f"about {in_100(percent)}" if people else in_100(percent)


class Figure(NamedTuple):
    """A score's value as it is shown."""

    digits: str
    unit: str = ""
    bound: Literal["", "over", "under"] = ""

    def __str__(self) -> str:
        return f"{self.bound} {self.digits}{self.unit}".lstrip()


def figure(score: Score, value: float, cut_point: float | None = None) -> Figure:
    """Rounds a score's value, keeping enough decimals to stay on its side of `cut_point`."""
    if score.unit == "points":
        return Figure(f"{round(value, 2):g}")
    if score.ceiling_percent is None:
        return Figure(f"{value:.1f}", "%")
    if value > score.ceiling_percent:
        return Figure(str(score.ceiling_percent), "%", "over")
    if value < 1:
        return Figure("1", "%", "under")
    places = 0
    while cut_point and (round(value, places) >= cut_point) != (value >= cut_point):
        places += 1
    return Figure(f"{value:.{places}f}", "%")


def range_text(score: Score, span: tuple[float, float], cut_point: float | None = None) -> str:
    low, high = (figure(score, end, cut_point) for end in span)
    if low == high:
        return str(low)
    return f"{low} to {high}" if low.bound or high.bound else f"{low.digits}–{high}"


def result_text(
    score: Score, result: Result, with_range: bool = True, cut_point: float | None = None
) -> str:
    """Returns text such as "4", "27.3% (21.0–35.2%)" or, with an input unknown, "3–5"."""
    span = range_text(score, result.range, cut_point) if result.range else None
    if result.value is None:
        return span or "does not apply"
    value = str(figure(score, result.value, cut_point))
    return f"{value} ({span})" if span and span != value and with_range else value


def risk_text(results: Results, score: Score) -> str | None:
    """Returns the horizon or the yearly rate that goes with a score's value, and its cohort."""
    value = results[score.id].value
    if score.unit == "%":
        return f"in {score.horizon_years} years ({score.cohort})" if score.horizon_years else None
    with_af = bool(results.chart["atrial_fibrillation"].value)
    rate = score.rate(value, with_af=with_af) if value is not None else None
    if rate is None:
        return None
    return f"{rate.per_100_years:.{2 if rate.per_100_years < 1 else 1}f}% a year ({rate.cohort})"


def score_text(results: Results, score: Score, withheld: str | None = None) -> str:
    """Returns a score's value, with its risk unless there is a reason to withhold that."""
    if withheld:
        return result_text(score, results[score.id]) if score.unit == "points" else "not shown"
    value, risk = result_text(score, results[score.id]), risk_text(results, score)
    if not risk:
        return value
    return f"{value} {risk}" if score.unit == "%" else f"{value}: {risk}"
