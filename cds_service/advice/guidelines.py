"""The thresholds at which each guideline recommends, or says to consider, anticoagulation."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

from fhir_mapping.chart import Chart

SIGNS = {"hypertension": "signs_of_hypertension", "diabetes": "signs_of_diabetes"}
"""What makes an undiagnosed factor possible, under a guideline that counts signs."""


class BySex(NamedTuple):
    men: float
    women: float


@dataclass(frozen=True)
class Guideline:
    id: str
    title: str
    score: str
    recommend: BySex
    consider: BySex
    rule: str
    bleeding_score: str = "has_bled"
    label: Literal["us", "eu"] = "eu"
    is_paper: bool = False
    """Whether it is only a paper's comparison point. Those recommend after any stroke or TIA."""
    only_considers_on_dialysis: bool = False
    """Its recommendation on dialysis is weak (class 2b), whatever the score."""
    counts_signs: bool = False
    """It defines hypertension and diabetes by readings or treatment, as well as by diagnosis."""

    @property
    def name(self) -> str:
        """Its title, with a warning if it is only a paper."""
        return f"{self.title}, not a guideline" if self.is_paper else self.title

    def possible_factors(self, chart: Chart) -> tuple[str, ...]:
        """Returns the risk factors that only signs suggest, unless the user has denied them."""
        return tuple(
            factor
            for factor, signs in (SIGNS.items() if self.counts_signs else ())
            if not chart[factor].value and factor not in chart.edits and chart[signs].value
        )


DEFAULT = Guideline(
    "acc-aha-2023",
    "2023 ACC/AHA/ACCP/HRS guideline",
    "cha2ds2_vasc",
    recommend=BySex(2, 3),
    consider=BySex(1, 2),
    rule="anticoagulation is recommended from CHA2DS2-VASc 2 in men and 3 in women, and "
    "reasonable at one point less",
    label="us",
    only_considers_on_dialysis=True,
)

GUIDELINES = {
    guideline.id: guideline
    for guideline in (
        DEFAULT,
        Guideline(
            "esc-2024",
            "2024 ESC guideline",
            "cha2ds2_va",
            recommend=BySex(2, 2),
            consider=BySex(1, 1),
            rule="anticoagulation is recommended from CHA2DS2-VA 2, and should be considered at 1",
            counts_signs=True,
        ),
        Guideline(
            "nice-ng196",
            "NICE NG196 (2021)",
            "cha2ds2_vasc",
            recommend=BySex(2, 2),
            consider=BySex(1, 2),
            rule="offer anticoagulation from CHA2DS2-VASc 2, and consider it for men at 1",
            bleeding_score="orbit",
        ),
        Guideline(
            "atria-2013",
            "ATRIA paper (2013)",
            "atria",
            recommend=BySex(7, 7),
            consider=BySex(6, 6),
            rule="its comparison points are high risk from 7 and moderate risk at 6",
            label="us",
            is_paper=True,
        ),
        Guideline(
            "qstroke-2013",
            "QStroke paper (2013)",
            "qstroke",
            recommend=BySex(15.1, 15.1),
            consider=BySex(5.1, 5.1),
            rule="its comparison points are 10-year risks of 15.1% and 5.1%",
            is_paper=True,
        ),
    )
}
