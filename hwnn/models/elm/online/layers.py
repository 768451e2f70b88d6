"""An online ELM's hidden layers: ELM auto-encoders, then one layer of random nodes."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from hwnn.kernels.chunks import some_rows
from hwnn.layers.neurons.layer import Neurons
from hwnn.layers.scale.layer import Scale
from hwnn.models.elm.curves import CURVES
from hwnn.models.elm.random_nodes import Nodes, dense_nodes
from hwnn.models.elm.ridge import Problem, solve

ENCODER_SPREAD = 0.25  # of an auto-encoder's sums over the rows: nearly linear, so it loses little
ENCODER_RIDGE = 0.001  # for each row
LEAST_SPREAD = 2.0  # of the random layer's sums: nearly linear nodes drown in their own rounding
SAMPLE_CELLS = 1 << 22
LEAST_SAMPLE_ROWS = 2048


class Recipe(NamedTuple):
    """All that the layers depend on, beside a sample of their inputs."""

    autoencoders: Sequence[int]
    n_hidden: int
    activation: str
    weight_bits: int
    hidden_bits: int
    seed: int


def learning_rows(rows: int, inputs: int) -> np.ndarray:
    """The rows that layers learn from, shuffled, as the first few set the activations' range."""
    chosen = some_rows(rows, max(LEAST_SAMPLE_ROWS, SAMPLE_CELLS // inputs))
    return np.random.default_rng(0).permutation(chosen)


def uniform_inputs(stage: Scale, units: np.ndarray) -> np.ndarray:
    """A stand-in for rows, spread evenly over every input's range."""
    tops = np.minimum(stage.top, 2 / np.where(units > 0, units, np.inf))
    draws = np.random.default_rng(0).random((256, len(stage)))
    return np.rint(draws * tops).astype(np.min_scalar_type(stage.top))


def hidden_layers(
    recipe: Recipe, inputs: np.ndarray, units: np.ndarray
) -> tuple[list[Neurons], float]:
    """The layers for a sample of integer `inputs`, and what one step of their output is worth.

    Each layer learns from the fixed-point outputs of the one before it.
    """
    rng, layers = np.random.default_rng(recipe.seed), []
    for depth, width in enumerate([*recipe.autoencoders, recipe.n_hidden]):
        centred = (inputs - inputs.mean(axis=0)) * units
        if depth < len(recipe.autoencoders):
            nodes = autoencoder(centred, width, recipe.activation, rng)
        else:
            nodes = dense_nodes(width, centred, rng, LEAST_SPREAD)
        layer, unit, _ = nodes.fixed(
            centred, inputs, units, recipe.activation, recipe.weight_bits, recipe.hidden_bits
        )
        layers.append(layer)
        if depth < len(recipe.autoencoders):
            inputs, units = layer.apply(inputs), np.full(width, unit)
    return layers, unit


def autoencoder(
    centred: np.ndarray, width: int, activation: str, rng: np.random.Generator
) -> Nodes:
    """Solve for the β that rebuilds the inputs from orthogonal random nodes; βᵀ is the layer."""
    rows, inputs = centred.shape
    basis = np.linalg.qr(rng.standard_normal((max(inputs, width), min(inputs, width))))[0]
    sums = centred @ (basis if inputs >= width else basis.T)
    hidden = CURVES[activation].function(sums * _gain(sums) + rng.uniform(-1, 1, width))
    problem = Problem(rows, width, hidden.__getitem__, centred.__getitem__)
    weights = solve(problem, 1 / (ENCODER_RIDGE * rows)).beta.T
    return Nodes(weights * _gain(centred @ weights), np.zeros(width))


def _gain(sums: np.ndarray) -> float:
    spread = math.sqrt(np.square(sums).mean())
    return ENCODER_SPREAD / spread if spread > 1e-9 else 1.0
