"""Writes docs/checks.md from the rules' own declarations: python docs/generate_checks.py"""

from collections.abc import Iterable, Iterator
from pathlib import Path

from cds_service.advice import TOPICS
from cds_service.advice.anticoagulant_safety.labels.criteria import P_GP_INHIBITOR, TWO_OF_THREE
from cds_service.advice.anticoagulant_safety.labels.interactions import (
    INTERACTIONS,
    WARFARIN_INTERACTIONS,
)
from cds_service.advice.anticoagulant_safety.labels.limits import KIDNEY_LIMITS, LIVER_LIMITS
from cds_service.advice.anticoagulant_safety.labels.model import (
    EVERY_USE,
    LiverLimit,
    Regimen,
    Restriction,
)
from cds_service.advice.anticoagulant_safety.labels.regimens import REGIMENS
from cds_service.advice.guidelines import GUIDELINES, BySex
from cds_service.advice.model import Urgency
from fhir_mapping.drugs import drug_name
from fhir_mapping.searches import listed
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


LABELS = """\
## Drug labels

Every row is from secondary copies, and none was checked against an original label. *Confirmed* is
two independent sources or the label's own wording. A *recalled* row has no source: it may excuse a
dose, and never raises a warning. Clearance is Cockcroft-Gault, and dialysis counts as the lowest.
Other drugs count only in systemic forms. One that is not named is not thereby safe.
"""


def _table(title: str, columns: str, rows: Iterable[Iterable[str]]) -> Iterator[str]:
    yield f"### {title}\n"
    yield f"| {columns} | Source |"
    yield "|---" * (columns.count("|") + 2) + "|"
    yield from (f"| {' | '.join(row)} |" for row in rows)
    yield ""


def _row(row: Regimen | Restriction | LiverLimit, *cells: str) -> tuple[str, ...]:
    regions = ", ".join(row.regions).upper()
    return (drug_name(row.drug).capitalize(), regions, *cells, ", ".join(row.source))


def _regimen(row: Regimen) -> tuple[str, ...]:
    phase = f"first {row.days} days" if row.days else row.phase
    dose = f"Optionally {row.dose.text}" if row.is_optional else row.dose.text
    lower = f"{row.reduced.text}: {row.reduced_with.text}" if row.reduced else ""
    return _row(row, row.indication, phase, dose, lower or row.optional_with.text)


def _restriction(row: Restriction) -> tuple[str, ...]:
    uses = "any" if row.indications == EVERY_USE else "; ".join(row.indications)
    return _row(row, uses, row.when.text, row.effect)


def _labels() -> Iterator[str]:
    yield LABELS
    yield f"Apixaban's three criteria are: {'; '.join(c.text for c in TWO_OF_THREE.parts)}."
    yield f"The P-gp inhibitors are {listed(sorted(map(drug_name, P_GP_INHIBITOR.drugs)))}.\n"
    columns = "Drug | Label | Indication"
    yield from _table("Regimens", f"{columns} | Phase | Dose | Lower with", map(_regimen, REGIMENS))
    for title, rows in (("Kidney limits", KIDNEY_LIMITS), ("Interactions", INTERACTIONS)):
        yield from _table(title, f"{columns} | When | It is", map(_restriction, rows))
    liver = (_row(row, ", ".join(row.classes)) for row in LIVER_LIMITS)
    yield from _table("Liver limits", "Drug | Label | Child-Pugh classes excluded", liver)
    warfarin = (
        (drug_name(row.drug).capitalize(), row.inr, row.advice, ", ".join(row.source))
        for row in WARFARIN_INTERACTIONS
    )
    yield from _table("Warfarin", "With | Effect on the INR | Besides checking the INR", warfarin)


def page() -> str:
    return "\n".join([INTRODUCTION, *_guidelines(), *_checks(), *_labels()])


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8", newline="\n")
