"""What stands behind advice: the factors found, what was assumed, and what was checked."""

from collections.abc import Iterable
from dataclasses import replace

from cds_service.advice.model import Advice, Factor, Line, Status, Summary
from cds_service.advice.scoring import Results
from cds_service.advice.wording import cited, cited_first, dated, lower_first, named, value_text
from fhir_mapping.chart import Chart
from fhir_mapping.facts.model import Diagnosis, Medicine
from fhir_mapping.needs import leaves
from fhir_mapping.predictors import PREDICTORS
from fhir_mapping.searches import listed
from fhir_mapping.timeline import newest_first
from fhir_mapping.values import Basis
from scores.breakdown import breakdown
from scores.model import Score

_CHECKLIST = {
    Status.NOT_CHECKED: "Not checked",
    Status.PASSED: "Checked, and fine",
    Status.NOT_APPLICABLE: "Does not apply",
}
_DATED_FROM_LATEST = ("dyspnoea", "smoking", "smoking_status", "stroke_tia_or_embolism")
_NORMAL_IF_MISSING = {
    "kidney_impairment": "normal kidney function",
    "egfr_under_60": "normal kidney function",
    "egfr_under_30_or_dialysis": "normal kidney function",
    "severe_kidney_disease": "normal kidney function",
    "proteinuria": "no proteinuria",
    "anaemia": "normal haemoglobin",
    "low_haemoglobin": "normal haemoglobin",
    "bleeding_or_anaemia": "normal haemoglobin",
    "ischaemic_stroke": '"stroke or TIA" was a TIA',
    "any_stroke": '"stroke or TIA" was a TIA',
}


def factors(chart: Chart, score: Score, also: Iterable[str] = ()) -> list[Factor]:
    """Returns what the score found present, each with the entries behind it."""
    found: dict[str, Factor] = {}
    for name in (*also, *score.predictors.values()):
        value = chart[name]
        if name == "age" and value.value is not None:
            found[name] = Factor(name, f"Age {value.value}")
        elif value.value is True:
            if not value.evidence or all(f.evidence != value.evidence for f in found.values()):
                found[name] = Factor(name, PREDICTORS[name].label, value.evidence)
        elif value.value and (value.evidence or value.basis is Basis.ENTERED):
            label = f"{PREDICTORS[name].label}: {value_text(name, value)}"
            found[name] = Factor(name, label, value.evidence)
    return list(found.values())


def with_points(chart: Chart, score: Score, present: Iterable[Factor]) -> list[Factor]:
    """Gives each factor its points, and puts those that have none first."""
    found = {factor.id: factor for factor in present}
    for row in breakdown(score, chart):
        if not row.points:
            continue
        name = row.predictors[0]
        if name not in found:
            # Its entries are already cited under a factor that has no points of its own.
            evidence = chart[name].evidence
            same = (f for f in found.values() if evidence and f.evidence == evidence)
            twin = next((factor for factor in same if not factor.points), None)
            name = twin.id if twin else name
        factor = found.get(name) or Factor(name, row.factor, chart[name].evidence)
        turns_on_another = any(chart[other].value for other in row.predictors[1:])
        label = row.factor if turns_on_another else factor.label
        found[name] = replace(factor, label=label, points=row.points)
    return sorted(found.values(), key=lambda factor: bool(factor.points))


def other_scores_text(summary: Summary) -> str:
    scores = "; ".join(f"{line.lead} {line.text}" for line in summary.other_scores)
    return f"Other scores: {scores}." if scores else ""


def already_ordered(chart: Chart, advice: Advice) -> tuple[Line, ...]:
    """Returns a line naming what the advice would offer, had it not been ordered already."""
    pending = [
        f"{lower_first(order.label)} ({dated(found.evidence[0])})"
        for order in advice.orders
        if (found := chart[order.pending]).evidence
    ]
    return (Line("Already ordered, and pending", f"{listed(pending)}."),) if pending else ()


def factor_text(factor: Factor) -> str:
    """Words a factor as the chart does. Most diagnoses are dated from their first entry."""
    if not factor.evidence:
        return factor.label
    newest = factor.evidence[0]
    if isinstance(newest, Medicine):
        return f"{factor.label} (latest {dated(newest)})"
    if not isinstance(newest, Diagnosis):
        results = cited_first(factor.evidence, 2)
        derived = newest.label.lower() not in factor.label.lower()
        return f"{factor.label}, from {results}" if derived else results
    dated_entries = [f for f in factor.evidence if f.when and isinstance(f, Diagnosis)]
    first = dated_entries and factor.id not in _DATED_FROM_LATEST
    return cited(dated_entries[-1] if first else newest)


def factors_in_a_cell(present: Iterable[Factor]) -> str:
    """Words the factors for a worklist, leaving out age, which has a column of its own."""
    return " | ".join(factor_text(factor) for factor in present if factor.id != "age")


def not_counted(chart: Chart, names: tuple[str, ...]) -> tuple[str, ...]:
    """Returns a sentence on the possible diagnoses behind these predictors, if there are any."""
    aside = [fact for name in leaves(names) for fact in chart[name].set_aside]
    possible = newest_first([fact for fact in aside if isinstance(fact, Diagnosis)])
    return (f"Possible, so not counted: {cited_first(possible, 3)}.",) if possible else ()


def assumptions(results: Results, score_ids: Iterable[str]) -> tuple[str, ...]:
    """Returns phrases for the defaults that stood in for missing inputs and could move a score."""
    chart = results.chart
    said = (
        _NORMAL_IF_MISSING.get(name) or _assumed(chart, name)
        for score_id in score_ids
        for name in results[score_id].unsure
        if chart[name].basis is Basis.ASSUMED and not chart[name].is_only_possible
    )
    return tuple(dict.fromkeys(said))


def _assumed(chart: Chart, name: str) -> str:
    if leaves((name,)) == ("smoking",):
        return value_text("smoking", chart["smoking"])
    return f"{named(name)} {value_text(name, chart[name])}"


def checklist(advice: Advice) -> list[Line]:
    """Returns lines on what was not checked and why, what passed, and what did not apply."""
    titles: dict[tuple[Status, str], list[str]] = {}
    for check in advice.checks if advice.applies else ():
        why = check.reason if check.status is Status.NOT_CHECKED else ""
        titles.setdefault((check.status, why), []).append(lower_first(check.title))
    return [
        Line(lead, f"{listed(names)}. {why}".rstrip())
        for shown, lead in _CHECKLIST.items()
        for (status, why), names in titles.items()
        if status is shown
    ]
