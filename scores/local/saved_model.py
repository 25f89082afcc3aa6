"""A locally trained model as plain JSON: checked when read, and run with NumPy alone.

Every predictor gives a log relative hazard, h. The risk at the horizon is
1 − exp(−baseline_hazard × exp(h)).
"""

from datetime import date
from functools import cached_property
from pathlib import Path
from typing import Annotated, Literal

import msgspec
import numpy as np
from msgspec import Meta, Struct

from scores.local.hazards import Count, Floats, Number, Part, Predictor

Positive = Annotated[float, Meta(ge=1e-9, le=1e6)]
Label = Annotated[str, Meta(pattern=r"^[^\x00-\x1f]{1,200}\Z")]

FORMAT: Literal["riskcards-model"] = "riskcards-model"
FORMAT_VERSION = 1
LARGEST_FILE = 20_000_000  # Bytes. The largest that we write is under a megabyte.
_LARGEST_LOG_HAZARD = 50


class ModelError(ValueError):
    """A model file cannot be used. The message names the file and the cause."""


class Input(Part, frozen=True):
    """A predictor's value is held within the range seen in training, then centred and scaled."""

    predictor: Label
    lowest: Number
    highest: Number
    centre: Number
    scale: Positive


class Training(Part, frozen=True):
    """What a reader needs to judge the model. It holds no patient's data."""

    index_date: date
    patients: Count
    events: Count
    person_years: float
    seed: int
    settings: dict[str, int | float | str]
    software: dict[str, str]
    source_complete: bool
    test_patients: Count
    test_events: Count
    test_c: tuple[float | None, float | None, float | None] = (None, None, None)
    """Harrell's C in the patients held out, with its 95% interval."""


class SavedModel(Part, frozen=True):
    format: Literal["riskcards-model"]
    format_version: int
    id: Annotated[str, Meta(pattern=r"^local_[a-z0-9_]{1,50}\Z")]
    name: Label
    horizon_years: Annotated[int, Meta(ge=1, le=15)]
    training: Training
    inputs: Annotated[list[Input], Meta(min_length=1, max_length=100)]
    baseline_hazard: Positive
    predictor: Predictor

    def __post_init__(self) -> None:
        if len({each.predictor for each in self.inputs}) < len(self.inputs):
            raise ValueError("an input is listed twice")
        if any(each.lowest > each.highest for each in self.inputs):
            raise ValueError("an input's lowest value is above its highest")
        if not self.predictor.fits(len(self.inputs)):
            raise ValueError(f"`predictor` is not well formed for {len(self.inputs)} inputs")

    @cached_property
    def _scaling(self) -> Floats:
        return scaling(self.inputs)

    def risk(self, values: Floats) -> Floats:
        """Percent at the horizon, from a row for each patient and a column for each input."""
        hazard = relative_hazard(self.predictor, scaled(values, self._scaling))
        return self._percent(hazard)

    def risk_between(self, low: Floats, high: Floats) -> tuple[float, float]:
        """Bounds on the risk of anyone whose inputs lie between a row of `low` and of `high`."""
        least, most = self.predictor.log_hazard_between(
            scaled(low, self._scaling), scaled(high, self._scaling)
        )
        lowest, highest = self._percent(_hazard(np.array([least.min(), most.max()])))
        return float(lowest), float(highest)

    def _percent(self, hazard: Floats) -> Floats:
        return -100 * np.expm1(-self.baseline_hazard * hazard)

    @cached_property
    def used(self) -> tuple[str, ...]:
        """The inputs that can change the risk. One that never varied in training cannot."""
        return tuple(
            each.predictor
            for column, each in enumerate(self.inputs)
            if each.lowest < each.highest and self.predictor.reads(column)
        )

    def to_json(self) -> bytes:
        return msgspec.json.format(msgspec.json.encode(self), indent=1) + b"\n"


def scaling(inputs: list[Input]) -> Floats:
    return np.array([(each.lowest, each.highest, each.centre, each.scale) for each in inputs]).T


def scaled(values: Floats, by: Floats) -> Floats:
    lowest, highest, centre, scale = by
    x: Floats = (np.clip(values, lowest, highest) - centre) / scale
    return x


def relative_hazard(predictor: Predictor, x: Floats) -> Floats:
    """Predicts in blocks, since the trees need memory for each patient in each tree."""
    blocks = [predictor.log_hazard(x[start : start + 2000]) for start in range(0, len(x), 2000)]
    return _hazard(np.concatenate([[], *blocks]))


def _hazard(log_hazard: Floats) -> Floats:
    hazard: Floats = np.exp(np.minimum(log_hazard, _LARGEST_LOG_HAZARD))
    return hazard


class _Header(Struct):
    format: str = ""
    format_version: int = 0


def load(path: Path) -> SavedModel:
    try:
        with path.open("rb") as file:
            data = file.read(LARGEST_FILE + 1)
        if len(data) > LARGEST_FILE:
            raise ValueError(f"it is over {LARGEST_FILE // 1_000_000} MB")
        text = data.decode("utf-8-sig")
        header = msgspec.json.decode(text, type=_Header)
        if header.format != FORMAT:
            raise ValueError("it was not written as a model by `riskcards fit`")
        if header.format_version != FORMAT_VERSION:
            raise ValueError(
                f"its format version is {header.format_version}; only {FORMAT_VERSION} can be read"
            )
        return msgspec.json.decode(text, type=SavedModel)
    except OSError as error:
        cause = error.strerror
    except UnicodeDecodeError:
        cause = "it is not JSON in UTF-8"
    except (ValueError, msgspec.DecodeError, RecursionError) as error:
        cause = str(error)
    raise ModelError(f"{path} cannot be used as a model: {cause}.")
