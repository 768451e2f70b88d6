"""What all estimators of windows share: one code a channel, and the front ends worth trying."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from hwnn.arithmetic import ceil_div
from hwnn.errors import InputError
from hwnn.inputs.coder import Coder
from hwnn.inputs.columns import Columns
from hwnn.inputs.ranges import extent, ranges_with_room
from hwnn.inputs.sensor_words import WordType
from hwnn.inputs.windows import STEPS_LAST, channel_names, checked_shape, steps_are_last
from hwnn.kernels.chunks import row_chunks, some_rows
from hwnn.layers.frames.bank import resonator_bank
from hwnn.layers.frames.layer import MAX_BANDS, MAX_FRAME_STEPS, Frames
from hwnn.limits import MAX_CODE_BITS
from hwnn.models.parameters import AUTO, check_integer, is_auto
from hwnn.models.training_rows import TrainingRows
from hwnn.network.base import Network

SIGNAL_BITS = 12  # of a scaled reading: a smooth signal's differences need more than its levels
STEPS_A_BAND = 4  # a frame with fewer steps for each band cannot tell the bands apart
SHORTEST_BANDED_FRAME = 16
USUAL_LONGEST_FRAME = 1024  # a longer frame's totals would push a quiet signal's bits out
NEAR = 1.5  # a frame may be this many times longer or shorter, so as to divide the window
FRONT_END_GAIN = 0.93  # a front end must bring the held-out squared error down to this share
MOST_STUCK = 0.01  # a channel that stands still in more of the training windows does so by nature
FRAMED_CODES = 1 << 21  # in one chunk
SAMPLED_CELLS, FEWEST_SAMPLED = 1 << 18, 32  # the readings, and windows, that set the codes
WEIGHED_ROWS, WEIGHED_CELLS, MOST_WEIGHED_CHANNELS = 256, 1 << 20, 64


@dataclass(frozen=True)
class Encoded:
    """A table's codes, worked out for the rows that are asked for. Long windows are seldom needed
    all at once, and would take as much memory again as their readings."""

    coder: Coder
    table: Columns

    def __len__(self) -> int:
        return len(self.table)

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.table), self.table.width

    def __getitem__(self, rows: np.ndarray | slice) -> np.ndarray:
        return self.coder.encode(self.table.rows(rows))


Codes = np.ndarray | Encoded


def _some_readings(table: Columns) -> np.ndarray:
    most = max(FEWEST_SAMPLED, SAMPLED_CELLS // table.width)
    return table.rows(some_rows(len(table), most)).number_matrix(())


def window_shape(model: Any, rows: TrainingRows) -> tuple[int, ...]:
    """The (steps, channels) that the model's `signal_shape` or the axes of X give; or neither."""
    table = rows.table
    if model.signal_shape is not None:
        return checked_shape("signal_shape", model.signal_shape, table.width, rows.shape)
    return rows.shape if len(rows.shape) == 2 else ()


def require_steps_first(model: Any, rows: TrainingRows) -> None:
    if model.signal_shape is not None or len(shape := rows.shape) != 2:
        return
    if steps_are_last(_some_readings(rows.table).reshape(-1, *shape)):
        raise InputError(f"{STEPS_LAST} If it is right as it is, set signal_shape={shape}.")


def window_coder(model: Any, table: Columns, shape: tuple[int, ...], room: float = 0) -> Coder:
    """One code for each channel, the same at every step. It covers `room` more ranges each side."""
    channels = shape[-1]
    if model.input_type is not None:
        WordType.parse(model.input_type).check(table, ())
    low, high, _ = extent(table, ())
    readings = np.vstack([_some_readings(table), low, high]).reshape(-1, channels)
    options: dict[str, Any] = {"least_scaled_bits": SIGNAL_BITS} if len(shape) == 2 else {}
    columns = Columns(readings.T, channel_names(table.names, channels))
    if room and model.input_type is None:
        options["feature_ranges"] = ranges_with_room(columns, (), model.feature_ranges, room)
        options["least_scaled_bits"] = MAX_CODE_BITS
    coder = model._fit_coder(columns, None, **options)
    if coder.categories:
        raise InputError("A window's channels must be numbers, and cannot be categories.")
    return coder.of_features(np.arange(table.width) % channels, table.names, shape)


