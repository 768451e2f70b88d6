"""How a layer's nodes read its unsigned inputs: by dot products, by taps or by distances.

Each kind has `inputs`, `nodes`, `sums` (exact, int32 or int64 [rows, nodes]), `bounds` (each
node's least and greatest sum, over all inputs from 0 to `top`) and `describe`.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from hwnn.kernels.matmul import Factor
from hwnn.limits import MAX_ACTIVATION_BITS, MAX_FEATURES, MAX_NODES, MAX_WEIGHT_BITS
from hwnn.validation import freeze_array, is_integer, read_only, require

Bounds = tuple[np.ndarray, np.ndarray]
DENSE_TAPS = 1 << 24  # up to this many weights, a product beats gathering each tap
METRICS = {"l2": "sqeuclidean", "l1": "cityblock", "linf": "chebyshev"}  # and SciPy's names


def signed_bits(low: int, high: int) -> int:
    """The two's complement width that holds low to high."""
    return max(int(high), ~int(low), 0).bit_length() + 1


def roomy_sum_bits(inputs: int, top: int, weight_bits: int, bias: int = 0) -> int:
    """The width of a reloadable layer's sums: any weights fit, and twice the largest first bias."""
    widest = inputs * top << weight_bits - 1
    return signed_bits(0, widest + max(widest // 2, 2 * bias))


def _freeze_matrix(owner: object, name: str, low: int, high: int) -> None:
    """Keep a matrix in the narrowest signed type that holds it."""
    matrix = freeze_array(owner, name, np.int32, (None, None), low, high)
    require(
        matrix.size and len(matrix) <= MAX_FEATURES and matrix.shape[1] <= MAX_NODES,
        f"a layer must have 1 to {MAX_FEATURES:,} inputs and 1 to {MAX_NODES:,} nodes",
    )
    narrowest = np.min_scalar_type(min(int(matrix.min()), -int(matrix.max()) - 1, -1))
    object.__setattr__(owner, name, read_only(matrix, narrowest))


def _signed_bounds(weights: np.ndarray, top: int) -> Bounds:
    low = np.minimum(weights, 0).sum(axis=0, dtype=np.int64)
    return low * top, np.maximum(weights, 0).sum(axis=0, dtype=np.int64) * top


@dataclass(frozen=True, eq=False)
class Dense:
    """inputs @ weights. With `groups`, the matrix is block-diagonal and only its blocks are kept:
    inputs and nodes are each cut into that many equal runs, and run g of nodes reads run g alone.
    """

    weights: np.ndarray  # [inputs of one group, nodes]
    groups: int = 1

    def __post_init__(self) -> None:
        limit = 1 << (MAX_WEIGHT_BITS - 1)
        _freeze_matrix(self, "weights", -limit, limit - 1)
        require(
            is_integer(self.groups, 1, self.nodes) and self.nodes % self.groups == 0,
            "groups must divide the nodes",
        )

    @property
    def inputs(self) -> int:
        return len(self.weights) * int(self.groups)

    @property
    def nodes(self) -> int:
        return self.weights.shape[1]

    def bounds(self, top: int) -> Bounds:
        return _signed_bounds(self.weights, top)

    def describe(self) -> str:
        return f"dense, {signed_bits(self.weights.min(), self.weights.max())}-bit weights"

    @cached_property
    def _blocks(self) -> list[Factor]:
        return [Factor(block) for block in np.hsplit(self.weights, self.groups)]

    def sums(self, inputs: np.ndarray) -> np.ndarray:
        if self.groups == 1:
            return self._blocks[0].times(inputs)
        runs = np.hsplit(inputs, self.groups)
        return np.hstack([block.times(run) for run, block in zip(runs, self._blocks, strict=True)])


@dataclass(frozen=True, eq=False)
class Taps:
    """A few kernels of ±1 taps, each applied at several rotations of the inputs.

    Node step * kernels + k sums signs[k, t] * inputs[(positions[k, t] + rotations[step]) % inputs]
    over t. The circuit moves its input register under fixed taps, so each distinct difference
    between successive rotations widens a multiplexer on every input bit.
    A strided convolution has two differences; rotations = [0] is plain taps.
    """

    inputs: int
    positions: np.ndarray  # [kernels, taps]
    signs: np.ndarray  # [kernels, taps] 1, -1, or 0 for an unused tap
    rotations: np.ndarray  # [steps]

    def __post_init__(self) -> None:
        require(is_integer(self.inputs, 1, MAX_FEATURES), "taps need a count of inputs")
        shape = freeze_array(self, "positions", np.int64, (None, None), 0, self.inputs - 1).shape
        freeze_array(self, "signs", np.int8, shape, -1, 1)
        freeze_array(self, "rotations", np.int64, (None,), 0, self.inputs - 1)
        require(
            self.signs.size and 1 <= self.nodes <= MAX_NODES,
            f"a layer must have taps, and 1 to {MAX_NODES:,} nodes",
        )

    @property
    def kernels(self) -> int:
        return len(self.positions)

    @property
    def nodes(self) -> int:
        return self.kernels * len(self.rotations)

    @cached_property
    def reads(self) -> np.ndarray:
        """[nodes, taps]: the input under each tap of each node."""
        moved = (self.positions + self.rotations[:, None, None]) % self.inputs
        return read_only(moved.reshape(self.nodes, -1))

    @cached_property
    def node_signs(self) -> np.ndarray:
        """[nodes, taps]"""
        return read_only(np.tile(self.signs, (len(self.rotations), 1)))

    def bounds(self, top: int) -> Bounds:
        return _signed_bounds(self.node_signs.T, top)

    def describe(self) -> str:
        return "taps"

    def matrix(self) -> np.ndarray:
        """The same connections as dense weights [inputs, nodes]."""
        weights = np.zeros((self.inputs, self.nodes), np.int32)
        np.add.at(weights, (self.reads, np.arange(self.nodes)[:, None]), self.node_signs)
        return weights

    @cached_property
    def _factor(self) -> Factor:
        return Factor(self.matrix())

    def sums(self, inputs: np.ndarray) -> np.ndarray:
        if self.inputs * self.nodes <= DENSE_TAPS:
            return self._factor.times(inputs)
        total = np.zeros((len(inputs), self.nodes), np.int64)
        for reads, signs in zip(self.reads.T, self.node_signs.T, strict=True):
            total += inputs[:, reads] * signs
        return total


@dataclass(frozen=True, eq=False)
class Distance:
    """For each centre c, the sum of squares (l2), sum (l1) or largest (linf) of |x - c|."""

    centres: np.ndarray  # [inputs, nodes]
    metric: str

    def __post_init__(self) -> None:
        _freeze_matrix(self, "centres", 0, (1 << MAX_ACTIVATION_BITS) - 1)
        require(
            isinstance(self.metric, str) and self.metric in METRICS,
            f"the metric must be one of {', '.join(METRICS)}",
        )

    @property
    def inputs(self) -> int:
        return len(self.centres)

    @property
    def nodes(self) -> int:
        return self.centres.shape[1]

    def bounds(self, top: int) -> Bounds:
        centres = self.centres.astype(np.int64)
        farthest = np.maximum(centres, top - centres)
        terms = farthest**2 if self.metric == "l2" else farthest
        high = terms.max(axis=0) if self.metric == "linf" else terms.sum(axis=0)
        return np.zeros_like(high), high

    def describe(self) -> str:
        return f"{self.metric} distance"

    @cached_property
    def _expanded(self) -> tuple[Factor, np.ndarray]:
        return Factor(self.centres), np.square(self.centres, dtype=np.int64).sum(axis=0)

    def sums(self, inputs: np.ndarray) -> np.ndarray:
        if self.metric == "l2":  # as x² - 2xc + c², since a product is many times faster
            factor, squares = self._expanded
            sums = np.multiply(factor.times(inputs), -2, dtype=np.int64)
            sums += squares
            sums += np.square(inputs, dtype=np.int64).sum(axis=1, keepdims=True)
            return sums
        from scipy.spatial.distance import cdist

        # Exact in float64: at most 2**20 terms, each below 2**16.
        return cdist(inputs, self.centres.T, METRICS[self.metric]).astype(np.int64)


Connections = Dense | Taps | Distance
