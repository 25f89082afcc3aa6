"""Yearly rates of thromboembolism off warfarin: Table 4 of the ATRIA paper (Singer 2013)."""

from collections.abc import Callable, Sequence

from scores.model import Rate

COHORT = "ATRIA cohort"
OUTCOME = "Ischaemic stroke or systemic embolism, without anticoagulation"

FEWEST_PERSON_YEARS = 200
"""Ours. The top rows are pooled until they have this much follow-up: ATRIA 15 alone shows 0%."""

LIMITS = (
    "The rates are from Table 4 of the ATRIA paper (Singer 2013): Californians off warfarin, "
    "1996-2003. Other cohorts differ, and the US guideline assumes higher rates.",
    f"The top rows are pooled until they hold {FEWEST_PERSON_YEARS} person-years, a limit of "
    "ours. The rates are observed, not smoothed, so one can be lower than the one before it.",
    "Not a guide to treatment with a mechanical valve or significant mitral stenosis.",
)

Row = tuple[int, int, float]
"""Events, person-years, and the printed rate per 100 person-years."""


def pooled_rates(
    rows: Sequence[Row], band: Callable[[int], str | None] = lambda _: None
) -> tuple[Rate, ...]:
    """Rates from one score's columns of Table 4, whose rows start at 0 points."""
    top = len(rows)
    events = person_years = 0
    while person_years < FEWEST_PERSON_YEARS:
        top -= 1
        events += rows[top][0]
        person_years += rows[top][1]
    return (
        *(Rate(n, n, rate, COHORT, band(n)) for n, (_, _, rate) in enumerate(rows[:top])),
        Rate(top, len(rows) - 1, round(100 * events / person_years, 2), COHORT, band(top)),
    )
