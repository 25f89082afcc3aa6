"""Predictors built on others, mostly where the scores define the same word differently."""

from collections.abc import Callable

from fhir_mapping.facts.measurements import DIPSTICK_ONE_PLUS_MG_DL
from fhir_mapping.facts.model import Measurement
from fhir_mapping.predictors.measurements import left_out_since, results
from fhir_mapping.predictors.model import (
    ASSUMED_NO,
    EITHER,
    NO,
    UNKNOWN,
    Predictor,
)
from fhir_mapping.timeline import Timeline, latest, newest_first
from fhir_mapping.values import Basis, Value

LOW_LVEF_PERCENT = 40
HAS_BLED_CREATININE_MG_DL = 2.26  # 200 µmol/L
LABILE_UNDER_PERCENT = 60
# HAS-BLED asks for twice and three times the upper limit of normal. The limits are ours.
BILIRUBIN_UPPER_LIMIT_MG_DL = 1.2
TRANSAMINASE_UPPER_LIMIT_U_L = 40
_URINE = frozenset({"urine"})
_PROTEINURIC: dict[str, Callable[[float], bool]] = {
    "obs_urine_dipstick": lambda mg_dl: mg_dl >= DIPSTICK_ONE_PLUS_MG_DL,
    "obs_urine_acr": lambda mg_g: mg_g > 300,
    "obs_urine_pcr": lambda mg_g: mg_g > 500,
}


def either(*values: Value) -> Value:
    """Returns true if any value is true. Otherwise it is only as sure as the least sure."""
    true = [value for value in values if value.value]
    if len(true) > 1:
        evidence = newest_first([fact for value in true for fact in value.evidence])
        return Value(True, true[0].basis, evidence)
    if true:
        return true[0]
    weakest = NO
    for value in values:
        if value.value is None:
            return UNKNOWN
        if value.options and not weakest.set_aside:
            weakest = value
    return weakest


def both(first: Value, second: Value) -> Value:
    """Returns true if both are true, false if either is false, and otherwise unknown."""
    if first.value and second.value:
        return Value(True, first.basis, first.evidence + second.evidence)
    falses = [value for value in (first, second) if value.value is False]
    if not falses:
        return UNKNOWN
    return falses[0] if all(value.is_only_possible for value in falses) else NO


def meets(number: Value, test: Callable[[float], bool], if_missing: Value = NO) -> Value:
    """Applies a test to a number.

    A result such as ">60" settles it only if the test gives the same answer at both its bounds.
    """
    if number.value is None:
        return UNKNOWN if number.basis is Basis.UNKNOWN else if_missing
    answers = set(map(test, number.possibilities))
    if len(answers) > 1:
        return Value(False, Basis.ASSUMED, number.evidence, EITHER)
    return Value(answers.pop(), number.basis, number.evidence)


def _built(name: str, label: str, read: Callable[..., Value], *parts: str) -> Predictor:
    """Declares a predictor whose `read` is given the value of each of its parts."""
    return Predictor(name, label, lambda chart: read(*[chart[p] for p in parts]), parts=parts)


def _any(name: str, label: str, *parts: str) -> Predictor:
    return _built(name, label, either, *parts)


def _stroke_not_tia(stroke: Value, unstated: Value) -> Value:
    """Leaves a stroke possible when a code, such as Z86.73, covers both stroke and TIA."""
    if unstated.value and stroke.value is False:
        return Value(False, Basis.ASSUMED, unstated.evidence, EITHER)
    return stroke


def _is_type1(diabetes: Value) -> bool:
    """Whether the latest typed entry is type 1. Type 1 wins a tie, as its risk is the higher."""
    typed = [f for f in diabetes.evidence if f.concepts & {"diabetes_type1", "diabetes_type2"}]
    return any("diabetes_type1" in fact.concepts for fact in latest(typed))


