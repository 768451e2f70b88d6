"""Distance: whitened residuals of a window's summed frames, each of which addresses a RAM."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from hwnn.limits import MAX_FEATURES, MAX_NODES
from hwnn.network.layer import Layer, Values
from hwnn.validation import freeze_array, is_integer, require

MAX_WEIGHT, MAX_BIAS, MAX_ENTRY = 1 << 24, 1 << 56, (1 << 16) - 1
MAX_SHIFT, MAX_FRAMES = 32, 1 << 12
MOST_FEATURES = 1 << 10  # with the limits above, no residual passes 63 bits


@dataclass(frozen=True, eq=False)
class Distance(Layer):
    """Gives two scores: the constant `bar`, and one that falls as a window gets odder.

    Each feature is summed over the frames. A residual is a bias plus a weighted sum of those sums,
    shifted down. Its size is itself, or -1 less itself if it is negative. The size addresses the
    `entries`, the last of which serves all larger sizes, and each entry read comes off the score.
    """

    frames: int
    weights: np.ndarray  # [residuals, features]
    biases: np.ndarray  # [residuals]
    shift: int
    entries: np.ndarray  # [a power of two]
    bar: int = 0

    def __post_init__(self) -> None:
        freeze_array(self, "weights", np.int64, (None, None), -MAX_WEIGHT, MAX_WEIGHT)
        require(1 <= len(self.weights) <= MAX_NODES, f"it must have 1 to {MAX_NODES:,} residuals")
        require(1 <= self.features <= MOST_FEATURES, f"it must read 1 to {MOST_FEATURES} features")
        require(is_integer(self.frames, 1, MAX_FRAMES), "it has too many frames, or none")
        require(1 < self.steps <= MAX_FEATURES, "it needs two inputs or more")
        freeze_array(self, "biases", np.int64, (len(self.weights),), -MAX_BIAS, MAX_BIAS)
        require(is_integer(self.shift, 0, MAX_SHIFT), "its shift is out of range")
        count = len(freeze_array(self, "entries", np.int64, (None,), 0, MAX_ENTRY))
        require(count > 1 and count.bit_count() == 1, "its entries must number a power of two")
        require(is_integer(self.bar, 0, self.top_score), "its bar is not a score")

    @property
    def features(self) -> int:
        return self.weights.shape[1]

    @property
    def steps(self) -> int:
        """Its circuit takes one value at a time."""
        return int(self.frames) * self.features

    @property
    def address_bits(self) -> int:
        return len(self.entries).bit_length() - 1

    @property
    def entry_bits(self) -> int:
        return max(1, int(self.entries.max()).bit_length())

    @property
    def top_score(self) -> int:
        return len(self.weights) * int(self.entries.max())

    @property
    def digits(self) -> int:
        """The signed powers of two in all the weights. Each takes its circuit a cycle."""
        sizes = np.abs(self.weights)
        return int(np.bitwise_count(3 * sizes ^ sizes).sum())

    @property
    def digit_room(self) -> int:
        """The `digits` that any reloadable circuit holds: two for each weight of a triangle."""
        return len(self.weights) * (self.features + 1)

    def outputs(self, inputs: Values) -> Values:
        inputs.require_unsigned("distances")
        require(len(inputs) == self.steps, "its frames are not those of its inputs")
        return Values.alike(2, self.top_score)

    def row_cells(self) -> int:
        return self.steps + 2 * len(self.weights)

    def sizes(self, values: Any) -> np.ndarray:
        """[rows, residuals]: the entry that each reads."""
        frames = np.asarray(values).reshape(-1, self.frames, self.features)
        residuals = frames.sum(axis=1, dtype=np.int64) @ self.weights.T + self.biases >> self.shift
        return np.minimum(np.maximum(residuals, ~residuals), len(self.entries) - 1)

    def apply(self, values: Any) -> np.ndarray:
        scores = self.top_score - self.entries[self.sizes(values)].sum(axis=1)
        return np.column_stack([np.full_like(scores, self.bar), scores])

    def describe(self) -> dict[str, Any]:
        return {
            "network": "distance",
            "residuals": len(self.weights),
            "weights": int(np.count_nonzero(self.weights)),
        }


RECORDS = {"window_distance": Distance}
