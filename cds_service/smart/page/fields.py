"""The inputs as form fields, in groups. Edits never regroup them, so none moves while in use."""

import re
from dataclasses import dataclass

from cds_service.advice import Assessment
from cds_service.advice.edits import EDITABLE, choice_label, label, number_in, shown, units
from cds_service.advice.scoring import predictors_of
from cds_service.advice.stroke_prevention.decision import Outcome
from cds_service.advice.stroke_prevention.risk import AT_ANY_SCORE, standing_of
from cds_service.advice.wording import cited, lower_first
from cds_service.smart.page.state import State
from fhir_mapping.facts.model import Fact, Measurement
from fhir_mapping.facts.units import conversion
from fhir_mapping.needs import leaves
from fhir_mapping.predictors import PREDICTORS
from fhir_mapping.values import Basis, Value

MOST_EVIDENCE = 2
_UNSURE = (Basis.ASSUMED, Basis.UNKNOWN)

_FIRST_WITH_AF = "age female atrial_fibrillation anticoagulant heart_failure hypertension diabetes \
    stroke tia myocardial_infarction systolic_bp"
_FIRST_FOR_COPD = "smoking dyspnoea salbutamol_prescriptions antibiotic_prescribed fev1_fvc"
_FIRST_FOR_DOSE = "creatinine weight"
_FIRST_IF_PRESENT = "palliative_care anticoagulation_declined laa_percutaneous recent_bleed \
    recent_stroke treatment_elsewhere pregnancy"
_TOPICS = {
    "Stroke and embolism": "stroke tia stroke_or_tia_history systemic_embolism recent_stroke \
        stroke_or_tia_since_af years_since_stroke",
    "Heart and vessels": "heart_failure lv_systolic_dysfunction hypertension myocardial_infarction \
        coronary_disease coronary_stent coronary_bypass recent_infarction_or_stent \
        peripheral_arterial_disease aortic_plaque lvh hypertrophic_cardiomyopathy cardiac_amyloid \
        af_ablation heart_surgery af_only_after_surgery laa_percutaneous laa_surgical \
        years_since_af family_history_chd",
    "Valves": "valvular_disease mechanical_valve tissue_valve prosthetic_valve mitral_stenosis \
        significant_mitral_stenosis heart_murmur",
    "Bleeding": "other_major_bleeding intracranial_haemorrhage haemorrhagic_stroke recent_bleed \
        anaemia_history alcohol_misuse chronic_liver_disease gastritis_or_reflux",
    "Medicines": "anticoagulant antiplatelet nsaid antihypertensive low_dose_anticoagulant \
        held_anticoagulant past_anticoagulant treatment_elsewhere long_term_anticoagulant \
        time_in_range anticoagulant_problem anticoagulation_declined anticoagulation_ever_declined",
    "Kidneys": "creatinine egfr proteinuria proteinuria_diagnosis chronic_kidney_disease \
        ckd_stage3b ckd_stage4_or_5 dialysis on_dialysis kidney_transplant",
    "Lungs": f"{_FIRST_FOR_COPD} spirometry_done respiratory_infections copd asthma bronchiectasis \
        sleep_apnoea",
    "Measurements": "systolic_bp weight height bmi total_cholesterol hdl cholesterol_ratio lvef \
        haemoglobin haematocrit platelets bilirubin alt ast",
}
_ONLY_FOR_LOCAL_MODELS = ("years_since_af", "years_since_stroke")
_ALSO_CALLED = {
    "female": "gender",
    "atrial_fibrillation": "afib",
    "anticoagulant": "warfarin doac blood thinner",
    "antiplatelet": "aspirin clopidogrel",
    "hypertension": "high blood pressure",
    "systolic_bp": "blood pressure",
    "myocardial_infarction": "heart attack",
    "lvef": "ejection fraction",
    "time_in_range": "inr ttr",
    "fev1_fvc": "spirometry",
    "salbutamol_prescriptions": "albuterol",
    "smoking": "smoker tobacco",
}


@dataclass(frozen=True)
class Field:
    name: str
    label: str
    kind: str
    value: str
    """Empty when it is unknown or assumed."""
    hint: str
    """What stands in for an empty value."""
    blank: bool
    """Whether the record leaves it empty."""
    options: dict[str, str]
    unit: str
    units: list[str]
    mark: str
    """edited, assumed, unknown or nothing."""
    sources: list[tuple[str, str]]
    """Each is a sentence and the reference that it cites, if any."""
    present: bool
    error: str | None
    can_undo: bool

    @property
    def words(self) -> str:
        """What a search finds it by, with US spellings such as "hemoglobin"."""
        text = f"{self.label} {self.name} {_ALSO_CALLED.get(self.name, '')}".lower()
        return " ".join(dict.fromkeys(f"{text} {re.sub('[ao]e', 'e', text)}".split()))


@dataclass(frozen=True)
class Group:
    title: str
    fields: list[Field]
    open: bool

    @property
    def tally(self) -> str:
        marks = [field.mark or "recorded" * field.present for field in self.fields]
        counts = ((marks.count(mark), mark) for mark in ("edited", "unknown", "recorded"))
        return ", ".join(f"{count} {mark}" for count, mark in counts if count)


