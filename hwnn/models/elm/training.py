"""From hidden nodes to a trained ELM: β is solved on exactly the activations the circuit makes."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from hwnn.inputs.columns import Columns
from hwnn.kernels.chunks import row_chunks, some_rows
from hwnn.layers.neurons.layer import Neurons
from hwnn.layers.scale.layer import Scale
from hwnn.models.calibration import CALIBRATION_ROWS
from hwnn.models.elm.curves import CURVES, FixedLayer
from hwnn.models.elm.normaliser import Normaliser, unrounded_codes
from hwnn.models.elm.quantiser import narrowest_widths
from hwnn.models.elm.random_nodes import Nodes
from hwnn.models.elm.ridge import JUDGED_ROWS, Index, Solution, solve
from hwnn.models.elm.tasks import Task
from hwnn.models.parameters import is_auto

SEARCH_ROWS = 8192  # or four a node, if that is more
TAP_GAIN_BITS = 3  # taps and ±1 weights cannot make up for an input's scale
LADDERS = {  # narrowed in this order: narrow activations make every later trial quicker
    "hidden_bits": (1, 2, 3, 4, 5, 6, 8, 10, 12, 14, 16),
    "weight_bits": (1, 2, 3, 4, 6, 8),
    "input_bits": (1, 2, 3, 4, 5, 6, 8, 10, 12, 16),
}


def activations(stage: Scale, layers: Sequence[Neurons], codes: np.ndarray) -> np.ndarray:
    """The last layer's outputs, worked out in pieces that stay in the cache."""
    for rows in row_chunks(len(codes), max(len(stage), *(layer.nodes for layer in layers))):
        values = stage.apply(codes[rows])
        for layer in layers:
            values = layer.apply(values)
        if not rows.start:
            outputs = np.empty((len(codes), values.shape[1]), values.dtype)
        outputs[rows] = values
    return outputs


def float_activations(
    normaliser: Normaliser, nodes: Nodes, activation: str, table: Columns
) -> np.ndarray:
    inputs = normaliser.floats(unrounded_codes(normaliser.coder, table))
    return CURVES[activation].function(inputs @ nodes.weights + nodes.bias)


@dataclass
class HiddenLayer:
    """One hidden layer over a table's rows, which can be had at any widths."""

    table: Columns
    normaliser: Normaliser
    nodes: Nodes
    activation: str
    sample: np.ndarray  # codes of the rows that it is calibrated on

    @cached_property
    def codes(self) -> Callable[[Index], np.ndarray]:
        """Rows' codes. A small table is encoded once, and a large one a chunk at a time."""
        coder = self.normaliser.coder
        widest = 8 * np.dtype(coder.code_type).itemsize
        if coder.needs_only_clipping(self.table) and (coder.widths == widest).all():
            return np.asarray(self.table.matrix).__getitem__
        if len(self.table) * self.table.width <= 1 << 22:
            return coder.encode(self.table).__getitem__
        return lambda rows: coder.encode(self.table.rows(rows))

    @cached_property
    def _floats(self) -> np.ndarray:
        return self.normaliser.floats(self.sample, clip=True)

    def ladders(
        self, given: dict[str, Any], usual: Mapping[str, Sequence[int]] = LADDERS
    ) -> dict[str, Sequence[int]]:
        """The widths to try for each: the one given, or all that can make a difference."""
        ladders = dict(usual)
        coder = self.normaliser.coder
        widest = int(np.delete(coder.widths, list(coder.categories)).max(initial=1))
        ladders["input_bits"] = (*(bits for bits in LADDERS["input_bits"] if bits < widest), widest)
        ladders |= {name: (int(given[name]),) for name in ladders if not is_auto(given[name])}
        if self.nodes.taps is not None:
            ladders["weight_bits"] = (1,)
        if self.activation == "sign":
            ladders["hidden_bits"] = (1,)
        return ladders

    def fixed(
        self, input_bits: int, weight_bits: int, hidden_bits: int
    ) -> tuple[Scale, FixedLayer]:
        plain = weight_bits > 1 or self.nodes.pixels
        stage, units = self.normaliser.fixed(input_bits, 1 if plain else TAP_GAIN_BITS)
        integers = stage.apply(self.sample)
        return stage, self.nodes.fixed(
            self._floats, integers, units, self.activation, weight_bits, hidden_bits
        )

    def layers(self, widths: dict[str, int]) -> tuple[Scale, list[Neurons], float]:
        """The circuit's form, and what one step of its last layer's outputs is worth."""
        stage, (layer, unit, _) = self.fixed(**widths)
        return stage, [layer], unit

    def solve(
        self, task: Task, C: Any, widths: dict[str, int], judged: int, rows: Any = None
    ) -> tuple[Scale, list[Neurons], Solution]:
        stage, layers, unit = self.layers(widths)

        def hidden(index: Index) -> np.ndarray:
            return activations(stage, layers, self.codes(index))

        return stage, layers, solve(task.problem(layers[-1].nodes, hidden, unit, rows), C, judged)


