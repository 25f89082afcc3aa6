"""What could be prescribed: for each oral anticoagulant, a dose, or why not, or what is missing.

Each drug is put through the rules that would judge an order for it, so the two cannot disagree.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from enum import StrEnum

from cds_service.advice.anticoagulant_safety import (
    bleeding,
    contraindications,
    restrictions,
    valves,
)
from cds_service.advice.anticoagulant_safety.clearance import Clearance
from cds_service.advice.anticoagulant_safety.indications import lasting_indications
from cds_service.advice.anticoagulant_safety.label import Labels, label
from cds_service.advice.anticoagulant_safety.labels.model import AF, Dosing, Indication, Region
from cds_service.advice.anticoagulant_safety.treatments import Treatment, supposed, treatments
from cds_service.advice.anticoagulant_safety.warfarin import interactions_in
from cds_service.advice.assessment import Assessment, once
from cds_service.advice.checking import run_rules
from cds_service.advice.model import Check
from cds_service.advice.rule import Case
from fhir_mapping.drugs import DOACS, drug_name
from fhir_mapping.searches import described, listed

WARFARIN = "drug_warfarin"

DRUG_CHOICE_RULES = (
    valves.doac_with_mechanical_valve,
    contraindications.anticoagulant_in_pregnancy,
    contraindications.anticoagulant_allergy,
    valves.doac_with_mitral_stenosis,
    valves.confirm_valve_type,
    contraindications.doac_with_antiphospholipid_syndrome,
    contraindications.liver_contraindication,
    restrictions.kidney_contraindication,
    restrictions.interaction_contraindication,
    restrictions.interaction_avoid,
)
"""The rules that can rule out one drug and not another."""

# An order for any anticoagulant would raise a critical card.
_NOT_NOW = {
    bleeding.recent_bleed: "recent major bleeding",
    bleeding.severe_thrombocytopenia: "platelets under 50 × 10⁹/L",
}

_RULES = (*DRUG_CHOICE_RULES, *_NOT_NOW)
PREDICTORS = (
    *(name for rule in _RULES for name in rule.predictors),
    *(name for rule in _RULES for source in rule.inputs for name in source.for_some),
    "anticoagulant_problem",
)
"""What a topic that shows the options must have fetched."""


class Choice(StrEnum):
    DOSE = "dose"
    AVOID = "avoid"
    MISSING = "missing"


@dataclass(frozen=True)
class Option:
    drug: str
    """The drug's concept, such as `drug_apixaban`."""
    choice: Choice
    dose: Dosing | None = None
    """Set with `Choice.DOSE`, except for warfarin, which is dosed by INR."""
    optional_dose: Dosing | None = None
    """A lower one that the label or guideline also allows this patient."""
    reasons: tuple[str, ...] = ()
    """Phrases: why to avoid the drug, what is missing, or why the dose is the reduced one."""
    cautions: tuple[str, ...] = ()
    """The other drugs taken that call for care, by name."""

    @property
    def name(self) -> str:
        return drug_name(self.drug)


@dataclass(frozen=True)
class Options:
    region: Region
    indication: Indication
    """AF, unless a thrombosis is the only indication, or is new enough to set the dose."""
    clearance: Clearance
    each: tuple[Option, ...]
    """The four DOACs, and then warfarin."""

    @property
    def only_warfarin(self) -> bool:
        return [o.drug for o in self.each if o.choice is not Choice.AVOID] == [WARFARIN]


@once
def options_of(assessment: Assessment) -> Options:
    return options_in(Case(assessment.chart, assessment.site))


def options_in(case: Case) -> Options:
    """Returns each drug's option. A rule that the site has switched off still applies here."""
    indication = (*lasting_indications(case.chart), AF)[0]
    candidates = [supposed(case.chart, drug, indication) for drug in (*DOACS, WARFARIN)]
    site = replace(case.site, disabled_findings=frozenset())
    trial = Case(case.chart, site, ordering=True, given={treatments: candidates})
    checks = run_rules(_RULES, trial)
    labels: Labels = trial.value_of(label)
    each = tuple(_option(candidate, labels, checks) for candidate in candidates)
    return Options(site.region, indication, labels.clearance, each)


def _option(candidate: Treatment, labels: Labels, checks: tuple[Check, ...]) -> Option:
    drug = candidate.drug
    findings = [f for c in checks for f in c.findings if candidate.medicines[0] in f.medicines]
    against = [finding.rules_out for finding in findings if finding.rules_out]
    critical = {finding.id for finding in findings if finding.indicator == "critical"}
    against += [reason for rule, reason in _NOT_NOW.items() if rule.id in critical]
    if against:
        return Option(drug, Choice.AVOID, reasons=tuple(dict.fromkeys(against)))
    missing = [finding.asks_for for finding in findings if finding.asks_for]
    if unread := frozenset[str]().union(*(check.unread for check in checks)):
        missing.append(f"the {described(unread)}, which could not be read")
    if drug == WARFARIN:
        others = tuple(drug_name(row.drug) for row in interactions_in(labels.chart))
        choice = Choice.MISSING if missing else Choice.DOSE
        return Option(drug, choice, reasons=tuple(dict.fromkeys(missing)), cautions=others)
    return _dosed(candidate, labels, missing)


def _dosed(doac: Treatment, labels: Labels, missing: list[str]) -> Option:
    reading = labels.of(doac)
    usual, cautions = reading.usual, tuple(dict.fromkeys(map(labels.cause, reading.cautions)))
    if not usual or not usual.is_sure:
        missing += labels.clearance.missing
    if missing or not usual:
        return Option(
            doac.drug, Choice.MISSING, reasons=tuple(dict.fromkeys(missing)), cautions=cautions
        )
    lower = (
        each.dose
        for each in reading.allowed
        if each.is_sure and each.regimen.is_optional and each.dose < usual.dose
    )
    criteria = usual.regimen.reduced_with.singly() if usual.dose == usual.regimen.reduced else ()
    met = tuple(labels.in_few_words(each) for each in criteria if each.met(labels.patient))
    return Option(doac.drug, Choice.DOSE, usual.dose, next(lower, None), met, cautions)


def option_text(option: Option) -> str:
    """Returns the words after the drug's name, such as "2.5 mg twice daily (age 80 or over)"."""
    return "; ".join(_option_phrases(option))


def _option_phrases(option: Option) -> Iterator[str]:
    reasons = "; ".join(option.reasons)
    if option.choice is Choice.AVOID:
        yield f"avoid ({reasons})"
    elif option.choice is Choice.MISSING:
        yield f"needs {listed(option.reasons)}"
    elif option.dose:
        yield f"{option.dose.text} ({reasons})" if reasons else option.dose.text
    else:
        yield "dosed by INR"
    if option.optional_dose:
        yield f"{option.optional_dose.text} is also allowed"
    if option.cautions:
        yield f"take care with {listed(option.cautions)}"
