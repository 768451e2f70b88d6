"""The scanning WiSARD classifier and regressor."""

from dataclasses import KW_ONLY, dataclass, field, replace
from functools import cache
from math import ceil, prod
from typing import Any, ClassVar

import numpy as np
from threadpoolctl import ThreadpoolController

from hwnn.boards import load_board
from hwnn.errors import InputError
from hwnn.inputs.coder import Coder
from hwnn.inputs.windows import checked_shape
from hwnn.layers.frames.chains import frame_coder, with_frames
from hwnn.layers.frames.layer import Frames
from hwnn.layers.scan.layer import MAX_ENTRY_BITS, Scan
from hwnn.models import windows
from hwnn.models.base import NetworkClassifier, NetworkEstimator, NetworkRegressor
from hwnn.models.budget import LutBudget
from hwnn.models.calibration import UNSEEN
from hwnn.models.kinds import SIGNAL_STEP_CYCLES
from hwnn.models.labels import label_texts
from hwnn.models.parameters import (
    AUTO,
    check_choice,
    check_integer,
    draw_seed,
    is_auto,
)
from hwnn.models.progress import progress_bar
from hwnn.models.training_rows import TrainingRows
from hwnn.models.wisard.scanning.problem import Examples, Trained
from hwnn.models.wisard.scanning.sizing import TABLE_BITS, Sizing
from hwnn.network.base import Network

LEAST_CORRECTION, MOST_CORRECTION = 1.03, 1.3  # of the prices, after a model that was too large
MAX_STEPS = 1 << 16
MAX_LUTS, MAX_TABLE_BITS, MAX_STEP_CYCLES, MAX_EPOCHS = 1 << 20, 1 << 28, 1 << 40, 1000
# The frames in a window that are tried: of means, which smooth a noisy signal a little or a lot,
# and of bands. Forty make the customary 25 ms of a second of speech.
SMOOTHED_FRAMES, COARSE_FRAMES, BANDED_FRAMES = 100, 6, 40
BANDS = 20
SHORTEST_BANDED_WINDOW = 256  # a shorter one has too few frames of bands to slide over
PARAMETERS = """
    Parameters
    ----------
    lut_budget : int or None, default=None
        The most LUTs that the whole core may take when built without scores, at `step_cycles`.
        None is 800, or more where many classes or a front end need it.
    table_budget : int, default=1843200
        The most bits in all tables. The default is the block RAM of an Arty A7-35T.
    board : str or None, default=None
        A board's name, or the path of its profile. The core is then kept within its LUTs and its
        block RAM.
    step_cycles : int or "auto", default="auto"
        The clock cycles that the core will have for each step or pixel. "auto" is 1,000 for a
        signal and 1 for an image.
    image_shape : (height, width), (height, width, channels) or None, default=None
        Says that each row is an image.
    Shared: signal_shape, bands, class_weight, decline
    entry_bits : int or "auto", default="auto"
        Width of a class's weight in a table entry, 1 to 8.
    epochs : int or "auto", default="auto"
        The passes of descent over the training rows. "auto" is 100 for images and 80 for bands.
    augment : bool, default=True
        For images, trains on slightly moved copies, and on mirrored ones where a mirror keeps
        the classes. Descent on bands takes copies that are stretched, coloured and masked.
    input_bits : int or "auto", default="auto"
        Width of each channel's code, 1 to 16. "auto" keeps whole numbers exact, and gives other
        readings 12 bits or more, or 8 in an image.
    Shared: input_type
    feature_ranges : (low, high), list of pairs, dict by channel or None, default=None
        Fixes channels' ranges instead of taking them from the training rows.
    random_state : int, RandomState or None, default=None
        The same seed gives the same model, on any number of threads.
    Shared: verbose

    Attributes
    ----------
    channel_importances_ : ndarray
        For a signal of up to 64 channels, the share of each in what moves the answers.
    network_ : Network
        The trained model; `network_.describe()` gives its shape.
"""

_thread_pools = cache(ThreadpoolController)


