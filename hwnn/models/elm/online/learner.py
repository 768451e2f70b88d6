"""An online ELM between calls: rows go in at once, and the network is solved for on demand."""

from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from hwnn.errors import InputError
from hwnn.inputs.coder import Coder
from hwnn.inputs.columns import Columns
from hwnn.kernels.chunks import row_chunks
from hwnn.models.elm.online.layers import Recipe, hidden_layers, learning_rows
from hwnn.models.elm.online.memory import Memory, Rows, Window
from hwnn.models.elm.online.readout import beta_width, cross_validated_c
from hwnn.models.elm.ridge import CHUNK_ROWS, Moments, solve_moments
from hwnn.models.elm.tasks import Classes
from hwnn.models.elm.training import activations
from hwnn.models.parameters import is_auto
from hwnn.network.layered.input_stage import InputStage
from hwnn.network.layered.network import Layer

SOLVED = ("network_", "C_", "beta_", "output_bias_", "memory_")


@dataclass
class Learner:
    """The state of an online ELM: its hidden layers, and its memory of the rows so far."""

    settings: dict[str, Any]  # as the first call fixed them; kept in the model file
    classes: np.ndarray
    coder: Coder
    stage: InputStage
    memory: Memory
    layers: list[Layer]  # none yet, if they follow the window
    unit: float  # what one step of the last hidden layer is worth

    @classmethod
    def resumed(cls, fitted: dict[str, Any]) -> "Learner":
        """From the attributes that a model file keeps."""
        try:
            settings, network, kept = fitted["settings_"], fitted["network_"], fitted["memory_"]
            classes, memory = fitted["classes_"], Memory(kept["class_counts"])
            if settings["window"] is None:
                memory = Memory(memory.counts, Moments(**kept["sums"]))
                valid = kept["sums"]["gram"].shape == (network.layers[-2].nodes,) * 2
            else:
                rows, memory = Rows(**kept["window"]), Window(len(classes))
                memory.add(rows)
                valid = len(network.coder.checked(rows.codes)) == rows.size == len(rows.costs)
            valid &= memory.counts.shape == classes.shape
            hidden = list(network.layers[:-1]), float(kept["hidden_unit"])
        except (KeyError, TypeError, ValueError, AttributeError, IndexError):
            valid = False
        if not valid:
            raise InputError("The model's memory does not match its network. Train it again.")
        return cls(settings, classes, network.coder, network.input_stage, memory, *hidden)

    def learn(self, codes: np.ndarray, labels: np.ndarray, forget: int = 0) -> None:
        memory = self.memory
        if isinstance(memory, Window):
            size = self.settings["window"]
            codes, labels = codes[-size:].copy(), labels[-size:]
            memory.drop(max(forget, len(memory) + len(labels) - size))
        memory.add(Rows(codes, labels, self._costs(labels)[labels]), self._summed)

    def learn_first(self, table: Columns, labels: np.ndarray) -> None:
        """`learn` with nothing yet to spoil, so that rows can be encoded a chunk at a time."""
        if isinstance(self.memory, Window):
            kept = slice(-self.settings["window"], None)
            self.learn(self.coder.encode(table.rows(kept)), labels[kept].copy())
            return
        costs = self._costs(labels)
        for rows in row_chunks(len(table), 1, CHUNK_ROWS):
            codes = self.coder.encode(table.rows(rows))
            self.memory.add(Rows(codes, labels[rows], costs[labels[rows]]), self._summed)
            if rows.start:
                self.memory.sums(self._summed)

    def _costs(self, labels: np.ndarray) -> np.ndarray:
        """Each class's: as given, or balanced among these rows and the remembered ones."""
        if self.settings["class_costs"] is not None:
            return self.settings["class_costs"]
        counts = self.memory.counts + self.memory.tally(labels)
        return counts.sum() / np.count_nonzero(counts) / np.maximum(counts, 1)

    def learn_layers(self, inputs: np.ndarray) -> None:
        recipe = Recipe(*(self.settings[name] for name in Recipe._fields))
        self.layers, self.unit = hidden_layers(recipe, inputs, self.settings["input_units"])

    def solved(self) -> dict[str, Any]:
        """The attributes named in SOLVED."""
        memory, C, bits = self.memory, self.settings["C"], self.settings["beta_bits"]
        kept: dict[str, Any] = {"class_counts": memory.counts}
        if isinstance(memory, Window):
            rows = memory.rows()
            kept["window"] = rows._asdict()
            if self.settings["layers_follow_window"]:
                memory.restart()
                sample = rows.codes[learning_rows(rows.size, len(self.stage))]
                self.learn_layers(self.stage.apply(sample))
        sums = memory.sums(self._summed)
        if not isinstance(memory, Window):
            kept["sums"] = {field.name: getattr(sums, field.name) for field in fields(sums)}

        if is_auto(C):
            C = cross_validated_c(sums, int(memory.counts.sum()), self.unit)
        solution = solve_moments(sums, C, self.unit)
        task = Classes(self.classes, np.zeros(0, np.int64))
        beta, bias, _ = task.rounded(
            solution, beta_width(sums, solution) if is_auto(bits) else bits
        )
        network = task.network(self.coder, self.stage, self.layers, beta, bias)
        floats = task.readout(solution.beta, solution.bias)
        values = network, solution.C, *floats, kept | {"hidden_unit": self.unit}
        return dict(zip(SOLVED, values, strict=True))

    def _summed(self, rows: Rows) -> Moments:
        task = Classes(self.classes, rows.labels)
        task.weights = None if (rows.costs == 1).all() else rows.costs
        return task.problem(
            self.layers[-1].nodes,
            lambda some: activations(self.stage, self.layers, rows.codes[some]),
        ).moments()
