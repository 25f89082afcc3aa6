"""Whether a patient with AF needs an anticoagulation review. The first rule that fits decides."""

from collections.abc import Iterator
from enum import Enum, StrEnum, auto

from msgspec import Struct

from cds_service.advice.assessment import Assessment
from cds_service.advice.guidelines import SIGNS
from cds_service.advice.model import Urgency
from cds_service.advice.scope import not_a_living_adult
from cds_service.advice.stroke_prevention.risk import (
    UNSURE_VALVES,
    Standing,
    Tier,
    standing_of,
)
from fhir_mapping.chart import Chart
from fhir_mapping.facts.model import Fact, Medicine
from fhir_mapping.needs import searches_for
from fhir_mapping.predictors.events import happened_after
from fhir_mapping.predictors.model import cut_short
from fhir_mapping.predictors.person import ADULT
from fhir_mapping.searches import MEDICINES_AND_SUPPLIES

BLEEDING_HAZARDS = (
    "undated_intracranial_bleed",
    "intracranial_haemorrhage",
    "recent_bleed",
    "very_low_haemoglobin",
    "very_low_platelets",
    "decompensated_cirrhosis",
    "varices",
    "amyloid_angiopathy",
    "inherited_bleeding_disorder",
    "undated_bleed",
)
"""Most pressing first. The bleeding scores understate the risk with each of them."""
HAZARDS = (*BLEEDING_HAZARDS, "recent_stroke", "undated_stroke")
"""With any of these, starting an anticoagulant now could do harm."""
_ENDED_BY_A_STROKE = ("laa_percutaneous", "anticoagulation_declined")
_COULD_HOLD_BACK_A_REVIEW = (
    "treatment_elsewhere",
    "palliative_care",
    *_ENDED_BY_A_STROKE,
    *HAZARDS,
    "on_dialysis",
    "af_only_after_surgery",
)
PREDICTORS = (
    *("deceased", "age", "female", "atrial_fibrillation", "anticoagulant"),
    *("stroke_tia_or_embolism", "recent_embolism", *UNSURE_VALVES, *SIGNS.values()),
    *_COULD_HOLD_BACK_A_REVIEW,
)


class Outcome(StrEnum):
    NOT_APPLICABLE = "not-applicable"
    TREATED = "treated"
    EXCEPTION = "exception"
    LOW_RISK = "low-risk"
    VERIFY_RECORD = "verify-record"
    CONSIDER_REVIEW = "consider-review"
    RECOMMEND_REVIEW = "recommend-review"


REVIEWS = (Outcome.RECOMMEND_REVIEW, Outcome.CONSIDER_REVIEW)
"""The outcomes for an untreated patient who is due a review."""


class Ground(Enum):
    """The kinds of reason for a decision. `wording.py` has the words for each."""

    NOT_A_LIVING_ADULT = auto()
    NO_AF = auto()
    AF_ONLY_POSSIBLE = auto()
    DIAGNOSES_UNREAD = auto()
    PATIENT_UNREAD = auto()
    PERHAPS_A_CHILD = auto()
    ANTICOAGULATED = auto()
    EXCEPTION = auto()
    BELOW_THRESHOLD = auto()
    ENTRY_IN_DOUBT = auto()
    MEDICINES_UNREAD = auto()
    ON_HOLD = auto()
    TREATED_ELSEWHERE = auto()
    EXCEPTION_IN_DOUBT = auto()
    VALVE_UNSURE = auto()
    RISK_UNSURE = auto()
    REASON_MAY_BE_UNREAD = auto()
    FACTOR_POSSIBLE = auto()
    HAZARD = auto()
    ON_DIALYSIS = auto()
    RECENT_EMBOLISM = auto()
    ONLY_AFTER_SURGERY = auto()


class Reason(Struct, frozen=True):
    ground: Ground
    evidence: tuple[Fact, ...] = ()
    predictor: str = ""
    """The predictor that it is about, where the ground covers several."""
    unread: frozenset[str] = frozenset()


class Decision(Struct, frozen=True):
    outcome: Outcome
    reasons: tuple[Reason, ...] = ()
    """Most pressing first. A plain review has none but the score."""
    indicator: Urgency = None
    scope_unknown: bool = False


def outside_scope(chart: Chart) -> Reason | None:
    if not_a_living_adult(chart):
        return Reason(Ground.NOT_A_LIVING_ADULT)
    fibrillation = chart["atrial_fibrillation"]
    if fibrillation.value is not False:
        return None
    if fibrillation.set_aside:
        return Reason(Ground.AF_ONLY_POSSIBLE, fibrillation.set_aside)
    return Reason(Ground.NO_AF)


def decide(assessment: Assessment) -> Decision:
    chart = assessment.chart
    treated = chart["anticoagulant"]
    if reason := outside_scope(chart):
        return Decision(Outcome.NOT_APPLICABLE, (reason,))
    if reason := _scope_in_doubt(chart):
        shown: Urgency = None if treated.value else "info"
        return Decision(Outcome.VERIFY_RECORD, (reason,), shown, scope_unknown=True)
    if treated.value:
        return Decision(Outcome.TREATED, (Reason(Ground.ANTICOAGULATED, treated.evidence),))

    exception = _exception(chart)
    if exception and _exception_is_sure(chart, exception):
        return Decision(Outcome.EXCEPTION, (exception,))
    risk = standing_of(assessment)
    assert risk
    if risk.highest is Tier.LOW and not any(chart[name].value for name in UNSURE_VALVES):
        return Decision(Outcome.LOW_RISK, (Reason(Ground.BELOW_THRESHOLD),))

    # An unread list of medicines may hold the warfarin that the valve needs.
    valve_unprotected = chart["mechanical_valve"].value and chart.is_complete(
        MEDICINES_AND_SUPPLIES
    )
    muted: Urgency = "warning" if valve_unprotected else "info"
    cautions, urgent = tuple(_cautions(assessment, risk)), tuple(_reasons_for_haste(chart))
    doubts = (*_treatment_doubts(chart, exception), *_risk_doubts(chart, risk, bool(cautions)))
    if doubts := doubts or tuple(_unread_reasons(chart)):
        return Decision(Outcome.VERIFY_RECORD, doubts + cautions + urgent, muted)
    if cautions:
        return Decision(Outcome.CONSIDER_REVIEW, cautions + urgent, muted)
    if risk.lowest is Tier.CONSIDER:
        return Decision(Outcome.CONSIDER_REVIEW, urgent, "info")
    return Decision(Outcome.RECOMMEND_REVIEW, urgent, "warning")


