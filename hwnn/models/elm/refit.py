"""Solve an ELM's output weights again, on its own hidden layers and within its circuit's widths."""

from dataclasses import replace
from typing import Any

import numpy as np

from hwnn.inputs.columns import Columns
from hwnn.layers.neurons.connections import Dense, roomy_sum_bits, signed_bits
from hwnn.models.calibration import UNSEEN, Unseen
from hwnn.models.elm.quantiser import Rounded
from hwnn.models.elm.ridge import JUDGED_ROWS, Index, Solution, solve
from hwnn.models.elm.tasks import OUTPUT_BITS, Classes, Task
from hwnn.models.elm.training import activations
from hwnn.models.parameters import AUTO
from hwnn.network.base import Network


def beta_bits(network: Network) -> int:
    """The width that a reloadable build gives β."""
    weights = network.last.connections.weights
    return signed_bits(weights.min(), weights.max())


def refitted(old: Network, table: Columns, task: Task) -> dict[str, Any]:
    """The fitted attributes. Under a vote, each voter is solved on its own hidden nodes."""
    (stage, *layers, last), top, codes = old.layers, old.types[-2].top, old.coder.encode(table)
    voters, bits, votes = [], beta_bits(old), np.zeros(1, np.int64)
    for nodes in np.split(np.arange(last.connections.inputs), last.connections.groups):

        def hidden(rows: Index, own: slice = slice(nodes[0], nodes[-1] + 1)) -> np.ndarray:
            return np.ascontiguousarray(activations(stage, layers, codes[rows])[:, own])

        solution = solve(task.problem(len(nodes), hidden, 1 / top), AUTO, JUDGED_ROWS)
        beta, bias = rounded_within(task, solution, top, bits)
        voters.append((beta, bias))
        unseen = task.unseen(solution, beta.steps[0] * 2**last.shift)[UNSEEN]
        votes = votes + (unseen.scores.argmax(axis=1)[:, None] == np.arange(len(old.classes) or 1))
    if old.head == "vote":
        assert isinstance(task, Classes)
        joined = task.output_layer(voters)
        network, unseen = replace(old, layers=(stage, *layers, joined)), Unseen(unseen.rows, votes)
    else:
        network = task.network(old.coder, stage, layers, *voters[0])
    if old.classes:  # only a regressor's circuit takes a new shift
        network = replace(network.with_last(shift=last.shift), least_lead=old.least_lead)
    return {"network_": network, "C_": solution.C, UNSEEN: unseen}


def rounded_within(task: Task, solution: Solution, top: int, bits: int) -> tuple[Rounded, Any]:
    """β and its bias, for hidden outputs up to `top`, whose sums fit any circuit of that width.

    A bias far beyond the sums' own range needs coarser steps. Then β hardly matters.
    """
    beta, bias, _ = task.rounded(solution, bits)
    room = 1 << roomy_sum_bits(len(beta.integers), top, bits) - 1
    while True:
        weights, offsets = beta.integers, bias / beta.steps
        if isinstance(task, Classes):
            weights, offsets = task.readout(weights, bias)
            offsets = offsets / beta.steps[0]
        else:  # half of a shift's step is added, for rounding
            offsets = offsets + np.outer([0, 1], 0.5 ** (OUTPUT_BITS + 1) / beta.steps)[:, None]
        if np.abs(np.stack(Dense(weights).bounds(top)) + offsets).max() < room - 1:
            return beta, bias
        beta = Rounded(np.fix(beta.integers / 2).astype(np.int32), 2 * beta.steps)
        bias = solution.target_mean - solution.hidden_mean @ beta.integers * beta.steps
