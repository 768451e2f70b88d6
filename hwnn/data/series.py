"""The .ts format of the time-series archives: a row is its channels, and then its label."""

import re

import numpy as np

from hwnn.data.arrays import sheet_of
from hwnn.data.sheet import Sheet
from hwnn.data.table import counted
from hwnn.errors import InputError


def read_ts(text: str, training: bool) -> Sheet:
    """Rows of [steps, channels]."""
    lines = [
        (number, line.strip())
        for number, line in enumerate(re.split(r"\r\n?|\n", text), 1)
        if line.strip() and not line.lstrip().startswith(("#", "%"))
    ]
    start = next((j for j, (_, line) in enumerate(lines) if line.lower() == "@data"), None)
    if start is None:
        raise InputError("It starts as a .ts file, but has no @data line.")
    tags = (line.lower().split() for _, line in lines[:start])
    true = {words[0] for words in tags if words[1:2] == ["true"]}
    if "@timestamps" in true:
        raise InputError("Its series have time stamps. Resample them at even steps, without those.")
    labelled = bool(true & {"@classlabel", "@targetlabel"})
    if training and not labelled:
        raise InputError("It declares no labels (@classLabel or @targetLabel) to train on.")

    windows: list[np.ndarray] = []
    labels = []
    for number, line in lines[start + 1 :]:
        channels = line.split(":")
        if labelled:
            labels.append(channels.pop())
        windows.append(_window(channels, number))
        if windows[-1].shape != windows[0].shape:
            raise InputError(
                f"Line {number:,} has {_size(windows[-1])}, but the first series has "
                f"{_size(windows[0])}. Cut, pad or resample the series to one size."
            )
    return sheet_of(np.array(windows), np.array(labels) if labelled else None)


def _window(channels: list[str], line: int) -> np.ndarray:
    series = [channel.replace("?", "nan").split(",") for channel in channels]
    lengths = sorted(set(map(len, series)))
    if not lengths:
        raise InputError(f"Line {line:,} has no colon between its series and its label.")
    if len(lengths) > 1:
        raise InputError(
            f"Line {line:,} has channels of {lengths[0]:,} to {lengths[-1]:,} steps. "
            "Cut, pad or resample them to one length."
        )
    try:
        return np.array(series, np.float64).T
    except ValueError as error:
        raise InputError(f"Line {line:,} has a value that is no number ({error}).") from None


def _size(window: np.ndarray) -> str:
    return f"{counted(len(window), 'step')} of {counted(window.shape[1], 'channel')}"
