"""The scanning WiSARD classifier."""

from dataclasses import KW_ONLY, dataclass, field, replace
from math import ceil, prod
from typing import Any, ClassVar

import numpy as np

from hwnn.boards import load_board
from hwnn.errors import InputError
from hwnn.inputs.coder import Coder
from hwnn.inputs.columns import Columns
from hwnn.inputs.ranges import extent
from hwnn.inputs.sensor_words import WordType
from hwnn.inputs.windows import STEPS_LAST, channel_names, checked_shape, steps_are_last
from hwnn.kernels.chunks import sample_rows
from hwnn.layers.scan.layer import MAX_ENTRY_BITS, Scan
from hwnn.models.base import NetworkClassifier
from hwnn.models.budget import LutBudget
from hwnn.models.calibration import UNSEEN
from hwnn.models.labels import label_texts
from hwnn.models.parameters import AUTO, check_choice, check_integer, draw_seed, is_auto
from hwnn.models.progress import progress_bar
from hwnn.models.training_rows import TrainingRows
from hwnn.models.wisard.scanning.sizing import TABLE_BITS, Sizing, Trained
from hwnn.network.base import Network

SIGNAL_STEP_CYCLES = 1000
LEAST_CORRECTION, MOST_CORRECTION = 1.03, 1.3  # of the prices, after a model that was too large
MAX_STEPS = 1 << 16
MAX_LUTS, MAX_TABLE_BITS, MAX_STEP_CYCLES, MAX_EPOCHS = 1 << 20, 1 << 28, 1 << 40, 1000


