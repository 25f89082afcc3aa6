"""Rules on the kidney function, and the other drugs, with which a label rules out a DOAC."""

from collections.abc import Iterator, Mapping
from typing import Any

from cds_service.advice.anticoagulant_safety.clearance import clearance_text
from cds_service.advice.anticoagulant_safety.label import Labels, label
from cds_service.advice.anticoagulant_safety.labels.limits import KIDNEY_LIMITS
from cds_service.advice.anticoagulant_safety.labels.model import (
    EVERY_USE,
    LABEL,
    Effect,
    Restriction,
)
from cds_service.advice.anticoagulant_safety.sources import LABEL_TABLES
from cds_service.advice.anticoagulant_safety.treatments import EACH_DOAC, Treatment
from cds_service.advice.rule import (
    INFO,
    PASSED,
    WARNING,
    Message,
    Verdict,
    found,
    not_applicable,
    not_checked,
    rule,
)
from fhir_mapping.chart import Chart
from fhir_mapping.drugs import drug_name
from fhir_mapping.searches import listed

_MOST_IN_A_HEADLINE = 40


def unsettled(labels: Labels) -> Verdict:
    return not_checked(f"It turns on the patient's present {listed(labels.clearance.missing)}.")


def restriction_text(labels: Labels, row: Restriction) -> str:
    """Words a row of the label tables as a sentence, with its source."""
    is_from_the_label = row.source.name == LABEL.name
    source = f"{labels.region.upper()} label" if is_from_the_label else row.source.name
    unconfirmed = "" if row.is_firm else " (we could not confirm that it names this drug)"
    uses = "" if row.indications == EVERY_USE else f" for {listed(row.indications, 'or')}"
    when = f"{'in a patient' if row.when.drugs else 'with'} {row.when.text}"
    if labels.patient.dialysis and row in KIDNEY_LIMITS:
        when += ", or on dialysis"
    return f"{source}{unconfirmed}: {drug_name(row.drug)}{uses} is {row.effect} {when}."


def _what_the_label_says(chart: Chart, figures: Mapping[str, Any]) -> Iterator[str]:
    return (restriction_text(figures["label"], row) for row in figures["rows"])


def _with_clearance(chart: Chart, figures: Mapping[str, Any]) -> list[str]:
    return [*_what_the_label_says(chart, figures), clearance_text(figures["label"].clearance)]


_KIDNEYS = Message(
    "{Subject} outside its label's limits for kidney function: review the drug",
    _with_clearance,
    rules_out="{why}",
)
_KIDNEYS_PROBABLY = Message(
    "{Subject} probably outside its label's limits for kidney function: review the drug, and "
    "check {missing}",
    _with_clearance,
    rules_out="probably {why}",
)
_KIDNEYS_AND_DRUG = Message(
    "{Subject} with {drugs} is to be avoided at this kidney function: change one of them",
    _with_clearance,
    rules_out="{why}",
)
_CONTRAINDICATED = Message(
    "{Subject} with {drugs} is ruled out by its label: change one of them",
    _what_the_label_says,
    rules_out="taking {drugs}",
)
_TO_AVOID = Message(
    "{Subject} with {drugs} is a combination to avoid: change one of them",
    _what_the_label_says,
    rules_out="taking {drugs}",
)

_BY_THE_LABEL: dict[str, Any] = {"about": EACH_DOAC, "inputs": (label,), "source": LABEL_TABLES}


@rule("kidney-contraindication", "Kidney function", chart=WARNING, order=WARNING, **_BY_THE_LABEL)
def kidney_contraindication(treatment: Treatment, label: Labels) -> Verdict:
    """The clearance, or the whole of its likely range, is outside the label's limits."""
    reading = label.of(treatment)
    rows = [row for row in reading.ruled_out_by if row in KIDNEY_LIMITS]
    if not rows:
        may_be_outside = any(row in KIDNEY_LIMITS for row in reading.unsettled)
        return unsettled(label) if may_be_outside else PASSED
    is_certain = not label.clearance.missing or label.clearance.on_dialysis
    interacting = label.drugs_in(*(row.when for row in rows))
    message = _KIDNEYS_AND_DRUG if all(row.when.drugs for row in rows) else _KIDNEYS
    return found(
        message if is_certain else _KIDNEYS_PROBABLY,
        drugs=_names(label, rows),
        evidence=interacting,
        also_about=interacting,
        why="dialysis" if label.clearance.on_dialysis else rows[0].when.text,
        missing=listed(label.clearance.missing[:2]),
        label=label,
        rows=rows,
    )


@rule(
    "interaction-contraindication",
    "Contraindicated drugs",
    chart=WARNING,
    order=WARNING,
    **_BY_THE_LABEL,
)
def interaction_contraindication(treatment: Treatment, label: Labels) -> Verdict:
    """Another current drug with which the label rules this one out."""
    return _interaction(treatment, label, Effect.CONTRAINDICATED)


@rule(
    "interaction-avoid",
    "Drugs to avoid",
    chart=WARNING + INFO,
    order=WARNING + INFO,
    **_BY_THE_LABEL,
)
def interaction_avoid(treatment: Treatment, label: Labels) -> Verdict:
    """Another current drug that the label says to avoid, or does not recommend. It is info if the
    row of the table is only recalled."""
    return _interaction(treatment, label, Effect.AVOID)


def _interaction(treatment: Treatment, label: Labels, effect: Effect) -> Verdict:
    def among(rows: tuple[Restriction, ...]) -> list[Restriction]:
        return [row for row in rows if row.effect is effect and row not in KIDNEY_LIMITS]

    reading = label.of(treatment)
    rows = among(reading.ruled_out_by)
    barred_with = [r.when.drugs for r in reading.ruled_out_by if r.effect is Effect.CONTRAINDICATED]
    if rows and effect is Effect.AVOID:
        rows = [row for row in rows if row.when.drugs not in barred_with]
        if not rows:
            return not_applicable("The label rules the combination out altogether.")
    if not rows:
        return unsettled(label) if among(reading.unsettled) else PASSED
    drugs = frozenset[str]().union(*(row.when.drugs for row in rows)) & label.patient.taking
    entries = label.entries_for(drugs)
    return found(
        _TO_AVOID if effect is Effect.AVOID else _CONTRAINDICATED,
        "warning" if any(row.is_firm for row in rows) else "info",
        evidence=entries,
        also_about=entries,
        changes=drugs if effect is Effect.AVOID else (),
        drugs=_names(label, rows),
        label=label,
        rows=rows,
    )


def _names(label: Labels, rows: list[Restriction]) -> str:
    names = listed(dict.fromkeys(map(label.cause, rows)))
    return names if len(names) <= _MOST_IN_A_HEADLINE else "several drugs"
