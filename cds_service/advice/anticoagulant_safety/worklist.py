"""The list of safety findings, and the register of everybody who is anticoagulated."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from datetime import date

from cds_service.advice.anticoagulant_safety.register import Entry, register_entries
from cds_service.advice.assessment import Assessment, once
from cds_service.advice.concerns import Grounds, finding_grounds
from cds_service.advice.model import Advice, Status, urgency_rank
from cds_service.advice.worklist import Cell, Row, Worklist, by_the_outcome
from fhir_mapping.dates import When
from fhir_mapping.facts.model import Gap, Measurement
from fhir_mapping.values import Value

entries_of = once(register_entries)


def _rank(advice: Advice) -> list[int]:
    """A patient is ranked by their most pressing finding."""
    if not advice.findings:
        return [urgency_rank(None) + 1, 0]
    worst = advice.findings[0]
    return [urgency_rank(worst.indicator), [check.id for check in advice.checks].index(worst.id)]


def _findings(assessment: Assessment, advice: Advice, shared: Collection[Gap]) -> Iterator[Row]:
    for finding in advice.findings:
        about = {concept for medicine in finding.medicines for concept in medicine.concepts}
        entries = [entry for entry in entries_of(assessment) if entry.treatment.drug in about]
        cells = (
            finding.id,
            finding.indicator or "routine",
            finding.headline,
            " | ".join(finding.details),
            ", ".join(entry.treatment.name for entry in entries),
            _dose(entries[0])[0] if len(entries) == 1 else None,
            _clearance(entries[0]) if entries else None,
        )
        yield Row(_rank(advice), cells, finding_grounds([finding]))


def _why_no_finding(assessment: Assessment, advice: Advice, rule_id: str) -> str | None:
    check = next((check for check in advice.checks if check.id == rule_id), None)
    if not advice.applies or advice.outcome == "verify-record":
        return by_the_outcome(assessment, advice, rule_id)
    if check is None:
        return "This check is no longer run."
    if check.status is Status.NOT_CHECKED:
        return None
    return check.reason or f"The check now passes: {check.title}."


def _register(assessment: Assessment, advice: Advice, shared: Collection[Gap]) -> Iterator[Row]:
    """Yield a row for each anticoagulant that is being taken."""
    if not advice.applies:
        return
    chart, entries = assessment.chart, entries_of(assessment)
    findings = [finding for finding in advice.findings if not finding.is_doubt]
    factors = frozenset(each for finding in findings for each in finding.factor_ids)
    grounds = finding_grounds(findings) if findings else Grounds(-1, factors)
    for entry in entries:
        treatment, label = entry.treatment, entry.label_dose
        supply = treatment.history.last_supply
        dates_due = [each.due or chart.as_of for each in entry.monitoring]
        cells = (
            ", ".join(entry.indications) or _no_indication(assessment),
            treatment.name,
            *_dose(entry),
            *((label.each_mg, label.per_day) if label else (None, None)),
            " | ".join(finding.headline for finding in findings),
            ", ".join(each.test for each in entry.monitoring if each.is_due),
            min(dates_due, default=None),
            _not_checked(advice),
            _clearance(entry),
            *_result(chart["weight"]),
            *_result(chart["haemoglobin"]),
            *_result(chart["inr"]),
            _result(chart["time_in_range"])[0],
            _day(supply.when) if supply else None,
        )
        yield Row(_rank(advice), cells, grounds._replace(factors=factors | {treatment.drug}))


def _not_checked(advice: Advice) -> str:
    titles: defaultdict[str, list[str]] = defaultdict(list)
    for check in advice.checks:
        if check.status is Status.NOT_CHECKED:
            titles[check.reason].append(check.title)
    return " | ".join(f"{', '.join(own)}: {reason}" for reason, own in titles.items())


def _no_indication(assessment: Assessment) -> str:
    return "unknown" if assessment.chart["atrial_fibrillation"].value is None else "none on record"


def _dose(entry: Entry) -> tuple[Cell, Cell]:
    dose = entry.treatment.dose or entry.treatment.history.dose
    return (dose.each_mg, dose.per_day) if dose else (None, None)


def _clearance(entry: Entry) -> Cell:
    exact = entry.clearance.exact
    return None if exact is None else round(exact, 1)


def _result(value: Value) -> tuple[Cell, Cell]:
    """Return the number and its date. A result such as ">8" keeps its sign, as text."""
    if value.value is None or not value.evidence:
        return None, None
    fact = value.evidence[0]
    if value.options and isinstance(fact, Measurement):
        return fact.as_reported, _day(fact.when)
    return round(value.value, 1), _day(fact.when)


def _day(when: When | None) -> Cell:
    if when is None:
        return None
    return date.fromordinal(when.first) if when.first == when.last else when.text


_DOSING = ("Drug", "Dose (mg)", "Clearance (mL/min)")
FINDINGS = Worklist(
    "safety.csv",
    ("Finding", "Urgency", "Reason", "Key factors", *_DOSING),
    _findings,
    added=_DOSING,
    item="Finding",
    why_not=_why_no_finding,
)
REGISTER = Worklist(
    "register.csv",
    (
        *("Indication", "Drug", "Dose (mg)", "Times a day", "Label dose (mg)", "Label times a day"),
        *("Findings", "Due", "Next test due", "Not checked", "Clearance (mL/min)"),
        *("Weight (kg)", "Weighed on", "Haemoglobin (g/dL)", "Haemoglobin on"),
        *("Last INR", "INR on", "Time in range (%)", "Last supply"),
    ),
    _register,
)
