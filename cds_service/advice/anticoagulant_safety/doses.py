"""Rules on a DOAC's amount, frequency and phase, against each regimen that the record allows."""

from collections.abc import Iterator, Mapping
from typing import Any

from cds_service.advice.anticoagulant_safety.clearance import clearance_text
from cds_service.advice.anticoagulant_safety.indications import indications_of
from cds_service.advice.anticoagulant_safety.label import Fit, Labels, label
from cds_service.advice.anticoagulant_safety.labels.criteria import BLEEDING_RISK
from cds_service.advice.anticoagulant_safety.labels.model import Phase, Regimen
from cds_service.advice.anticoagulant_safety.labels.reading import Allowed
from cds_service.advice.anticoagulant_safety.restrictions import unsettled
from cds_service.advice.anticoagulant_safety.sources import LABEL_TABLES
from cds_service.advice.anticoagulant_safety.treatments import EACH_DOAC, Treatment, ruled_out
from cds_service.advice.rule import (
    INFO,
    LIST,
    PASSED,
    WARNING,
    Message,
    Verdict,
    found,
    not_applicable,
    not_checked,
    rule,
)
from fhir_mapping.chart import Chart
from fhir_mapping.facts.model import Medicine
from fhir_mapping.searches import listed

_MET = {True: "Met", False: "Not met", None: "Not known"}
_RULED_OUT = not_applicable("The label rules the drug out.")
_NO_DOSE = not_checked("The dose could not be read from the order.")


def _why(chart: Chart, figures: Mapping[str, Any]) -> Iterator[str]:
    labels: Labels = figures["label"]
    regimen: Regimen = figures["regimen"]
    yield clearance_text(labels.clearance)
    dose, usual = regimen.dose.text, labels.of(figures["treatment"]).usual
    if regimen.days and usual:
        dose += f" for {regimen.days} days, then {usual.regimen.dose.text}"
    elif regimen.reduced:
        dose += f". Grounds for {regimen.reduced.text}: {regimen.reduced_with.text}"
    yield f"{labels.region.upper()} label, for {regimen.indication}: {dose}."
    yield from _criteria(labels, figures["treatment"], regimen)
    if not indications_of(chart, figures["treatment"]):
        yield "No indication is on record, so every licensed regimen was allowed for."


def _by_indication(chart: Chart, figures: Mapping[str, Any]) -> Iterator[str]:
    labels: Labels = figures["label"]
    yield clearance_text(labels.clearance)
    doses: dict[str, dict[str, None]] = {}
    for each in labels.of(figures["treatment"]).allowed:
        if each.regimen.phase is Phase.USUAL:
            doses.setdefault(each.regimen.indication, {})[each.dose.text] = None
    uses = "; ".join(f"{listed(texts, 'or')} for {use}" for use, texts in doses.items())
    yield f"No indication is on record. The {labels.region.upper()} label gives {uses}."


def _criteria(labels: Labels, treatment: Treatment, regimen: Regimen) -> Iterator[str]:
    required = [*regimen.reduced_with.singly()] if regimen.reduced else []
    optional = [
        criterion
        for row in labels.of(treatment).regimens
        if row.is_optional and row.indication is regimen.indication
        for criterion in row.optional_with.singly()
    ]
    groups: dict[bool | None, list[str]] = {met: [] for met in _MET}
    for criterion in required + optional:
        met = criterion.met(labels.patient)
        # The label's "another bleeding risk" is open-ended, so no record can rule it out.
        met = met or None if criterion is BLEEDING_RISK else met
        groups[met].append(criterion.text + " (optional)" * (criterion in optional))
    return (f"{_MET[met]}: {'; '.join(texts)}." for met, texts in groups.items() if texts)


def _just_the_clearance(chart: Chart, figures: Mapping[str, Any]) -> list[str]:
    return [clearance_text(figures["label"].clearance)]


_TOO_LOW = Message("{Subject} {dose} is below the label's {expected}: review the dose", _why)
_WRONG = {
    Fit.TOO_HIGH: Message(
        "{Subject} {dose} is above the label's {expected}: review the dose", _why
    ),
    Fit.TOO_LOW: _TOO_LOW,
    Fit.LOADING_OVERDUE: Message(
        "{Subject} {dose} is a loading dose that should have ended: the label's is now {expected}",
        _why,
    ),
    Fit.LESS_THAN_DAILY: _TOO_LOW,
    Fit.WRONG_FREQUENCY: Message(
        "{Subject} {dose} is not a licensed schedule: the label's is {expected}", _why
    ),
}
# These name no dose, as the drug itself is in question.
_WRONG_AND_UNSUITABLE = Message(
    "{Subject} {dose} is not the label's dose either: settle the choice of drug first",
    _just_the_clearance,
)
_WRONG_AND_IN_DOUBT = Message(
    "{Subject} {dose} is not the label's dose, and the drug may not suit: check {missing}",
    _just_the_clearance,
)
# The nearest regimen may be for another illness, so none is singled out.
_WRONG_FOR_ANY_USE = Message(
    "{Subject} {dose} fits no regimen in its label: confirm the indication and the dose",
    _by_indication,
)
_DOSE_UNREAD = Message(
    "{Subject} dose not checked, as no one amount and frequency could be read: check it by hand",
    _just_the_clearance,
)
_DOSE_UNSETTLED = Message(
    "{Subject} dose not checked, as there is no recent {missing}: check before relying on it",
    _just_the_clearance,
)