@dataclass(eq=False, repr=False)
class ScanningEstimator(NetworkEstimator):
    """What the classifier and the regressor share, which is all but their heads."""

    network_: Network = field(init=False)
    categorical_features: ClassVar[None] = None  # type: ignore[misc]

    lut_budget: int | None = None
    _: KW_ONLY
    table_budget: int = TABLE_BITS
    board: str | None = None
    step_cycles: int | str = AUTO
    signal_shape: Any = None
    image_shape: Any = None
    bands: int | str = AUTO
    frame_steps: int | str = AUTO
    entry_bits: int | str = AUTO
    epochs: int | str = AUTO
    augment: bool = True
    verbose: bool = False

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.three_d_array = True
        return tags

    def _train(self, rows: TrainingRows) -> dict[str, Any]:
        self._check_parameters()
        shape = self._shape(rows.shape, rows.table.width)
        if len(shape) == 2:
            windows.require_steps_first(self, rows)
            windows.check_front_end(self, shape[0])
        elif windows.asks_for_frames(self) or rows.classes is None:
            raise InputError("Frames, bands and regression are for signals, and these are images.")
        coder = windows.window_coder(self, rows.table, shape)
        (y, sums), codes = self._aims(rows), windows.Encoded(coder, rows.table)
        examples = Examples(shape, codes, y, sums, rows.shares, rows.splitter)
        usual_cycles = 1 if len(shape) == 3 else SIGNAL_STEP_CYCLES
        cycles = usual_cycles if is_auto(self.step_cycles) else int(self.step_cycles)
        budget = self._budget(cycles * prod(shape[:-1]))
        sizing = Sizing(budget, int(self.table_budget), cycles, coder, sums, examples.has_classes)
        # Threads would round the products of floats another way, and so give another model.
        with _thread_pools().limit(limits=1), progress_bar(self.verbose) as progress:
            fitted = self._fit_budget(rows, examples, sizing, progress)
        return fitted | windows.channel_importances(fitted["network_"], examples.codes)

    def _retrain(self, rows: TrainingRows) -> dict[str, Any]:
        from hwnn.models.wisard.scanning.refit import retrained

        old, random = self.network_, np.random.default_rng(draw_seed(self.random_state))
        coder, front = old.coder, old.layers[0] if len(old.layers) > 1 else None
        codes = windows.Encoded(coder, rows.table)
        examples = Examples(coder.row_shape, codes, *self._aims(rows), rows.shares, rows.splitter)
        with _thread_pools().limit(limits=1), progress_bar(self.verbose) as progress:
            seen = examples.behind(front)
            trained = retrained(old.last, seen, bool(front), random, self._passes, progress)
        rest, unseen = self._network(frame_coder(front) if front else coder, trained, rows)
        rest = replace(rest.with_last(bias=old.last.bias), least_lead=old.least_lead)
        network = replace(with_frames(coder, front, rest), watched=old.watched)
        return {"network_": network, UNSEEN: unseen} | windows.channel_importances(network, codes)

    @property
    def _passes(self) -> tuple[int | None, bool]:
        return _number(self.epochs), bool(self.augment)

    def _fit_budget(
        self, rows: TrainingRows, examples: Examples, sizing: Sizing, progress: Any
    ) -> dict[str, Any]:
        from hwnn.models.wisard.scanning import images, search, signals, spectra

        random = np.random.default_rng(draw_seed(self.random_state))
        bits, passes = _number(self.entry_bits), self._passes
        coder, budget, layout, unseen = sizing.coder, sizing.budget, None, None
        if len(examples.shape) == 2:
            tables = signals.most_tables(examples, sizing, bits)
            layout = search.choose_layout(examples, self._front_ends(sizing), tables, random)
            sizing = replace(sizing, front=layout.front)
        seen = examples.behind(sizing.front)

        def trainer() -> images.ImageTrainer | signals.SignalTrainer:
            if layout is None:
                return images.ImageTrainer(seen, sizing, random, *passes)
            ridge = signals.SignalTrainer(seen, layout, sizing, random)
            if spectra.suits_descent(seen, ridge.rams(bits)):
                return spectra.SpectrumTrainer(seen, layout, sizing, random, *passes)
            return ridge

        def train() -> Network:
            nonlocal unseen
            front, trained = sizing.front, trainer().train(bits, progress)
            rest, unseen = self._network(frame_coder(front) if front else coder, trained, rows)
            network = with_frames(coder, front, rest)
            return windows.watching(network, examples.codes) if budget.flagged else network

        def shrink(luts: float) -> None:
            """Sketches err on the large side, so this is seldom needed."""
            nonlocal sizing
            over = min(luts / (budget.luts or 1), MOST_CORRECTION)
            sizing = replace(sizing, correction=sizing.correction * max(over, LEAST_CORRECTION))

        return {"network_": budget.fit(train, shrink), UNSEEN: unseen}

    def _front_ends(self, sizing: Sizing) -> list[Frames | None]:
        """Those that the parameters allow, less any that the budget or the pace rules out."""
        steps = sizing.coder.row_shape[0]
        banded = steps >= SHORTEST_BANDED_WINDOW or windows.asks_for_frames(self)
        counts = [SMOOTHED_FRAMES, COARSE_FRAMES], [BANDED_FRAMES] if banded else []
        fronts = windows.front_ends(self, sizing.coder, *counts, BANDS, means=False)
        fronts = [front for front in fronts if not front or prod(front.output_shape[:-1]) > 1]
        if not fronts:
            raise InputError(f"frame_steps={self.frame_steps} leaves the RAMs one frame. Lower it.")
        return [front for front in fronts if sizing.has_room_for(front)] or fronts[:1]

    def _aims(self, rows: TrainingRows) -> tuple[np.ndarray, int]:
        """The `y` and the `sums` of the examples."""
        raise NotImplementedError

    def _network(self, coder: Coder, trained: Trained, rows: TrainingRows) -> tuple[Network, Any]:
        """The network, and its `UNSEEN` answers."""
        raise NotImplementedError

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


