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
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Number = Annotated[float, Meta(ge=-1e6, le=1e6)]
Positive = Annotated[float, Meta(ge=1e-9, le=1e6)]
Count = Annotated[int, Meta(ge=0, lt=2**31)]
Label = Annotated[str, Meta(pattern=r"^[^\x00-\x1f]{1,200}\Z")]

FORMAT: Literal["riskcards-model"] = "riskcards-model"
FORMAT_VERSION = 1
LARGEST_FILE = 20_000_000  # Bytes. The largest that we write is under a megabyte.
_LARGEST_LOG_HAZARD = 50


class ModelError(ValueError):
    """A model file cannot be used. The message names the file and the cause."""


class Part(Struct, frozen=True, forbid_unknown_fields=True, dict=True):
    pass


class Input(Part, frozen=True):
    """A predictor's value is held within the range seen in training, then centred and scaled."""

    predictor: Label
    lowest: Number
    highest: Number
    centre: Number
    scale: Positive


class Logistic(Part, frozen=True, tag="logistic", tag_field="kind"):
    intercept: Number
    main_effects: list[Number]
    interactions: list[Number]
    """One for each pair of inputs: (0, 1), (0, 2) … (1, 2) …"""

    def fits(self, width: int) -> bool:
        return (len(self.main_effects), len(self.interactions)) == (width, width * (width - 1) // 2)

    @cached_property
    def _pairs(self) -> Floats:
        pairs = np.zeros((len(self.main_effects),) * 2)
        pairs[np.triu_indices(len(pairs), 1)] = self.interactions
        return pairs

    def log_hazard(self, x: Floats) -> Floats:
        total: Floats = self.intercept + ((x @ self._pairs + self.main_effects) * x).sum(axis=1)
        return total


class Trees(Part, frozen=True, tag="trees", tag_field="kind"):
    """The sum of one leaf from each tree. The lists hold the nodes of all the trees."""

    intercept: Number
    roots: list[Count]
    input: list[Count]
    threshold: list[Number]
    left: list[Count]
    """The next node when the input is at most the threshold. A leaf points to itself."""
    right: list[Count]
    value: list[Number]

    def fits(self, width: int) -> bool:
        size = len(self.value)
        return (
            {len(self.input), len(self.threshold), len(self.left), len(self.right)} == {size}
            and max(self.roots, default=size) < size
            and max(self.input) < width
            # Children come after their parent, so no walk can go round in a circle.
            and all(
                left == right == node or (node < left < size and node < right < size)
                for node, (left, right) in enumerate(zip(self.left, self.right, strict=True))
            )
        )

    @cached_property
    def _arrays(self) -> tuple[NDArray[np.intp], NDArray[np.intp], Floats]:
        links = np.array([self.input, self.left, self.right])
        return np.array(self.roots), links, np.array([self.threshold, self.value])

    def log_hazard(self, x: Floats) -> Floats:
        roots, (column, left, right), (threshold, value) = self._arrays
        narrow = x.astype(np.float32)  # scikit-learn's thresholds lie between 32-bit values.
        patient, node = np.arange(len(x))[:, None], np.tile(roots, (len(x), 1))
        while (left[node] != node).any():
            goes_left = narrow[patient, column[node]] <= threshold[node]
            node = np.where(goes_left, left[node], right[node])
        total: Floats = self.intercept + value[node].sum(axis=1)
        return total


class Network(Part, frozen=True, tag="network", tag_field="kind"):
    """One hidden layer of tanh units."""

    hidden_weights: list[list[Number]]
    """A row for each input and a column for each unit."""
    hidden_biases: list[Number]
    output_weights: list[Number]
    intercept: Number

    def fits(self, width: int) -> bool:
        units = {
            len(row) for row in (*self.hidden_weights, self.hidden_biases, self.output_weights)
        }
        return len(self.hidden_weights) == width and len(units) == 1

    @cached_property
    def _weights(self) -> Floats:
        return np.array(self.hidden_weights)

    def log_hazard(self, x: Floats) -> Floats:
        hidden = np.tanh(x @ self._weights + self.hidden_biases)
        total: Floats = self.intercept + hidden @ self.output_weights
        return total


Predictor = Logistic | Trees | Network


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
        return -100 * np.expm1(-self.baseline_hazard * hazard)

    def to_json(self) -> bytes:
        return msgspec.json.format(msgspec.json.encode(self), indent=1) + b"\n"


def scaling(inputs: list[Input]) -> Floats:
    return np.array([(each.lowest, each.highest, each.centre, each.scale) for each in inputs]).T


def scaled(values: Floats, by: Floats) -> Floats:
    lowest, highest, centre, scale = by
    x: Floats = (np.clip(values, lowest, highest) - centre) / scale
    return x


def relative_hazard(predictor: Predictor, x: Floats) -> Floats:
    """In blocks, since the trees need memory for each patient in each tree."""
    blocks = [predictor.log_hazard(x[start : start + 2000]) for start in range(0, len(x), 2000)]
    hazard: Floats = np.exp(np.minimum(np.concatenate([[], *blocks]), _LARGEST_LOG_HAZARD))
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
