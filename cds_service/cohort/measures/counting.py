"""The rows of measures.csv: each measure by practice, for this month and the earlier ones."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from datetime import date

from cds_service.cohort.cells import Cells, Day
from cds_service.cohort.columns import PRACTICE
from cds_service.cohort.measures import MEASURES
from cds_service.cohort.measures.model import Result

EVERYBODY = "All practices"
Counts = Mapping[tuple[str, str, str], int]
"""People, by practice, measure and result."""


def with_this_month(
    earlier: list[Cells], counts: Counts, practices: Collection[str], as_of: date, complete: bool
) -> list[Cells]:
    """Return every month's rows, newest first. A rerun replaces the rows of its month."""
    rows = [row for row in earlier if row["Month"] != f"{as_of:%Y-%m}"]
    rows += _rows(counts, practices, as_of, complete)
    return sorted(rows, key=lambda row: str(row["Month"]), reverse=True)


def _rows(
    counts: Counts, practices: Collection[str], as_of: date, complete: bool
) -> Iterator[Cells]:
    totals = Counter(counts)
    for (_, measure, result), people in counts.items():
        totals[EVERYBODY, measure, result] += people
    for practice in (EVERYBODY, *sorted(filter(None, practices))):
        for measure in MEASURES:
            met, unmet, excluded, unknown = (totals[practice, measure, each] for each in Result)
            yield {
                "Month": f"{as_of:%Y-%m}",
                PRACTICE: practice,
                "Measure": measure,
                "Numerator": met,
                "Denominator": met + unmet,
                "Percent": round(100 * met / (met + unmet), 1) if met + unmet else None,
                "Excluded": excluded,
                "Unknown": unknown,
                "As of": Day(as_of),
                "Run": "complete" if complete else "incomplete",
            }


def described(row: Cells) -> Cells:
    measure = MEASURES.get(str(row["Measure"]))
    return (
        row | {"Title": measure.title, "How ours differs": measure.differences} if measure else row
    )
