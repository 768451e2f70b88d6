"""An online ELM between calls: rows go in at once, and the network is solved for on demand.

Its sums are exact integers without costs. With costs they are rebuilt each time the window turns
over, so nothing drifts.
"""

from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from hwnn.errors import InputError
from hwnn.inputs.coder import Coder
from hwnn.inputs.columns import Columns
from hwnn.kernels.chunks import row_chunks, some_rows
from hwnn.layers.neurons.layer import Neurons
from hwnn.layers.scale.layer import Scale
from hwnn.models.calibration import CALIBRATION_ROWS, FEWEST_FRESH_ROWS, UNSEEN, sharpness
from hwnn.models.elm.online.layers import Recipe, hidden_layers, learning_rows
from hwnn.models.elm.online.memory import CodedRows, Memory, Window
from hwnn.models.elm.online.readout import beta_width, cross_validated_c
from hwnn.models.elm.refit import rounded_within
from hwnn.models.elm.ridge import (
    CHUNK_ROWS,
    JUDGED_ROWS,
    Index,
    Moments,
    Problem,
    Solution,
    solve,
    solve_moments,
)
from hwnn.models.elm.tasks import Classes
from hwnn.models.elm.training import activations
from hwnn.models.parameters import is_auto
from hwnn.models.training_rows import TrainingRows

SOLVED = ("network_", "C_", "beta_", "output_bias_", "memory_", "sharpness_")
LATEST = slice(-CALIBRATION_ROWS, None)


@dataclass
class Learner:
    """The state of an online ELM: its hidden layers, and its memory of the rows so far."""

    settings: dict[str, Any]  # as the first call fixed them; kept in the model file
    classes: np.ndarray
    coder: Coder
    stage: Scale
    memory: Memory
    layers: list[Neurons]  # none yet, if they follow the window
    unit: float  # what one step of the last hidden layer is worth
    logits: float | None = None  # what an output of 1 is worth, once that has been calibrated
    recent: CodedRows | None = None  # to calibrate on where there is no window; never saved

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
                rows, memory = CodedRows(**kept["window"]), Window(len(classes))
                memory.add(rows)
                valid = len(network.coder.checked(rows.codes)) == rows.size == len(rows.costs)
            valid &= memory.counts.shape == classes.shape
            hidden = list(network.layers[1:-1]), float(kept["hidden_unit"]), kept.get("logits")
        except (KeyError, TypeError, ValueError, AttributeError, IndexError):
            valid = False
        if not valid:
            raise InputError("The model's memory does not match its network. Train it again.")
        return cls(settings, classes, network.coder, network.layers[0], memory, *hidden)

    def learn(self, codes: np.ndarray, labels: np.ndarray, weights: Any, forget: int = 0) -> None:
        memory = self.memory
        if isinstance(memory, Window):
            size = self.settings["window"]
            codes, labels = codes[-size:].copy(), labels[-size:]
            memory.drop(max(forget, len(memory) + len(labels) - size))
        costs = self._costs(labels)[labels] * (1 if weights is None else weights[-len(labels) :])
        memory.add(rows := CodedRows(codes, labels, costs), self._summed)
        if not isinstance(memory, Window):
            some = rows.part(some_rows(rows.size, CALIBRATION_ROWS))
            self.recent = CodedRows.joined([self.recent or some.part(slice(0)), some]).part(LATEST)

    def learn_first(self, table: Columns, labels: np.ndarray, weights: Any) -> None:
        """`learn` with nothing yet to spoil, so that rows can be encoded a chunk at a time."""
        if isinstance(self.memory, Window):
            kept = slice(-self.settings["window"], None)
            self.learn(self.coder.encode(table.rows(kept)), labels[kept].copy(), weights)
            return
        costs = self._costs(labels)

        def coded(rows: Index) -> CodedRows:
            own = costs[labels[rows]] * (1 if weights is None else weights[rows])
            return CodedRows(self.coder.encode(table.rows(rows)), labels[rows], own)

        for rows in row_chunks(len(table), 1, CHUNK_ROWS):
            self.memory.add(coded(rows), self._summed)
            if rows.start:
                self.memory.sums(self._summed)
        self.recent = coded(some_rows(len(table), CALIBRATION_ROWS))

    def judge_by_folds(self, examples: TrainingRows) -> None:
        """Fix C and the calibration on these rows, as sums cannot keep related rows together."""
        some = some_rows(len(examples.y), 4 * JUDGED_ROWS)
        labels, codes = examples.y[some], self.coder.encode(examples.table.rows(some))
        if not self.layers:
            self.learn_layers(self.stage.apply(codes[learning_rows(len(codes), len(self.stage))]))
        task, problem = self._problem(CodedRows(codes, labels, self._costs(labels)[labels]))
        problem = problem._replace(unit=self.unit, splitter=examples.splitter.some(some))
        solution = solve(problem, self.settings["C"], JUDGED_ROWS)
        self.logits = sharpness(task.unseen(solution)[UNSEEN], labels, task.weights)
        self.settings |= {"C": solution.C, "related": True}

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
        solution = self._calibrated_solution(sums, C)
        task = Classes(self.classes, np.zeros(0, np.int64))
        if top := self.settings.get("hidden_top"):  # since a refit, a circuit is to hold it
            beta, bias = rounded_within(task, solution, top, bits)
        else:
            bits = beta_width(sums, solution) if is_auto(bits) else bits
            beta, bias, _ = task.rounded(solution, bits)
        network = task.network(self.coder, self.stage, self.layers, beta, bias)
        floats = task.readout(solution.beta, solution.bias)
        kept |= {"hidden_unit": self.unit, "logits": self.logits}
        values = network, solution.C, *floats, kept, float((self.logits or 1) * beta.steps[0])
        return dict(zip(SOLVED, values, strict=True))

    def _calibrated_solution(self, sums: Moments, C: float | None) -> Solution:
        rows = self.memory.rows() if isinstance(self.memory, Window) else self.recent
        fewest = min(FEWEST_FRESH_ROWS, self.memory.counts.sum())
        if rows is None or self.settings.get("related") or (self.logits and rows.size < fewest):
            return solve_moments(sums, C, self.unit)
        task, problem = self._problem(rows)
        sample = problem.sample(some_rows(rows.size, CALIBRATION_ROWS))
        solution = solve_moments(sums, C, self.unit, sample)
        self.logits = sharpness(task.unseen(solution)[UNSEEN], rows.labels, task.weights)
        return solution

    def _summed(self, rows: CodedRows) -> Moments:
        return self._problem(rows)[1].moments()

    def _problem(self, rows: CodedRows) -> tuple[Classes, Problem]:
        task = Classes(self.classes, rows.labels, None if (rows.costs == 1).all() else rows.costs)
        return task, task.problem(
            self.layers[-1].nodes,
            lambda some: activations(self.stage, self.layers, rows.codes[some]),
        )