def choose_widths(hidden: HiddenLayer, task: Task, C: Any, given: dict[str, Any]) -> dict[str, int]:
    """The narrowest widths whose leave-one-out loss stays near that of the widest."""
    ladders = hidden.ladders(given)
    widest = {name: ladder[-1] for name, ladder in ladders.items()}
    if all(len(ladder) == 1 for ladder in ladders.values()):
        return widest
    rows = some_rows(task.rows, max(SEARCH_ROWS, 4 * len(hidden.nodes.bias)))
    if C is not None and not is_auto(C):
        C = float(C) * task.rows / len(rows)  # the same pull on each row
    best = hidden.solve(task, C, widest, JUDGED_ROWS, rows)[2]
    assert best.sample is not None
    judged, exact, C = rows[best.sample.rows], best.held_out, best.C
    del best  # it holds a Gram matrix

    def losses(**widths: int) -> np.ndarray:
        return task.losses(
            hidden.solve(task, C, widths, JUDGED_ROWS, rows)[2].held_out, judged, exact
        )

    reference = task.losses(exact, judged, exact)
    return narrowest_widths(ladders, losses, reference, task.tolerance * 2 / 3)


def train_fixed(hidden: HiddenLayer, task: Task, C: Any, given: dict[str, Any]) -> dict[str, Any]:
    """The fitted attributes. `given` holds the four widths, each a number or "auto"."""
    widths = choose_widths(hidden, task, C, given)
    judged = JUDGED_ROWS if is_auto(given["beta_bits"]) else CALIBRATION_ROWS
    stage, layers, solution = hidden.solve(task, C, widths, judged)
    beta, bias, widths["beta_bits"] = task.rounded(solution, given["beta_bits"])
    network = task.network(hidden.normaliser.coder, stage, layers, beta, bias)
    fitted = {"network_": network, "C_": solution.C, "widths_": widths}
    return fitted | task.unseen(solution, beta.steps[0])


def train_float(hidden: HiddenLayer, task: Task, C: Any) -> dict[str, Any]:
    normaliser, nodes, activation = hidden.normaliser, hidden.nodes, hidden.activation

    def floats(rows: Index) -> np.ndarray:
        return float_activations(normaliser, nodes, activation, hidden.table.rows(rows))

    solution = solve(task.problem(len(nodes.bias), floats), C, CALIBRATION_ROWS)
    beta, bias = task.readout(solution.beta, solution.bias)
    return {
        "coder_": normaliser.coder,
        "code_ranges_": normaliser.ranges,
        # In a model file's order, or BLAS would round a loaded model's sums differently.
        "hidden_weights_": np.ascontiguousarray(nodes.weights),
        "hidden_bias_": nodes.bias,
        "activation_": activation,
        "beta_": np.ascontiguousarray(beta),
        "output_bias_": bias,
        "C_": solution.C,
    } | task.unseen(solution)