def check_front_end(model: Any, steps: int) -> None:
    check_integer("bands", model.bands, 0, MAX_BANDS, AUTO)
    check_integer("frame_steps", model.frame_steps, 1, min(steps, MAX_FRAME_STEPS), AUTO)
    if model.frame_steps == 1 and asks_for_frames(model):
        raise InputError("A band needs frames of two steps or more. Raise frame_steps.")


def asks_for_frames(model: Any) -> bool:
    return model.bands not in (AUTO, 0) or model.frame_steps not in (AUTO, 1)


def frame_length(steps: int, wanted: float) -> int:
    """A length near the `wanted` one, which leaves few of the window's steps over, or none."""
    lengths = np.unique(steps // np.arange(1, steps + 1).clip(ceil_div(steps, MAX_FRAME_STEPS)))
    ratios = np.abs(np.log(lengths / wanted))
    return int(lengths[np.argmin(ratios + np.log(NEAR) * (steps % lengths > 0))])


def front_ends(
    model: Any,
    coder: Coder,
    mean_frames: Sequence[float],
    band_frames: Sequence[float],
    bands: int,
    means: bool,
) -> list[Frames | None]:
    """Those that the model's `bands` and `frame_steps` allow, the plainest first.

    Where they are "auto", the lists give the numbers of frames to try, without bands and with up to
    so many `bands`. `means` says whether frames with bands have their means too.
    """
    (steps, _), bits = coder.row_shape, int(coder.widths.max())
    asked = not is_auto(model.bands)

    def lengths(counts: Sequence[float], least: int) -> list[int]:
        if not is_auto(model.frame_steps):
            return [int(model.frame_steps)]
        wanted = (np.clip(steps / count, least, USUAL_LONGEST_FRAME) for count in counts)
        return sorted({frame_length(steps, length) for length in wanted})

    found: list[Frames | None] = []
    if not (asked and model.bands):
        for length in lengths([steps, *mean_frames], 1):
            found.append(Frames.of_means(coder.row_shape, bits, length) if length > 1 else None)
    if model.bands != 0:
        for length in lengths(band_frames, SHORTEST_BANDED_FRAME):
            count = int(model.bands) if asked else min(bands, length // STEPS_A_BAND)
            if asked or length >= SHORTEST_BANDED_FRAME:
                found.append(resonator_bank(coder.row_shape, bits, length, count, means))
    return found


def framed(layer: Frames | None, codes: Codes) -> np.ndarray:
    """What the layer makes of the codes, worked out in bounded memory."""
    if layer is None:
        return codes[:]
    chunks = row_chunks(len(codes), codes.shape[1], FRAMED_CODES)
    return np.vstack([layer.apply(codes[rows]) for rows in chunks])


def watching(network: Network, codes: Codes) -> Network:
    """With every channel that moves in these windows watched, in case it should get stuck."""
    if network.steps == 1 or len(network.coder.row_shape) != 2:
        return network
    shape, chunks = network.coder.row_shape, row_chunks(len(codes), codes.shape[1])
    swings = [np.ptp(codes[rows].reshape(-1, *shape), axis=1) for rows in chunks]
    stuck = np.mean(np.vstack(swings) == 0, axis=0)
    return replace(network, watched=tuple(np.flatnonzero(stuck <= MOST_STUCK).tolist()))


def channel_importances(network: Network, codes: Codes) -> dict[str, np.ndarray]:
    """The fitted attribute that says how far the levels move when a channel is another window's.

    This is Breiman's permutation importance, on the levels and so without labels.
    """
    channels = network.coder.row_shape[-1]
    if len(network.coder.row_shape) != 2 or channels > MOST_WEIGHED_CHANNELS:
        return {}
    count = max(8, min(WEIGHED_ROWS, WEIGHED_CELLS // codes.shape[1]))
    own = codes[some_rows(len(codes), count)]
    others = own[np.random.default_rng(0).permutation(len(own))]

    def levels(rows: np.ndarray) -> np.ndarray:
        answers = network.evaluate(rows)
        if network.classes:
            return answers.scores - answers.scores.mean(axis=1, keepdims=True)
        return answers.outputs.astype(np.float64)

    moves = np.ones(channels)
    if channels > 1:
        usual, places = levels(own), np.arange(own.shape[1]) % channels
        swapped = (levels(np.where(places == c, others, own)) for c in range(channels))
        moves = np.array([np.square(each - usual).sum() for each in swapped])
    return {"channel_importances_": moves / moves.sum() if moves.any() else moves + 1 / channels}
