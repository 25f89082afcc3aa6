"""The three kinds of saved model. Each turns scaled inputs into a log relative hazard.

Arrays have a row for each patient and a column for each input. Each kind has four methods:

- `fits` says whether its numbers are well formed for so many inputs.
- `log_hazard` runs it.
- `log_hazard_between` bounds it while each input lies anywhere between two values. The bounds hold
  every value that it could take, but need not be reached.
- `reads` says whether an input has any part in it.
"""

from functools import cached_property
from typing import Annotated

import numpy as np
from msgspec import Meta, Struct
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Bounds = tuple[Floats, Floats]
Number = Annotated[float, Meta(ge=-1e6, le=1e6)]
Count = Annotated[int, Meta(ge=0, lt=2**31)]


class Part(Struct, frozen=True, forbid_unknown_fields=True, dict=True):
    pass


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

    def log_hazard_between(self, low: Floats, high: Floats) -> Bounds:
        products = [
            self._pairs * one[:, :, None] * other[:, None, :]
            for one in (low, high)
            for other in (low, high)
        ]
        least, most = _weighted_sum(low, high, np.array(self.main_effects))
        return (
            self.intercept + least + np.min(products, axis=0).sum(axis=(1, 2)),
            self.intercept + most + np.max(products, axis=0).sum(axis=(1, 2)),
        )

    def reads(self, column: int) -> bool:
        paired = self._pairs[column].any() or self._pairs[:, column].any()
        return bool(self.main_effects[column] or paired)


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

    def log_hazard_between(self, low: Floats, high: Floats) -> Bounds:
        roots, (column, left, right), (threshold, value) = self._arrays
        may_go_left = low.astype(np.float32)[:, column] <= threshold
        may_go_right = high.astype(np.float32)[:, column] > threshold
        # The children of each node that can be reached. Where only one can, it is named twice.
        one, other = np.where(may_go_left, left, right), np.where(may_go_right, right, left)
        row = np.arange(len(low))[:, None]

        def extreme(pick: np.ufunc) -> Floats:
            """Passes the leaves' values up the trees, one level at a time, until none changes."""
            below = np.tile(value, (len(low), 1))
            while ((above := pick(below[row, one], below[row, other])) != below).any():
                below = above
            total: Floats = self.intercept + below[:, roots].sum(axis=1)
            return total

        return extreme(np.minimum), extreme(np.maximum)

    def reads(self, column: int) -> bool:
        nodes = enumerate(zip(self.input, self.left, strict=True))
        return any(tested == column and left != node for node, (tested, left) in nodes)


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

    def log_hazard_between(self, low: Floats, high: Floats) -> Bounds:
        sums = _weighted_sum(low, high, self._weights)
        hidden_low, hidden_high = (np.tanh(each + self.hidden_biases) for each in sums)
        least, most = _weighted_sum(hidden_low, hidden_high, np.array(self.output_weights))
        return self.intercept + least, self.intercept + most

    def reads(self, column: int) -> bool:
        return any(self.hidden_weights[column])


Predictor = Logistic | Trees | Network


def _weighted_sum(low: Floats, high: Floats, weights: Floats) -> Bounds:
    """The least and most that `x @ weights` can be, for any x between `low` and `high`."""
    raising, lowering = np.maximum(weights, 0), np.minimum(weights, 0)
    return low @ raising + high @ lowering, high @ raising + low @ lowering
