"""A network: a chain of layers between a coder and a head, with its golden evaluation."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from hwnn.inputs.coder import Coder
from hwnn.inputs.windows import channel_names
from hwnn.kernels.chunks import on_all_cores, row_chunks
from hwnn.limits import MAX_CLASSES, MAX_LAYERS
from hwnn.network.heads import HEADS, Fields, Head, leads
from hwnn.network.layer import Layer, Values
from hwnn.validation import LATER_FIELD, freeze_array, is_integer, is_texts, require

ANSWER_CELLS = 1 << 22


class Answers(NamedTuple):
    """What the circuit answers, one row a sample."""

    outputs: np.ndarray  # [rows, outputs]: the class index and any flag, or the regression outputs
    scores: np.ndarray  # [rows, classes]: the final scores; no columns for regression
    raises: np.ndarray  # [rows]: how often bleaching raised its threshold by one


@dataclass(frozen=True, eq=False)
class Network:
    """A frozen trained model, which validates itself when it is made.

    The first layer reads the coder's codes, and each later one the layer before. The last one's
    outputs are the levels, which the head that `head` names among the HEADS turns into the answer.

    A head of outputs answers with the levels, each worth level * output_scale + output_offset.
    With a `least_lead`, a second output is 1 where the winner's score leads that of some other
    label by less: the network is not sure. Nor is it where one of the `watched` channels has the
    same code at every step.
    """

    coder: Coder
    classes: tuple[str, ...]  # the labels as text; empty for regression
    layers: tuple[Any, ...]  # of Layer
    head: str = "argmax"
    output_scale: np.ndarray | None = None  # [levels] float64; optional with classes
    output_offset: np.ndarray | None = None
    least_lead: int = 0
    watched: tuple[int, ...] = field(default=(), metadata=LATER_FIELD)

    def __post_init__(self) -> None:
        require(isinstance(self.coder, Coder), "it has no coder")
        require(
            is_texts(self.classes) and len(self.classes) <= MAX_CLASSES,
            f"classes must be a tuple of at most {MAX_CLASSES:,} texts",
        )
        require(
            isinstance(self.layers, tuple)
            and 1 <= len(self.layers) <= MAX_LAYERS
            and all(isinstance(layer, Layer) for layer in self.layers),
            f"layers must be a tuple of 1 to {MAX_LAYERS} layers",
        )
        self._check_head()
        require(
            self.steps == 1 or self.coder.is_uniform(self.steps),
            "its readings must be scaled numbers, and every step must have the same code",
        )
        channels = len(self.coder.widths) // self.steps if self.steps > 1 else 0
        require(
            isinstance(self.watched, tuple)
            and all(is_integer(channel, 0, channels - 1) for channel in self.watched),
            "it watches a channel that it does not have",
        )

    def _check_head(self) -> None:
        require(
            isinstance(self.head, str) and self.head in HEADS,
            f"the head must be one of {', '.join(HEADS)}",
        )
        levels = self.readout.levels.count  # making the head checks the types of all the layers
        require(
            not any(layer.breaks_ties for layer in self.layers[: -1 if self.is_argmax else None]),
            "only the last layer, under an argmax, can bleach",
        )
        largest = float(np.finfo(np.float64).max)
        for name in ("output_scale", "output_offset"):
            if not self.classes or getattr(self, name) is not None:
                freeze_array(self, name, np.float64, (levels,), -largest, largest)
        require(is_integer(self.least_lead, 0, 1 << 62), "least_lead is not a score")
        require(not self.least_lead or len(set(self.classes)) > 1, "a lead needs two labels")

    @cached_property
    def types(self) -> tuple[Values, ...]:
        """What each layer reads, and then the levels."""
        coder = self.coder
        tops, categorical = coder.top_codes.astype(np.int64), tuple(sorted(coder.categories))
        types = [Values(tops, False, categorical, coder.row_shape)]
        for layer in self.layers:
            types.append(layer.outputs(types[-1]))
        return tuple(types)

    @cached_property
    def readout(self) -> Head:
        """The head that turns the levels into the scores and outputs."""
        return HEADS[self.head](self.types[-1].fields, len(self.classes))

    @property
    def is_argmax(self) -> bool:
        return self.head == "argmax"

    @property
    def last(self) -> Any:
        return self.layers[-1]

    def with_last(self, **changes: Any) -> "Network":
        """The same network with these fields of its last layer replaced."""
        return replace(self, layers=(*self.layers[:-1], replace(self.last, **changes)))

    def is_chain(self, *kinds: type[Layer]) -> bool:
        """Whether its layers are of just these kinds, in this order."""
        return tuple(map(type, self.layers)) == kinds

    @property
    def score_fields(self) -> Fields:
        return self.readout.score_fields

    @property
    def output_fields(self) -> Fields:
        fields = self.readout.output_fields
        return replace(fields, count=2) if self.least_lead else fields

    @property
    def steps(self) -> int:
        """How many equal parts of a sample the circuit takes one after the other."""
        return self.layers[0].steps

    @property
    def watches(self) -> bool:
        """Whether a stuck channel raises the "not sure" flag."""
        return bool(self.least_lead and self.watched)

    @cached_property
    def step_coder(self) -> Coder:
        """The coder of one step, with a feature for each channel."""
        if self.steps == 1:
            return self.coder
        channels = len(self.coder.widths) // self.steps
        names = channel_names(self.coder.names, channels)
        return self.coder.of_features(np.arange(channels), names)

    def lowest_read_bits(self) -> list[int]:
        """For each feature, the lowest bit of its code that can change an answer."""
        wanted = np.ones(len(self.types[-1]), bool)
        for layer, inputs in zip(self.layers[::-1], self.types[-2::-1], strict=True):
            lowest = layer.lowest_read_bits(inputs, wanted)
            wanted = lowest < inputs.widths
        return lowest.tolist()

    def layer_inputs(self, codes: np.ndarray, index: int = -1) -> Any:
        """What a layer reads for a chunk of checked codes; by default, the last layer."""
        values = codes
        for layer in self.layers[:index]:
            values = layer.apply(values)
        return values

    def chunks(self, rows: int) -> list[slice]:
        """Runs of rows for which every layer's work stays small."""
        return row_chunks(rows, max(layer.row_cells() for layer in self.layers))

    def evaluate(self, codes: np.ndarray) -> Answers:
        """The golden model: the circuit must give exactly this."""
        codes, head = self.coder.checked(codes), self.readout
        outputs = np.zeros((len(codes), self.output_fields.count), np.int64)
        scores = np.zeros((len(codes), len(self.classes)), np.int64)
        raises = np.zeros(len(codes), np.int64)

        def answer(rows: slice) -> None:
            levels, raises[rows] = self.last.apply_last(self.layer_inputs(codes[rows]))
            scores[rows] = head.scores(levels)
            outputs[rows] = head.outputs(levels, scores[rows])

        if all(layer.threaded for layer in self.layers):
            on_all_cores(answer, self.chunks(len(codes)))
        else:
            for rows in self.chunks(len(codes)):
                answer(rows)
        if self.least_lead:
            outputs[:, 1] = leads(scores, self.classes) < self.least_lead
        if self.watches:
            steps = codes.reshape(len(codes), self.steps, codes.shape[1] // self.steps)
            outputs[:, 1] |= (steps == steps[:, :1]).all(axis=1)[:, self.watched].any(axis=1)
        return Answers(outputs, scores, raises)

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

    def unsure(self, outputs: np.ndarray) -> np.ndarray:
        """Which of the circuit's outputs are flagged."""
        return outputs[:, 1] == 1 if self.least_lead else np.zeros(len(outputs), bool)

    def decode(self, outputs: np.ndarray) -> np.ndarray:
        """Label texts [rows], or values [rows, outputs] in the targets' units."""
        if self.classes:
            return np.array(self.classes, dtype=object)[outputs[:, 0]]
        return outputs * self.output_scale + self.output_offset

    def describe(self) -> dict[str, Any]:
        """The network's shape, as plain values for `hwnn info` and the build report."""
        shape: dict[str, Any] = {
            "network": "chain",
            "features": len(self.coder.widths),
            "categorical_features": len(self.coder.categories),
            "input_bits": int(self.coder.widths.max()),
            "classes": len(self.classes),
        } | ({"least_lead": int(self.least_lead)} if self.least_lead else {})
        for layer in self.layers:
            for name, value in layer.describe().items():
                shape[name] = shape.get(name, []) + value if isinstance(value, list) else value
        return shape | {"head": self.head}
