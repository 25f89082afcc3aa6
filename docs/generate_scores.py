"""Writes docs/scores.md from the scores' own declarations: python docs/generate_scores.py"""

from collections.abc import Iterator
from pathlib import Path

from scores import time_in_range
from scores.catalogue import SCORES
from scores.checks import ADULT_AGES
from scores.model import Score

PAGE = Path(__file__).with_name("scores.md")

INTRODUCTION = """\
<!-- Written by docs/generate_scores.py. Edit that or the score's module, then run it. -->

# Scores

Stroke scores give the risk without anticoagulation, so they are computed for treated patients too.

Each citation names a score's origin. We worked from the text of five papers: ATRIA (stroke),
QStroke, Framingham AF, the multi-morbid index and TargetCOPD. The other scores, and Framingham AF's
figures, rest on abstracts, secondary sources and independent implementations.
"""

USE = """\
## From Python

Each score is a function of keywords. Risks are unrounded percentages. An impossible value, `None`,
or an age that the model does not cover raises a `ValueError` that names the keyword.

```python
from scores.stroke.chads2 import SCORE, chads2

points = chads2(age=78, heart_failure=False, hypertension=True, diabetes=True, stroke_or_tia=False)
print(points)  # 3
print(SCORE.rate(points).per_100_years)  # 3.72
```

To add a score, write one module with its function and `Score`, and list it in
`scores/catalogue.py`. A points score declares a `PointsTable`, which gives its sum, the table on
its method page (`/methods/<id>`) and a patient's points by factor (`scores.breakdown.breakdown`).
Pin one value from an outside source in `tests/scores/test_independent_values.py`.

## Status and range

`scores.evaluate.evaluate(score, inputs)` runs a score on inputs that may be assumed or unknown.

| Status | When | Gives |
|---|---|---|
| `computed` | Nothing unsure moves the score | A value |
| `estimated` | Only assumed inputs move it | A value and a range |
| `unknown` | Unknown inputs move it, or the patient may be outside the population | A range |
| `not-applicable` | The patient is outside the population | A reason |

A range is the lowest and highest score that the unsure inputs allow. It is not a confidence
interval. It comes from rerunning the formula at each possible age and sex, and within those at each
other input's choices or bounds. That is exact while inputs interact only with age or sex, and a
measurement whose effect changes direction (QStroke's BMI) declares its turning point.
A local model's inputs all interact, so its range is a bound, which may be wider than the truth.
"""

OTHERS = f"""\
## Kidney function

`scores.kidney.ckd_epi_2021` gives an adult's eGFR in mL/min/1.73 m², by the 2021 CKD-EPI creatinine
equation. `cockcroft_gault` gives creatinine clearance in mL/min from actual weight, which is what
DOAC labels dose by. Both take creatinine in mg/dL.

## Time in range

`scores.time_in_range.rosendaal` gives the percentage of time that the INR was 2.0-3.0, taking it to
move in a straight line between tests (Rosendaal FR, et al. Thromb Haemost 1993;69(3):236-9).
Results on one day are averaged. These limits are ours:

- A gap of over {time_in_range.LONGEST_GAP_DAYS} days is left out.
- There is no answer unless what remains has {time_in_range.FEWEST_READINGS} readings and covers \
{time_in_range.FEWEST_DAYS} days.
"""


def _ages(score: Score) -> str:
    youngest, oldest = score.ages
    return f"{youngest}+" if oldest == ADULT_AGES[1] else f"{youngest}-{oldest}"


def _overview() -> Iterator[str]:
    yield "| Score | Id | Outcome | Value | Ages |"
    yield "|---|---|---|---|---|"
    for score in SCORES:
        link = f"[{score.name}](#{score.name.lower().replace(' ', '-')})"
        value: str = score.unit
        if score.unit == "%" and score.horizon_years:
            value = f"% in {score.horizon_years} years"
        yield f"| {link} | `{score.id}` | {score.outcome} | {value} | {_ages(score)} |"
    yield ""


def _section(score: Score) -> Iterator[str]:
    yield f"## {score.name}\n"
    if score.notice:
        yield f"> {score.notice}\n"
    yield f"{score.citation}\n"
    inputs = (
        f"`{keyword}`" if keyword == predictor else f"`{keyword}` (from `{predictor}`)"
        for keyword, predictor in score.predictors.items()
    )
    facts = {
        "Population": score.population,
        "Applies with": ", ".join(
            f"`{r.predictor}`" if r.must_be else f"no `{r.predictor}`" for r in score.requires
        ),
        "C-statistic": score.c_statistic,
        "Function": f"`{score.formula.__module__}.{score.formula.__name__}`",
        "Points": f"`{score.points.__name__}`, in the same module" if score.points else "",
        "Inputs": ", ".join(inputs),
        "Modifiable": ", ".join(f"`{predictor}`" for predictor in score.modifiable),
    }
    yield from (f"- **{label}:** {fact}." for label, fact in facts.items() if fact)
    yield "\nLimits:\n"
    yield from (f"- {limit}" for limit in score.limits)
    yield ""
    for cohort in dict.fromkeys(rate.cohort for rate in score.rates):
        rates = [rate for rate in score.rates if rate.cohort == cohort]
        points = (f"{r.lowest}-{r.highest}" if r.highest > r.lowest else r.lowest for r in rates)
        yield f"Events per 100 person-years, {cohort}:\n"
        yield f"| Points | {' | '.join(map(str, points))} |"
        yield "|---" * (len(rates) + 1) + "|"
        yield f"| Rate | {' | '.join(f'{rate.per_100_years:g}' for rate in rates)} |"
        if rates[0].band:
            yield f"| Band | {' | '.join(str(rate.band) for rate in rates)} |"
        yield ""


def page() -> str:
    sections = (line for score in SCORES for line in _section(score))
    return "\n".join([INTRODUCTION, *_overview(), USE, *sections, OTHERS])


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8", newline="\n")
