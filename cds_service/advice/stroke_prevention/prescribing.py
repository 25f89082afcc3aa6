"""What a review could prescribe, in words: each drug's dose, and the results that it rests on."""

from typing import Any

from cds_service.advice.anticoagulant_safety.clearance import clearance_text
from cds_service.advice.anticoagulant_safety.labels.model import AF
from cds_service.advice.anticoagulant_safety.options import PREDICTORS as FOR_THE_OPTIONS
from cds_service.advice.anticoagulant_safety.options import (
    Choice,
    Option,
    Options,
    option_text,
    options_of,
)
from cds_service.advice.assessment import Assessment
from cds_service.advice.model import Advice, DrugOption, Line, Prescribing
from cds_service.advice.stroke_prevention.decision import HAZARDS, REVIEWS
from cds_service.advice.wording import dated, lower_first, named, value_text
from fhir_mapping.chart import Chart
from fhir_mapping.predictors.measurements import is_recent
from fhir_mapping.searches import listed
from fhir_mapping.values import Basis

BASELINE_BLOODS = {
    "haemoglobin": ("haemoglobin",),
    "platelets": ("platelets",),
    "liver tests": ("alt", "ast", "bilirubin"),
}
"""The results to have before a first dose, besides a creatinine. Any one of a group will do."""
PREDICTORS = (*FOR_THE_OPTIONS, *(name for group in BASELINE_BLOODS.values() for name in group))


def prescribing(assessment: Assessment, advice: Advice) -> Prescribing | None:
    """Returns the dose options if a review is due. A patient in doubt may be treated already."""
    return dose_options(assessment) if advice.outcome in REVIEWS else None


def dose_options(assessment: Assessment) -> Prescribing:
    options = options_of(assessment)
    has_hazard = any(assessment.chart[name].value for name in HAZARDS)
    lead = "Dose options, only once it is safe to treat" if has_hazard else "Dose options"
    return Prescribing(
        f"{lead} ({options.region.upper()} labels)",
        _note(options),
        tuple(map(_in_words, options.each)),
        (Line("", clearance_text(options.clearance)), _baseline_bloods(assessment.chart)),
    )


def _in_words(option: Option) -> DrugOption:
    each_mg, per_day = (option.dose.each_mg, option.dose.per_day) if option.dose else (None, None)
    return DrugOption(option.name, option.choice, option_text(option), each_mg, per_day)


def _note(options: Options) -> str:
    if options.only_warfarin:
        return "Warfarin is the only choice."
    if all(option.choice is Choice.AVOID for option in options.each):
        return "No oral anticoagulant suits now: ask a specialist."
    if options.indication is not AF:
        return "These doses continue treatment of the venous thrombosis, after its first phase."
    return ""


def _baseline_bloods(chart: Chart) -> Line:
    by_date: dict[str, list[str]] = {}
    missing, unread = [], []
    for group, names in BASELINE_BLOODS.items():
        recent = [name for name in names if is_recent(chart, chart[name])]
        for name in recent:
            value = chart[name]
            when = dated(value.evidence[0]) if value.evidence else "entered by hand"
            by_date.setdefault(when, []).append(_result(chart, name))
        if any(chart[name].basis is Basis.UNKNOWN for name in names):
            unread.append(group)
        elif not recent:
            missing.append(group)
    parts = [f"{', '.join(results)} ({when})" for when, results in by_date.items()]
    parts += [f"no {listed(missing, 'or')} in 12 months"] if missing else []
    parts += [f"{listed(unread)} could not be read"] if unread else []
    return Line("Baseline bloods", f"{'; '.join(parts)}.")


def _result(chart: Chart, name: str) -> str:
    """Words a result in the laboratory's own unit."""
    value = chart[name]
    if value.evidence:
        return lower_first(value.evidence[0].text)
    return f"{named(name)} {value_text(name, value)}"


def json_fields(assessment: Assessment) -> dict[str, Any]:
    """Returns the topic's own JSON fields. `options` is empty unless a review is due."""
    if assessment.anticoagulation.outcome not in REVIEWS:
        return {"options": []}
    options = options_of(assessment)
    low, high = options.clearance.ml_min
    clearance: dict[str, Any] = {"text": clearance_text(options.clearance)}
    if options.clearance.kidney_test and not options.clearance.on_dialysis:
        clearance["ml_min"] = (round(low, 1), round(high, 1))
    return {"options": [_as_json(option) for option in options.each], "clearance": clearance}


def _as_json(option: Option) -> dict[str, Any]:
    fields: dict[str, Any] = {
        "drug": option.name,
        "choice": option.choice,
        "text": option_text(option),
        "reasons": option.reasons,
        "cautions": option.cautions,
    }
    for key, dose in (("dose", option.dose), ("optional_dose", option.optional_dose)):
        if dose:
            fields[key] = {"each_mg": dose.each_mg, "per_day": dose.per_day}
    return fields
