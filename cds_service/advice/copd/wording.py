"""A decision on COPD case-finding, in words."""

from typing import NamedTuple

from cds_service.advice.assessment import Assessment
from cds_service.advice.copd.decision import SCORE, Decision, Ground, Outcome
from cds_service.advice.model import Advice, Line, Order
from cds_service.advice.orders import SNOMED
from cds_service.advice.scope import DIED
from cds_service.advice.wording import cited_first, figure, range_text
from fhir_mapping.searches import CONDITIONS, PATIENT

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


_OBSTRUCTION = Line("Obstruction, with no diagnosis of COPD", "{cited}.")
_RECENT_TEST = Line("Spirometry within 3 years", "{cited}.")
_OUTWEIGHS = "The measured result outweighs the score."
_UNCERTAIN = "Breathlessness or salbutamol on record, and COPD risk is uncertain ({span}): {check}"
_SCOPE_UNKNOWN = (
    "Possible undiagnosed COPD, but the record is incomplete: check it before arranging spirometry"
)
_GROUNDS = {
    Ground.DIED: _Words((Line("", DIED),)),
    Ground.OUTSIDE_THE_SCORE: _Words((Line("", "{outside}."),)),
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
    ),
    Ground.RECENT_TEST: _Words((_RECENT_TEST,)),
    Ground.RECENT_TEST_UNREAD: _Words(
        (_RECENT_TEST, Line("", "Its results could not all be read."))
    ),
    Ground.OVER_CUT_POINT: _Words(
        (Line("", "TargetCOPD risk is {least}, at or above the cut-point of {cut_point:g}%."),),
        "Risk of undiagnosed COPD {least}: ask about cough, phlegm, wheeze and breathlessness; "
        "spirometry if present",
        order=SPIROMETRY,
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
    lines = [Line(line.lead, line.text.format_map(figures)) for line in words.lines]
    if decision.scope_unknown:
        lines.insert(0, Line("", f"{figures['outside']}."))
    in_doubt = outcome is Outcome.VERIFY_RECORD
    return Advice(
        outcome,
        tuple(map(str, lines)),
        meaning.title,
        applies=outcome is not Outcome.NOT_APPLICABLE,
        headline=_SCOPE_UNKNOWN if decision.scope_unknown else words.headline.format_map(figures),
        indicator=decision.indicator,
        weight=meaning.weight,
        cautions=tuple(lines) if in_doubt or outcome is Outcome.OBSTRUCTION_UNDIAGNOSED else (),
        next_step=meaning.next_step or words.next_step,
        orders=(words.order,) if words.order and not in_doubt else (),
        scope_unknown=PATIENT | CONDITIONS if decision.scope_unknown else frozenset(),
    )


def _figures(assessment: Assessment, decision: Decision) -> dict[str, object]:
    """What the templates are filled in with."""
    result, cut_point = assessment.scores[SCORE.id], assessment.site.copd_cut_point
    figures: dict[str, object] = {"cited": cited_first(decision.evidence), "outside": result.reason}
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