def _scope_in_doubt(chart: Chart) -> Reason | None:
    if chart["atrial_fibrillation"].value is None:
        return Reason(Ground.DIAGNOSES_UNREAD)
    if chart["deceased"].value is None:
        return Reason(Ground.PATIENT_UNREAD)
    if min(chart["age"].options, default=ADULT) < ADULT:
        return Reason(Ground.PERHAPS_A_CHILD)
    return None


def _exception(chart: Chart) -> Reason | None:
    """Returns a recorded reason not to anticoagulate. No reason holds with a mechanical valve."""
    if chart["mechanical_valve"].value:
        return None
    if chart["palliative_care"].value:
        return Reason(Ground.EXCEPTION, chart["palliative_care"].evidence, "palliative_care")
    events = chart["stroke"].evidence + chart["systemic_embolism"].evidence
    for name in _ENDED_BY_A_STROKE:
        if chart[name].value:
            evidence = chart[name].evidence
            since = max(filter(None, map(chart.last_noted, evidence)), default=None)
            if not happened_after(events, since):
                return Reason(Ground.EXCEPTION, evidence, name)
    return None


def _exception_is_sure(chart: Chart, exception: Reason) -> bool:
    """An unread source could hold a mechanical valve, and an undated stroke could be later."""
    if exception.predictor in _ENDED_BY_A_STROKE and chart["undated_stroke"].value:
        return False
    return chart["mechanical_valve"].value is False and chart["stroke"].value is not None


def _cautions(assessment: Assessment, risk: Standing) -> Iterator[Reason]:
    """Yields what makes the decision less plain, most pressing first, citing each entry once."""
    chart = assessment.chart
    cited: set[Fact] = set()
    for name in HAZARDS:
        evidence = tuple(fact for fact in chart[name].evidence if fact not in cited)
        entered_by_hand = not chart[name].evidence
        if chart[name].value and (evidence or entered_by_hand):
            cited.update(evidence[:1])
            yield Reason(Ground.HAZARD, evidence, name)
    weak_on_dialysis = assessment.guideline.only_considers_on_dialysis and not risk.overriding
    if weak_on_dialysis and chart["on_dialysis"].value:
        yield Reason(Ground.ON_DIALYSIS, chart["on_dialysis"].evidence)
    if chart["af_only_after_surgery"].value:
        yield Reason(Ground.ONLY_AFTER_SURGERY, chart["af_only_after_surgery"].evidence)


def _reasons_for_haste(chart: Chart) -> Iterator[Reason]:
    """Unlike a fresh stroke, an embolism outside the brain is no reason to wait."""
    if (embolism := chart["recent_embolism"]).value:
        yield Reason(Ground.RECENT_EMBOLISM, embolism.evidence, "recent_embolism")


def _treatment_doubts(chart: Chart, exception: Reason | None) -> Iterator[Reason]:
    """Yields the reasons why the patient may be treated already, or rightly untreated."""
    if chart["anticoagulant"].value is None:
        for medicine in chart["anticoagulant"].evidence[:3]:
            yield Reason(Ground.ENTRY_IN_DOUBT, (medicine,))
        if not chart.is_complete(MEDICINES_AND_SUPPLIES):
            yield Reason(Ground.MEDICINES_UNREAD)
    if chart["treatment_elsewhere"].value:
        signs = chart["treatment_elsewhere"].evidence
        if holds := tuple(s for s in signs if isinstance(s, Medicine) and s.status == "held"):
            cause = next((name for name in HAZARDS if chart[name].value), "")
            yield Reason(Ground.ON_HOLD, holds, cause)
        else:
            yield Reason(Ground.TREATED_ELSEWHERE, signs)
    if exception:
        yield Reason(Ground.EXCEPTION_IN_DOUBT, exception.evidence, exception.predictor)


def _risk_doubts(chart: Chart, risk: Standing, cautious: bool) -> Iterator[Reason]:
    """Yields the reasons why the risk may be higher than it seems."""
    for name in UNSURE_VALVES:
        if risk.lowest is Tier.LOW and chart[name].value:
            yield Reason(Ground.VALVE_UNSURE, chart[name].evidence, name)
    # With a caution, "consider" and "recommend" come to the same advice.
    same_advice = risk.lowest is risk.highest or (cautious and risk.lowest is Tier.CONSIDER)
    if same_advice:
        return
    for factor in risk.possible:
        yield Reason(Ground.FACTOR_POSSIBLE, chart[SIGNS[factor]].evidence, factor)
    if not risk.possible:
        yield Reason(Ground.RISK_UNSURE)


def _unread_reasons(chart: Chart) -> Iterator[Reason]:
    """A failed search must not make the advice firmer, by hiding a reason to hold back."""
    unknown = [name for name in _COULD_HOLD_BACK_A_REVIEW if chart[name].value is None]
    if unknown and (unread := cut_short(chart, searches_for(unknown))):
        yield Reason(Ground.REASON_MAY_BE_UNREAD, unread=unread)
