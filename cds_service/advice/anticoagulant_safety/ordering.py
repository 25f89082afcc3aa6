"""The safety findings that draft orders would bring about."""

from collections.abc import Iterator
from dataclasses import replace

from msgspec import structs

from cds_service.advice.anticoagulant_safety.doses import clearance_text
from cds_service.advice.anticoagulant_safety.sources import OUR_JUDGEMENT
from cds_service.advice.anticoagulant_safety.treatments import (
    doubt_about,
    is_systemic,
    treatments_in,
)
from cds_service.advice.assessment import Assessment
from cds_service.advice.checking import findings_of, run_rules
from cds_service.advice.model import Advice, Finding
from cds_service.advice.rule import (
    INFO,
    NOT_SHOWN,
    PASSED,
    Case,
    Input,
    Message,
    Rule,
    Verdict,
    found,
    rule,
)
from cds_service.advice.scope import not_a_living_adult
from cds_service.advice.wording import cited, cited_first
from fhir_mapping.chart import Chart
from fhir_mapping.drugs import ANTICOAGULANTS, ANTIPLATELETS, DOACS, HEPARINS, NSAIDS, UNIDENTIFIED
from fhir_mapping.facts.codes import id_in
from fhir_mapping.facts.model import Fact, Medicine, RecordItem
from fhir_mapping.predictors.taking import current, intensity
from fhir_mapping.record import Record
from fhir_mapping.searches import MEDICINES
from fhir_mapping.sources.drafts import Drafts

CHECKED = frozenset(ANTICOAGULANTS + ANTIPLATELETS + NSAIDS)

_UNCHECKED = Message(
    "This order could not be fully checked for anticoagulant safety: check it by hand",
    lambda chart, figures: figures["doubts"],
)
_ENTRIES_IN_DOUBT = Input("entries_in_doubt", lambda case: ())
"""`check_orders` supplies its value, which depends on the drafts."""


@rule(
    "verify-record",
    "Other entries",
    inputs=(_ENTRIES_IN_DOUBT,),
    chart=NOT_SHOWN,
    order=INFO,
    source=OUR_JUDGEMENT,
    is_doubt=True,
)
def verify_record(entries_in_doubt: tuple[str, ...]) -> Verdict:
    """A draft or an entry that could not be understood may be a second anticoagulant."""
    return found(_UNCHECKED, doubts=entries_in_doubt) if entries_in_doubt else PASSED


def needs_check(drafts: Drafts) -> bool:
    return any(m.concepts & CHECKED and is_systemic(m) for m in drafts.selected)


def check_orders(before: Assessment, rules: tuple[Rule, ...], drafts: Drafts) -> list[Advice]:
    """Weighs the selected drafts with the other drafts, and with the medicines that will go on."""
    chart = before.chart
    if not_a_living_adult(chart):
        return []
    kept = _not_replaced(chart, drafts)
    rest, after = _chart_of(chart, kept), _chart_of(chart, [*kept, *drafts.medicines])
    if not treatments_in(after, with_low_doses=True) and after["anticoagulant"].value is None:
        unknown = [Advice("verify-record", (), scope_unknown=MEDICINES)]
    else:
        unknown = []
    signed = Case(after, before.site, ordering=True)
    signed.known[_ENTRIES_IN_DOUBT] = tuple(dict.fromkeys(_doubts(rest, after, drafts)))
    findings = _brought_about(
        findings_of(run_rules(rules, Case(chart, before.site, ordering=True))),
        findings_of(run_rules(rules, signed)),
        drafts,
    )
    cards = [_with_clearance(after, finding) for finding in findings]
    return unknown + [Advice(finding.id, (), findings=(finding,)) for finding in cards]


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


def _brought_about(
    before: tuple[Finding, ...], after: tuple[Finding, ...], drafts: Drafts
) -> Iterator[Finding]:
    """Those about a selected draft. Renewing an anticoagulant repeats no mere information."""
    known = {finding.identity for finding in before}
    for finding in after:
        about = [m for m in drafts.selected if m in finding.medicines]
        if finding.indicator == "info" and finding.identity in known:
            about = [m for m in about if m.concepts.isdisjoint(ANTICOAGULANTS)]
        if finding.indicator and (about or finding.is_doubt):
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
    yield from (str(doubt_about(draft)) for draft in drafts.unidentified)
    if rest["anticoagulant"].value is None:
        yield from (str(doubt_about(entry)) for entry in rest["anticoagulant"].evidence[:3])
    elif not rest["anticoagulant"].value and (signs := _signs(rest, after)):
        yield f"Perhaps anticoagulated already: {cited_first(signs, 3)}."
    for doac in current(after, DOACS)[:1]:
        for heparin in current(after, HEPARINS):
            ordered = doac in drafts.selected or heparin in drafts.selected
            if ordered and intensity(after, heparin) == "unclear":
                yield str(doubt_about(heparin))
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
