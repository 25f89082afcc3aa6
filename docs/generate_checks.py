"""Writes docs/reference/checks.md from the rules' declarations: python docs/generate_checks.py"""

from collections.abc import Iterator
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
    LABEL,
    Citation,
    Effect,
    LiverLimit,
    Phase,
    Regimen,
    Restriction,
)
from cds_service.advice.anticoagulant_safety.labels.regimens import REGIMENS
from cds_service.advice.guidelines import GUIDELINES, BySex
from cds_service.advice.model import Urgency
from fhir_mapping.drugs import drug_name
from fhir_mapping.searches import listed
from scores.catalogue import BY_ID

PAGE = Path(__file__).parent / "reference" / "checks.md"

INTRODUCTION = """\
<!-- Written by docs/generate_checks.py. -->

# Guidelines and checks

[Cards and rules](../rules.md) says how these are applied. No clinician has reviewed them.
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

Every row is from secondary copies, and none was checked against an original. Unless it says
otherwise, a row is the label's, confirmed by its own wording or by two independent sources. A
*recalled* row has no source: it may excuse a dose, and never raises a warning. Clearance is
Cockcroft-Gault, and dialysis counts as the lowest. Other drugs count only in systemic forms, and
one that is not named is not thereby safe.
"""
_EFFECTS = {
    Effect.CONTRAINDICATED: "Ruled out",
    Effect.AVOID: "Avoid",
    Effect.CAUTION: "Use with caution",
}


def _source(citation: Citation) -> str:
    """Return nothing for the usual source, which the introduction states."""
    if citation == LABEL:
        return ""
    return f" *({citation.confidence if citation.name == LABEL.name else ', '.join(citation)})*"


def _regions(row: Regimen | Restriction | LiverLimit) -> str:
    return ", ".join(row.regions).upper()


def _regimen(row: Regimen) -> str:
    dose = row.dose.text
    if row.days:
        dose += f" for {row.days} days"
    elif row.phase is not Phase.USUAL:
        dose += f" {row.phase}"
    if row.is_optional:
        dose += f" is optional if: {row.optional_with.text}"
    if row.reduced:
        dose += f". Reduce to {row.reduced.text} if: {row.reduced_with.text}"
    return f"{_regions(row)}: {dose}{_source(row.source)}"


def _restriction(row: Restriction) -> str:
    uses = "" if row.indications == EVERY_USE else f", for {listed(row.indications)}"
    return f"{_regions(row)}{uses}: {row.when.text}{_source(row.source)}"


def _liver_limit(row: LiverLimit) -> str:
    return f"{_regions(row)}: Child-Pugh {' or '.join(row.classes)}{_source(row.source)}"


def _group(title: str, lines: list[str]) -> Iterator[str]:
    if lines:
        yield f"- **{title}**"
        yield from (f"  - {line}" for line in lines)


def _doac(drug: str) -> Iterator[str]:
    yield f"### {drug_name(drug).capitalize()}\n"
    regimens = [row for row in REGIMENS if row.drug == drug]
    for use in EVERY_USE:
        yield from _group(use.capitalize(), [_regimen(r) for r in regimens if r.indication is use])
    restrictions = [row for row in (*KIDNEY_LIMITS, *INTERACTIONS) if row.drug == drug]
    for effect, title in _EFFECTS.items():
        yield from _group(title, [_restriction(r) for r in restrictions if r.effect is effect])
    yield from _group(
        "Excluded in cirrhosis", [_liver_limit(r) for r in LIVER_LIMITS if r.drug == drug]
    )
    yield ""


def _warfarin() -> Iterator[str]:
    yield "### Warfarin\n"
    yield "| With | Effect on the INR | Besides checking the INR |"
    yield "|---|---|---|"
    for row in WARFARIN_INTERACTIONS:
        name = drug_name(row.drug).capitalize()
        yield f"| {name} | {row.inr} | {row.advice}{_source(row.source)} |"
    yield ""


def _labels() -> Iterator[str]:
    yield LABELS
    yield f"Apixaban's three criteria are: {'; '.join(c.text for c in TWO_OF_THREE.parts)}."
    yield f"The P-gp inhibitors are {listed(sorted(map(drug_name, P_GP_INHIBITOR.drugs)))}.\n"
    for drug in dict.fromkeys(row.drug for row in REGIMENS):
        yield from _doac(drug)
    yield from _warfarin()


def page() -> str:
    return "\n".join([INTRODUCTION, *_guidelines(), *_checks(), *_labels()])


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8", newline="\n")
