"""Inputs aimed at a layered network's widest sums, its activations and each of its weights."""

import numpy as np

from hwnn.kernels.chunks import row_chunks
from hwnn.network.layered.connections import Dense, Distance, Taps
from hwnn.network.layered.input_stage import NUMERIC
from hwnn.network.layered.network import LayeredNetwork

MOST_LEVELS = 1 << 12  # told apart in one activation
SEARCH_CELLS = 1 << 23


def layered_vectors(
    network: LayeredNetwork, random: np.random.Generator, most: int
) -> dict[str, np.ndarray]:
    first, share = network.layers[0], max(2, most // 6)
    nodes = random.permutation(first.nodes)[: share // 2]
    lows, highs = (_codes(network, inputs) for inputs in _extreme_inputs(network, nodes))
    groups = {
        "full scale": np.stack([highs, lows], axis=1).reshape(-1, lows.shape[1]),
        "input steps": _input_steps(network, random, min(share, 256)),
    }
    # A wrong weight shows only while its node is off the flat parts of its activation.
    middles = _along(network, nodes, lows, highs, np.full(len(nodes), 0.5), random)
    groups["active nodes"] = middles
    pool = [middles, groups["full scale"], groups["input steps"]]
    if isinstance(first.connections, Distance):
        near = first.connections.centres.T[nodes].astype(np.int64)
        nudges = random.integers(-1, 2, near.shape)
        groups["near centres"] = _codes(network, np.vstack([near, near + nudges]))
        pool.append(groups["near centres"])
    if first.activation is not None:
        count = min(2 * share, max(1024, 2 << first.activation.level_bits))
        picks = random.integers(len(nodes), size=count)
        places = random.permutation(count) / (count - 1)
        pool.append(_along(network, nodes[picks], lows[picks], highs[picks], places, random))
        groups["activation levels"] = _new_levels(network, random.permutation(np.vstack(pool)))
    return groups


def _extreme_inputs(network: LayeredNetwork, nodes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each node, the inputs that give its least and its greatest sum."""
    connections, top = network.layers[0].connections, network.input_stage.top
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


def _codes(network: LayeredNetwork, inputs: np.ndarray) -> np.ndarray:
    """Codes that the input stage turns into about these inputs."""
    stage, tops = network.input_stage, network.coder.top_codes.astype(np.int64)
    wanted = ((inputs + 0.5) * 2.0**stage.shift - stage.offset) / np.maximum(stage.gain, 1)
    codes = np.zeros((len(inputs), len(tops)), np.int64)
    codes[:, stage.features] = wanted.clip(0, tops[stage.features])
    for feature in np.unique(stage.features[stage.categories != NUMERIC]):
        own = np.flatnonzero((stage.features == feature) & (stage.categories != NUMERIC))
        codes[:, feature] = stage.categories[own][inputs[:, own].argmax(axis=1)]
    return codes


def _input_steps(network: LayeredNetwork, random: np.random.Generator, count: int) -> np.ndarray:
    """Every feature through its codes, and on both sides of where the input stage clips."""
    tops, top = network.coder.top_codes.astype(np.int64), network.input_stage.top
    count = min(count, int(tops.max()) + 1)
    sweep = random.permuted(np.linspace(0, tops, count).round().astype(np.int64), axis=0)
    ends = _codes(network, np.array([[0], [top]]).repeat(len(network.input_stage), axis=1))
    return np.vstack([ends - 1, ends + 1, sweep]).clip(0, tops)


def _along(
    network: LayeredNetwork,
    nodes: np.ndarray,
    lows: np.ndarray,
    highs: np.ndarray,
    places: np.ndarray,
    random: np.random.Generator,
) -> np.ndarray:
    """For each node, a row that puts it near a place (0 to 1) in its activation's range.

    The search bisects a path from the node's least sum, through a random row, to its greatest.
    """
    first, tops = network.layers[0], network.coder.top_codes.astype(np.int64)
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
            levels = first.levels(network.input_stage.apply(found[rows]))
            gaps = np.sign(wanted[rows] - levels[np.arange(len(node)), node])
            at[:, 0] += step * np.where(rising[rows], gaps, -gaps)
    return found


def _new_levels(network: LayeredNetwork, pool: np.ndarray) -> np.ndarray:
    """The rows that first reach each level of each activation, or pass one of its ends."""
    widest = max(layer.nodes for layer in network.layers)
    pool = pool[: max(64, SEARCH_CELLS // widest)]
    first = np.full((len(network.layers), MOST_LEVELS + 2), len(pool))
    for chunk in reversed(row_chunks(len(pool), widest)):  # so that earlier rows overwrite later
        values = network.input_stage.apply(pool[chunk])
        for depth, layer in enumerate(network.layers):
            if layer.activation is not None:
                levels, span = layer.levels(values), 1 << layer.activation.level_bits
                values = layer.activation.apply(levels)
                kinds = levels.clip(-1, span) // max(1, span // MOST_LEVELS) + 1
                for row in reversed(range(len(kinds))):
                    first[depth, kinds[row]] = chunk.start + row
    rows, reached = np.unique(first[first < len(pool)], return_counts=True)
    return pool[rows[np.argsort(-reached, kind="stable")]]
