"""scores.csv: a row for every patient, with every score as `assess --json` gives it."""

from collections.abc import Iterable
from functools import cache

from cds_service.advice import TOPICS, Assessment
from cds_service.cohort.cells import id_cell, joined_cell
from cds_service.spreadsheet import text_cell
from scores.model import Score

_WITH_AN_OUTCOME = [topic.id for topic in TOPICS.values() if topic.explain and topic.listing]
_FIRST = ("patient", "identifier", "age", "sex", "deceased", *_WITH_AN_OUTCOME, "findings")
_notice_cell = cache(text_cell)
_NO_RANGE = (None, None)
_SEXES = {True: "female", False: "male", None: None}
_ANSWERS = {True: "yes", False: "no", None: None}


def columns(scores: Iterable[Score]) -> list[str]:
    names = list(_FIRST)
    for score in scores:
        parts = ("", "_status", "_low", "_high", *(["_notice"] if score.notice else []))
        names += [f"{score.id}{part}" for part in parts]
    return [*names, "gaps", "do_not_show_rate"]


def row(assessment: Assessment) -> list[object]:
    """A notice stands beside each value that needs it, so that no filter can part them."""
    chart, results = assessment.chart, assessment.scores
    person = chart.record.person
    cells: list[object] = [
        id_cell(chart.record.patient_id),
        id_cell(person.identifier) if person and person.identifier else None,
        chart["age"].value,
        _SEXES[chart["female"].value],
        _ANSWERS[chart["deceased"].value],
        *(assessment.advice(topic).outcome for topic in _WITH_AN_OUTCOME),
        " ".join(dict.fromkeys(finding.id for finding in assessment.findings)),
    ]
    for score in results.catalogue.values():
        result = results[score.id]
        cells += (result.value, result.status, *(result.range or _NO_RANGE))
        if score.notice:
            cells.append(_notice_cell(score.notice) if result.ends else None)
    gaps = assessment.gaps()
    cells.append(joined_cell(gaps) if gaps else None)
    # The only rates in a row that can be withheld are the stroke scores' percentages.
    cells.append(assessment.rate_withheld(results.catalogue["qstroke"]))
    return cells
