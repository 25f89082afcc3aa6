"""The measures as the report shows them: this month, over the months, and by practice."""

from collections.abc import Collection, Sequence

from cds_service.cohort.cells import Cells
from cds_service.cohort.columns import PRACTICE
from cds_service.cohort.figures import Row, shown
from cds_service.cohort.measures.counting import EVERYBODY

MOST_MONTHS = 12


def _row(label: str, cells: Cells) -> Row:
    """Return a row whose parts are the numerator and the number whose result is unknown."""
    total, *parts = (
        shown(int(str(cells[name]))) for name in ("Denominator", "Numerator", "Unknown")
    )
    return Row(label, total, tuple(parts))


class Trends:
    def __init__(self, rows: Sequence[Cells], month: str, practices: Collection[str]) -> None:
        """`practices` are those that may be named."""
        self._rows = [row for row in rows if str(row["Month"]) <= month]
        self._month, self._practices = month, practices

    def by_month(self, measure: str) -> list[Row]:
        """Return the network's figures, oldest first. A star marks an incomplete run."""
        rows = [r for r in self._rows if (r[PRACTICE], r["Measure"]) == (EVERYBODY, measure)]
        return [
            _row(f"{row['Month']}{'*' * (row['Run'] != 'complete')}", row)
            for row in reversed(rows[:MOST_MONTHS])
        ]

    def by_practice(self, measure: str) -> list[Row]:
        return [
            _row(str(row[PRACTICE]), row)
            for row in self._rows
            if (row["Month"], row["Measure"]) == (self._month, measure)
            and row[PRACTICE] in self._practices
        ]
