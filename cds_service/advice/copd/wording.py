"""A decision on COPD case-finding, in words."""

from typing import NamedTuple

from cds_service.advice.assessment import Assessment
from cds_service.advice.copd.decision import (
    BY_THE_SCORE,
    SCORE,
    YOUNGEST,
    Decision,
    Ground,
    Outcome,
)
from cds_service.advice.model import Advice, Line, Order
from cds_service.advice.orders import SNOMED
from cds_service.advice.scope import DIED
from cds_service.advice.wording import cited_first, figure, range_text
from fhir_mapping.searches import CONDITIONS, PATIENT
from scores.populations import NO_COPD

REVIEW = Order(
    "copd_review",
    "review",
    "Respiratory review",
    "Book a review of symptoms and spirometry for COPD",
    "respiratory_review_ordered",
)
SPIROMETRY = Order(
    "spirometry",
    "spirometry",
    "Post-bronchodilator spirometry",
    "Order post-bronchodilator spirometry",
    "spirometry_ordered",
    (SNOMED, "127783003", "Spirometry"),
)


class _Meaning(NamedTuple):
    title: str
    weight: int = 0
    next_step: str = ""


_IF_SYMPTOMS = "Symptoms still need assessing, whatever the score."
_OUTCOMES = {
    Outcome.OBSTRUCTION_UNDIAGNOSED: _Meaning("Follow up the spirometry result", 3),
    Outcome.CASE_FIND: _Meaning(
        "Ask about symptoms of COPD",
        2,
        "Ask about cough, phlegm, wheeze and breathlessness. If any is present, arrange "
        "post-bronchodilator spirometry.",
    ),
    Outcome.VERIFY_RECORD: _Meaning(
        "COPD risk is uncertain",
        1,
        "Check the record, and fill in any input that is assumed or unknown.",
    ),
    Outcome.RECENTLY_TESTED: _Meaning(
        "Spirometry was done recently", 0, f"No case-finding test is due. {_IF_SYMPTOMS}"
    ),
    Outcome.LOW_RISK: _Meaning(
        "COPD risk is below the cut-point", 0, f"No case-finding test is suggested. {_IF_SYMPTOMS}"
    ),
    Outcome.NOT_APPLICABLE: _Meaning("COPD case-finding does not apply"),
}


class _Words(NamedTuple):
    """Templates for a ground."""

    lines: tuple[Line, ...]
    headline: str = ""
    next_step: str = ""
    order: Order | None = None
    title: str = ""
    """Like `next_step` and `weight`, it replaces the outcome's own if it is set."""
    if_ordered: str = ""
    """The headline once its order is pending."""
    weight: int = 0


