"""Whether to look for undiagnosed COPD. The first rule that fits decides."""

from dataclasses import dataclass, replace
from enum import Enum, StrEnum, auto

from cds_service.advice.assessment import Assessment
from cds_service.advice.model import Urgency
from cds_service.advice.scoring import Results, predictors_of
from fhir_mapping.chart import Chart
from fhir_mapping.facts.model import Fact
from fhir_mapping.needs import searches_for
from fhir_mapping.predictors.events import COPD_LOOK_BACK_MONTHS
from fhir_mapping.timeline import is_since
from scores.catalogue import BY_ID
from scores.model import Status

SCORE = BY_ID["targetcopd"]
OBSTRUCTION_UNDER_PERCENT = 70
PREDICTORS = (
    "deceased",
    "palliative_care",
    "asthma",
    "fev1_fvc",
    "after_bronchodilator",
    "spirometry_done",
)
_LOW_RISK_RESTS_ON = searches_for([*predictors_of(SCORE), "fev1_fvc"])


class Outcome(StrEnum):
    NOT_APPLICABLE = "not-applicable"
    OBSTRUCTION_UNDIAGNOSED = "obstruction-undiagnosed"
    RECENTLY_TESTED = "recently-tested"
    CASE_FIND = "case-find"
    VERIFY_RECORD = "verify-record"
    LOW_RISK = "low-risk"


class Ground(Enum):
    """The kinds of reason for a decision. `wording.py` has the words for each."""

    DIED = auto()
    OUTSIDE_THE_SCORE = auto()
    PALLIATIVE_CARE = auto()
    OBSTRUCTION_CONFIRMED = auto()
    OBSTRUCTION_UNCONFIRMED = auto()
    RECENT_TEST = auto()
    RECENT_TEST_UNREAD = auto()
    OVER_CUT_POINT = auto()
    UNDER_CUT_POINT = auto()
    SPANS_CUT_POINT = auto()
    UNDER_BUT_UNREAD = auto()


@dataclass(frozen=True)
class Decision:
    outcome: Outcome
    ground: Ground
    evidence: tuple[Fact, ...] = ()
    indicator: Urgency = None
    scope_unknown: bool = False


def outside_scope(results: Results) -> Decision | None:
    chart = results.chart
    if chart["deceased"].value:
        return Decision(Outcome.NOT_APPLICABLE, Ground.DIED)
    if results[SCORE.id].status is Status.NOT_APPLICABLE:
        return Decision(Outcome.NOT_APPLICABLE, Ground.OUTSIDE_THE_SCORE)
    if (palliative := chart["palliative_care"]).value:
        return Decision(Outcome.NOT_APPLICABLE, Ground.PALLIATIVE_CARE, palliative.evidence)
    return None


def decide(assessment: Assessment) -> Decision:
    chart, results = assessment.chart, assessment.scores
    if outside := outside_scope(results):
        return outside
    cut_point = assessment.site.copd_cut_point
    decision = _obstruction(chart) or _recent_test(chart) or _by_risk(results, cut_point)
    if not results[SCORE.id].reason or decision.outcome is Outcome.RECENTLY_TESTED:
        return decision
    # The patient may be outside the ages, or have COPD already. Say so only if a card was due.
    shown: Urgency = "info" if decision.indicator else None
    return replace(decision, outcome=Outcome.VERIFY_RECORD, indicator=shown, scope_unknown=True)


def _obstruction(chart: Chart) -> Decision | None:
    ratio = chart["fev1_fvc"]
    if ratio.value is None or max(ratio.options or (ratio.value,)) >= OBSTRUCTION_UNDER_PERCENT:
        return None
    smoking = chart["smoking_status"]
    if chart["asthma"].value and smoking.value == "never" and not smoking.options:
        return None
    outcome = Outcome.OBSTRUCTION_UNDIAGNOSED
    if chart["after_bronchodilator"].value:
        return Decision(outcome, Ground.OBSTRUCTION_CONFIRMED, ratio.evidence, "warning")
    return Decision(outcome, Ground.OBSTRUCTION_UNCONFIRMED, ratio.evidence, "info")


def _recent_test(chart: Chart) -> Decision | None:
    since = chart.months_ago(COPD_LOOK_BACK_MONTHS)
    results = tuple(fact for fact in chart["fev1_fvc"].evidence if is_since(fact.when, since))
    if not (results or chart["spirometry_done"].value):
        return None
    tests = results or chart["spirometry_done"].evidence
    if chart.is_complete(frozenset({"lungs"})):
        return Decision(Outcome.RECENTLY_TESTED, Ground.RECENT_TEST, tests)
    return Decision(Outcome.VERIFY_RECORD, Ground.RECENT_TEST_UNREAD, tests)


def _by_risk(results: Results, cut_point: float) -> Decision:
    chart, result = results.chart, results[SCORE.id]
    assert result.ends is not None
    if result.ends[0] >= cut_point:
        return Decision(Outcome.CASE_FIND, Ground.OVER_CUT_POINT, indicator="info")
    under = (result.range or result.ends)[1] < cut_point
    if under and chart.is_complete(_LOW_RISK_RESTS_ON):
        return Decision(Outcome.LOW_RISK, Ground.UNDER_CUT_POINT)
    salbutamol = chart["salbutamol_prescriptions"]
    has_signs = chart["dyspnoea"].value or salbutamol.value or salbutamol.evidence
    ground = Ground.UNDER_BUT_UNREAD if under else Ground.SPANS_CUT_POINT
    return Decision(Outcome.VERIFY_RECORD, ground, indicator="info" if has_signs else None)
