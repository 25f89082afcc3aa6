"""A DOAC's dose, and the patient's kidneys, against its label."""

from collections.abc import Iterator
from typing import cast

from cds_service.advice.findings import Finding, Treatment
from cds_service.advice.labels import INTERACTING, Doac, DoseFacts, Region, Verdict, check_label
from cds_service.advice.wording import cited, cited_first
from fhir_mapping.chart import Chart
from fhir_mapping.dosage import Dose
from fhir_mapping.predictors.measurements import is_recent
from fhir_mapping.predictors.taking import current, dose_of
from fhir_mapping.searches import MEDICINES
from fhir_mapping.timeline import latest

_MET = {True: "met", False: "not met", None: "not known"}


def dose_findings(chart: Chart, doac: Treatment, region: Region) -> Iterator[Finding]:
    facts = _dose_facts(chart)
    verdict = check_label(region, cast(Doac, doac.name), facts)
    if verdict.kidney_contraindication:
        headline = f"{doac.title} outside its label's limits for kidney function: review the drug"
        details: tuple[str, ...] = (
            cited(doac.medicines[0]),
            verdict.kidney_contraindication,
            _clearance(chart),
        )
        yield Finding("kidney-contraindication", "warning", headline, details, doac.medicines)
        return
    if verdict.interaction_contraindication:
        others = current(chart, facts.interacting)
        headline = f"{doac.title} with a drug that its label rules out: review both"
        details = (
            cited(doac.medicines[0]),
            verdict.interaction_contraindication,
            cited_first(others, 3),
        )
        yield Finding("interaction-contraindication", "warning", headline, details, doac.medicines)
        return
    dose, expected = _dose(doac), verdict.expected
    if not (dose and dose.daily_mg) or chart["recent_venous_thrombosis"].value is not False:
        return
    if dose.daily_mg > (expected or verdict.standard).daily_mg:
        name, words = "dose-too-high", "above"
    elif (
        expected
        and dose.daily_mg < (verdict.lower_allowed or expected).daily_mg
        and _no_reason_to_reduce(chart, facts, dose, verdict)
    ):
        name, words = "dose-too-low", "below"
    else:
        return
    label = (expected or verdict.standard).text
    yield Finding(
        name,
        "warning",
        f"{doac.title} {dose.daily_mg:g} mg a day is {words} the label's {label}: review the dose",
        (
            cited(doac.medicines[0]),
            _clearance(chart),
            f"{region.upper()} label: {verdict.rule}.",
            *(f"{c.text}{' (optional)' * c.optional}: {_MET[c.met]}" for c in verdict.criteria),
        ),
        doac.medicines,
    )


def _no_reason_to_reduce(chart: Chart, facts: DoseFacts, dose: Dose, verdict: Verdict) -> bool:
    """An interacting drug, or one that could not be seen, may explain a lower dose."""
    explained = facts.interacting and verdict.expected and dose.per_day == verdict.expected.per_day
    return not explained and chart.is_complete(MEDICINES)


def _dose(doac: Treatment) -> Dose | None:
    """From the newest entries that give one. If those disagree, it is unclear."""
    doses = [dose_of(medicine) for medicine in latest(doac.medicines)]
    amounts = {dose.daily_mg for dose in doses} - {None}
    strengths = {dose.strength_mg for dose in doses} - {None}
    if len(amounts) != 1 or len(strengths) > 1:
        return None
    return next(dose for dose in doses if dose.daily_mg)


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
            chart["bleeding_or_anaemia"].value
            or chart["antiplatelet"].value
            or chart["nsaid"].value
        ),
    )


def _clearance(chart: Chart) -> str:
    if chart["on_dialysis"].value:
        return f"On dialysis: {cited_first(chart['on_dialysis'].evidence)}."
    clearance = chart["creatinine_clearance"]
    if clearance.value is None:
        known = [f for n in ("creatinine", "weight") if _exact(chart, n) for f in chart[n].evidence]
        parts = f" Known: {cited_first(known, 2)}." if known else ""
        return f"No clearance: it needs a creatinine and a weight from the last 12 months.{parts}"
    sex = "woman" if chart["female"].value else "man"
    return (
        f"Clearance {clearance.value:.1f} mL/min (Cockcroft-Gault), for a {sex} of "
        f"{chart['age'].value}, from {cited_first(clearance.evidence, 2)}."
    )