def _type1(chart: Timeline) -> Value:
    diabetes = chart["diabetes"]
    return diabetes if not diabetes.value or _is_type1(diabetes) else NO


def _type2(diabetes: Value, type1: Value) -> Value:
    return NO if type1.value else diabetes


def _egfr_under(name: str, label: str, limit: float, *stages: str) -> Predictor:
    """Declares a flag for an eGFR under the limit, or dialysis.

    With no eGFR, a coded stage stands in. With neither, the kidneys are assumed to be normal.
    """

    def read(egfr: Value, dialysis: Value, *coded: Value) -> Value:
        measured = meets(egfr, lambda rate: rate < limit, ASSUMED_NO)
        if measured.options:
            return either(dialysis, measured, *coded)
        return measured if dialysis.value is False else either(dialysis, measured)

    return _built(name, label, read, "egfr", "dialysis", *stages)


def _proteinuria(chart: Timeline) -> Value:
    """Goes by the latest urine test, or else by a diagnosis. With neither, it assumes none."""
    tests: list[tuple[Measurement, bool]] = []
    left_out = []
    for concept, test in _PROTEINURIC.items():
        for fact in results(chart, concept):
            if fact.problem:
                left_out.append(fact)
            elif test(fact.low) == test(fact.high):
                tests.append((fact, test(fact.low)))
    last = newest_first(latest([fact for fact, _ in tests]))
    newer = left_out_since(last[0] if last else None, left_out)
    if last:
        positive = {fact for fact, result in tests if result}
        evidence = tuple(fact for fact in last if fact in positive)
        return Value(bool(evidence), Basis.RECORDED, evidence or last, set_aside=newer)
    value = either(
        chart["proteinuria_diagnosis"], ASSUMED_NO if chart.is_complete(_URINE) else UNKNOWN
    )
    return Value(value.value, value.basis, value.evidence, value.options, newer)


def _low_for_sex(
    number: Value, female: Value, women: float, men: float, if_missing: Value
) -> Value:
    low_for_a_woman = meets(number, lambda level: level < women, if_missing)
    low_for_a_man = meets(number, lambda level: level < men, if_missing)
    if female.value is None and low_for_a_woman.value != low_for_a_man.value:
        return UNKNOWN
    return low_for_a_woman if female.value else low_for_a_man


def _liver(diagnosis: Value, bilirubin: Value, alt: Value, ast: Value) -> Value:
    enzymes = [meets(e, lambda u_l: u_l > 3 * TRANSAMINASE_UPPER_LIMIT_U_L) for e in (alt, ast)]
    jaundiced = meets(bilirubin, lambda mg_dl: mg_dl > 2 * BILIRUBIN_UPPER_LIMIT_MG_DL)
    return either(diagnosis, both(jaundiced, either(*enzymes)))


def _valve_of_unknown_type(prosthesis: Value, mechanical: Value, tissue: Value) -> Value:
    return NO if mechanical.value or tissue.value else prosthesis


_VASCULAR = ("myocardial_infarction", "peripheral_arterial_disease", "aortic_plaque")
_STAGE_3B_OR_WORSE = ("ckd_stage3b", "ckd_stage4_or_5")
_REVASCULARISED = ("coronary_stent", "coronary_bypass")

