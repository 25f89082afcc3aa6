"""Adds what to use instead to a finding that rules a drug out."""

from collections.abc import Sequence
from dataclasses import replace

from cds_service.advice.anticoagulant_safety.labels.model import AF
from cds_service.advice.anticoagulant_safety.options import Choice, Options, options_in
from cds_service.advice.model import Finding
from cds_service.advice.rule import Case
from fhir_mapping.drugs import ORAL_ANTICOAGULANTS
from fhir_mapping.searches import listed


def with_alternatives(case: Case, findings: Sequence[Finding]) -> tuple[Finding, ...]:
    """Adds a line on what to use instead to the first finding that rules out an oral drug."""
    oral = (f for f in findings if not f.drugs_ruled_out.isdisjoint(ORAL_ANTICOAGULANTS))
    if not (first := next(oral, None)):
        return tuple(findings)
    has_af = bool(case.chart["atrial_fibrillation"].value)
    line = _instead(options_in(case), first.drugs_ruled_out, has_af)
    told = replace(first, details=(*first.details, line))
    return tuple(told if finding is first else finding for finding in findings)


def _instead(options: Options, leaving: frozenset[str], has_af: bool) -> str:
    """Words the other drugs that suit. Doses are given only for AF, as a thrombosis has phases."""
    others = [o for o in options.each if o.choice is not Choice.AVOID and o.drug not in leaving]
    if not others:
        return "No other oral anticoagulant suits: ask a specialist."
    if options.only_warfarin:
        return "Instead: warfarin is the only choice."
    offers = []
    for option in others:
        dose = f" {option.dose.text}" if option.dose and has_af and options.indication is AF else ""
        notes = [f"needs {listed(option.reasons)}"] if option.choice is Choice.MISSING else []
        notes += [f"with care, beside {listed(option.cautions)}"] if option.cautions else []
        offers.append(f"{option.name}{dose}" + (f" ({'; '.join(notes)})" if notes else ""))
    return f"Instead: {listed(offers, 'or')}."
