"""Writes docs/reference/scores.md from the scores' declarations: python docs/generate_scores.py"""

from collections.abc import Iterator
from pathlib import Path

from scores import time_in_range
from scores.catalogue import SCORES
from scores.checks import ADULT_AGES
from scores.model import Score

PAGE = Path(__file__).parent / "reference" / "scores.md"

INTRODUCTION = """\
<!-- Written by docs/generate_scores.py. -->

# Scores

Each score's points, population, rates, limits and citation are in its module, linked below, and on
its method page, which the service shows at `/methods/ID` without a sign-in. Stroke scores give the
risk without anticoagulation.

We worked from the text of five papers: ATRIA (stroke), QStroke, Framingham AF, the multi-morbid
index and TargetCOPD. The other scores, and Framingham AF's figures, rest on abstracts, secondary
sources and independent implementations.

Each score is a function of keywords, and raises `ValueError` for an impossible value or an age that
it does not cover.

```python
from scores.catalogue import BY_ID
from scores.stroke.chads2 import SCORE, chads2

points = chads2(age=78, heart_failure=False, hypertension=True, diabetes=True, stroke_or_tia=False)
print(points)  # 3
print(SCORE.rate(points).per_100_years)  # 3.72
print(BY_ID["chads2"] is SCORE)  # True
```

`scores.evaluate.evaluate(score, inputs)` takes inputs that may be assumed or unknown, and gives a
[status and range](../rules.md#missing-and-unreadable-data).

| Score and id | Value | Ages | Function | Keywords |
|---|---|---|---|---|"""

OTHERS = f"""
`scores.kidney.ckd_epi_2021` gives an eGFR, and `cockcroft_gault` the clearance by actual weight
that DOAC labels dose by. Both take creatinine in mg/dL.

`scores.time_in_range.rosendaal` gives the percentage of time that the INR was 2.0-3.0. By our own
limits, it leaves out gaps of over {time_in_range.LONGEST_GAP_DAYS} days, and needs \
{time_in_range.FEWEST_READINGS} readings that cover {time_in_range.FEWEST_DAYS} days.
"""


def _cells(score: Score) -> Iterator[str]:
    module = score.formula.__module__
    yield f"[{score.name}](../../{module.replace('.', '/')}.py) `{score.id}`"
    has_horizon = score.unit == "%" and score.horizon_years
    yield f"% in {score.horizon_years} years" if has_horizon else score.unit
    youngest, oldest = score.ages
    yield f"{youngest}+" if oldest == ADULT_AGES[1] else f"{youngest}-{oldest}"
    points = f", and `{score.points.__name__}`" if score.points else ""
    yield f"`{module}.{score.formula.__name__}`{points}"
    yield ", ".join(
        f"`{keyword}`" if keyword == predictor else f"`{keyword}` (from `{predictor}`)"
        for keyword, predictor in score.predictors.items()
    )


def page() -> str:
    rows = (f"| {' | '.join(_cells(score))} |" for score in SCORES)
    return "\n".join([INTRODUCTION, *rows, OTHERS])


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8", newline="\n")
