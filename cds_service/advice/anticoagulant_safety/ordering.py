"""The safety findings that draft orders would bring about."""

from collections.abc import Iterator
from dataclasses import replace

from cds_service.advice.anticoagulant_safety import doses, restrictions
from cds_service.advice.anticoagulant_safety.alternatives import with_alternatives
from cds_service.advice.anticoagulant_safety.clearance import clearance_of, clearance_text
from cds_service.advice.anticoagulant_safety.elsewhere import signs_elsewhere, unexplained_signs
from cds_service.advice.anticoagulant_safety.labels.interactions import WARFARIN_INTERACTIONS
from cds_service.advice.anticoagulant_safety.labels.reading import INTERACTING
from cds_service.advice.anticoagulant_safety.sources import OUR_JUDGEMENT
from cds_service.advice.anticoagulant_safety.treatments import (
    doubt_about,
    taken_before,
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
from fhir_mapping.drugs import (
    ANTICOAGULANTS,
    ANTIPLATELETS,
    CLASSES,
    DOACS,
    HEPARINS,
    NSAIDS,
    UNIDENTIFIED,
)
from fhir_mapping.facts.codes import id_in
from fhir_mapping.facts.model import Fact, Medicine, RecordItem
from fhir_mapping.predictors.model import cut_short
from fhir_mapping.predictors.taking import current, intensity, is_systemic
from fhir_mapping.searches import MEDICINES, SUPPLIES, described
from fhir_mapping.sources.drafts import Drafts

CHECKED = INTERACTING.union(
    ANTICOAGULANTS, ANTIPLATELETS, NSAIDS, (row.drug for row in WARFARIN_INTERACTIONS)
)
"""The anticoagulants, and everything that a rule pairs with one."""

_GIVE_THE_CLEARANCE = {
    each.id
    for each in (
        *(doses.dose_too_high, doses.dose_too_low, doses.wrong_frequency, doses.dose_not_checked),
        restrictions.kidney_contraindication,
    )
}

_CHILD = "The patient is under 18, and these checks are for adults only."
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
    """A draft or an entry that could not be understood may be a second anticoagulant, or the
    patient is under 18."""
    return found(_UNCHECKED, doubts=entries_in_doubt) if entries_in_doubt else PASSED


def needs_check(drafts: Drafts) -> bool:
    return any(m.concepts & CHECKED and is_systemic(m) for m in drafts.selected)


def check_orders(before: Assessment, rules: tuple[Rule, ...], drafts: Drafts) -> list[Advice]:
    """Weighs the selected drafts with the other drafts, and with the medicines that will go on.

    All the findings come as one piece of advice, most pressing first.
    """
    chart, site = before.chart, before.site
    if chart["deceased"].value:
        return []
    kept = _not_replaced(chart, drafts)
    after = chart.with_items([*kept, *drafts.medicines])
    is_treated = bool(treatments_in(after))
    if not_a_living_adult(chart):
        child = Case(after, site, ordering=True, given={_ENTRIES_IN_DOUBT: (_CHILD,) * is_treated})
        return _as_advice(findings_of(run_rules((verify_record,), child)))
    rest, ordered = chart.with_items(kept), _anticoagulants_in(drafts)
    signs = unexplained_signs(chart, rest, ordered)
    given = {
        _ENTRIES_IN_DOUBT: tuple(dict.fromkeys(_doubts(rest, after, drafts, signs))),
        signs_elsewhere: signs,
        taken_before: {each.drug: each for each in treatments_in(chart)},
    }
    signed = Case(after, site, ordering=True, given=given)
    checks = run_rules(rules, signed)
    about_drafts = [f for f in findings_of(checks) if _is_about(f, drafts)]
    if any(_may_be_repeated(finding, drafts) for finding in about_drafts):
        unsigned = run_rules(rules, Case(chart, site, ordering=True))
        known = {finding.identity for finding in findings_of(unsigned)}
        about_drafts = [
            f for f in about_drafts if not (_may_be_repeated(f, drafts) and f.identity in known)
        ]
    findings = _with_clearance(after, with_alternatives(signed, about_drafts))
    if not is_treated and after["anticoagulant"].value is None:
        return [Advice("verify-record", (), scope_unknown=MEDICINES), *_as_advice(findings)]
    return _as_advice(findings)


def _as_advice(findings: tuple[Finding, ...]) -> list[Advice]:
    return [Advice(findings[0].id, (), findings=findings)] if findings else []


def _anticoagulants_in(drafts: Drafts) -> frozenset[str]:
    systemic = (medicine.concepts for medicine in drafts.selected if is_systemic(medicine))
    return frozenset[str]().union(*systemic).intersection(ANTICOAGULANTS)


def _not_replaced(chart: Chart, drafts: Drafts) -> list[RecordItem]:
    """Returns the record's items, without the medicines that signing the drafts would end.

    A draft replaces every entry for its own anticoagulant.
    """
    medicines = [item for item in chart.record.items if isinstance(item, Medicine)]
    ended = {m for m in medicines if id_in(m.reference) in drafts.ended_ids}
    gone = drafts.ended_drugs.union(*(m.concepts for m in ended)) - {UNIDENTIFIED}
    # Stopping one NSAID does not stop another.
    ingredients = drafts.ended_ingredients.union(m.ingredient for m in ended) - {""}
    if ingredients:
        gone -= CLASSES.difference(ANTICOAGULANTS)
    gone = gone.union(
        *(m.concepts.intersection(ANTICOAGULANTS) for m in drafts.medicines if is_systemic(m))
    )
    return [item for item in chart.record.items if not isinstance(item, Medicine)] + [
        m
        for m in medicines
        if m not in ended and m.concepts.isdisjoint(gone) and m.ingredient not in ingredients
    ]


def _drafts_in(finding: Finding, drafts: Drafts) -> list[Medicine]:
    return [draft for draft in drafts.selected if draft in finding.medicines]


def _is_about(finding: Finding, drafts: Drafts) -> bool:
    """Whether a finding concerns a selected draft. A doubt naming no medicine concerns all."""
    is_general = finding.is_doubt and not finding.medicines
    return bool(finding.indicator and (is_general or _drafts_in(finding, drafts)))


def _may_be_repeated(finding: Finding, drafts: Drafts) -> bool:
    """Whether it is only information about an anticoagulant, which a renewal need not repeat."""
    if finding.indicator != "info" or finding.is_doubt:
        return False
    return not any(m.concepts.isdisjoint(ANTICOAGULANTS) for m in _drafts_in(finding, drafts))


def _with_clearance(chart: Chart, findings: tuple[Finding, ...]) -> tuple[Finding, ...]:
    """Adds the clearance to the first finding, if any is about a DOAC and none gives it."""
    if all(m.concepts.isdisjoint(DOACS) for finding in findings for m in finding.medicines):
        return findings
    clearance = clearance_of(chart)
    is_known = clearance.kidney_test or clearance.on_dialysis
    if not is_known or any(finding.id in _GIVE_THE_CLEARANCE for finding in findings):
        return findings
    first, *others = findings
    return (replace(first, details=(*first.details, clearance_text(clearance))), *others)


def _doubts(rest: Chart, after: Chart, drafts: Drafts, signs: tuple[Fact, ...]) -> Iterator[str]:
    """Yields a sentence on each entry that may be a second anticoagulant, or the only one."""
    if drafts.unreadable:
        yield "A draft order could not be read, or is for another patient."
    yield from (str(doubt_about(draft)) for draft in drafts.unidentified)
    if _anticoagulants_in(drafts) and (unread := cut_short(rest, SUPPLIES)):
        yield f"The {described(unread)} could not all be read, and may hold another anticoagulant."
    if rest["anticoagulant"].value is None:
        yield from (str(doubt_about(entry)) for entry in rest["anticoagulant"].evidence[:3])
    elif signs and not _anticoagulants_in(drafts):
        yield f"Perhaps anticoagulated already: {cited_first(signs, 3)}."
    for doac in current(after, DOACS)[:1]:
        for heparin in current(after, HEPARINS):
            ordered = doac in drafts.selected or heparin in drafts.selected
            if ordered and intensity(after, heparin) == "unclear":
                yield str(doubt_about(heparin))
                yield f"A treatment dose would duplicate {cited(doac)}."
