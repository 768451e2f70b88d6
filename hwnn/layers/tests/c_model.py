"""Tests in C: a list of thresholds, one of categories and one of sets of codes."""

from typing import Any

import numpy as np

from hwnn.layers.tests.code_sets import CELLS
from hwnn.layers.tests.layer import Tests
from hwnn.network.layer import Values
from hwnn.network.routine import Routine


def routine(layer: Tests, inputs: Values) -> Routine:
    in_set = np.isin(np.arange(len(layer)), list(layer.sets))
    categorical = np.isin(layer.features, layer.categorical)
    kinds = {"threshold": ~in_set & ~categorical, "category": ~in_set & categorical, "set": in_set}
    bits = {kind: np.flatnonzero(own) for kind, own in kinds.items() if own.any()}
    tables: dict[str, Any] = {}
    for kind, own in bits.items():
        tables |= {f"{kind}_bit": own, f"{kind}_feature": layer.features[own]}
        if kind == "set":
            sets = [layer.sets[bit] for bit in own.tolist()]
            cells = np.array([codes.cells for codes in sets], "<u8").view(np.uint8)
            tables["set_shift"] = [codes.shift for codes in sets]
            tables["set_holds"] = np.unpackbits(cells, bitorder="little")
        else:
            tables[kind] = layer.values[own]
    counts = {kind: len(own) for kind, own in bits.items()}
    return Routine(tables, 60 * len(bits), {"counts": counts, "cells": CELLS})