_BY_THE_LABEL: dict[str, Any] = {
    "about": EACH_DOAC,
    "inputs": (label, ruled_out),
    "chart": WARNING,
    "order": WARNING,
    "source": LABEL_TABLES,
}


@rule("dose-too-high", "Upper dose limit", **_BY_THE_LABEL)
def dose_too_high(treatment: Treatment, label: Labels, ruled_out: dict[str, str]) -> Verdict:
    """The dose is above every regimen that the record allows, or is a loading dose that is more
    than a week past its end."""
    return _if_it_is((Fit.TOO_HIGH, Fit.LOADING_OVERDUE), treatment, label, ruled_out)


@rule("dose-too-low", "Lower dose limit", **_BY_THE_LABEL)
def dose_too_low(treatment: Treatment, label: Labels, ruled_out: dict[str, str]) -> Verdict:
    """The dose is below the label's, and no reduction that the label or guideline names fits.
    That includes a dose every other day."""
    return _if_it_is((Fit.TOO_LOW, Fit.LESS_THAN_DAILY), treatment, label, ruled_out)


@rule("wrong-frequency", "Frequency", **_BY_THE_LABEL)
def wrong_frequency(treatment: Treatment, label: Labels, ruled_out: dict[str, str]) -> Verdict:
    """The daily total is licensed, and the schedule is not."""
    return _if_it_is((Fit.WRONG_FREQUENCY,), treatment, label, ruled_out)


@rule(
    "dose-not-checked",
    "Data for dosing",
    about=EACH_DOAC,
    inputs=(label,),
    chart=LIST,
    order=INFO,
    source=LABEL_TABLES,
    is_doubt=True,
)
def dose_not_checked(treatment: Treatment, label: Labels) -> Verdict:
    """The verdict on a DOAC turns on a dose, a weight or a creatinine that the record lacks."""
    fit, others = label.compare(treatment).fit, _drugs_that_matter(treatment, label)
    if fit is Fit.UNREAD:
        return found(_DOSE_UNREAD, evidence=others, also_about=others, label=label)
    if fit is Fit.RULED_OUT:
        return _RULED_OUT
    if fit is not Fit.UNSETTLED:
        return PASSED
    missing = listed(label.clearance.missing, "or")
    return found(_DOSE_UNSETTLED, evidence=others, also_about=others, missing=missing, label=label)


def _if_it_is(
    faults: tuple[Fit, ...], treatment: Treatment, label: Labels, ruled_out: dict[str, str]
) -> Verdict:
    """Returns a finding if the dose differs from the label in one of these ways."""
    comparison = label.compare(treatment)
    instead, dose = comparison.instead, treatment.dose
    if comparison.fit is Fit.RULED_OUT:
        return _RULED_OUT
    if comparison.fit is Fit.UNREAD:
        return _NO_DOSE
    if comparison.fit is Fit.UNSETTLED:
        return unsettled(label)
    if comparison.fit not in faults:
        return PASSED
    assert instead
    others = _drugs_that_matter(treatment, label)
    text = dose.text if dose else "less often than daily"
    is_usual_mistake = dose and dose in (instead.regimen.dose, instead.regimen.reduced)
    return found(
        _WRONG_AND_UNSUITABLE if treatment.drug in ruled_out else _message(treatment, label),
        evidence=others,
        also_about=others,
        # A move to any other dose than the label's full or reduced one ends a silence.
        changes=() if is_usual_mistake else (text,),
        dose=text,
        expected=_expected(instead, treatment, label),
        missing=listed(label.clearance.missing[:2]),
        regimen=instead.regimen,
        treatment=treatment,
        label=label,
    )


def _message(treatment: Treatment, label: Labels) -> Message:
    fit = label.compare(treatment).fit
    if label.of(treatment).unsettled and label.clearance.kidney_test:
        return _WRONG_AND_IN_DOUBT
    is_above_all = fit in (Fit.TOO_HIGH, Fit.LOADING_OVERDUE)
    if not is_above_all and not indications_of(label.chart, treatment):
        return _WRONG_FOR_ANY_USE
    return _WRONG[fit]


def _expected(instead: Allowed, treatment: Treatment, label: Labels) -> str:
    """Words the label's dose, with what it depends on."""
    regimen, reading, dose = instead.regimen, label.of(treatment), instead.dose.text
    if regimen.days:
        return f"{dose} for the first {regimen.days} days"
    criteria = regimen.reduced_with.singly() if instead.dose == regimen.reduced else ()
    if drugs := [c for c in criteria if c.drugs and c.met(label.patient)]:
        return f"{dose} with {label.named_in(drugs[0])}"
    if reading.unsettled:
        return f"{dose}, if the kidneys allow it"
    return f"{dose} for this patient" if instead == reading.usual else dose


def _drugs_that_matter(treatment: Treatment, label: Labels) -> tuple[Medicine, ...]:
    """Returns the entries for other drugs that lower the dose or may rule it out."""
    reading = label.of(treatment)
    reductions = (regimen.reduced_with for regimen in reading.regimens)
    return label.drugs_in(*reductions, *(row.when for row in reading.unsettled))
