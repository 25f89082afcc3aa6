"""What a report holds. The JSON is these types as they stand, and the page only lays them out."""

from datetime import date
from typing import Literal

from msgspec import Struct

from cds_service.research.decisions import Curve, CutPoint, Nri
from cds_service.research.resampling import Estimate
from scores.local.saved_model import Training


class Step(Struct, frozen=True):
    label: str
    patients: int


class Characteristic(Struct, frozen=True):
    """A count and its percentage, or for a measurement a mean and its standard deviation."""

    label: str
    kind: Literal["count", "mean"]
    everyone: tuple[float, float]
    with_event: tuple[float, float]
    unknown: int


class RateRow(Struct, frozen=True):
    """Rates are per 100 person-years."""

    label: str
    patients: int
    events: int
    person_years: float
    rate: Estimate
    published: dict[str, float]
    """By the name of the published cohort."""


class Tenth(Struct, frozen=True):
    """Percent at the horizon. Tied risks stay together, so there may be fewer than ten."""

    patients: int
    events: int
    predicted: float
    observed: Estimate


class Calibration(Struct, frozen=True):
    observed_over_expected: Estimate
    slope: Estimate
    tenths: list[Tenth]


class Cell(Struct, frozen=True):
    patients: int
    events: int
    observed: Estimate


class Reclassification(Struct, frozen=True):
    reference_bands: list[str]
    bands: list[str]
    matched: bool
    """Whether the bands were cut to hold the same shares of patients as the reference's."""
    cells: list[list[Cell]]
    """A row for each of the reference's bands."""
    nri: Nri


class AtHorizon(Struct, frozen=True):
    roc_area: Estimate
    calibration: Calibration | None
    cut_points: list[CutPoint]
    reclassification: Reclassification | None
    roc: list[Curve]
    net_benefit: list[Curve]
    lift: list[Curve]


class Group(Struct, frozen=True):
    label: str
    patients: int
    events: int
    rate: Estimate
    harrell_c: Estimate
    royston_d: Estimate
    r_squared: Estimate
    observed_over_expected: Estimate


class ScoreResult(Struct, frozen=True):
    id: str
    name: str
    unit: str
    published_c: str
    notes: list[str]
    estimated: int
    """Patients whose score rests on an assumed input."""
    overall: Group
    c_over_reference: Estimate | None
    rates: list[RateRow]
    at_horizon: AtHorizon | None
    """None without an event, or without anyone who reached the horizon."""
    subgroups: list[Group]


class StudyResult(Struct, frozen=True):
    id: str
    title: str
    outcome: str
    reference: str
    patients: int
    events: int
    person_years: float
    rate: Estimate
    reached_horizon: int
    excluded: list[Step]
    endings: list[Step]
    baseline: list[Characteristic]
    scores: list[ScoreResult]
    """Those that apply to at least one patient."""


Difference = Literal["too-few-events", "within-chance", "small", "matters"]


class Conclusion(Struct, frozen=True, kw_only=True):
    """What one study shows. Studies and scores are named by their ids."""

    study: str
    unreadable: int
    """Patients left out because something that the study needs was unreadable or unknown."""
    best: str | None = None
    """None when no score has a C."""
    challenger: str | None = None
    """The best score other than the reference."""
    difference: Difference = "too-few-events"
    """Between the challenger and the reference, whichever is ahead."""
    local: str | None = None
    """The best local model, if there is one."""
    local_difference: Difference = "too-few-events"
    """Between that model and the reference."""
    may_be_chance: bool = False
    """Whether even the best score's C could be 0.5."""
    also_ahead: list[str] = []
    """The other scores that beat the reference by more than chance."""
    risks_too_low: list[str] = []
    risks_too_high: list[str] = []


class ModelResult(Struct, frozen=True):
    id: str
    name: str
    file: str
    training: Training
    inputs: list[str]
    """The labels of those that it uses."""


class Report(Struct, frozen=True, kw_only=True):
    command: Literal["evaluate", "fit"]
    version: str
    complete: bool
    source_problems: list[str]
    warnings: list[str]
    conclusions: list[Conclusion]
    """One for each study."""
    index_date: date
    horizon_years: int
    followed_until: date | None
    resamples: int
    seed: int
    patients: int
    undated_diagnoses: int
    patients_with_undated_diagnoses: int
    diagnoses_recorded_later: int
    patients_with_a_stroke_coded_again: int
    model_inputs: list[str] = []
    """The labels of the inputs that at least one model uses."""
    models: list[ModelResult] = []
    earlier_models: list[str] = []
    """The model files that an earlier run left in the folder, which a later one may replace."""
    studies: list[StudyResult]
