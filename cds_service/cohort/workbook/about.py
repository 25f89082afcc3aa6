"""The sheet that says what a workbook is, and how to work in it."""

from collections.abc import Mapping

from cds_service.cohort.cells import Cell
from cds_service.cohort.memory.statuses import REASONS


def instructions(silence_days: Mapping[str, float]) -> list[tuple[str, Cell]]:
    periods = "\n".join(
        f"{status}: {silence_days[key]:g} day(s)" for status, key in REASONS.items()
    )
    return [
        (
            "Working in it",
            "Fill in the yellow columns. You may sort, filter, delete rows and add columns, but "
            "keep the Patient id, Source and Finding columns and this sheet. Save and close it, in "
            "the same folder, before the next run, which carries your entries over.",
        ),
        (
            "Status",
            "A status moves the row to the foot of the list, unless it is critical. It lapses when "
            f"something new appears, or else after these times.\n{periods}",
        ),
        ("Decided on", "It is filled in for you. Change it to backdate or renew a decision."),
        (
            "Two workbooks",
            "If a practice's and the network's both change a cell, the practice's wins and History "
            "shows the other. Both notes are kept.",
        ),
        (
            "Caution",
            "It holds patient data. The lists ask for a review, and are no diagnosis or "
            "prescription. No clinician has reviewed the rules behind them.",
        ),
    ]