PREDICTORS = (
    _any("stroke_or_tia", "Stroke or TIA", "stroke", "tia", "stroke_or_tia_history"),
    _any("stroke_tia_or_embolism", "Stroke, TIA or embolism", "stroke_or_tia", "systemic_embolism"),
    _built(
        "ischaemic_stroke", "Ischaemic stroke", _stroke_not_tia, "stroke", "stroke_or_tia_history"
    ),
    _any("any_stroke", "Stroke of any kind", "ischaemic_stroke", "haemorrhagic_stroke"),
    _any("vascular_disease", "Vascular disease", *_VASCULAR, *_REVASCULARISED),
    _any(
        "vascular_or_coronary_disease",
        "Vascular or coronary disease",
        "vascular_disease",
        "coronary_disease",
    ),
    _any(
        "coronary_heart_disease",
        "Coronary heart disease",
        "coronary_disease",
        "myocardial_infarction",
        *_REVASCULARISED,
    ),
    _built(
        "low_lvef",
        "LVEF of 40% or less",
        lambda lvef: meets(lvef, lambda percent: percent <= LOW_LVEF_PERCENT),
        "lvef",
    ),
    _any(
        "heart_failure_or_low_lvef",
        "Heart failure or low LVEF",
        "heart_failure",
        "lv_systolic_dysfunction",
        "low_lvef",
    ),
    _any(
        "heart_failure_or_infarction",
        "Heart failure or infarction",
        "heart_failure",
        "myocardial_infarction",
    ),
    _built(
        "valve_of_unknown_type",
        "Valve prosthesis of unknown type",
        _valve_of_unknown_type,
        "prosthetic_valve",
        "mechanical_valve",
        "tissue_valve",
    ),
    _built(
        "treated_hypertension", "Treated hypertension", both, "hypertension", "antihypertensive"
    ),
    Predictor(
        "diabetes_type1", "Type 1 diabetes", _type1, parts=("diabetes",), implies=("diabetes",)
    ),
    _built("diabetes_type2", "Type 2 diabetes", _type2, "diabetes", "diabetes_type1"),
    _egfr_under("kidney_impairment", "eGFR under 45 or dialysis", 45, *_STAGE_3B_OR_WORSE),
    _egfr_under("egfr_under_60", "eGFR under 60", 60, *_STAGE_3B_OR_WORSE),
    _egfr_under("egfr_under_30_or_dialysis", "eGFR under 30 or dialysis", 30, "ckd_stage4_or_5"),
    _any(
        "advanced_kidney_disease",
        "Kidney disease, stage 4 or worse",
        "ckd_stage4_or_5",
        "dialysis",
        "kidney_transplant",
    ),
    _built(
        "high_creatinine",
        "Creatinine of 200 µmol/L or more",
        lambda level: meets(level, lambda mg_dl: mg_dl >= HAS_BLED_CREATININE_MG_DL, ASSUMED_NO),
        "creatinine",
    ),
    _any(
        "severe_kidney_disease",
        "Severe kidney disease",
        "dialysis",
        "kidney_transplant",
        "high_creatinine",
    ),
    Predictor("proteinuria", "Proteinuria", _proteinuria, _URINE, ("proteinuria_diagnosis",)),
    _built(
        "liver_disease", "Liver disease", _liver, "chronic_liver_disease", "bilirubin", "alt", "ast"
    ),
    _built(
        "low_haemoglobin",
        "Low haemoglobin",
        lambda level, female: _low_for_sex(level, female, 12, 13, ASSUMED_NO),
        "haemoglobin",
        "female",
    ),
    _built(
        "low_haematocrit",
        "Low haematocrit",
        lambda level, female: _low_for_sex(level, female, 36, 40, NO),
        "haematocrit",
        "female",
    ),
    _any("anaemia", "Anaemia", "low_haemoglobin", "low_haematocrit", "anaemia_history"),
    _any(
        "major_bleeding",
        "Earlier major bleeding",
        "intracranial_haemorrhage",
        "other_major_bleeding",
    ),
    _any(
        "bleeding_or_anaemia",
        "Major bleeding or anaemia",
        "major_bleeding",
        "low_haemoglobin",
        "anaemia_history",
    ),
    _built(
        "labile_inr",
        "Unstable INR",
        lambda share: meets(share, lambda percent: percent < LABILE_UNDER_PERCENT),
        "time_in_range",
    ),
    _any("antiplatelet_or_nsaid", "Antiplatelet or NSAID", "antiplatelet", "nsaid"),
    _any("copd_or_bronchiectasis", "COPD or bronchiectasis", "copd", "bronchiectasis"),
)
