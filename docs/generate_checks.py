"""Writes docs/checks.md from the rules' own declarations: python docs/generate_checks.py"""

from collections.abc import Iterator
from pathlib import Path

from cds_service.advice import TOPICS
from cds_service.advice.guidelines import GUIDELINES, BySex
from cds_service.advice.model import Urgency
from scores.catalogue import BY_ID

PAGE = Path(__file__).with_name("checks.md")

INTRODUCTION = """\
<!-- Written by docs/generate_checks.py. Edit the declarations, then run it. -->

# Guidelines and checks

[Cards and rules](rules.md) says how these are applied. No clinician has reviewed them.
"""


def _threshold(by_sex: BySex, unit: str) -> str:
    men, women = (f"{each:g}{'%' if unit == '%' else ''}" for each in by_sex)
    return men if men == women else f"{men} in men, {women} in women"


def _guidelines() -> Iterator[str]:
    yield "## Guidelines\n"
    yield "| `guideline` | Score | Recommend from | Consider from | Bleeding score | Labels |"
    yield "|---|---|---|---|---|---|"
    for guideline in GUIDELINES.values():
        score = BY_ID[guideline.score]
        cells = (
            f"`{guideline.id}`",
            score.name,
            _threshold(guideline.recommend, score.unit),
            _threshold(guideline.consider, score.unit),
            BY_ID[guideline.bleeding_score].name,
            guideline.label.upper(),
        )
        yield f"| {' | '.join(cells)} |"
    yield ""


def _shown(urgencies: tuple[Urgency, ...]) -> str:
    return " or ".join(urgency or "list only" for urgency in urgencies).capitalize() or "No"


def _checks() -> Iterator[str]:
    for topic in TOPICS.values():
        if topic.rules:
            yield f"## {topic.title}\n"
            yield "| Finding | When | On a chart | On an order | Source |"
            yield "|---|---|---|---|---|"
            for rule in topic.rules:
                shown = f"{_shown(rule.chart)} | {_shown(rule.order)}"
                yield f"| `{rule.id}` | {rule.when} | {shown} | {rule.source.name} |"
            yield ""


def page() -> str:
    return "\n".join([INTRODUCTION, *_guidelines(), *_checks()])


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8", newline="\n")
