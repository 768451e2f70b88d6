"""Scanning RAMs in C."""

import numpy as np

from hwnn.layers.scan.layer import NO_CHANNEL, Scan
from hwnn.network.layer import Values
from hwnn.network.routine import Routine


def routine(layer: Scan, inputs: Values) -> Routine:
    """A reading is named by how far it lies before the end of the step, so 0 names none."""
    grid = layer.grid
    channel, lag, other, other_lag, threshold = np.moveaxis(layer.tests[:, ::-1], 2, 0)
    tables = {
        "first": (lag + 1) * grid.channels - channel,
        "second": np.where(other == NO_CHANNEL, 0, (other_lag + 1) * grid.channels - other),
        "threshold": threshold,
        "reach": layer.reaches,
        "row_cut": [*grid.row_cuts, grid.height],
        "column_cut": [*grid.column_cuts, grid.width],
        "entry": layer.entries,
        "bias": layer.bias,
    }
    return Routine(tables, 300)
