"""One patient as one row: what was known on the index date, the scores, and what followed."""

from array import array
from dataclasses import dataclass, replace
from functools import lru_cache
from math import nan

from msgspec import Struct

from cds_service.advice import assess
from cds_service.advice.site import Site
from cds_service.research.follow import Course, Exclusion, Period, courses, later_strokes
from cds_service.research.rewind import rewind
from fhir_mapping.chart import Chart
from fhir_mapping.record import Record
from fhir_mapping.values import Basis
from scores.catalogue import BY_ID
from scores.evaluate import evaluate
from scores.local.score import INPUTS
from scores.model import Score, Status

DESCRIBED = (
    *INPUTS,
    "systolic_bp",
    "bmi",
    "asthma",
    "dyspnoea",
    "salbutamol_prescriptions",
    "antibiotic_prescribed",
)
SMOKING = {"ex": "Ex-smoker", "current": "Current smoker"}
COLUMNS = (*DESCRIBED, *SMOKING)
# The horizons for which a formula itself can give the risk.
_OWN_HORIZONS = {"qstroke": (1, 15), "framingham_1991": (4, 12)}


@dataclass(frozen=True)
class Scoring:
    score: Score
    years: int | None
    """The horizon that the score is asked for, which may not be the study's."""

    @property
    def fixed(self) -> dict[str, int | None]:
        return {"years": self.years} if self.score.id in _OWN_HORIZONS else {}


@lru_cache(maxsize=1)
def scorings(site: Site, years: int) -> tuple[Scoring, ...]:
    """The scores that predict stroke or COPD.

    CHADS2 and CHA2DS2-VASc are worked out without AF too, as in the multi-morbid paper.
    """
    anyone = [replace(BY_ID[name], requires=()) for name in ("cha2ds2_vasc", "chads2")]
    others = ("cha2ds2_va", "atria", "qstroke", "framingham_af_stroke", "framingham_1991")
    named = [BY_ID[name] for name in (*others, "multimorbid_index", "targetcopd", "haroon_2015")]
    found = []
    for score in (*anyone, *named, *site.local_models):
        limits = _OWN_HORIZONS.get(score.id)
        found.append(Scoring(score, sorted((years, *limits))[1] if limits else score.horizon_years))
    return tuple(found)


class Subject(Struct, frozen=True, gc=False):
    id: str
    """Only to put patients in one order however they were read. It is in no output."""
    stroke: Course
    copd: Course
    undated: int
    recorded_later: int
    recoded: bool
    """Whether their follow-up holds an entry that was taken to repeat an earlier stroke."""
    numbers: bytes
    """Doubles: each of COLUMNS, each score, then whether each was estimated. NaN is unknown."""


def subject_of(record: Record, site: Site, period: Period) -> Subject:
    scored = scorings(site, period.years)
    past = rewind(record, period.index_date)
    chart = assess(past.record, period.index_date, site).chart
    stroke, copd = courses(record, chart, period)
    if isinstance(stroke, Exclusion) and stroke is copd:
        numbers = [nan] * (len(COLUMNS) + 2 * len(scored))
    else:
        results = [evaluate(each.score, chart, **each.fixed) for each in scored]
        numbers = [
            *_described(chart),
            *(nan if result.value is None else result.value for result in results),
            *(result.status is Status.ESTIMATED for result in results),
        ]
    packed = array("d", numbers).tobytes()
    recoded = not isinstance(stroke, Exclusion) and any(
        day <= chart.today + stroke[0] for day in later_strokes(record, chart.today)[1]
    )
    counts = (past.undated, past.recorded_later, recoded)
    return Subject(record.patient_id, stroke, copd, *counts, packed)


def _described(chart: Chart) -> list[float]:
    """Returns the baseline values. An assumed one counts as unknown, except as a model's input."""
    numbers = []
    for name in DESCRIBED:
        found = chart[name]
        missing = found.value is None or (found.basis is Basis.ASSUMED and name not in INPUTS)
        numbers.append(nan if missing else found.value)
    smoking = chart["recorded_smoking_status"].value
    return numbers + [nan if smoking in (None, "unrecorded") else smoking == s for s in SMOKING]
