"""The report's numbers. All are worked out from rounded counts, so none can single anybody out."""

from dataclasses import dataclass
from itertools import pairwise, product
from math import floor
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
MOST_POINTS_OFF = 5
MOST_CAUSES = 8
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


class Share(float):
    """A percentage, with the words that claim no more for it than the rounded counts allow."""

    text: str


def rounding_range(part: int, whole: int) -> tuple[float, float]:
    """Return the lowest and highest percentage that two rounded counts could stand for."""
    slack = NEAREST // 2
    highest = 100 * (part + slack) / (whole - slack)
    return 100 * (part - slack) / (whole + slack), min(highest, 100)


def percent(part: int | None, whole: int | None) -> Share | None:
    """Return None if rounding the counts could have moved it by more than `MOST_POINTS_OFF`.

    That is judged from the rounded counts, so that withholding it gives nothing away.
    """
    if not part or not whole:
        return None
    share = Share(100 * part / whole)
    lowest, highest = rounding_range(part, whole)
    error = max(share - lowest, highest - share)
    if error > MOST_POINTS_OFF:
        return None
    if highest == 100 or share >= 99.5:
        share.text = f"≥{min(floor(lowest), 99)}%"
    elif share < 0.1:
        share.text = "<0.1%"
    else:
        share.text = f"{share:.{1 if share < 10 and error < 1 else 0}f}%"
    return share


@dataclass(frozen=True)
class Row:
    label: str
    total: int | None
    parts: tuple[int | None, ...]

    def percent(self, part: int = 0) -> Share | None:
        return percent(self.parts[part], self.total)


@dataclass(frozen=True)
class Expected:
    """A number of people, and the events expected among them."""

    label: str
    people: int | None
    events: tuple[float | None, ...]


class Figures:
    """Turns a census into the report's rows, withholding or rounding every count."""

    def __init__(self, census: Census) -> None:
        self._census = census

    def count(self, *key: Any) -> int | None:
        return shown(self._census[key])

    def _row(self, label: str, keys: list[tuple[Any, ...]]) -> Row:
        parts = [self._census[key] for key in keys]
        return Row(label, shown(sum(parts)), tuple(map(shown, parts)))

    def _expected(self, label: str, people: int, *millionths: int) -> Expected:
        """Scale the events to the rounded count, since their sum would give the true one away."""
        count = shown(people)
        events = (count * each / people / MILLIONTHS if count else None for each in millionths)
        return Expected(label, count, tuple(events))

    def unread(self) -> list[tuple[int | None, str, str]]:
        """Return the number of people, the cause and the cure, commonest first."""
        found = [
            (shown(n), key[1], key[2]) for key, n in self._census.items() if key[0] == "unread"
        ]
        return sorted(found, key=lambda each: (-(each[0] or 0), each[1:]))

    def prevalence(self) -> list[Row]:
        """Adults whose diagnoses could not be read are left out of the denominators."""
        starts = counted.AGE_BANDS
        labels = [*(f"{a}–{b - 1}" for a, b in pairwise(starts)), f"{starts[-1]} and over"]
        bands: dict[int | None, str] = dict(zip(starts, labels, strict=True))
        if self._census["adults", "aged", None]:
            bands[None] = "Age unknown"
        return [
            Row(label, self._known_adults(band), (self.count("af", "aged", band),))
            for band, label in bands.items()
        ]

    def _known_adults(self, band: int | None) -> int | None:
        return shown(
            self._census["adults", "aged", band] - self._census["adults", "af unknown", band]
        )

    def af_share(self) -> Share | None:
        return percent(
            self.count("af"), shown(self._census["adults",] - self._census["af unknown",])
        )

    def is_any(self, *key: Any) -> bool:
        return bool(self._census[key])

    def care_by_tier(self) -> list[Row]:
        rows = [
            self._row(label, [("care", "tier", tier, care) for care in CARE])
            for tier, label in _TIERS.items()
        ]
        is_any_uncertain = any(self._census["care", "tier", None, care] for care in CARE)
        return rows if is_any_uncertain else rows[:-1]

    def care_by_points(self) -> list[Row]:
        labels: dict[int | None, str] = {n: str(n) for n in range(counted.TOP_POINTS)}
        labels[counted.TOP_POINTS] = f"{counted.TOP_POINTS} or more"
        if any(self._census["care", "points", None, care] for care in CARE):
            labels[None] = "Score unknown"
        return [
            self._row(label, [("care", "points", points, care) for care in CARE])
            for points, label in labels.items()
        ]

    def untreated(self) -> Row:
        """Return how many are due a review, and how many of them take an antiplatelet."""
        due = sum(self._census["anticoagulation", outcome] for outcome in _OUTCOMES)
        return Row("", shown(due), (self.count("antiplatelet alone"),))

    def strokes(self) -> list[Expected]:
        """Return the strokes expected in a year and preventable, by outcome and then in all."""
        groups = [*(([name], label) for name, label in _OUTCOMES.items()), ([*_OUTCOMES], "Both")]
        sums = ("with a stroke rate", "strokes", "preventable")
        return [
            self._expected(label, *(sum(self._census[s, name] for name in names) for s in sums))
            for names, label in groups
        ]

    def stroke_sources(self) -> list[tuple[str, str]]:
        """Return each cohort whose rates were used, with the id of its score."""
        return sorted(key[1:] for key in self._census if key[0] == "stroke cohort")

    def agreement(self, own: str) -> list[Row]:
        """Count those whom both guidelines would treat, only the site's, the other, or none."""
        pairs = list(product((True, False), repeat=2))
        return [
            self._row(guideline.title, [("agreement", name, *pair) for pair in pairs])
            for name, guideline in GUIDELINES.items()
            if name != own
        ]

    def findings(self) -> list[tuple[str, int]]:
        return [
            (rule.title, n) for name, rule in RULES.items() if (n := self.count("finding", name))
        ]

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
