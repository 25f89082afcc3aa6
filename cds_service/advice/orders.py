"""The safety findings that draft orders would bring about."""

from collections.abc import Iterable
from dataclasses import dataclass

from msgspec.structs import replace

from cds_service.advice import safety
from cds_service.advice.assessment import Assessment
from cds_service.advice.findings import Finding
from fhir_mapping.chart import Chart
from fhir_mapping.drugs import ANTICOAGULANTS, ANTIPLATELETS, NSAIDS
from fhir_mapping.facts.codes import id_in
from fhir_mapping.facts.model import Medicine
from fhir_mapping.predictors.taking import current
from fhir_mapping.record import Record
from fhir_mapping.sources.drafts import Drafts

CHECKED = frozenset(ANTICOAGULANTS + ANTIPLATELETS + NSAIDS)


@dataclass(frozen=True)
class OrderCheck:
    findings: tuple[Finding, ...]
    anticoagulated: bool | None
    """At any dose, once the drafts are signed. None if that cannot be told."""


def needs_check(drafts: Drafts) -> bool:
    return any(not CHECKED.isdisjoint(medicine.concepts) for medicine in drafts.selected)


def check_orders(before: Assessment, drafts: Drafts) -> OrderCheck:
    """Only findings about a selected draft. One for information that was already so is left out."""
    after = _once_signed(before.chart, drafts)
    disabled = before.site.disabled_findings
    known = {
        f.headline for f in safety.findings(before.chart, before.label, disabled, ordering=True)
    }
    selected = set(drafts.selected)
    renewed = {c for m in current(before.chart, CHECKED) for c in m.concepts}
    is_renewal = all(
        m.concepts & CHECKED <= renewed - set(NSAIDS + ANTIPLATELETS) for m in selected
    )
    findings = tuple(
        finding
        for finding in safety.findings(after, before.label, disabled, ordering=True)
        if finding.indicator
        and not selected.isdisjoint(finding.medicines)
        and not (finding.indicator == "info" and is_renewal and finding.headline in known)
    )
    return OrderCheck(
        findings, bool(current(after, ANTICOAGULANTS)) or after["anticoagulant"].value
    )


def _drugs(medicines: Iterable[Medicine]) -> set[str]:
    return {concept for medicine in medicines for concept in medicine.concepts} & CHECKED


def _once_signed(chart: Chart, drafts: Drafts) -> Chart:
    """A draft takes the place of every entry for its own anticoagulant, and of what it replaces."""
    record = chart.record
    ended = [m for m in chart.facts(Medicine, CHECKED) if id_in(m.reference) in drafts.ended_ids]
    gone = (_drugs(drafts.medicines) & set(ANTICOAGULANTS)) | _drugs(ended) | drafts.ended_drugs
    # A supply that is still being taken must not be read as ended by the draft.
    taken = set(current(chart, ANTICOAGULANTS))
    kept = [
        replace(item, status="active") if isinstance(item, Medicine) and item in taken else item
        for item in record.items
        if not (isinstance(item, Medicine) and item.concepts & gone)
    ]
    signed = Record(record.patient_id, [*kept, *drafts.medicines])
    return Chart(signed, chart.as_of, chart.edits, chart.townsend, chart.now)
