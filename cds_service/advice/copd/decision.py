"""Whether to look for undiagnosed COPD. The first rule that fits decides."""

from enum import Enum, StrEnum, auto

from msgspec import Struct
from msgspec.structs import replace

from cds_service.advice.assessment import Assessment, once
from cds_service.advice.model import Urgency
from cds_service.advice.scoring import Results, predictors_of
from fhir_mapping.chart import Chart
from fhir_mapping.facts.model import Diagnosis, Fact
from fhir_mapping.needs import searches_for
from fhir_mapping.predictors.events import COPD_LOOK_BACK_MONTHS
from fhir_mapping.predictors.model import cut_short
from fhir_mapping.searches import ONLY, PROCEDURES
from fhir_mapping.timeline import is_since
from scores.catalogue import BY_ID
from scores.model import Status

SCORE = BY_ID["targetcopd"]
YOUNGEST = 35
"""Measured obstruction matters from this age. NICE NG115 suspects COPD from symptoms over it."""

_ROUTES = ("obstruction", "lama", "chest_symptoms", "asthma", "smoking_status")
PREDICTORS = (
    *("deceased", "palliative_care", "copd", *_ROUTES),
    *("fev1_fvc", "after_bronchodilator", "spirometry_done"),
)
_SILENCE_RESTS_ON = searches_for([*predictors_of(SCORE), *_ROUTES])
_SHOW_A_TEST = ONLY["lungs"] | PROCEDURES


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
    TOO_YOUNG = auto()
    DIAGNOSED = auto()
    PALLIATIVE_CARE = auto()
    OBSTRUCTION_CONFIRMED = auto()
    OBSTRUCTION_UNCONFIRMED = auto()
    OBSTRUCTION_CODED = auto()
    OBSTRUCTION_PARTLY_READ = auto()
    INHALER_WITHOUT_DIAGNOSIS = auto()
    RECENT_TEST = auto()
    RECENT_TEST_UNREAD = auto()
    TEST_MAY_BE_UNREAD = auto()
    SYMPTOMS = auto()
    SYMPTOMS_SMOKING_UNKNOWN = auto()
    OUTSIDE_THE_SCORE = auto()
    OUTSIDE_BUT_UNREAD = auto()
    OVER_CUT_POINT = auto()
    UNDER_CUT_POINT = auto()
    SPANS_CUT_POINT = auto()
    UNDER_BUT_UNREAD = auto()


BY_THE_SCORE = (
    Ground.OVER_CUT_POINT,
    Ground.UNDER_CUT_POINT,
    Ground.SPANS_CUT_POINT,
    Ground.UNDER_BUT_UNREAD,
)


class Decision(Struct, frozen=True):
    outcome: Outcome
    ground: Ground
    evidence: tuple[Fact, ...] = ()
    indicator: Urgency = None
    scope_unknown: bool = False


def outside_scope(chart: Chart) -> Decision | None:
    if chart["deceased"].value:
        return Decision(Outcome.NOT_APPLICABLE, Ground.DIED)
    if max(chart["age"].possibilities) < YOUNGEST:
        return Decision(Outcome.NOT_APPLICABLE, Ground.TOO_YOUNG)
    if chart["copd"].value:
        return Decision(Outcome.NOT_APPLICABLE, Ground.DIAGNOSED)
    if (palliative := chart["palliative_care"]).value:
        return Decision(Outcome.NOT_APPLICABLE, Ground.PALLIATIVE_CARE, palliative.evidence)
    return None


@once
def decide(assessment: Assessment) -> Decision:
    chart, results = assessment.chart, assessment.scores
    if outside := outside_scope(chart):
        return outside
    decision = (
        _obstruction(chart)
        or _inhaler(chart)
        or _recent_test(chart)
        or _by_symptoms_or_risk(results, assessment.site.copd_cut_point)
    )
    if decision.outcome is Outcome.CASE_FIND and cut_short(chart, _SHOW_A_TEST):
        decision = Decision(
            Outcome.VERIFY_RECORD, Ground.TEST_MAY_BE_UNREAD, decision.evidence, "info"
        )
    if decision.outcome is Outcome.RECENTLY_TESTED or not _scope_in_doubt(results, decision):
        return decision
    # The patient may be outside the ages, or have COPD already. Say so only if a card was due.
    shown: Urgency = "info" if decision.indicator else None
    return replace(decision, outcome=Outcome.VERIFY_RECORD, indicator=shown, scope_unknown=True)


