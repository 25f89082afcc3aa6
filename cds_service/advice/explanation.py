"""What stands behind the anticoagulation advice: factors, context, absolute risks, assumptions."""

from collections.abc import Iterable
from dataclasses import dataclass

from cds_service.advice.guidelines import Guideline
from cds_service.advice.safety import has_low_platelets
from cds_service.advice.scoring import Results
from cds_service.advice.stroke_risk import UNSURE_VALVES, Standing, standing
from cds_service.advice.wording import cited, cited_first, named, value_text
from fhir_mapping.chart import Chart
from fhir_mapping.facts.model import Diagnosis, Fact
from fhir_mapping.needs import leaves
from fhir_mapping.predictors import PREDICTORS
from fhir_mapping.predictors.events import happened_on, is_over
from fhir_mapping.predictors.model import Basis
from fhir_mapping.timeline import newest_first
from scores.model import Score

_CONTEXT = {
    "palliative_care": "Palliative care",
    "pregnancy": "Pregnancy limits the choice of drug",
    "other_major_bleeding": "Earlier bleeding",
    "held_anticoagulant": "On hold",
    "past_anticoagulant": "Earlier anticoagulant",
    "low_dose_anticoagulant": "Not a dose that protects in AF",
    "anticoagulant_problem": "Problem with one anticoagulant; others may suit",
    "anticoagulation_ever_declined": "Earlier decision against anticoagulation",
    "laa_percutaneous": "Earlier appendage occlusion",
    "laa_surgical": "Surgical appendage closure does not replace anticoagulation",
    "af_ablation": "After ablation, anticoagulation still follows the score",
    "antiplatelet": "An antiplatelet is no substitute",
}
_NO_DOAC = {
    "mechanical_valve": "DOACs are unsuitable with a mechanical valve.",
    "significant_mitral_stenosis": "DOACs are unsuitable with significant mitral stenosis.",
}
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
READS = (*_CONTEXT, *_NO_DOAC, *UNSURE_VALVES, "platelets")


@dataclass(frozen=True)
class Factor:
    id: str
    label: str
    evidence: tuple[Fact, ...] = ()


def factors(chart: Chart, score: Score, also: Iterable[str] = ()) -> list[Factor]:
    """What the score found present, each as the diagnosis or measurement that it was."""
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


def factor_ids(chart: Chart, present: Iterable[Factor]) -> frozenset[str]:
    """A birthday is a new factor only at an age that adds a point. Each stroke is a new one."""
    ids = {factor.id for factor in present} - {"age"}
    if "atrial_fibrillation" in ids:
        ids |= {f"age {age}" for age in (65, 75) if (chart["age"].value or 0) >= age}
        events = map(happened_on, chart["stroke_tia_or_embolism"].evidence)
        ids |= {f"stroke {when.text}" for when in events if when}
    elif chart["current_smoker"].value:
        ids.add("current_smoker")
    return frozenset(ids)


def context(chart: Chart, said: str = "") -> list[str]:
    """What a clinician should know before acting. None of it suppresses the advice.

    Entries that the text in `said` has cited already are left out.
    """
    lines = [line for name, line in _NO_DOAC.items() if chart[name].value]
    unsure = () if lines else UNSURE_VALVES
    labels = dict.fromkeys(unsure, "Confirm the valve disease before choosing a DOAC") | _CONTEXT
    if has_low_platelets(chart):
        lines.append(f"Platelets under 50 × 10⁹/L: {cited_first(chart['platelets'].evidence)}.")
    for name, label in labels.items():
        value = chart[name]
        if value.value and not (value.evidence and cited_first(value.evidence) in said):
            lines.append(f"{label}: {cited_first(value.evidence)}.")
    if ended := _af_ended(chart):
        lines.append(f"AF that is marked as over still follows the score: {cited(ended)}.")
    return lines


def _af_ended(chart: Chart) -> Fact | None:
    """The newest entry, if it says that the AF has resolved, or if none says that it goes on."""
    entries = chart["atrial_fibrillation"].evidence
    over = all(isinstance(fact, Diagnosis) and is_over(chart, fact) for fact in entries)
    return entries[0] if entries and (over or "af_resolved" in entries[0].concepts) else None


def possible(chart: Chart, names: tuple[str, ...]) -> tuple[Fact, ...]:
    """Provisional diagnoses among these predictors, which did not count."""
    aside = [fact for name in leaves(names) for fact in chart[name].set_aside]
    return newest_first([fact for fact in aside if isinstance(fact, Diagnosis)])


def assumptions(results: Results, score_ids: Iterable[str]) -> list[str]:
    """The defaults that stood in for missing inputs and could move these scores."""
    chart = results.chart
    said = (
        _NORMAL_IF_MISSING.get(name) or _assumed(chart, name)
        for score_id in score_ids
        for name in results[score_id].unsure
        if chart[name].basis is Basis.ASSUMED
    )
    return list(dict.fromkeys(said))


def _assumed(chart: Chart, name: str) -> str:
    if "smok" in name:
        return value_text("smoking", chart["smoking"])
    return f"{named(name)} {value_text(name, chart[name])}"


def resting_on_one_entry(results: Results, guideline: Guideline, risk: Standing) -> list[Factor]:
    """Factors that decide the advice, and are known only from one encounter's diagnosis."""
    chart, score = results.chart, results.catalogue[risk.guideline.score]
    decisive = []
    for name in leaves(("atrial_fibrillation", *risk.overriding, *score.predictors.values())):
        evidence = chart[name].evidence
        once = len(evidence) == 1 and getattr(evidence[0], "category", None) == "encounter"
        if once and chart[name].value is True:
            without = Results(chart.what_if({name: False}))
            if name == "atrial_fibrillation" or standing(without, guideline).lowest < risk.lowest:
                decisive.append(Factor(name, PREDICTORS[name].label, evidence))
    return decisive