@dataclass(eq=False, repr=False)
class ScanningWiSARDClassifier(NetworkClassifier, ScanningEstimator):
    __doc__ = f"""A WiSARD whose RAMs slide over a signal or an image, a step or a pixel at a time.

    X is [rows, steps, channels] for signals and [rows, height, width, channels] for images. Flat
    rows are one channel's steps, unless `signal_shape` or `image_shape` says otherwise.
    {PARAMETERS}    classes_ : ndarray
        The labels, in the order of the scores.
    """

    def _aims(self, rows: TrainingRows) -> tuple[np.ndarray, int]:
        assert rows.classes is not None
        return rows.y, len(rows.classes)

    def _network(self, coder: Coder, trained: Trained, rows: TrainingRows) -> tuple[Network, Any]:
        assert rows.classes is not None
        grid, tests, entries, bits, bias, unseen, step = trained
        # What all classes have in common changes no answer, and would only widen the scores.
        entries = entries - entries.min(axis=-1, keepdims=True)
        hopeless = bias.max() - (len(tests) * grid.steps << bits)  # no entries make up for less
        bias = np.maximum(bias, hopeless)
        layer = _layer(trained, entries, np.rint(bias - bias.min()))
        return Network(coder, label_texts(rows.classes), (layer,)), unseen and unseen.in_steps_of(
            step
        )


@dataclass(eq=False, repr=False)
class ScanningWiSARDRegressor(NetworkRegressor, ScanningEstimator):
    __doc__ = f"""One number or several for each window of a signal, from sliding RAMs.

    X is [rows, steps, channels]. The parameters for images and for descent have no effect.
    {PARAMETERS}"""

    def _aims(self, rows: TrainingRows) -> tuple[np.ndarray, int]:
        mean, spread = _units(rows.y)
        return (rows.y - mean) / spread, rows.y.shape[1]

    def _network(self, coder: Coder, trained: Trained, rows: TrainingRows) -> tuple[Network, Any]:
        mean, spread = _units(rows.y)
        layer, scale = _layer(trained, trained.entries, 0 * mean), spread * trained.step
        offset = mean + scale * trained.bias
        return Network(coder, (), (layer,), "outputs", scale, offset), trained.unseen


def _units(targets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each output's mean and spread. Dividing first keeps the squares of huge targets finite."""
    size = np.where(targets.any(axis=0), np.abs(targets).max(axis=0), 1)
    spread = (targets / size).std(axis=0)
    return (targets / size).mean(axis=0) * size, np.where(spread > 0, spread, 1e-9) * size


def _layer(trained: Trained, entries: np.ndarray, bias: np.ndarray) -> Scan:
    grid, tests, _, bits, *_ = trained
    entries = entries.astype(np.uint8).reshape(len(tests), grid.regions, -1, len(bias))
    return Scan(grid, tests, entries, bits, bias.astype(np.int64))


def _number(setting: Any) -> int | None:
    return None if is_auto(setting) else int(setting)
