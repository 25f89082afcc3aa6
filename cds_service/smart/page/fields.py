"""The inputs as form fields, each with where its value comes from."""

from dataclasses import dataclass
from typing import NamedTuple

from cds_service.advice import Assessment
from cds_service.advice.anticoagulant_safety.trial import DRUGS
from cds_service.advice.edits import choice_label, label, number_in, shown, units
from cds_service.advice.wording import cited, lower_first
from cds_service.smart.page.groups import ASSUMED, MAIN, grouped_inputs
from cds_service.smart.page.regimen import FREQUENCIES, LABELS
from cds_service.smart.page.search_words import search_words
from cds_service.smart.page.state import State
from fhir_mapping.facts.model import Fact, Measurement
from fhir_mapping.facts.units import conversion
from fhir_mapping.predictors import PREDICTORS
from fhir_mapping.values import Basis, Value

MOST_EVIDENCE = 2
_UNSURE = (Basis.ASSUMED, Basis.UNKNOWN)


class Source(NamedTuple):
    """A sentence on where a value comes from, and the resource that it cites, if any."""

    text: str
    reference: str = ""

    @property
    def resource_type(self) -> str:
        return self.reference.partition("/")[0]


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
    """One of "edited", "assumed", "unknown" and ""."""
    sources: list[Source]
    present: bool
    error: str | None
    can_undo: bool
    replaces: tuple[str, ...] = ()
    """The inputs whose edits end when this one is changed."""
    disabled: bool = False
    may_be_negative: bool = False

    @property
    def words(self) -> str:
        return search_words(self.name, self.label)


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
    return [
        Group(
            title,
            [(_regimen_field if name in LABELS else _field)(state, name) for name in names],
            open=title in (MAIN, ASSUMED),
        )
        for title, names in grouped_inputs(state.recorded).items()
    ]


def _regimen_field(state: State, name: str) -> Field:
    regimen, error = state.entered.regimen, state.entered.refused.get(name)
    is_edited = name in state.entered.edited
    disabled = name != "drug" and not regimen.has_fixed_dose
    about = ""
    if is_edited:
        about = f"Record: {state.recorded_treatment}"
    elif name == "drug":
        about = "Choose a drug and dose to run every check on it"
    elif disabled and regimen.drug:
        about = "Dosed by INR"
    options = {
        "drug": {drug: drug.capitalize() for drug in DRUGS},
        "per_day": {str(doses): text.capitalize() for doses, text in FREQUENCIES.items()},
    }.get(name, {})
    return Field(
        name=name,
        label=LABELS[name],
        kind="choice" if options else "number",
        value=state.typed.values[name] if error else regimen.as_typed[name],
        hint="",
        blank=True,
        options=options,
        unit="mg",
        units=[],
        mark="edited" if is_edited else "",
        sources=[Source(about)] if about else [],
        present=False,
        error=error,
        can_undo=is_edited or bool(error),
        replaces=("each_mg", "per_day") if name == "drug" else (),
        disabled=disabled,
    )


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
        sources = [Source(_sentence(edit.was(state.recorded.chart) + follows))]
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
        replaces=tuple(LABELS) if name == "anticoagulant" else (),
        may_be_negative=bool(predictor.limits and predictor.limits[0] < 0),
    )


def _as_typed(name: str, value: Value, unit: str) -> str:
    if PREDICTORS[name].kind == "number":
        return number_in(name, value.value, unit)
    return {True: "yes", False: "no"}.get(value.value) or str(value.value)


def _usual_unit(recorded: Assessment, name: str) -> str:
    """Returns the laboratory's unit or, with no result, the one usual in the site's region."""
    own, *others = units(name)
    if not others:
        return own
    for fact in recorded.chart[name].evidence:
        if isinstance(fact, Measurement):
            return own if conversion(f"obs_{name}", None, fact.unit)[0] == 1 else others[0]
    return others[0] if recorded.site.region == "eu" else own


def _sentence(text: str) -> str:
    return text[:1].upper() + text[1:]


def _cite(prefix: str, facts: tuple[Fact, ...]) -> list[Source]:
    lines = [Source(prefix + cited(fact), fact.reference) for fact in facts[:MOST_EVIDENCE]]
    more = len(facts) - MOST_EVIDENCE
    return lines + [Source(f"And {more:,} earlier")] * (more > 0)


def _sources(recorded: Assessment, name: str, value: Value) -> list[Source]:
    lines = _cite("From " * (value.basis is Basis.DERIVED), value.evidence)
    if not lines or value.basis in _UNSURE:
        lines.append(_without_evidence(recorded, name, value))
    return lines + _cite("Not counted: ", value.set_aside)


def _without_evidence(recorded: Assessment, name: str, value: Value) -> Source:
    person = recorded.chart.record.person
    if value.basis is Basis.ASSUMED:
        return Source(f"Taken as {lower_first(shown(name, value))}")
    if value.basis is Basis.UNKNOWN:
        return Source("Could not be established from the record")
    if value.basis is Basis.ABSENT:
        return Source("Not in the record")
    if value.basis is Basis.RECORDED and person and name in ("age", "female", "deceased"):
        born = f"Born {person.born.text}" if name == "age" and person.born else "As registered"
        return Source(born, f"Patient/{person.id}")
    return Source("From the patient’s area" if name == "townsend" else "From other inputs")
