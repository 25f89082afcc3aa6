"""The report's numbers. All are worked out from rounded counts, so none can single anybody out."""

from dataclasses import dataclass
from itertools import pairwise, product
from typing import Any

from cds_service.advice.guidelines import GUIDELINES
from cds_service.advice.services import RULES
from cds_service.advice.stroke_prevention.risk import Tier
from cds_service.cohort import census as counted
from cds_service.cohort.census import MILLIONTHS, Census
from fhir_mapping.predictors import PREDICTORS

FEW = 7
"""Counts up to this are withheld, zero too, since "nobody" would say something of everybody."""
NEAREST = 5
"""The rest are rounded to this, so that a withheld count cannot be found by subtraction."""
CARE = {
    "treated": "Treated",
    "exception": "Exception",
    "unclear": "To check",
    "untreated": "Untreated",
}
_TIERS = {
    Tier.RECOMMEND: "Recommended",
    Tier.CONSIDER: "To be considered",
    Tier.LOW: "Low risk",
    None: "Risk uncertain",
}
_OUTCOMES = {"recommend-review": "Review recommended", "consider-review": "Consider a review"}


def shown(count: int) -> int | None:
    return None if count <= FEW else round(count / NEAREST) * NEAREST


def percent(part: int | None, whole: int | None) -> float | None:
    return 100 * part / whole if part and whole else None


@dataclass(frozen=True)
class Row:
    label: str
    total: int | None
    parts: tuple[int | None, ...]

    def percent(self, part: int = 0) -> float | None:
        return percent(self.parts[part], self.total)


@dataclass(frozen=True)
class Expected:
    """A number of people, and the events expected among them."""

    label: str
    people: int | None
    events: tuple[float | None, ...]


class Figures:
    def __init__(self, census: Census) -> None:
        self._census = census

    def count(self, *key: Any) -> int | None:
        return shown(self._census[key])

    def _row(self, label: str, keys: list[tuple[Any, ...]]) -> Row:
        parts = [self._census[key] for key in keys]
        return Row(label, shown(sum(parts)), tuple(map(shown, parts)))

    def _expected(self, label: str, people: int, *millionths: int) -> Expected:
        """Scaled to the rounded count, or the sum would give the true one away."""
        count = shown(people)
        events = (count * each / people / MILLIONTHS if count else None for each in millionths)
        return Expected(label, count, tuple(events))

    def prevalence(self) -> list[Row]:
        starts = counted.AGE_BANDS
        labels = [f"{a}–{b - 1}" for a, b in pairwise(starts)]
        return [
            Row(label, self.count("adults", "aged", start), (self.count("af", "aged", start),))
            for start, label in zip(starts, [*labels, f"{starts[-1]} and over"], strict=True)
        ]

    def care_by_tier(self) -> list[Row]:
        rows = [
            self._row(label, [("care", "tier", tier, care) for care in CARE])
            for tier, label in _TIERS.items()
        ]
        return rows if rows[-1].total else rows[:-1]

    def care_by_points(self) -> list[Row]:
        return [
            self._row(
                f"{points}{' or more' * (points == counted.TOP_POINTS)}",
                [("care", "points", points, care) for care in CARE],
            )
            for points in range(counted.TOP_POINTS + 1)
        ]

    def untreated(self) -> Row:
        """Those due a review, and how many of them take an antiplatelet."""
        due = sum(self._census["anticoagulation", outcome] for outcome in _OUTCOMES)
        return Row("", shown(due), (self.count("antiplatelet alone"),))

    def strokes(self) -> list[Expected]:
        """Expected in a year, and preventable. The last is the total."""
        groups = [*(([name], label) for name, label in _OUTCOMES.items()), ([*_OUTCOMES], "Both")]
        sums = ("with a stroke rate", "strokes", "preventable")
        return [
            self._expected(label, *(sum(self._census[s, name] for name in names) for s in sums))
            for names, label in groups
        ]

    def stroke_sources(self) -> list[tuple[str, str]]:
        """Each cohort whose rates were used, with the id of its score."""
        return sorted(key[1:] for key in self._census if key[0] == "stroke cohort")

    def agreement(self, own: str) -> list[Row]:
        """Recommended by both, by the site's guideline only, by the other only, and by neither."""
        pairs = list(product((True, False), repeat=2))
        return [
            self._row(
                guideline.name.partition(",")[0], [("agreement", name, *pair) for pair in pairs]
            )
            for name, guideline in GUIDELINES.items()
            if name != own
        ]

    def findings(self) -> list[tuple[str, int]]:
        return [(name, n) for name in RULES if (n := self.count("finding", name))]

    def copd(self, cut_point: float) -> Expected:
        flagged, cases = (self._census[name, cut_point] for name in ("copd flagged", "copd cases"))
        return self._expected(f"{cut_point:g}%", flagged, cases)

    def completeness(self, group: str) -> list[Row]:
        total = self.count(group)
        return [
            Row("Record read in full", total, (self.count(group, "read in full"),)),
            *(
                Row(PREDICTORS[name].label, total, (self.count(group, "recorded", name),))
                for name in counted.RECORDED[group]
            ),
        ]
