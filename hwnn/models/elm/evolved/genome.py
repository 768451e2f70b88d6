"""The searched vector: hidden weights and biases, on the circuit's own integer grid."""

from dataclasses import dataclass

import numpy as np

from hwnn.layers.neurons.connections import Dense
from hwnn.layers.scale.layer import Scale
from hwnn.models.elm.curves import FixedLayer, fixed_layer
from hwnn.models.elm.training import HiddenLayer

LAYOUTS = ("by_neuron", "biases_last")
REACH = 4.0  # the spread of a neuron's sum, were all its weights at their bounds
BIAS_REACH = 4.0
RIDGE = 1e-5  # for each row; about what 8-bit activations add by their rounding


@dataclass(frozen=True, eq=False)
class Genome:
    """Genes run from -1 to 1 and are clamped there. Each stands for the nearest grid point."""

    places: np.ndarray  # [neurons, inputs + 1] where each weight, and last the bias, lies
    top: int  # the largest integer weight
    centre: np.ndarray  # [inputs] taken off the integer inputs
    step: float  # what 1 in an integer sum adds to a neuron's input
    features: np.ndarray | None = None  # [inputs] each one's feature, if a gene switches those
    has_ridge: bool = False  # whether the last gene sets the ridge

    @classmethod
    def over(cls, inputs: np.ndarray, neurons: int, weight_bits: int, layout: str) -> "Genome":
        """For a sample of integer inputs."""
        genes = np.arange(neurons * (inputs.shape[1] + 1))
        places = genes.reshape(neurons, -1)
        if layout == "biases_last":
            places = np.column_stack([genes[:-neurons].reshape(neurons, -1), genes[-neurons:]])
        top = max(1, (1 << (weight_bits - 1)) - 1)
        spread = float(np.sqrt(inputs.var(axis=0).sum())) or 1.0
        return cls(places, top, inputs.mean(axis=0), REACH / spread / top)

    @property
    def switches(self) -> np.ndarray:
        """The genes that keep each feature while they are above 0."""
        return self.places.size + np.arange(0 if self.features is None else self.features.max() + 1)

    @property
    def size(self) -> int:
        return self.places.size + len(self.switches) + self.has_ridge

    def ridges(self, vectors: np.ndarray) -> np.ndarray | float:
        """For each row of the search."""
        return RIDGE * 100.0 ** vectors[..., -1:].clip(-1, 1) if self.has_ridge else RIDGE

    def decode(self, vectors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Integer weights [..., neurons, inputs], and biases [..., neurons] for centred inputs."""
        grid = np.rint(vectors.clip(-1, 1) * self.top)[..., self.places]
        if self.features is not None:
            grid[..., :-1] *= vectors[..., None, self.switches[self.features]] > 0
        return grid[..., :-1], grid[..., -1] * (BIAS_REACH / self.top)


@dataclass
class EvolvedLayer(HiddenLayer):
    """Its inputs and weights are settled. Only the width of its activations is left to choose."""

    stage: Scale
    weights: Dense
    step: float
    offset: np.ndarray

    def fixed(
        self, input_bits: int, weight_bits: int, hidden_bits: int
    ) -> tuple[Scale, FixedLayer]:
        sample = self.stage.apply(self.sample)
        return self.stage, fixed_layer(
            self.weights, self.step, self.offset, self.activation, hidden_bits, sample
        )