def _scope_in_doubt(results: Results, decision: Decision) -> bool:
    if decision.ground in BY_THE_SCORE:
        return bool(results[SCORE.id].reason)
    chart = results.chart
    return chart["copd"].value is None or min(chart["age"].possibilities) < YOUNGEST


def _has_smoked(chart: Chart) -> bool | None:
    """Whether the patient has ever smoked, or None if the record does not say."""
    answers = {status != "never" for status in chart["smoking_status"].possibilities}
    return answers.pop() if len(answers) == 1 else None


def _obstruction(chart: Chart) -> Decision | None:
    """Decides on airflow obstruction, unless asthma explains it in somebody who never smoked."""
    found = chart["obstruction"]
    if not (found.value or found.evidence):
        return None
    if chart["asthma"].value and _has_smoked(chart) is False:
        return None
    if found.value is None:
        return Decision(
            Outcome.VERIFY_RECORD, Ground.OBSTRUCTION_PARTLY_READ, found.evidence, "info"
        )
    outcome = Outcome.OBSTRUCTION_UNDIAGNOSED
    if any(isinstance(fact, Diagnosis) for fact in found.evidence):
        return Decision(outcome, Ground.OBSTRUCTION_CODED, found.evidence, "info")
    if chart["after_bronchodilator"].value:
        return Decision(outcome, Ground.OBSTRUCTION_CONFIRMED, found.evidence, "warning")
    return Decision(outcome, Ground.OBSTRUCTION_UNCONFIRMED, found.evidence, "info")


def _inhaler(chart: Chart) -> Decision | None:
    if not (inhaler := chart["lama"]).value or chart["asthma"].value:
        return None
    return Decision(
        Outcome.VERIFY_RECORD, Ground.INHALER_WITHOUT_DIAGNOSIS, inhaler.evidence, "info"
    )


def _recent_test(chart: Chart) -> Decision | None:
    since = chart.months_ago(COPD_LOOK_BACK_MONTHS)
    results = tuple(fact for fact in chart["fev1_fvc"].evidence if is_since(fact.when, since))
    if not (results or chart["spirometry_done"].value):
        return None
    tests = results or chart["spirometry_done"].evidence
    if chart.is_complete(ONLY["lungs"]):
        return Decision(Outcome.RECENTLY_TESTED, Ground.RECENT_TEST, tests)
    return Decision(Outcome.VERIFY_RECORD, Ground.RECENT_TEST_UNREAD, tests)


def _by_symptoms_or_risk(results: Results, cut_point: float) -> Decision:
    """NICE's route comes first, as it needs no more questions before a test."""
    chart = results.chart
    symptoms, has_smoked = chart["chest_symptoms"], _has_smoked(chart)
    may_be_old_enough = max(chart["age"].possibilities) > YOUNGEST
    suspect = symptoms.value and may_be_old_enough and not chart["asthma"].value
    if suspect and has_smoked:
        return Decision(Outcome.CASE_FIND, Ground.SYMPTOMS, symptoms.evidence, "info")
    by_risk = _by_risk(results, cut_point)
    if suspect and has_smoked is None and by_risk.outcome is not Outcome.CASE_FIND:
        ground = Ground.SYMPTOMS_SMOKING_UNKNOWN
        return Decision(Outcome.VERIFY_RECORD, ground, symptoms.evidence, "info")
    return by_risk


def _by_risk(results: Results, cut_point: float) -> Decision:
    chart, result = results.chart, results[SCORE.id]
    is_whole = chart.is_complete(_SILENCE_RESTS_ON)
    if result.status is Status.NOT_APPLICABLE:
        if is_whole:
            return Decision(Outcome.NOT_APPLICABLE, Ground.OUTSIDE_THE_SCORE)
        return Decision(Outcome.VERIFY_RECORD, Ground.OUTSIDE_BUT_UNREAD)
    assert result.ends is not None
    if result.ends[0] >= cut_point:
        return Decision(Outcome.CASE_FIND, Ground.OVER_CUT_POINT, indicator="info")
    under = (result.range or result.ends)[1] < cut_point
    if under and is_whole:
        return Decision(Outcome.LOW_RISK, Ground.UNDER_CUT_POINT)
    salbutamol = chart["salbutamol_prescriptions"]
    has_signs = chart["dyspnoea"].value or salbutamol.value or salbutamol.evidence
    ground = Ground.UNDER_BUT_UNREAD if under else Ground.SPANS_CUT_POINT
    return Decision(Outcome.VERIFY_RECORD, ground, indicator="info" if has_signs else None)
