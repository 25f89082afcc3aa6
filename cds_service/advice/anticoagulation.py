"""Whether a patient with AF needs an anticoagulation review. The first rule that fits decides."""

from collections.abc import Iterator
from typing import NamedTuple

from cds_service.advice.guidelines import Guideline
from cds_service.advice.model import Advice, Outcome
from cds_service.advice.scoring import Results
from cds_service.advice.stroke_risk import UNSURE_VALVES, Standing, Tier, standing
from cds_service.advice.wording import cited, cited_first, named, result_text
from fhir_mapping.chart import Chart
from fhir_mapping.drugs import UNIDENTIFIED
from fhir_mapping.facts.model import Fact, Medicine
from fhir_mapping.predictors import PREDICTORS
from fhir_mapping.predictors.events import happened_after
from fhir_mapping.predictors.person import ADULT
from fhir_mapping.searches import MEDICINES, listed
from scores.catalogue import BY_ID

_FOR_A_SPECIALIST = {
    "intracranial_haemorrhage": "intracranial haemorrhage",
    "recent_bleed": "recent major bleed",
    "recent_stroke": "stroke within 14 days",
}

READS = (
    *("deceased", "age", "female", "atrial_fibrillation", "anticoagulant", "treatment_elsewhere"),
    *("palliative_care", "laa_percutaneous", "anticoagulation_declined", "stroke_tia_or_embolism"),
    *("af_only_after_surgery", *UNSURE_VALVES, *_FOR_A_SPECIALIST),
)


class _Point(NamedTuple):
    """Something that a card must say: as the end of its headline, and in full."""

    headline: str
    reason: str


def not_a_living_adult(chart: Chart) -> str | None:
    if chart["deceased"].value:
        return "The patient has died."
    age = chart["age"]
    return "Under 18." if max(age.options or (age.value,)) < ADULT else None


def out_of_scope(chart: Chart) -> str | None:
    if reason := not_a_living_adult(chart):
        return reason
    fibrillation = chart["atrial_fibrillation"]
    if fibrillation.value is not False:
        return None
    if fibrillation.set_aside:
        return f"AF is only a possible diagnosis: {cited_first(fibrillation.set_aside)}."
    return "No atrial fibrillation or flutter on record."


def advise(results: Results, guideline: Guideline) -> Advice:
    chart = results.chart
    if reason := out_of_scope(chart):
        return Advice(Outcome.NOT_APPLICABLE, (reason,))
    if doubt := _scope_doubt(chart):
        headline = (
            "Could not tell whether this patient needs stroke prevention for AF: check the record"
        )
        shown = None if chart["anticoagulant"].value else "info"
        return Advice(Outcome.VERIFY_RECORD, (doubt,), headline, shown, scope_unknown=True)
    if chart["anticoagulant"].value:
        taken = cited_first(chart["anticoagulant"].evidence, 2)
        return Advice(Outcome.TREATED, (f"On an anticoagulant: {taken}.",))

    exception = _exception(chart)
    if exception and _exception_is_sure(chart):
        return Advice(Outcome.EXCEPTION, (exception,))
    risk = standing(results, guideline)
    why = _why(results, risk)
    if risk.highest is Tier.LOW and not any(chart[name].value for name in UNSURE_VALVES):
        return Advice(Outcome.LOW_RISK, (f"{why} is below the threshold.",))

    muted = "warning" if chart["mechanical_valve"].value else "info"
    cautions = [*_cautions(chart)]
    checks = [*_treatment_checks(chart, exception), *_risk_checks(chart, risk, bool(cautions))]
    if checks:
        reasons = tuple(dict.fromkeys(point.reason for point in checks + cautions))
        return Advice(Outcome.VERIFY_RECORD, reasons, f"AF, {why}, {checks[0].headline}", muted)

    none = _none_found(chart)
    reasons = (f"AF, {why}, and {none}.", *(point.reason for point in cautions))
    if cautions:
        return Advice(Outcome.CONSIDER_REVIEW, reasons, f"AF, {why}, {cautions[0].headline}", muted)
    if risk.lowest is Tier.CONSIDER:
        headline = f"AF, {why}, {none}: consider an anticoagulation review"
        return Advice(Outcome.CONSIDER_REVIEW, reasons, headline, "info")
    headline = f"AF, {why}, {none}: review anticoagulation"
    return Advice(Outcome.RECOMMEND_REVIEW, reasons, headline, "warning")


def _none_found(chart: Chart) -> str:
    entered = "anticoagulant" in chart.edits
    return "no anticoagulant, as entered" if entered else "no anticoagulant found in this record"


def _scope_doubt(chart: Chart) -> str | None:
    if chart["atrial_fibrillation"].value is None:
        return "No AF was found, but the diagnoses could not all be read."
    if chart["deceased"].value is None:
        return "The patient's details could not be read."
    if min(chart["age"].options, default=ADULT) < ADULT:
        return "The birth date does not show whether the patient is 18 yet."
    return None


