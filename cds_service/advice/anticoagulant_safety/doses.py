"""Rules on a DOAC's dose, and on the patient's kidneys and other drugs, against its label."""

from collections.abc import Iterator, Mapping
from typing import Any, cast

from cds_service.advice.anticoagulant_safety import labels
from cds_service.advice.anticoagulant_safety.labels import (
    BLEEDING_RISK,
    INTERACTING,
    Doac,
    DoseFacts,
    Regimen,
    Region,
    check_label,
)
from cds_service.advice.anticoagulant_safety.sources import LABEL_TABLES
from cds_service.advice.anticoagulant_safety.treatments import EACH_FULL_DOSE_DOAC, Treatment
from cds_service.advice.rule import (
    PASSED,
    WARNING,
    Case,
    Message,
    Verdict,
    found,
    not_applicable,
    not_checked,
    reads,
    rule,
)
from cds_service.advice.wording import cited_first, lower_first
from fhir_mapping.chart import Chart
from fhir_mapping.dosage import Dose
from fhir_mapping.predictors.measurements import is_recent
from fhir_mapping.predictors.taking import current, dose_of
from fhir_mapping.searches import MEDICINES
from fhir_mapping.timeline import latest

_MET = {True: "Met", False: "Not met", None: "Not known"}
_ONLY_FOR_AF = not_applicable("The label's rules are read only for atrial fibrillation.")
_RULED_OUT = not_applicable("The label rules the drug out.")
_NO_DOSE = not_checked("The dose could not be read from the order.")
_AFTER_THROMBOSIS = not_applicable("A venous thrombosis has doses of its own.")


def _label_details(chart: Chart, figures: Mapping[str, Any]) -> Iterator[str]:
    label: labels.Verdict = figures["label"]
    yield clearance_text(chart)
    yield f"{figures['region'].upper()} label: {label.rule}."
    yield from _criteria(label)


_KIDNEYS = Message(
    "{Subject} outside its label's limits for kidney function: review the drug",
    lambda chart, figures: [figures["label"].kidney_contraindication, clearance_text(chart)],
)
_INTERACTION = Message(
    "{Subject} with a drug that its label rules out: review both",
    lambda chart, figures: [
        cited_first(current(chart, INTERACTING), 3),
        figures["label"].interaction_contraindication,
    ],
)
_TOO_HIGH = Message(
    "{Subject} {dose} is above the label's {expected}: review the dose", _label_details
)
_TOO_LOW = Message(
    "{Subject} {dose} is below the label's {expected}: review the dose", _label_details
)


class Labels:
    """What each DOAC's label says for this patient."""

    def __init__(self, case: Case) -> None:
        self.region: Region = case.site.region
        self.facts = _dose_facts(case.chart)
        self.beside_p2y12_inhibitor = bool(current(case.chart, ("drug_antiplatelet_other",)))

    def of(self, doac: Treatment) -> labels.Verdict:
        return check_label(self.region, cast(Doac, doac.name), self.facts)


@reads(
    *("age", "weight", "creatinine", "creatinine_clearance", "on_dialysis"),
    *("gastritis_or_reflux", "bleeding_or_anaemia", "antiplatelet", "nsaid"),
    searches=MEDICINES,
)
def label(case: Case) -> Labels:
    return Labels(case)


_BY_THE_LABEL: dict[str, Any] = {
    "about": EACH_FULL_DOSE_DOAC,
    "inputs": (label,),
    "chart": WARNING,
    "order": WARNING,
    "source": LABEL_TABLES,
}


@rule("kidney-contraindication", "Kidney function", **_BY_THE_LABEL)
def kidney_contraindication(
    treatment: Treatment, label: Labels, atrial_fibrillation: bool
) -> Verdict:
    """The clearance is outside the label's limits."""
    if not atrial_fibrillation:
        return _ONLY_FOR_AF
    says = label.of(treatment)
    return found(_KIDNEYS, evidence=(), label=says) if says.kidney_contraindication else PASSED


@rule("interaction-contraindication", "Contraindicated drugs", **_BY_THE_LABEL)
def interaction_contraindication(
    treatment: Treatment, label: Labels, atrial_fibrillation: bool
) -> Verdict:
    """Another current drug with which the label rules this one out."""
    if not atrial_fibrillation:
        return _ONLY_FOR_AF
    says = label.of(treatment)
    if says.interaction_contraindication and not says.kidney_contraindication:
        return found(_INTERACTION, evidence=(), label=says)
    return PASSED


@rule("dose-too-high", "Dose too high", **_BY_THE_LABEL)
def dose_too_high(
    treatment: Treatment, label: Labels, atrial_fibrillation: bool, recent_venous_thrombosis: bool
) -> Verdict:
    """The dose is above the label's for this patient or, if that is not settled, for anybody."""
    says, dose = label.of(treatment), _dose(treatment)
    if barred := _not_judged(says, atrial_fibrillation, recent_venous_thrombosis):
        return barred
    if not dose or dose.daily_mg is None:
        return _NO_DOSE
    most = says.expected or says.standard
    return (
        _off_label(_TOO_HIGH, dose, most, says, label) if dose.daily_mg > most.daily_mg else PASSED
    )


