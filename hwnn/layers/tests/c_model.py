"""Tests in C. Thresholds and categories share one list, and sets of codes have another."""

from typing import Any

import numpy as np

from hwnn.layers.tests.code_sets import CELLS
from hwnn.layers.tests.layer import Tests
from hwnn.network.layer import Values
from hwnn.network.routine import Routine


def routine(layer: Tests, inputs: Values) -> Routine:
    in_set = np.isin(np.arange(len(layer)), list(layer.sets))
    tables: dict[str, Any] = {
        "feature": layer.features,
        "value": layer.values[~in_set],
        "is_category": np.isin(layer.features[~in_set], layer.categorical).view(np.uint8),
    }
    if layer.sets:
        sets = [codes for _, codes in sorted(layer.sets.items())]
        cells = np.array([codes.cells for codes in sets], "<u8")
        distinct, tables["set"] = np.unique(cells, return_inverse=True)
        tables["is_set"], tables["shift"] = in_set.view(np.uint8), [codes.shift for codes in sets]
        tables["holds"] = np.unpackbits(distinct.view(np.uint8), bitorder="little")
    return Routine(tables, 220 if layer.sets else 60, {"cells": CELLS})
