"""The layered network: an input stage, integer layers, and a head.

All arithmetic is exact, and every `>>` rounds down. Widths come from the worst case over all
inputs, so no sum can overflow, in software or in the circuit.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from hwnn.kernels.chunks import row_chunks
from hwnn.kernels.matmul import worth_compiling
from hwnn.limits import MAX_LAYERS, MAX_SUM_BITS
from hwnn.network.base import Answers, Network
from hwnn.network.heads import HEADS, Fields, Head
from hwnn.network.layered.activations import Activation
from hwnn.network.layered.connections import Bounds, Connections, Dense, signed_bits
from hwnn.network.layered.input_stage import InputStage
from hwnn.validation import freeze_array, is_integer, read_only, require

PRODUCTS_AN_ACTIVATION = 128  # what BLAS gets through while numpy works out one


@dataclass(frozen=True, eq=False)
class Layer:
    """Node j gives activation((sums[j] + bias[j]) * multiplier[j] >> shift).

    In the circuit, a multiplier of 1 throughout is free; one that differs by node costs a product.
    """

    connections: Connections
    bias: np.ndarray  # [nodes]
    multiplier: np.ndarray | None = None  # [nodes], of either sign; None is 1 throughout
    shift: int = 0
    activation: Activation | None = None  # None on the last layer, and only there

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

    def apply(self, inputs: np.ndarray) -> np.ndarray:
        """Outputs [rows, nodes]: uint8 or uint16 from an activation, and int64 without one."""
        sums, shape = self.connections.sums(inputs), self.activation
        if shape is None:
            return self.scaled(sums)
        if not worth_compiling(sums.size * PRODUCTS_AN_ACTIVATION):
            return shape.apply(self.scaled(sums))
        from hwnn.network.layered.kernels import activate

        out = np.empty(sums.shape, np.min_scalar_type(shape.top))
        multiplier = np.ones_like(self.bias) if self.multiplier is None else self.multiplier
        scaling = self.bias, read_only(multiplier), int(self.shift), (1 << shape.level_bits) - 1
        activate(sums, *scaling, *shape.table, out)
        return out

    def describe(self) -> str:
        parts = ", ".join(part.describe() for part in (self.connections, self.activation) if part)
        return f"{self.nodes} nodes ({parts})"


@dataclass(frozen=True, eq=False)
class LayeredNetwork(Network):
    """An input stage, layers of integer nodes, and the head that `head` names among the HEADS.

    A head of outputs answers with the last levels, each worth level * output_scale + output_offset.
    """

    input_stage: InputStage
    layers: tuple[Layer, ...]
    head: str
    output_scale: np.ndarray | None = None  # [last layer's nodes] float64; optional with classes
    output_offset: np.ndarray | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        require(isinstance(self.input_stage, InputStage), "it has no input stage")
        self.input_stage.check(self.coder)
        self._check_layers()
        self._check_head()

    def _check_layers(self) -> None:
        require(
            isinstance(self.layers, tuple)
            and 1 <= len(self.layers) <= MAX_LAYERS
            and all(isinstance(layer, Layer) for layer in self.layers),
            f"layers must be a tuple of 1 to {MAX_LAYERS} layers",
        )
        inputs = len(self.input_stage)
        for number, layer in enumerate(self.layers, 1):
            require(
                layer.connections.inputs == inputs,
                f"layer {number} takes {layer.connections.inputs} inputs but is given {inputs}",
            )
            require(
                (layer.activation is None) == (number == len(self.layers)),
                "every layer but the last needs an activation, and the last has none",
            )
            inputs = layer.nodes
        require(isinstance(self.layers[-1].connections, Dense), "the last layer must be dense")
        for layer, top in zip(self.layers, self.input_tops, strict=True):
            layer.bounds(top)  # refuses sums that are too wide

    def _check_head(self) -> None:
        require(
            isinstance(self.head, str) and self.head in HEADS,
            f"the head must be one of {', '.join(HEADS)}",
        )
        nodes = self.readout.levels.count  # making the head checks it against the classes
        largest = float(np.finfo(np.float64).max)
        for name in ("output_scale", "output_offset"):
            if not self.classes or getattr(self, name) is not None:
                freeze_array(self, name, np.float64, (nodes,), -largest, largest)

    @cached_property
    def input_tops(self) -> tuple[int, ...]:
        """The largest input of each layer."""
        activations = [layer.activation for layer in self.layers if layer.activation is not None]
        return (self.input_stage.top, *(activation.top for activation in activations))

    @cached_property
    def level_fields(self) -> Fields:
        """The last layer's levels."""
        low, high = self.layers[-1].bounds(self.input_tops[-1])
        return Fields(len(low), signed_bits(low.min(), high.max()), signed=True)

    @property
    def voters(self) -> int:
        return self.readout.voters

    @cached_property
    def readout(self) -> Head:
        return HEADS[self.head](self.level_fields, len(self.classes))

    def lowest_read_bits(self) -> list[int]:
        read = np.isin(np.arange(len(self.coder.widths)), self.input_stage.features)
        return np.where(read, 0, self.coder.widths).tolist()

    def layer_inputs(self, codes: np.ndarray, layer: int = -1) -> np.ndarray:
        """What a layer reads for a chunk of codes. By default the last layer's: an ELM's H."""
        values = self.input_stage.apply(codes)
        for earlier in self.layers[:layer]:
            values = earlier.apply(values)
        return values

    def _evaluate(self, codes: np.ndarray) -> Answers:
        outputs = np.zeros((len(codes), self.readout.output_fields.count), np.int64)
        scores = np.zeros((len(codes), len(self.classes)), np.int64)
        widest = max(len(self.input_stage), *(layer.nodes for layer in self.layers))
        for rows in row_chunks(len(codes), widest):
            levels = self.layers[-1].apply(self.layer_inputs(codes[rows]))
            scores[rows] = self.readout.scores(levels)
            outputs[rows] = self.readout.outputs(levels, scores[rows])
        return Answers(outputs, scores, np.zeros(len(codes), np.int64))

    def decode(self, outputs: np.ndarray) -> np.ndarray:
        """Label texts [rows], or values [rows, outputs] in the targets' units."""
        if self.classes:
            return super().decode(outputs)
        return outputs * self.output_scale + self.output_offset

    def describe(self) -> dict[str, Any]:
        return {
            "network": "layered",
            **super().describe(),
            "layers": [layer.describe() for layer in self.layers],
            "head": self.head,
        }