def groups(state: State) -> list[Group]:
    recorded = state.recorded
    used = {name for score in recorded.site.local_models for name in predictors_of(score)}
    left = {name for name in EDITABLE if name in used or name not in _ONLY_FOR_LOCAL_MODELS}
    assumed = [name for name in EDITABLE if recorded.chart[name].basis is Basis.ASSUMED]
    wanted = {
        "Main inputs": _first(recorded),
        "Assumed, as not recorded": assumed,
        **{title: names.split() for title, names in _TOPICS.items()},
        "Other": list(EDITABLE),
    }
    found = []
    for place, (title, names) in enumerate(wanted.items()):
        if fields := [_field(state, name) for name in dict.fromkeys(names) if name in left]:
            left.difference_update(names)
            found.append(Group(title, fields, place < 2))
    return found


def _first(recorded: Assessment) -> list[str]:
    lungs = _FIRST_FOR_COPD.split()
    if not (standing := standing_of(recorded)):
        in_scope = recorded.copd.applies
        return ["age", "female", *lungs * in_scope, "atrial_fibrillation", "systolic_bp"]
    shown_scores = (standing.guideline.score, recorded.guideline.bleeding_score)
    behind = [n for each in shown_scores for n in predictors_of(recorded.scores.catalogue[each])]
    flags = (*AT_ANY_SCORE, *_FIRST_IF_PRESENT.split(), *leaves(tuple(behind)))
    return [
        *_FIRST_WITH_AF.split(),
        *(name for name in flags if recorded.chart[name].value is True),
        *_FIRST_FOR_DOSE.split() * (recorded.anticoagulation.outcome == Outcome.TREATED),
        *lungs * bool(recorded.copd.indicator),
    ]


def _field(state: State, name: str) -> Field:
    predictor, value = PREDICTORS[name], state.assessment.chart[name]
    edit, error = state.edits.used.get(name), state.edits.refused.get(name)
    unit = state.typed.units.get(name, "")
    if unit not in units(name):
        unit = _usual_unit(state.recorded, name)
    unsure = value.basis in _UNSURE
    text = "" if value.value is None else _as_typed(name, value, unit)
    typed = state.typed.values.get(name) if predictor.kind == "number" and (edit or error) else None
    if edit:
        follows = f". Follows from {lower_first(label(edit.follows))}" if edit.follows else ""
        sources = [(_sentence(edit.was(state.recorded.chart) + follows), "")]
    else:
        sources = _sources(state.recorded, name, value)
    options = {choice: choice_label(choice) for choice in predictor.choices}
    if predictor.kind == "flag":
        options = (
            {"yes": "Female", "no": "Male"} if name == "female" else {"yes": "Yes", "no": "No"}
        )
    return Field(
        name=name,
        label=label(name),
        kind=predictor.kind,
        value=typed or ("" if unsure else text),
        hint=options.get(text, text) if unsure else "",
        blank=state.recorded.chart[name].basis in _UNSURE,
        options=options,
        unit=unit,
        units=list(units(name)),
        mark="edited" if edit else value.basis.value if unsure else "",
        sources=sources,
        present=bool(value.evidence),
        error=error,
        can_undo=bool(error or (edit and not edit.follows)),
    )


def _as_typed(name: str, value: Value, unit: str) -> str:
    if PREDICTORS[name].kind == "number":
        return number_in(name, value.value, unit)
    return {True: "yes", False: "no"}.get(value.value) or str(value.value)


def _usual_unit(recorded: Assessment, name: str) -> str:
    """As the laboratory gave it or, with no result, as the site's guideline suggests."""
    own, *others = units(name)
    if not others:
        return own
    for fact in recorded.chart[name].evidence:
        if isinstance(fact, Measurement):
            return own if conversion(f"obs_{name}", None, fact.unit)[0] == 1 else others[0]
    return others[0] if recorded.site.region == "eu" else own


def _sentence(text: str) -> str:
    return text[:1].upper() + text[1:]


def _cite(prefix: str, facts: tuple[Fact, ...]) -> list[tuple[str, str]]:
    lines = [(prefix + cited(fact), fact.reference) for fact in facts[:MOST_EVIDENCE]]
    more = len(facts) - MOST_EVIDENCE
    return lines + [(f"And {more:,} earlier", "")] * (more > 0)


def _sources(recorded: Assessment, name: str, value: Value) -> list[tuple[str, str]]:
    lines = _cite("From " * (value.basis is Basis.DERIVED), value.evidence)
    if not lines or value.basis in _UNSURE:
        lines.append(_without_evidence(recorded, name, value))
    return lines + _cite("Not counted: ", value.set_aside)


def _without_evidence(recorded: Assessment, name: str, value: Value) -> tuple[str, str]:
    person = recorded.chart.record.person
    if value.basis is Basis.ASSUMED:
        return f"Taken as {lower_first(shown(name, value))}", ""
    if value.basis is Basis.UNKNOWN:
        return "Could not be established from the record", ""
    if value.basis is Basis.ABSENT:
        return "Not in the record", ""
    if value.basis is Basis.RECORDED and person and name in ("age", "female", "deceased"):
        born = f"Born {person.born.text}" if name == "age" and person.born else "As registered"
        return born, f"Patient/{person.id}"
    return "From the patient’s area" if name == "townsend" else "From other inputs", ""
