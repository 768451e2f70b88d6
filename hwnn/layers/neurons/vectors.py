"""Inputs aimed at neurons' widest sums, their activations and each of their weights."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from hwnn.kernels.chunks import row_chunks
from hwnn.layers.neurons.connections import Dense, Distance, Taps, signed_bits
from hwnn.layers.neurons.layer import Neurons
from hwnn.layers.scale.layer import Scale
from hwnn.layers.scale.vectors import codes_for
from hwnn.network.base import Network
from hwnn.network.coverage import Coverage

MOST_LEVELS = 1 << 12  # told apart in one activation
SEARCH_CELLS = 1 << 23


def aimed(
    network: Network, index: int, random: np.random.Generator, most: int
) -> dict[str, np.ndarray]:
    if index != 1 or not isinstance(network.layers[0], Scale):
        return {}
    first, share = network.layers[1], max(2, most // 6)
    nodes = random.permutation(first.nodes)[: share // 2]
    lows, highs = (codes_for(network, inputs) for inputs in _extreme_inputs(network, nodes))
    groups = {"full scale": np.stack([highs, lows], axis=1).reshape(-1, lows.shape[1])}
    # A wrong weight shows only while its node is off the flat parts of its activation.
    middles = _along(network, nodes, lows, highs, np.full(len(nodes), 0.5), random)
    groups["active nodes"] = middles
    pool = [middles, groups["full scale"]]
    if isinstance(first.connections, Distance):
        near = first.connections.centres.T[nodes].astype(np.int64)
        nudges = random.integers(-1, 2, near.shape)
        groups["near centres"] = codes_for(network, np.vstack([near, near + nudges]))
        pool.append(groups["near centres"])
    if first.activation is not None:
        count = min(2 * share, max(1024, 2 << first.activation.level_bits))
        picks = random.integers(len(nodes), size=count)
        places = random.permutation(count) / (count - 1)
        pool.append(_along(network, nodes[picks], lows[picks], highs[picks], places, random))
        tried = random.permutation(np.vstack(pool))[: max(64, SEARCH_CELLS // first.nodes)]
        groups["activation levels"] = Coverage(network, [index]).telling(tried)
    return groups


def wanted(layer: Neurons) -> np.ndarray:
    """The levels of the activation, in equal runs if they are many, and one past each end."""
    if layer.activation is None:
        return np.zeros(0, bool)
    return np.ones(min(1 << layer.activation.level_bits, MOST_LEVELS) + 2, bool)


def entries(layer: Neurons, values: Any) -> Iterator[np.ndarray]:
    if layer.activation is not None:
        span = 1 << layer.activation.level_bits
        yield layer.levels(np.asarray(values)).clip(-1, span) // max(1, span // MOST_LEVELS) + 1


def redrawn(network: Network, random: np.random.Generator) -> Network:
    """Another model that any reloadable core of this one holds, with the widest sum it may have."""
    last = network.last
    built = last.connections.weights
    half = 1 << signed_bits(built.min(), built.max()) - 1
    weights = random.integers(-half, half, built.shape)
    weights[:, 2:3] = -half
    shift = last.shift if network.classes else int(last.shift) ^ 1
    connections = replace(last.connections, weights=weights)
    return network.with_last(connections=connections, bias=~last.bias, shift=shift)


def _extreme_inputs(network: Network, nodes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each node, the inputs that give its least and its greatest sum."""
    connections, top = network.layers[1].connections, network.types[1].top
    if isinstance(connections, Distance):
        centres = connections.centres.T[nodes].astype(np.int64)
        return centres, np.where(2 * centres < top, top, 0)
    weights = np.zeros((len(nodes), connections.inputs), np.int64)
    rows = np.arange(len(nodes))[:, None]
    if isinstance(connections, Taps):
        np.add.at(weights, (rows, connections.reads[nodes]), connections.node_signs[nodes])
    elif isinstance(connections, Dense):
        run = len(connections.weights)
        starts = nodes[:, None] // (connections.nodes // connections.groups) * run
        weights[rows, starts + np.arange(run)] = connections.weights.T[nodes]
    # Where a weight is 0 the input is full scale, which shows it if the circuit's is not.
    return (weights <= 0) * top, (weights >= 0) * top


def _along(
    network: Network,
    nodes: np.ndarray,
    lows: np.ndarray,
    highs: np.ndarray,
    places: np.ndarray,
    random: np.random.Generator,
) -> np.ndarray:
    """For each node, a row that puts it near a place (0 to 1) in its activation's range.

    The search bisects a path from the node's least sum, through a random row, to its greatest.
    """
    first, tops = network.layers[1], network.types[0].tops
    if first.activation is None:
        return random.integers(0, tops + 1, lows.shape)
    wanted = np.rint(places * ((1 << first.activation.level_bits) - 1))
    rising = np.ones(len(nodes), bool) if first.multiplier is None else first.multiplier[nodes] > 0
    found = np.zeros_like(lows)
    for rows in row_chunks(len(nodes), max(first.nodes, len(tops))):
        low, high, node = lows[rows], highs[rows], nodes[rows]
        middle, dither = random.integers(0, tops + 1, low.shape), random.random(low.shape)
        at = np.zeros((len(low), 1))
        for step in 0.5 ** np.arange(1, 11):
            codes = (middle + np.abs(at) * (np.where(at < 0, low, high) - middle) + dither) // 1
            found[rows] = codes.clip(0, tops)
            levels = first.levels(network.layer_inputs(found[rows], 1))
            gaps = np.sign(wanted[rows] - levels[np.arange(len(node)), node])
            at[:, 0] += step * np.where(rising[rows], gaps, -gaps)
    return found