@dataclass(eq=False, repr=False)
class ScanningWiSARDClassifier(NetworkClassifier):
    """A WiSARD whose RAMs slide over a signal or an image, a step or a pixel at a time.

    X is [rows, steps, channels] for signals and [rows, height, width, channels] for images. Flat
    rows are one channel's steps, unless `signal_shape` or `image_shape` says otherwise.

    Parameters
    ----------
    lut_budget : int or None, default=None
        The most LUTs that the whole core may take when built without scores, at `step_cycles`.
        None is 800, or as many as six RAMs need if that is more.
    table_budget : int, default=1843200
        The most bits in all tables. The default is the block RAM of an Arty A7-35T.
    board : str or None, default=None
        A board's name, or the path of its profile. The core is then kept within its LUTs and its
        block RAM.
    step_cycles : int or "auto", default="auto"
        The clock cycles that the core will have for each step or pixel. "auto" is 1,000 for a
        signal and 1 for an image.
    signal_shape : (steps, channels) or None, default=None
        Says that each flat row is a window of a signal, step after step.
    image_shape : (height, width), (height, width, channels) or None, default=None
        Says that each row is an image.
    entry_bits : int or "auto", default="auto"
        Width of a class's weight in a table entry, 1 to 8.
    epochs : int or "auto", default="auto"
        For images, the passes over the training rows. "auto" is 100.
    augment : bool, default=True
        For images, trains on slightly moved copies, and on mirrored ones where a mirror keeps
        the classes.
    input_bits : int or "auto", default="auto"
        Width of each channel's code, 1 to 16. "auto" keeps whole numbers exact, and gives other
        readings 8 bits or more.
    class_weight : "balanced", dict by label or None, default=None
        How much each class's rows count.
    decline : float, default=0
        The share of rows to flag as "not sure": those whose winner leads by the least.
    input_type : str or None, default=None
        Such as "int12" or "uint8": the circuit takes a sensor's own words, with no scaling.
    feature_ranges : (low, high), list of pairs, dict by channel or None, default=None
        Fixes channels' ranges instead of taking them from the training rows.
    random_state : int, RandomState or None, default=None
        The same seed gives the same model, on any number of threads.
    verbose : bool, default=False
        Shows a progress bar, if stderr is a terminal.

    Attributes
    ----------
    classes_ : ndarray
        The labels, in the order of the scores.
    network_ : Network
        The trained model; `network_.describe()` gives its shape.
    """

    network_: Network = field(init=False)
    categorical_features: ClassVar[None] = None  # type: ignore[misc]

    lut_budget: int | None = None
    _: KW_ONLY
    table_budget: int = TABLE_BITS
    board: str | None = None
    step_cycles: int | str = AUTO
    signal_shape: Any = None
    image_shape: Any = None
    entry_bits: int | str = AUTO
    epochs: int | str = AUTO
    augment: bool = True
    verbose: bool = False

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.three_d_array = True
        return tags

    def _train(self, rows: TrainingRows) -> dict[str, Any]:
        from hwnn.models.wisard.scanning.images import ImageTrainer
        from hwnn.models.wisard.scanning.signals import SignalTrainer

        self._check_parameters()
        table, classes = rows.table, rows.classes
        assert classes is not None
        shape = self._shape(rows.shape, table.width)
        if len(shape) == 2 and self.signal_shape is None and rows.shape:
            some = table.rows(sample_rows(len(table), table.width)).number_matrix(())
            if steps_are_last(some.reshape(-1, *shape)):
                raise InputError(f"{STEPS_LAST} If it is right as it is, set signal_shape={shape}.")
        coder = self._window_coder(table, shape)
        usual_cycles = 1 if len(shape) == 3 else SIGNAL_STEP_CYCLES
        cycles = usual_cycles if is_auto(self.step_cycles) else int(self.step_cycles)
        budget = self._budget(cycles * prod(shape[:-1]))
        sizing = Sizing(budget, int(self.table_budget), cycles, coder, len(classes))
        random, codes = np.random.default_rng(draw_seed(self.random_state)), coder.encode(table)
        unseen = None

        def train() -> Network:
            nonlocal unseen
            problem = shape, codes, rows.y, rows.shares, rows.splitter, sizing, random
            trainer: ImageTrainer | SignalTrainer
            if len(shape) == 3:
                trainer = ImageTrainer(*problem, _number(self.epochs), bool(self.augment))
            else:
                trainer = SignalTrainer(*problem)
            with progress_bar(self.verbose) as progress:
                trained = trainer.train(_number(self.entry_bits), progress)
            unseen = trained.unseen
            return Network(coder, label_texts(classes), (_layer(trained),))

        def shrink(luts: float) -> None:
            """Sketches err on the large side, so this is seldom needed."""
            nonlocal sizing
            over = min(luts / (budget.luts or 1), MOST_CORRECTION)
            sizing = replace(sizing, correction=sizing.correction * max(over, LEAST_CORRECTION))

        return {"network_": budget.fit(train, shrink), UNSEEN: unseen}

    def _budget(self, interval: int) -> LutBudget:
        """With no board, the core is for an Arty that has block RAM for the `table_budget`."""
        budget = replace(LutBudget.of(self, self.lut_budget), interval=interval)
        if self.board is not None:
            return budget
        arty, growth = load_board("arty_a7"), max(1, int(self.table_budget) / TABLE_BITS)
        room = {"lut": MAX_LUTS, "ff": 2 * MAX_LUTS, "bram": ceil(growth * arty.capacity["bram"])}
        return replace(budget, boards=(replace(arty, capacity=arty.capacity | room),))

    def _check_parameters(self) -> None:
        self._check_one_width()
        check_integer("lut_budget", self.lut_budget, 1, MAX_LUTS, None)
        check_integer("table_budget", self.table_budget, 1, MAX_TABLE_BITS)
        check_integer("step_cycles", self.step_cycles, 1, MAX_STEP_CYCLES, AUTO)
        check_integer("entry_bits", self.entry_bits, 1, MAX_ENTRY_BITS, AUTO)
        check_integer("epochs", self.epochs, 1, MAX_EPOCHS, AUTO)
        check_choice("augment", self.augment, True, False)
        if self.signal_shape is not None and self.image_shape is not None:
            raise InputError("signal_shape and image_shape each say what a row is. Give only one.")

    def _shape(self, row_shape: tuple[int, ...], features: int) -> tuple[int, ...]:
        """(steps, channels) or (height, width, channels)."""
        if self.image_shape is not None:
            shape = (*checked_shape("image_shape", self.image_shape, features, row_shape), 1)[:3]
        elif self.signal_shape is not None:
            shape = checked_shape("signal_shape", self.signal_shape, features, row_shape)
        else:
            shape = row_shape or (features, 1)
        steps = prod(shape[:-1])
        if len(shape) > 3 or not 2 <= steps <= MAX_STEPS:
            raise InputError(
                f"Each row of X has the shape {shape}, with {features:,} feature(s). A window "
                f"needs 2 to {MAX_STEPS:,} steps: give [rows, steps, channels], with the channels "
                "last, or [rows, height, width, channels]."
            )
        return shape

    def _window_coder(self, table: Columns, shape: tuple[int, ...]) -> Coder:
        """One code for each channel, the same at every step."""
        channels = shape[-1]
        if self.input_type is not None:
            WordType.parse(self.input_type).check(table, ())
        low, high, _ = extent(table, ())
        some = table.rows(sample_rows(len(table), table.width, 1 << 18)).number_matrix(())
        readings = np.vstack([some, low, high]).reshape(-1, channels)
        coder = self._fit_coder(Columns(readings.T, channel_names(table.names, channels)), None)
        return coder.of_features(np.arange(table.width) % channels, table.names, shape)


def _layer(trained: Trained) -> Scan:
    grid, tests, entries, bits, bias, _ = trained
    # What all classes have in common changes no answer, and would only widen the scores.
    entries = (entries - entries.min(axis=-1, keepdims=True)).astype(np.uint8)
    entries = entries.reshape(len(tests), grid.regions, -1, len(bias))
    hopeless = bias.max() - (len(tests) * grid.steps << bits)  # no entries make up for less
    bias = np.maximum(bias, hopeless)
    return Scan(grid, tests, entries, bits, np.rint(bias - bias.min()).astype(np.int64))


def _number(setting: Any) -> int | None:
    return None if is_auto(setting) else int(setting)