_OBSTRUCTION = Line("Obstruction, with no diagnosis of COPD", "{cited}.")
_RECENT_TEST = Line("Spirometry within 3 years", "{cited}.")
_SYMPTOMS = "Chronic cough, sputum or wheeze"
_PENDING = "spirometry is already ordered; check that it is done"
_RAISED_BY_THE_SCORE = Line("Raised by the TargetCOPD score", "it reaches the cut-point.")
_OUTWEIGHS = "The measured result outweighs the score."
_UNCERTAIN = "Breathlessness or salbutamol on record, and COPD risk is uncertain ({span}): {check}"
_SCOPE_UNKNOWN = (
    "Possible undiagnosed COPD, but the record is incomplete: check it before arranging spirometry"
)
_GROUNDS = {
    Ground.DIED: _Words((Line("", DIED),)),
    Ground.TOO_YOUNG: _Words((Line("", f"Under {YOUNGEST}."),)),
    Ground.DIAGNOSED: _Words((Line("", f"{NO_COPD.reason}."),)),
    Ground.OUTSIDE_THE_SCORE: _Words(
        (Line("", "{outside}. No obstruction, inhaler or symptom calls for a test."),)
    ),
    Ground.OUTSIDE_BUT_UNREAD: _Words(
        (Line("", "TargetCOPD does not apply, and part of the record could not be read."),)
    ),
    Ground.PALLIATIVE_CARE: _Words((Line("Palliative care", "{cited}."),)),
    Ground.OBSTRUCTION_CONFIRMED: _Words(
        (_OBSTRUCTION,),
        "Airflow obstruction after bronchodilator, but no COPD diagnosis: review symptoms and "
        "confirm the diagnosis",
        f"Review symptoms and confirm the diagnosis. {_OUTWEIGHS}",
        REVIEW,
    ),
    Ground.OBSTRUCTION_UNCONFIRMED: _Words(
        (
            _OBSTRUCTION,
            Line("Not confirmed", "the record does not show that it followed a bronchodilator."),
        ),
        "Airflow obstruction on spirometry, but no COPD diagnosis: confirm with "
        "post-bronchodilator spirometry",
        f"Confirm with post-bronchodilator spirometry. {_OUTWEIGHS}",
        SPIROMETRY,
        if_ordered=f"Airflow obstruction on spirometry, but no COPD diagnosis: {_PENDING}",
    ),
    Ground.OBSTRUCTION_CODED: _Words(
        (
            _OBSTRUCTION,
            Line("Not confirmed", "it is a coded finding, with no ratio to go with it."),
        ),
        "Airflow obstruction is recorded, but no COPD diagnosis: confirm with post-bronchodilator "
        "spirometry",
        "Find the result behind this entry, or confirm with post-bronchodilator spirometry.",
        SPIROMETRY,
        if_ordered=f"Airflow obstruction is recorded, but no COPD diagnosis: {_PENDING}",
    ),
    Ground.OBSTRUCTION_PARTLY_READ: _Words(
        (_OBSTRUCTION, Line("Perhaps not the latest", "the lung results could not all be read.")),
        "Airflow obstruction on record, but no COPD diagnosis, and results are incomplete: check "
        "the latest spirometry",
        "Check the latest spirometry.",
        title="Check the spirometry results",
    ),
    Ground.INHALER_WITHOUT_DIAGNOSIS: _Words(
        (Line("Raised by an inhaler", "{cited}. Neither COPD nor asthma is recorded."),),
        "Long-acting antimuscarinic inhaler, but no diagnosis of COPD or asthma: confirm why it is "
        "prescribed",
        "Record the diagnosis. If there is none, arrange spirometry and review the inhaler.",
        REVIEW,
        "Confirm the diagnosis behind the inhaler",
        weight=2,
    ),
    Ground.SYMPTOMS: _Words(
        (Line("Raised by symptoms", "{cited}. The patient has smoked, and has no asthma."),),
        f"{_SYMPTOMS} in a smoker or ex-smoker: arrange spirometry for COPD",
        "Arrange post-bronchodilator spirometry.",
        SPIROMETRY,
        "Test for COPD",
        f"{_SYMPTOMS} in a smoker or ex-smoker: {_PENDING}",
    ),
    Ground.SYMPTOMS_SMOKING_UNKNOWN: _Words(
        (Line("Raised by symptoms", "{cited}. The record does not settle smoking."),),
        f"{_SYMPTOMS}: confirm smoking status, and arrange spirometry if the patient ever smoked",
        "Ask whether the patient has ever smoked. If so, arrange post-bronchodilator spirometry.",
    ),
    Ground.RECENT_TEST: _Words((_RECENT_TEST,)),
    Ground.RECENT_TEST_UNREAD: _Words(
        (_RECENT_TEST, Line("", "Its results could not all be read."))
    ),
    Ground.TEST_MAY_BE_UNREAD: _Words(
        (Line("A test may be due", "what could not be read may show that it was done."),),
        "Possible undiagnosed COPD, but earlier tests could not be read: check whether spirometry "
        "was done within 3 years",
        "Look for spirometry within 3 years. With none, ask about symptoms, and test if present.",
    ),
    Ground.OVER_CUT_POINT: _Words(
        (Line("", "TargetCOPD risk is {least}, at or above the cut-point of {cut_point:g}%."),),
        "Risk of undiagnosed COPD {least}: ask about cough, phlegm, wheeze and breathlessness; "
        "spirometry if present",
        order=SPIROMETRY,
        if_ordered=f"Risk of undiagnosed COPD {{least}}: {_PENDING}",
    ),
    Ground.UNDER_CUT_POINT: _Words(
        (Line("", "TargetCOPD risk is {risk}, below the cut-point of {cut_point:g}%."),)
    ),
    Ground.SPANS_CUT_POINT: _Words(
        (
            Line(
                "",
                "TargetCOPD risk could be {span}, on either side of the cut-point of "
                "{cut_point:g}%.",
            ),
        ),
        _UNCERTAIN,
    ),
    Ground.UNDER_BUT_UNREAD: _Words(
        (Line("", "TargetCOPD risk is {span}, but part of the record could not be read."),),
        _UNCERTAIN,
    ),
}


def in_words(assessment: Assessment, decision: Decision) -> Advice:
    outcome, words = decision.outcome, _GROUNDS[decision.ground]
    meaning, figures = _OUTCOMES[outcome], _figures(assessment, decision)
    lines = tuple(Line(line.lead, line.text.format_map(figures)) for line in words.lines)
    if decision.scope_unknown:
        lines = (Line("", f"{_doubt_about_scope(assessment, decision)}."), *lines)
        words = _Words((), _SCOPE_UNKNOWN)
    elif words.if_ordered and assessment.chart[SPIROMETRY.pending].value:
        words = words._replace(headline=words.if_ordered, next_step=f"{_PENDING.capitalize()}.")
    cautions = lines if meaning.weight else ()
    if outcome is Outcome.CASE_FIND and decision.ground is Ground.OVER_CUT_POINT:
        cautions = (_RAISED_BY_THE_SCORE,)
    return Advice(
        outcome,
        tuple(map(str, lines)),
        words.title or meaning.title,
        applies=outcome is not Outcome.NOT_APPLICABLE,
        headline=words.headline.format_map(figures),
        indicator=decision.indicator,
        weight=words.weight or meaning.weight,
        cautions=cautions,
        next_step=words.next_step or meaning.next_step,
        orders=(words.order,) if words.order else (),
        scope_unknown=PATIENT | CONDITIONS if decision.scope_unknown else frozenset(),
    )


def _doubt_about_scope(assessment: Assessment, decision: Decision) -> str | None:
    if decision.ground in BY_THE_SCORE:
        return assessment.scores[SCORE.id].reason
    is_unread = assessment.chart["copd"].value is None
    return NO_COPD.doubt if is_unread else f"The patient may be under {YOUNGEST}"


def _figures(assessment: Assessment, decision: Decision) -> dict[str, object]:
    """Returns the values that the templates are filled in with."""
    result, cut_point = assessment.scores[SCORE.id], assessment.site.copd_cut_point
    cited = cited_first(decision.evidence, 3 if decision.ground is Ground.SYMPTOMS else 1)
    figures: dict[str, object] = {"cited": cited, "outside": result.reason}
    if not result.ends:
        return figures
    least = figure(SCORE, result.ends[0], cut_point)
    span = range_text(SCORE, result.range or result.ends, cut_point)
    exact = result.value is not None
    smoking_unsure = assessment.chart["smoking_status"].options
    return figures | {
        "cut_point": cut_point,
        "least": least if exact or least.bound else f"at least {least}",
        "risk": least if exact else span,
        "span": span,
        "check": "confirm smoking status" if smoking_unsure else "check the record",
    }
