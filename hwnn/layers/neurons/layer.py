"""Neurons: sums of the inputs, a bias, a scale and an activation.

All arithmetic is exact, and every `>>` rounds down. Widths come from the worst case over all
inputs, so no sum can overflow, in software or in the circuit.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from hwnn.kernels.matmul import worth_compiling
from hwnn.layers.neurons.activations import Activation, Clip, Lookup
from hwnn.layers.neurons.connections import (
    Bounds,
    Connections,
    Dense,
    Distance,
    Taps,
    signed_bits,
)
from hwnn.limits import MAX_SUM_BITS
from hwnn.network.layer import Layer, Values
from hwnn.validation import freeze_array, is_integer, read_only, require

PRODUCTS_AN_ACTIVATION = 128  # what BLAS gets through while numpy works out one


@dataclass(frozen=True, eq=False)
class Neurons(Layer):
    """Node j gives activation((sums[j] + bias[j]) * multiplier[j] >> shift).

    In the circuit, a multiplier of 1 throughout is free; one that differs by node costs a product.
    """

    threaded = False

    connections: Connections
    bias: np.ndarray  # [nodes]
    multiplier: np.ndarray | None = None  # [nodes], of either sign; None is 1 throughout
    shift: int = 0
    activation: Activation | None = None  # with None, the outputs are the signed levels

    def __post_init__(self) -> None:
        require(isinstance(self.connections, Connections), "a layer has no connections")
        limit = 1 << (MAX_SUM_BITS - 2)
        freeze_array(self, "bias", np.int64, (self.nodes,), -limit, limit)
        if self.multiplier is not None:
            freeze_array(self, "multiplier", np.int64, (self.nodes,), -(1 << 31), 1 << 31)
        require(is_integer(self.shift, 0, MAX_SUM_BITS), f"shifts run from 0 to {MAX_SUM_BITS}")
        require(isinstance(self.activation, Activation | None), "an activation is of no known kind")

    @property
    def nodes(self) -> int:
        return self.connections.nodes

    def outputs(self, inputs: Values) -> Values:
        inputs.require_unsigned("neurons")
        taken = self.connections.inputs
        require(taken == len(inputs), f"a layer takes {taken} inputs but is given {len(inputs)}")
        low, high = self.bounds(inputs.top)
        if self.activation is not None:
            return Values.alike(self.nodes, self.activation.top)
        return Values.alike(self.nodes, (1 << signed_bits(low.min(), high.max()) - 1) - 1, True)

    def row_cells(self) -> int:
        return self.nodes

    def bounds(self, top: int) -> Bounds:
        """Each node's least and greatest level, over all inputs from 0 to `top`."""
        ends = np.stack(self.connections.bounds(top))
        factor = 1 if self.multiplier is None else np.maximum(np.abs(self.multiplier), 1)
        require(
            (np.abs(ends + self.bias.astype(float)) * factor).max() < 2.0 ** (MAX_SUM_BITS - 1),
            f"a layer's sums may need more than {MAX_SUM_BITS} bits",
        )
        levels = self.scaled(ends)
        return levels.min(axis=0), levels.max(axis=0)

    def scaled(self, sums: np.ndarray) -> np.ndarray:
        """Sums to levels, as int64."""
        levels = sums + self.bias
        if self.multiplier is not None:
            levels *= self.multiplier
        levels >>= int(self.shift)
        return levels

    def levels(self, inputs: np.ndarray) -> np.ndarray:
        """What the activation is given, [rows, nodes]."""
        return self.scaled(self.connections.sums(inputs))

    def apply(self, values: Any) -> np.ndarray:
        """Outputs [rows, nodes]: uint8 or uint16 from an activation, and int64 without one."""
        sums, shape = self.connections.sums(np.asarray(values)), self.activation
        if shape is None:
            return self.scaled(sums)
        if not worth_compiling(sums.size * PRODUCTS_AN_ACTIVATION):
            return shape.apply(self.scaled(sums))
        from hwnn.layers.neurons.kernels import activate

        out = np.empty(sums.shape, np.min_scalar_type(shape.top))
        multiplier = np.ones_like(self.bias) if self.multiplier is None else self.multiplier
        scaling = self.bias, read_only(multiplier), int(self.shift), (1 << shape.level_bits) - 1
        activate(sums, *scaling, *shape.table, out)
        return out

    def weight_matrix(self) -> np.ndarray:
        """[inputs of a group, nodes], for connections that are dot products."""
        connections: Any = self.connections
        return connections.weights if isinstance(connections, Dense) else connections.matrix()

    def linear_forms(self) -> Iterator[tuple[list[tuple[int, int]], int]]:
        """Each node just before its shift: pairs of an input and its weight, and a constant."""
        matrix = self.weight_matrix()
        nodes_a_group = self.nodes * len(matrix) // self.connections.inputs
        for node, bias in enumerate(self.bias.tolist()):
            factor = 1 if self.multiplier is None else int(self.multiplier[node])
            first, column = node // nodes_a_group * len(matrix), matrix[:, node]
            rows = np.flatnonzero(column).tolist()
            yield [(first + row, int(column[row]) * factor) for row in rows], bias * factor

    def describe(self) -> dict[str, Any]:
        parts = ", ".join(part.describe() for part in (self.connections, self.activation) if part)
        return {"network": "layered", "layers": [f"{self.nodes} nodes ({parts})"]}


RECORDS = {
    "neurons": Neurons,
    "clip": Clip,
    "lookup": Lookup,
    "dense": Dense,
    "taps": Taps,
    "distance": Distance,
}
