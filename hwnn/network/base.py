"""What every network offers to the compiler, the checks and the host."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from hwnn.inputs.coder import Coder
from hwnn.kernels.chunks import row_chunks
from hwnn.limits import MAX_CLASSES
from hwnn.network.heads import Fields, Head, leads
from hwnn.validation import LATER_FIELD, is_integer, is_texts, require

ANSWER_CELLS = 1 << 22


class Answers(NamedTuple):
    """What the circuit answers, one row a sample."""

    outputs: np.ndarray  # [rows, outputs]: the class index and any flag, or the regression outputs
    scores: np.ndarray  # [rows, classes]: the final scores; no columns for regression
    raises: np.ndarray  # [rows]: how often bleaching raised its threshold by one


@dataclass(frozen=True, eq=False)
class Network(ABC):
    """A frozen trained model. Subclasses validate themselves when constructed.

    With a `least_lead`, a second output is 1 where the winner's score leads that of some other
    label by less: the network is not sure.
    """

    coder: Coder
    classes: tuple[str, ...]  # the labels as text; empty for regression
    least_lead: int = field(default=0, kw_only=True, metadata=LATER_FIELD)

    def __post_init__(self) -> None:
        require(isinstance(self.coder, Coder), "it has no coder")
        require(
            is_texts(self.classes) and len(self.classes) <= MAX_CLASSES,
            f"classes must be a tuple of at most {MAX_CLASSES:,} texts",
        )
        require(is_integer(self.least_lead, 0, 1 << 62), "least_lead is not a score")
        require(not self.least_lead or len(set(self.classes)) > 1, "a lead needs two labels")

    def evaluate(self, codes: np.ndarray) -> Answers:
        """The golden model: the circuit must give exactly this."""
        answers = self._evaluate(self.coder.checked(codes))
        if not self.least_lead:
            return answers
        unsure = leads(answers.scores, self.classes) < self.least_lead
        return answers._replace(outputs=np.column_stack([answers.outputs, unsure]))

    @abstractmethod
    def _evaluate(self, codes: np.ndarray) -> Answers:
        """The head's answers to checked codes."""

    @property
    @abstractmethod
    def readout(self) -> Head:
        """The head that turns this network's last levels into its scores and outputs."""

    @property
    def score_fields(self) -> Fields:
        return self.readout.score_fields

    def describe(self) -> dict[str, Any]:
        """The network's shape, as plain values for `hwnn info` and the build report."""
        return {
            "features": len(self.coder.widths),
            "categorical_features": len(self.coder.categories),
            "input_bits": int(self.coder.widths.max()),
            "classes": len(self.classes),
        } | ({"least_lead": int(self.least_lead)} if self.least_lead else {})

    def answer(self, X: Any, pick: Callable[[Answers], np.ndarray]) -> np.ndarray:
        """One part of the answers to a user's rows, in chunks that bound the memory."""
        table = self.coder.select(X)
        chunks = row_chunks(len(table), table.width + 8 * len(self.classes), ANSWER_CELLS)
        if len(chunks) < 2:
            return pick(self.evaluate(self.coder.encode(table)))
        for rows in chunks:
            part = pick(self.evaluate(self.coder.encode(table.rows(rows))))
            if not rows.start:
                picked = np.empty((len(table), *part.shape[1:]), part.dtype)
            picked[rows] = part
        return picked

    @property
    def output_fields(self) -> Fields:
        fields = self.readout.output_fields
        return replace(fields, count=2) if self.least_lead else fields

    @property
    def steps(self) -> int:
        """How many equal parts of a sample the circuit takes one after the other."""
        return 1

    def lowest_read_bits(self) -> list[int]:
        """For each feature, the lowest bit of its code that can change an answer."""
        return [0] * len(self.coder.widths)

    def unsure(self, outputs: np.ndarray) -> np.ndarray:
        """Which of the circuit's outputs are flagged."""
        return outputs[:, 1] == 1 if self.least_lead else np.zeros(len(outputs), bool)

    def decode(self, outputs: np.ndarray) -> np.ndarray:
        """Turn the circuit's outputs into label texts, or into values in the target's units."""
        return np.array(self.classes, dtype=object)[outputs[:, 0]]
