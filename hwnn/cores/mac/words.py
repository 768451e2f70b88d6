"""Plan and price a reloadable β, and put another in its place."""

from dataclasses import replace
from typing import Any

import numpy as np

from hwnn.cores.mac.beta import PART_BITS, SHIFT_BITS, Beta
from hwnn.cores.mac.engine import MacPlan
from hwnn.cores.mac.layout import Array, LayerLayout
from hwnn.cores.target import Target
from hwnn.errors import InputError
from hwnn.gateware.word_port import word_port_cost
from hwnn.layers.neurons.connections import Dense, roomy_sum_bits, signed_bits
from hwnn.netlist import cost
from hwnn.netlist.cost import Cost
from hwnn.network.base import Network


def widened(built: Network, network: Network) -> Network:
    """`network` with the widths of the circuit made for `built`, which any such β would need."""
    first, last = built.layers[-1], network.layers[-1]
    assert isinstance(first.connections, Dense) and isinstance(last.connections, Dense)
    if first.multiplier is not None:
        raise InputError("A last layer with multipliers cannot be reloadable. Build it fixed.")
    weight_bits, top = _width(first.connections.weights), built.types[-2].top
    inputs, bias = len(first.connections.weights), int(np.abs(first.bias).max())
    sum_bits = roomy_sum_bits(inputs, top, weight_bits, bias)
    if (needed := _width(last.connections.weights)) > weight_bits:
        raise InputError(
            f"The model's β has {needed} bits, and the circuit holds {weight_bits}. "
            f"Use refit, train it with beta_bits={weight_bits}, or build it anew."
        )
    ends = np.stack(last.connections.bounds(top)) + last.bias
    if (needed := _width(ends)) > sum_bits:
        raise InputError(
            f"The model's output bias makes sums of {needed} bits, and the circuit holds "
            f"{sum_bits}. Build it anew."
        )
    regression = network.head == "outputs"
    beta = Beta(
        last.connections.weights,
        last.connections.groups,
        weight_bits=weight_bits,
        sum_bits=sum_bits,
        bias=last.bias,
        shift=int(last.shift) if regression else None,
    )
    last = replace(last, connections=beta, shift=0 if regression else last.shift)
    return replace(network, layers=(*network.layers[:-1], last))


def with_room(network: Network, learning: bool) -> Network:
    return widened(network, network)


def fixed_parts(plan: MacPlan, network: Network) -> dict[str, Any]:
    last = network.layers[-1]
    return {
        "head": network.head,
        "number of layers": len(network.layers) - 1,
        "number of hidden nodes": int(last.connections.inputs),
        "number of outputs": last.nodes,
        "input scaling": network.layers[0],
        "hidden layers": network.layers[1:-1],
        "output groups": int(getattr(last.connections, "groups", 1)),
        "output scaling": (last.multiplier, 0 if network.head == "outputs" else int(last.shift)),
    }


def _width(values: np.ndarray) -> int:
    return signed_bits(values.min(), values.max())


def with_beta(plan: MacPlan, built: Network, network: Network) -> MacPlan:
    network, last = widened(built, network), plan.layers[-1]
    last = replace(last, facts=replace(last.facts, layer=network.layers[-1]))
    return replace(plan, network=network, layers=(*plan.layers[:-1], last))


def beta_cost(layout: LayerLayout, target: Target) -> tuple[Cost, Cost]:
    """Of the memories of β; and of the bias's, the shifter and the word port."""
    array, beta, size = layout.front, layout.facts.layer.connections, target.lut_size
    assert isinstance(array, Array) and isinstance(beta, Beta)
    widths: list[int] = []

    def memories(depth: int, width: int) -> Cost:
        own = [min(PART_BITS, width - start) for start in range(0, width, PART_BITS)]
        widths.extend(own)
        if depth == 1:
            return Cost(ff=width)
        return cost.total(target.store_cost(target.ram(depth, part)) for part in own) + Cost(6, 8)

    weights = memories(array.steps, array.lanes * array.dot.word_bits)
    rest = memories(array.beats, array.lanes * beta.sum_bits)
    if beta.shift is not None:
        levels = SHIFT_BITS / (2 if size == 6 else 1)
        rest += Cost(array.lanes * beta.sum_bits * levels, SHIFT_BITS)
    return weights, rest + word_port_cost(widths, array.steps, size)
