"""The safety findings that draft orders would bring about."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from msgspec import structs

from cds_service.advice import safety
from cds_service.advice.anticoagulation import not_a_living_adult, treatment_doubt
from cds_service.advice.assessment import Assessment
from cds_service.advice.dosing import clearance_text
from cds_service.advice.findings import Finding, is_systemic, treatments_in
from cds_service.advice.model import Outcome
from cds_service.advice.wording import cited, cited_first
from fhir_mapping.chart import Chart
from fhir_mapping.drugs import ANTICOAGULANTS, ANTIPLATELETS, DOACS, HEPARINS, NSAIDS, UNIDENTIFIED
from fhir_mapping.facts.codes import id_in
from fhir_mapping.facts.model import Fact, Medicine, RecordItem
from fhir_mapping.needs import searches_for
from fhir_mapping.predictors.taking import current, intensity
from fhir_mapping.record import Record
from fhir_mapping.sources.drafts import Drafts

CHECKED = frozenset(ANTICOAGULANTS + ANTIPLATELETS + NSAIDS)
READS = (*safety.READS, "treatment_elsewhere")
_RESTS_ON = searches_for(READS)
_UNCHECKED = "This order could not be fully checked for anticoagulant safety: check it by hand"


@dataclass(frozen=True)
class OrderCheck:
    findings: tuple[Finding, ...]
    """A `verify-record` comes last, if what could not be read might hide a finding."""
    anticoagulated: bool | None
    """At any dose, once the drafts are signed. None if that cannot be told."""


def needs_check(drafts: Drafts) -> bool:
    return any(m.concepts & CHECKED and is_systemic(m) for m in drafts.selected)


def check_orders(before: Assessment, drafts: Drafts) -> OrderCheck:
    """Weighs the selected drafts with the other drafts, and with the medicines that will go on."""
    chart = before.chart
    if not_a_living_adult(chart):
        return OrderCheck((), False)
    kept = _not_replaced(chart, drafts)
    rest, after = _chart_of(chart, kept), _chart_of(chart, [*kept, *drafts.medicines])
    anticoagulated = bool(treatments_in(after, with_low_doses=True)) or after["anticoagulant"].value
    findings = [_with_clearance(after, f) for f in _brought_about(before, after, drafts)]
    doubts = tuple(dict.fromkeys(_doubts(rest, after, drafts)))
    # A card with a finding lists the gaps itself.
    if doubts or (anticoagulated is not False and not (findings or chart.is_complete(_RESTS_ON))):
        findings.append(Finding(Outcome.VERIFY_RECORD, "info", _UNCHECKED, doubts, ()))
    return OrderCheck(tuple(findings), anticoagulated)


def _not_replaced(chart: Chart, drafts: Drafts) -> list[RecordItem]:
    """A draft takes the place of every entry for its own anticoagulant, and for what it ends."""
    medicines = [item for item in chart.record.items if isinstance(item, Medicine)]
    ended = {m for m in medicines if id_in(m.reference) in drafts.ended_ids}
    gone = drafts.ended_drugs.union(
        *(m.concepts for m in ended),
        *(m.concepts.intersection(ANTICOAGULANTS) for m in drafts.medicines if is_systemic(m)),
    ) - {UNIDENTIFIED}
    # A later anticoagulant ends a completed supply, but a draft is yet to be agreed.
    taken = set(current(chart, ANTICOAGULANTS))
    return [item for item in chart.record.items if not isinstance(item, Medicine)] + [
        structs.replace(m, status="active") if m in taken else m
        for m in medicines
        if m not in ended and m.concepts.isdisjoint(gone)
    ]


def _chart_of(chart: Chart, items: list[RecordItem]) -> Chart:
    record = Record(chart.record.patient_id, items)
    return Chart(record, chart.as_of, chart.edits, chart.townsend, chart.now)


def _brought_about(before: Assessment, after: Chart, drafts: Drafts) -> Iterator[Finding]:
    """Those about a selected draft. Renewing an anticoagulant repeats no mere information."""
    label, disabled = before.label, before.site.disabled_findings
    known = {f.headline for f in safety.findings(before.chart, label, disabled, ordering=True)}
    for finding in safety.findings(after, label, disabled, ordering=True):
        about = [m for m in drafts.selected if m in finding.medicines]
        if finding.indicator == "info" and finding.headline in known:
            about = [m for m in about if m.concepts.isdisjoint(ANTICOAGULANTS)]
        if about:
            yield finding


def _with_clearance(chart: Chart, finding: Finding) -> Finding:
    """Whoever weighs a DOAC will want it, whatever the finding."""
    known = chart["creatinine_clearance"].value is not None or chart["on_dialysis"].value
    if not known or all(medicine.concepts.isdisjoint(DOACS) for medicine in finding.medicines):
        return finding
    return replace(finding, details=(*dict.fromkeys([*finding.details, clearance_text(chart)]),))


def _doubts(rest: Chart, after: Chart, drafts: Drafts) -> Iterator[str]:
    """Entries that may be a second anticoagulant, or the only one."""
    if drafts.unreadable:
        yield "A draft order could not be read, or is for another patient."
    yield from map(treatment_doubt, drafts.unidentified)
    if rest["anticoagulant"].value is None:
        yield from map(treatment_doubt, rest["anticoagulant"].evidence[:3])
    elif not rest["anticoagulant"].value and (signs := _signs(rest, after)):
        yield f"Perhaps anticoagulated already: {cited_first(signs, 3)}."
    for doac in current(after, DOACS)[:1]:
        for heparin in current(after, HEPARINS):
            ordered = doac in drafts.selected or heparin in drafts.selected
            if ordered and intensity(after, heparin) == "unclear":
                yield treatment_doubt(heparin)
                yield f"A treatment dose would duplicate {cited(doac)}."


def _signs(rest: Chart, after: Chart) -> list[Fact]:
    """Of treatment with no current order. A code or an INR may be about the drug being ordered."""
    return [
        sign
        for sign in rest["treatment_elsewhere"].evidence
        if (
            sign.status != "held"
            if isinstance(sign, Medicine)
            else not after["anticoagulant"].value
        )
    ]
