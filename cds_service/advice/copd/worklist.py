"""The list of people who may have undiagnosed COPD."""

from collections.abc import Collection, Iterator

from cds_service.advice.assessment import Assessment
from cds_service.advice.concerns import outcome_grounds
from cds_service.advice.copd.decision import SCORE
from cds_service.advice.copd.summary import explain
from cds_service.advice.explanation import factors_in_a_cell
from cds_service.advice.model import Advice, urgency_rank
from cds_service.advice.wording import result_text
from cds_service.advice.worklist import Row, Worklist
from fhir_mapping.facts.model import Gap


def _rows(assessment: Assessment, advice: Advice, shared: Collection[Gap]) -> Iterator[Row]:
    if not advice.indicator:
        return
    summary, result = explain(assessment, advice), assessment.scores[SCORE.id]
    assumed = f"Assumed: {', '.join(summary.assumed)}." if summary.assumed else None
    rank = [-advice.weight, urgency_rank(advice.indicator), -result.ends[0] if result.ends else 0]
    cells = (
        advice.outcome,
        f"{SCORE.name} {result_text(SCORE, result, cut_point=assessment.site.copd_cut_point)}",
        round(result.ends[0], 1) if result.ends else None,
        advice.headline,
        " ".join(map(str, advice.cautions)),
        factors_in_a_cell(summary.factors),
        " ".join(filter(None, (*summary.doubts, assumed, SCORE.notice))),
    )
    yield Row(rank, cells, outcome_grounds(advice, summary))


_RISK = "Risk (%)"
WORKLIST = Worklist(
    "copd.csv",
    ("Outcome", "Score", _RISK, "Reason", "Read first", "Key factors", "Notes"),
    _rows,
    added=(_RISK,),
)
