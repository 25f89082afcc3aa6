"""The three studies: who is in each, which scores it judges, and its flow and baseline tables."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import compress
from math import nan
from typing import Literal, Self

import numpy as np

from cds_service.advice.site import Site
from cds_service.research.follow import Course, Ending, Exclusion, Period
from cds_service.research.resampling import Flags, Floats, Resamples
from cds_service.research.results import Characteristic, Step, StudyResult
from cds_service.research.subjects import COLUMNS, SMOKING, Scoring, Subject, scorings
from cds_service.research.survival import FollowUp, event_rate
from cds_service.research.validation import Column, validate
from fhir_mapping.predictors import PREDICTORS
from scores.catalogue import BY_ID
from scores.copd import haroon_2015
from scores.local.score import INPUTS

IN_TRAINING = "Used to train the models"

# Where moderate and high risk start: the ATRIA paper's for ATRIA, else the multi-morbid paper's
# Table 2. CHA2DS2-VA's are the European guideline's.
_BANDS: Mapping[str, tuple[float, ...]] = {
    "cha2ds2_vasc": (1, 2),
    "cha2ds2_va": (1, 2),
    "chads2": (1, 2),
    "atria": (6, 7),
    "multimorbid_index": (1, 5),
    "haroon_2015": (haroon_2015.CUT_POINT,),
}
_STROKE = "Followed to ischaemic stroke or TIA."
_AGE_BANDS = {"Under 55": (0, 55), "55–64": (55, 65), "65–74": (65, 75), "75 and over": (75, 200)}
_STROKE_BASELINE = (*(name for name in INPUTS if "years" not in name), "systolic_bp", "bmi")


@dataclass(frozen=True)
class Study:
    id: str
    title: str
    outcome: str
    topic: Literal["stroke", "copd"]
    scores: tuple[str, ...]
    """The first is the reference, which the others are compared with. Local models are added."""
    baseline: tuple[str, ...]
    needs_af: bool = False


AF = Study(
    "af",
    "Stroke in atrial fibrillation",
    f"Adults with atrial fibrillation and no anticoagulant. {_STROKE}",
    "stroke",
    (
        *("cha2ds2_vasc", "cha2ds2_va", "chads2", "atria"),
        *("qstroke", "framingham_af_stroke", "multimorbid_index"),
    ),
    tuple(name for name in _STROKE_BASELINE if name != "atrial_fibrillation"),
    needs_af=True,
)
ADULTS = Study(
    "adults",
    "Stroke in all adults",
    f"Adults with no anticoagulant, with or without atrial fibrillation. {_STROKE}",
    "stroke",
    ("cha2ds2_vasc", "chads2", "qstroke", "framingham_1991", "multimorbid_index"),
    _STROKE_BASELINE,
)
COPD = Study(
    "copd",
    "Undiagnosed COPD",
    "People aged 40 to 79 without COPD. Followed to a new diagnosis, or to airflow obstruction.",
    "copd",
    ("targetcopd", "haroon_2015"),
    (
        *("age", "female", *SMOKING, "asthma"),
        *("dyspnoea", "salbutamol_prescriptions", "antibiotic_prescribed"),
    ),
)


@dataclass(frozen=True)
class Patients:
    """Everyone in the source, as columns."""

    period: Period
    subjects: Sequence[Subject]
    described: Mapping[str, Floats]
    scores: Mapping[str, Column]

    @classmethod
    def of(cls, subjects: Iterable[Subject], site: Site, period: Period) -> Self:
        scored = scorings(site, period.years)
        ordered = sorted(subjects, key=lambda subject: subject.id)
        table = np.frombuffer(b"".join(subject.numbers for subject in ordered))
        table = table.reshape(-1, len(COLUMNS) + 2 * len(scored)).T
        described, values, estimated = np.split(table, [len(COLUMNS), len(COLUMNS) + len(scored)])
        bands = {**_BANDS, "targetcopd": (site.copd_cut_point,)}
        columns = {
            each.score.id: _column(each, row, assumed == 1, period, bands.get(each.score.id, ()))
            for each, row, assumed in zip(scored, values, estimated, strict=True)
        }
        return cls(period, ordered, dict(zip(COLUMNS, described, strict=True)), columns)

    def courses(self, study: Study) -> list[Course]:
        courses: list[Course] = [getattr(subject, study.topic) for subject in self.subjects]
        reference = study.scores[0]
        youngest, oldest = BY_ID[reference].ages
        for row in np.flatnonzero(np.isnan(self.scores[reference].values)):
            if not isinstance(courses[row], Exclusion):
                age = self.described["age"][row]
                outside = age < youngest or age > oldest
                courses[row] = Exclusion.OUTSIDE_AGES if outside else Exclusion.UNSCORED
        if study.needs_af:
            # Patients who were left out of every study have no value here, and keep their reason.
            for row in np.flatnonzero(self.described["atrial_fibrillation"] == 0):
                courses[row] = Exclusion.NO_AF
        return courses

    def follow_up(self, courses: Sequence[Course]) -> tuple[Flags, FollowUp]:
        """Who is followed, and the follow-up of everyone, which is empty for the others."""
        days = np.array([0 if isinstance(c, Exclusion) else c[0] for c in courses], np.intp)
        event = np.array([c[1] is Ending.EVENT for c in courses], bool)
        return days > 0, FollowUp(days, event, self.period.days)


def _column(
    scoring: Scoring, values: Floats, estimated: Flags, period: Period, bands: tuple[float, ...]
) -> Column:
    score = scoring.score
    notes = [f"Derived for: {score.outcome[0].lower()}{score.outcome[1:]}."]
    notes += filter(None, [score.notice])
    if score.unit == "%" and scoring.years is None:
        notes.append(
            "It predicts disease that is there now, found by testing everyone with symptoms. Usual "
            "care finds only some of that, so calibration here is a rough guide."
        )
    elif score.unit == "%" and scoring.years and scoring.years != period.years:
        values = 100 * (1 - (1 - values / 100) ** (period.years / scoring.years))
        notes.append(f"Its {scoring.years}-year risk is taken to the horizon at a constant hazard.")
    if score.id.startswith("local_"):
        notes.append("On the patients that it was trained on, it will look better than it is.")
    return Column(
        score.id,
        score.name,
        score.unit,
        values,
        estimated,
        bands,
        score.rates,
        score.c_statistic,
        tuple(notes),
    )


def run(
    study: Study, patients: Patients, resamples: int, seed: int, training: Flags | None = None
) -> StudyResult:
    courses = patients.courses(study)
    followed, follow_up = patients.follow_up(courses)
    reasons = Counter(course for course in courses if isinstance(course, Exclusion))
    excluded = [Step(reason.value, reasons[reason]) for reason in Exclusion if reasons[reason]]
    if training is not None and followed.any():
        excluded.append(Step(IN_TRAINING, int((followed & training).sum())))
        followed &= ~training
    follow_up = follow_up[followed]
    endings = Counter(course[1] for course in compress(courses, followed))
    described = {name: values[followed] for name, values in patients.described.items()}

    local = [name for name in patients.scores if name.startswith("local_")]
    names = [study.scores[0], *(local if study.topic == "stroke" else ()), *study.scores[1:]]
    columns = [_in_study(patients.scores[name], study, followed) for name in names]
    age, female = described["age"], described["female"]
    subgroups = {"Women": female == 1, "Men": female == 0} | {
        label: (youngest <= age) & (age < limit) for label, (youngest, limit) in _AGE_BANDS.items()
    }
    drawn = Resamples.draw(len(follow_up), resamples, seed)
    return StudyResult(
        id=study.id,
        title=study.title,
        outcome=study.outcome,
        reference=columns[0].name,
        patients=len(follow_up),
        events=follow_up.events,
        person_years=follow_up.person_years,
        rate=event_rate(follow_up.events, follow_up.person_years),
        reached_horizon=endings[Ending.HORIZON],
        excluded=excluded,
        endings=[Step(ending.value, endings[ending]) for ending in Ending if endings[ending]],
        baseline=[_characteristic(name, described[name], follow_up) for name in study.baseline],
        scores=[
            validate(column, columns[0], follow_up, subgroups, drawn)
            for column in columns
            if not np.isnan(column.values).all()
        ],
    )


def _in_study(column: Column, study: Study, followed: Flags) -> Column:
    """Cuts a column down to the study's patients, keeping only rates from a similar cohort."""
    rates = tuple(rate for rate in column.rates if rate.with_af == study.needs_af)
    return replace(
        column, values=column.values[followed], estimated=column.estimated[followed], rates=rates
    )


def _characteristic(name: str, values: Floats, follow_up: FollowUp) -> Characteristic:
    predictor = PREDICTORS.get(name)
    label = predictor.label if predictor else SMOKING[name]
    measured = predictor is not None and predictor.kind == "number"
    if predictor and predictor.unit:
        label += f", {predictor.unit}"

    def summary(known: Floats) -> tuple[float, float]:
        if measured:
            mean = float(known.mean()) if len(known) else nan
            return mean, float(known.std(ddof=1)) if len(known) > 1 else nan
        return float(known.sum()), 100 * float(known.mean()) if len(known) else nan

    known = ~np.isnan(values)
    everyone, with_event = summary(values[known]), summary(values[known & follow_up.event])
    kind: Literal["mean", "count"] = "mean" if measured else "count"
    return Characteristic(label, kind, everyone, with_event, int((~known).sum()))