def _why(results: Results, risk: Standing) -> str:
    """The ground for the advice, in a few words of our own."""
    if risk.overriding:
        return named(risk.overriding[0])
    score = BY_ID[risk.guideline.score]
    horizon = f"{score.horizon_years}-year " if score.unit == "%" else ""
    return f"{horizon}{score.name} {result_text(score, results[score.id], with_range=False)}"


def _exception(chart: Chart) -> str | None:
    if chart["mechanical_valve"].value:
        return None
    if chart["palliative_care"].value:
        return f"Palliative care: {cited_first(chart['palliative_care'].evidence)}."
    events = chart["stroke"].evidence + chart["systemic_embolism"].evidence
    for name in ("laa_percutaneous", "anticoagulation_declined"):
        if chart[name].value:
            evidence = chart[name].evidence
            since = max(filter(None, map(chart.last_noted, evidence)), default=None)
            if not happened_after(events, since):
                return f"{PREDICTORS[name].label}: {cited_first(evidence)}."
    return None


def _exception_is_sure(chart: Chart) -> bool:
    """An unread source could hold a mechanical valve or a later stroke."""
    return chart["mechanical_valve"].value is False and chart["stroke"].value is not None


def _cautions(chart: Chart) -> Iterator[_Point]:
    """What makes the decision less plain, most pressing first."""
    said: set[Fact] = set()
    none = _none_found(chart)
    for name, words in _FOR_A_SPECIALIST.items():
        evidence = [fact for fact in chart[name].evidence if fact not in said]
        if evidence or (chart[name].value and not chart[name].evidence):
            said.update(evidence[:1])
            yield _Point(
                f"{words}, {none}: ask a specialist if and when to treat",
                f"{PREDICTORS[name].label}: {cited_first(evidence)}.",
            )
    if chart["af_only_after_surgery"].value:
        surgery = cited_first(chart["af_only_after_surgery"].evidence)
        yield _Point(
            f"{none}: review now, as the valve needs one even if the AF has settled"
            if chart["mechanical_valve"].value
            else f"seen only after heart surgery, {none}: confirm whether AF recurred",
            f"AF was recorded only within 30 days after heart surgery: {surgery}.",
        )


def _treatment_checks(chart: Chart, exception: str | None) -> Iterator[_Point]:
    """Why the patient may be treated already, or rightly untreated."""
    if chart["anticoagulant"].value is None:
        headline = "treatment unknown: check whether an anticoagulant is being taken"
        for medicine in chart["anticoagulant"].evidence[:3]:
            yield _Point(headline, treatment_doubt(medicine))
        if not chart.is_complete(MEDICINES):
            yield _Point(headline, "Treatment is unknown: the medicines could not all be read.")
    if chart["treatment_elsewhere"].value:
        signs = chart["treatment_elsewhere"].evidence
        if holds := [s for s in signs if isinstance(s, Medicine) and s.status == "held"]:
            cause = next((w for name, w in _FOR_A_SPECIALIST.items() if chart[name].value), None)
            yield _Point(
                f"{cause}, anticoagulant on hold: ask a specialist if and when to restart it"
                if cause
                else "anticoagulant on hold: check whether and when to restart it",
                f"On hold: {cited_first(holds, 2)}.",
            )
        else:
            yield _Point(
                "signs of anticoagulation but no current order: check whether it is being taken",
                f"Perhaps treated elsewhere: {cited_first(signs, 3)}.",
            )
    if exception:
        yield _Point(
            "a reason not to anticoagulate in an incomplete record: check that it still holds",
            f"{exception} A mechanical valve or a later stroke could not be ruled out.",
        )


def _risk_checks(chart: Chart, risk: Standing, cautious: bool) -> Iterator[_Point]:
    """Why the risk may be higher than it seems."""
    for name, headline in UNSURE_VALVES.items():
        if risk.lowest is Tier.LOW and chart[name].value:
            yield _Point(
                headline,
                f"{PREDICTORS[name].label}: {cited_first(chart[name].evidence)}. A mechanical "
                "valve or significant mitral stenosis needs anticoagulation at any score.",
            )
    # With a caution, "consider" and "recommend" come to the same advice.
    if risk.lowest is not risk.highest and not (cautious and risk.lowest is Tier.CONSIDER):
        unknown = [
            w for name, w in (("age", "age"), ("female", "sex")) if chart[name].value is None
        ]
        causes = [f"the record does not settle the patient's {listed(unknown)}"] if unknown else []
        if chart.record.incomplete or not causes:
            causes.append("part of the record could not be read")
        yield _Point(
            "stroke risk uncertain from this record: check the risk factors",
            f"The advice could change: {listed(causes)}.",
        )


def treatment_doubt(medicine: Fact) -> str:
    """Why this entry leaves it unknown whether the patient is anticoagulated."""
    if UNIDENTIFIED in medicine.concepts:
        return f"Not identified, so may be an anticoagulant: {cited(medicine)}."
    if isinstance(medicine, Medicine) and medicine.status == "unknown":
        return f"May or may not still be taken: {cited(medicine)}."
    return f"May or may not be a treatment dose: {cited(medicine)}."