@rule("dose-too-low", "Dose too low", **_BY_THE_LABEL)
def dose_too_low(
    treatment: Treatment,
    label: Labels,
    atrial_fibrillation: bool,
    recent_venous_thrombosis: bool,
    recent_infarction_or_stent: bool,
) -> Verdict:
    """The dose is below the label's, and no interacting drug or optional reduction explains it."""
    says, dose = label.of(treatment), _dose(treatment)
    if barred := _not_judged(says, atrial_fibrillation, recent_venous_thrombosis):
        return barred
    if not dose or dose.daily_mg is None:
        return _NO_DOSE
    least = says.expected or says.reduced
    # Our choice: rivaroxaban is often lowered on purpose beside clopidogrel after a stent.
    after_stent = (
        treatment.drug == "drug_rivaroxaban"
        and recent_infarction_or_stent
        and label.beside_p2y12_inhibitor
    )
    may_be_meant = dose.per_day == least.per_day and (after_stent or label.facts.interacting)
    if dose.daily_mg >= (says.lower_allowed or least).daily_mg or may_be_meant:
        return PASSED
    return _off_label(_TOO_LOW, dose, least, says, label)


def _not_judged(says: labels.Verdict, has_af: bool, has_thrombosis: bool) -> Verdict | None:
    if not has_af:
        return _ONLY_FOR_AF
    if says.kidney_contraindication or says.interaction_contraindication:
        return _RULED_OUT
    return _AFTER_THROMBOSIS if has_thrombosis else None


def _off_label(
    message: Message, dose: Dose, limit: Regimen, says: labels.Verdict, label: Labels
) -> Verdict:
    expected = f"{limit.text} for this patient" if says.expected else limit.text
    return found(
        message,
        evidence=(),
        dose=_dose_text(dose),
        expected=expected,
        label=says,
        region=label.region,
    )


def _dose_text(dose: Dose) -> str:
    if dose.each_mg and dose.per_day in (1, 2):
        return Regimen(dose.each_mg, int(dose.per_day)).text
    return f"{dose.daily_mg:.4g} mg a day"


def _criteria(verdict: labels.Verdict) -> Iterator[str]:
    groups: dict[bool | None, list[str]] = {met: [] for met in _MET}
    for criterion in verdict.criteria:
        # The label's "another bleeding risk" is open-ended, so no record can rule it out.
        met = criterion.met or None if criterion.text == BLEEDING_RISK else criterion.met
        groups[met].append(lower_first(criterion.text) + " (optional)" * criterion.optional)
    return (f"{_MET[met]}: {'; '.join(texts)}." for met, texts in groups.items() if texts)


def _dose(doac: Treatment) -> Dose | None:
    """From the newest entries. If those give none, or disagree, it is unclear."""
    doses = [dose_of(medicine) for medicine in latest(doac.medicines)]
    amounts = {dose.daily_mg for dose in doses} - {None}
    strengths = {dose.strength_mg for dose in doses} - {None}
    if len(amounts) != 1 or len(strengths) > 1:
        return None
    return next((dose for dose in doses if dose.daily_mg), None)


def _exact(chart: Chart, name: str) -> float | None:
    value = chart[name]
    number: float | None = value.value if is_recent(chart, value) and not value.options else None
    return number


def _dose_facts(chart: Chart) -> DoseFacts:
    return DoseFacts(
        age=chart["age"].value,
        weight_kg=_exact(chart, "weight"),
        creatinine_mg_dl=_exact(chart, "creatinine"),
        clearance=chart["creatinine_clearance"].value,
        dialysis=bool(chart["on_dialysis"].value),
        interacting=frozenset(drug for drug in INTERACTING if current(chart, (drug,))),
        bleeding_risk=bool(
            chart["gastritis_or_reflux"].value
            or chart["bleeding_or_anaemia"].value
            or chart["antiplatelet"].value
            or chart["nsaid"].value
        ),
    )


def clearance_text(chart: Chart) -> str:
    """The clearance with its inputs and their dates, or why there is none."""
    if chart["on_dialysis"].value:
        return f"On dialysis: {cited_first(chart['on_dialysis'].evidence)}."
    clearance = chart["creatinine_clearance"]
    if clearance.value is None:
        known = [f for n in ("creatinine", "weight") if _exact(chart, n) for f in chart[n].evidence]
        parts = f" Known: {cited_first(known, 2)}." if known else ""
        needs = "age, sex, and a creatinine and a weight from the last 12 months"
        return f"No clearance: it needs {needs}.{parts}"
    sex = "woman" if chart["female"].value else "man"
    return (
        f"Clearance {clearance.value:.1f} mL/min (Cockcroft-Gault), for a {sex} of "
        f"{chart['age'].value}, from {cited_first(clearance.evidence, 2)}."
    )
