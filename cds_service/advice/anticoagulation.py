"""Whether a patient with AF needs an anticoagulation review. The first rule that fits decides."""

from cds_service.advice.guidelines import Guideline
from cds_service.advice.model import Advice, Outcome
from cds_service.advice.scoring import Results
from cds_service.advice.stroke_risk import Standing, Tier, standing
from cds_service.advice.wording import cited, cited_first, named, result_text
from fhir_mapping.chart import Chart
from fhir_mapping.drugs import HEPARINS, UNIDENTIFIED
from fhir_mapping.facts.model import Fact
from fhir_mapping.predictors import PREDICTORS
from fhir_mapping.predictors.events import happened_after
from fhir_mapping.predictors.person import ADULT
from fhir_mapping.searches import MEDICINES
from scores.catalogue import BY_ID

NONE_FOUND = "no anticoagulant found in this record"

_UNSURE_VALVES = ("valve_of_unknown_type", "mitral_stenosis")
_FOR_A_SPECIALIST = {
    "intracranial_haemorrhage": "intracranial haemorrhage",
    "recent_bleed": "recent major bleed",
    "recent_stroke": "stroke within 14 days",
}

READS = (
    *("deceased", "age", "female", "atrial_fibrillation", "anticoagulant", "treatment_elsewhere"),
    *("palliative_care", "laa_percutaneous", "anticoagulation_declined", "stroke_tia_or_embolism"),
    *("af_only_after_surgery", *_UNSURE_VALVES, *_FOR_A_SPECIALIST),
)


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
        return Advice(
            Outcome.TREATED, (f"Taking {cited_first(chart['anticoagulant'].evidence, 2)}.",)
        )

    exception = _exception(chart)
    if exception and _exception_is_sure(chart):
        return Advice(Outcome.EXCEPTION, (exception,))
    risk = standing(results, guideline)
    why = _why(results, risk)
    if risk.highest is Tier.LOW and not any(chart[name].value for name in _UNSURE_VALVES):
        return Advice(Outcome.LOW_RISK, (f"{_capital(why)}, which is below the threshold.",))

    valve = chart["mechanical_valve"].value
    caution = _caution(chart)
    if checks := _to_check(chart, risk, exception, caution is not None):
        headline = f"AF, {why}: {checks[0][0]}"
        reasons = tuple(reason for _, reason in checks)
        return Advice(Outcome.VERIFY_RECORD, reasons, headline, "warning" if valve else "info")

    reasons = (f"AF with {why}, and {NONE_FOUND}.",)
    if caution:
        headline = f"AF, {why}, {caution[0]}"
        reasons = (*reasons, caution[1])
        return Advice(Outcome.CONSIDER_REVIEW, reasons, headline, "warning" if valve else "info")
    if risk.lowest is Tier.CONSIDER:
        headline = f"AF, {why}, {NONE_FOUND}: consider an anticoagulation review"
        return Advice(Outcome.CONSIDER_REVIEW, reasons, headline, "info")
    headline = f"AF, {why}, {NONE_FOUND}: review anticoagulation"
    return Advice(Outcome.RECOMMEND_REVIEW, reasons, headline, "warning")


def _capital(text: str) -> str:
    return text[0].upper() + text[1:]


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
    return f"{score.name} {result_text(score, results[score.id], with_range=False)}"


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


def _caution(chart: Chart) -> tuple[str, str] | None:
    """What makes the decision less plain: the end of a headline, and a reason."""
    for name, words in _FOR_A_SPECIALIST.items():
        if chart[name].value:
            return (
                f"{words}, no anticoagulant found: ask a specialist whether and when to treat",
                f"{PREDICTORS[name].label}: {cited_first(chart[name].evidence)}. Whether and when "
                "to anticoagulate is a specialist's decision.",
            )
    if chart["af_only_after_surgery"].value:
        return (
            "recorded only just after heart surgery: confirm whether it recurred",
            f"AF was recorded only within 30 days after "
            f"{cited_first(chart['af_only_after_surgery'].evidence)}. Confirm whether it recurred.",
        )
    return None


def _to_check(
    chart: Chart, risk: Standing, exception: str | None, cautious: bool
) -> list[tuple[str, str]]:
    """What stops the advice from being given: each as the end of a headline, and a reason."""
    checks = []
    unsure = "could not confirm whether anticoagulated. Check the medicines"
    if chart["anticoagulant"].value is None:
        checks += [(unsure, _treatment_doubt(f)) for f in chart["anticoagulant"].evidence[:3]]
        if not chart.is_complete(MEDICINES):
            checks.append((unsure, "The medicines could not all be read, so treatment is unknown."))
    if chart["treatment_elsewhere"].value:
        signs = cited_first(chart["treatment_elsewhere"].evidence, 3)
        checks.append(
            (
                "signs of anticoagulation but no current order. Check whether it is being taken",
                f"Signs of anticoagulation, perhaps prescribed elsewhere or paused: {signs}.",
            )
        )
    if exception:
        checks.append(
            (
                "an exception is recorded, but the record is incomplete. Check that it holds",
                f"{exception} The record could not all be read to confirm that this still holds.",
            )
        )
    valves = [name for name in _UNSURE_VALVES if chart[name].value]
    if risk.lowest is Tier.LOW and valves:
        checks.append(
            (
                "and valve disease of unstated type or severity. Check which it is",
                f"{cited_first(chart[valves[0]].evidence)}: a mechanical valve or significant "
                "mitral stenosis would need anticoagulation at any score.",
            )
        )
    # With a caution, "consider" and "recommend" come to the same advice.
    if risk.lowest is not risk.highest and not (cautious and risk.lowest is Tier.CONSIDER):
        missing = [
            word for name, word in (("age", "age"), ("female", "sex")) if chart[name].value is None
        ]
        what = (
            f"The patient's {' and '.join(missing)} could not be established"
            if missing
            else "Part of the record could not be read"
        )
        checks.append(
            (
                "stroke risk is uncertain from this record. Check the risk factors",
                f"{what}, and that could change the advice.",
            )
        )
    return checks


def _treatment_doubt(medicine: Fact) -> str:
    if UNIDENTIFIED in medicine.concepts:
        return (
            f"A medicine could not be identified, and may be an anticoagulant: {cited(medicine)}."
        )
    if not medicine.concepts.isdisjoint(HEPARINS) and "unknown" not in (medicine.note or ""):
        return f"{cited(medicine)}: could not tell whether this is a treatment dose."
    return f"{cited(medicine)}: the record does not say whether it is still taken."
