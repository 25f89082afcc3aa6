"""A DOAC's dose, and the patient's kidneys, against its label."""

from collections.abc import Iterator
from typing import cast

from cds_service.advice.findings import Finding, Treatment
from cds_service.advice.labels import (
    BLEEDING_RISK,
    INTERACTING,
    Doac,
    DoseFacts,
    Regimen,
    Region,
    Verdict,
    check_label,
)
from cds_service.advice.wording import cited, cited_first, lower_first
from fhir_mapping.chart import Chart
from fhir_mapping.dosage import Dose
from fhir_mapping.predictors.measurements import is_recent
from fhir_mapping.predictors.taking import current, dose_of
from fhir_mapping.searches import MEDICINES
from fhir_mapping.timeline import latest

_MET = {True: "Met", False: "Not met", None: "Not known"}


def dose_findings(chart: Chart, doac: Treatment, region: Region) -> Iterator[Finding]:
    facts = _dose_facts(chart)
    verdict = check_label(region, cast(Doac, doac.name), facts)

    def finding(name: str, headline: str, *details: str) -> Finding:
        lines = (cited(doac.medicines[0]), *details)
        return Finding(name, "warning", f"{doac.title} {headline}", lines, doac.medicines)

    if verdict.kidney_contraindication:
        yield finding(
            "kidney-contraindication",
            "outside its label's limits for kidney function: review the drug",
            verdict.kidney_contraindication,
            clearance_text(chart),
        )
    elif verdict.interaction_contraindication:
        yield finding(
            "interaction-contraindication",
            "with a drug that its label rules out: review both",
            cited_first(current(chart, facts.interacting), 3),
            verdict.interaction_contraindication,
        )
    elif (dose := _dose(doac)) and (fault := _dose_fault(chart, doac, dose, verdict)):
        name, words = fault
        yield finding(
            name,
            f"{_dose_text(dose)} is {words}: review the dose",
            clearance_text(chart),
            f"{region.upper()} label: {verdict.rule}.",
            *_criteria(verdict),
        )


def _dose_fault(
    chart: Chart, doac: Treatment, dose: Dose, verdict: Verdict
) -> tuple[str, str] | None:
    """Its id and words. If the label's dose is not settled, only one that is wrong either way."""
    if dose.daily_mg is None or chart["recent_venous_thrombosis"].value:
        return None
    expected = verdict.expected
    most, least = expected or verdict.standard, expected or verdict.reduced
    if dose.daily_mg > most.daily_mg:
        return (
            "dose-too-high",
            f"above the label's {most.text}{' for this patient' * bool(expected)}",
        )
    if dose.daily_mg < (verdict.lower_allowed or least).daily_mg and not _may_be_meant(
        chart, doac, dose, least
    ):
        return (
            "dose-too-low",
            f"below the label's {least.text}{' for this patient' * bool(expected)}",
        )
    return None


def _may_be_meant(chart: Chart, doac: Treatment, dose: Dose, label: Regimen) -> bool:
    """Whether something on record, or in a part that could not be read, may explain a low dose."""
    if not chart.is_complete(MEDICINES) or chart["recent_venous_thrombosis"].value is None:
        return True
    # Our choice: rivaroxaban is often lowered on purpose beside clopidogrel after a stent.
    after_stent = (
        doac.drug == "drug_rivaroxaban"
        and chart["recent_infarction_or_stent"].value is not False
        and current(chart, ("drug_antiplatelet_other",))
    )
    return dose.per_day == label.per_day and bool(after_stent or current(chart, INTERACTING))


def _dose_text(dose: Dose) -> str:
    if dose.each_mg and dose.per_day in (1, 2):
        return Regimen(dose.each_mg, int(dose.per_day)).text
    return f"{dose.daily_mg:.4g} mg a day"


def _criteria(verdict: Verdict) -> Iterator[str]:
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
