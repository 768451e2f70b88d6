"""The factors in the cores' estimates that are fitted to Yosys's counts.

`benchmarks/estimates.py --refit` prints new values for the stages.
"""

import re
from collections.abc import Mapping
from dataclasses import replace
from functools import cache

from hwnn.netlist.cost import Cost

FITTED = {
    "tag match": 0.75,  # for each bit of a hashed lane's tag
    "tagged words": 0.85,  # of a random table's LUTs: slots stay empty, and tags repeat their bits
    "multiplexer of LUT4s": 1.2,  # over the fewest that would do
    "multiplexer of LUT6s": 1.4,
    "read multiplexer": 2.2,  # LUT inputs for each bit that the word port can read
    "activation table": 0.85,  # over its distinct leaves
    "constant row": 0.4,  # for each bit of a product's row, where the weight never changes
    "scale offsets": 0.7,  # the share of a multiplier's bits that vary in its offsets
    "words a LUT6": 12.5,  # of one bit each, in a deep table
}
FAMILIES = "xc7", "ice40", "ecp5", "gowin"
# For each architecture, what Yosys makes of a LUT in a stage's formula, on each of those families.
STAGE_FACTORS: dict[str, dict[str, tuple[float, ...]]] = {
    "distance": {
        "handshake": (0.90, 1.21, 1.33, 1.25),
        "sums": (0.89, 1.35, 1.48, 1.39),
        "tables": (0.90, 1.06, 1.17, 1.10),
    },
    "frames": {
        "bands": (0.91, 0.89, 0.96, 0.94),
        "frames": (0.75, 0.87, 0.93, 0.91),
        "front end": (0.77, 0.96, 1.03, 1.01),
        "logarithm": (0.85, 0.94, 1.01, 0.99),
    },
    "logic": {  # behind a front end
        "encoder": (1.11, 0.93, 0.97, 0.99),
        "popcounts": (1.05, 0.96, 1.01, 1.03),
        "tables": (1.08, 0.97, 1.02, 1.04),
    },
    "mac": {
        "accumulators": (1.02, 1.00, 1.04, 1.04),
        "activation": (1.04, 1.00, 1.04, 1.03),
        "handshake": (1.07, 1.07, 1.11, 1.11),
        "head": (1.06, 0.95, 0.99, 0.98),
        "input stage": (0.95, 0.91, 0.94, 0.94),
        "inputs": (1.03, 1.13, 1.17, 1.17),
        "sums": (1.05, 0.88, 0.92, 0.92),
        "weights": (1.06, 1.02, 1.06, 1.06),
    },
    "memory": {
        "addresses": (0.95, 0.98, 0.98, 0.99),
        "encoder": (1.22, 1.04, 1.04, 1.06),
        "handshake": (1.09, 0.94, 0.94, 0.95),
        "head": (1.09, 0.94, 0.94, 0.95),
        "learning": (1.18, 1.02, 1.02, 1.03),
        "popcounts": (1.07, 0.91, 0.92, 0.93),
        "tables": (1.25, 1.04, 1.05, 1.06),
        "votes": (1.02, 0.91, 0.91, 0.92),
        "word port": (1.12, 0.99, 1.00, 1.01),
    },
    "scan": {
        "comparators": (0.78, 0.94, 0.98, 0.96),
        "delay lines": (0.95, 0.93, 0.96, 0.95),
        "handshake": (0.91, 0.99, 1.02, 1.01),
        "head": (0.98, 1.06, 1.10, 1.09),
        "scores": (1.03, 1.17, 1.20, 1.19),
        "sums": (1.00, 0.93, 0.96, 0.95),
        "tables": (1.17, 1.09, 1.12, 1.11),
    },
}


def stage_kind(stage: str) -> str:
    """The same for a stage of any layer."""
    return re.sub(r"layer \d+ ", "", stage)


@cache
def stage_factor(architecture: str, stage: str, family: str) -> float:
    """1 where none has been fitted."""
    factors = STAGE_FACTORS.get(architecture, {}).get(stage_kind(stage), ())
    return dict(zip(FAMILIES, factors, strict=False)).get(family, 1)


def calibrated(architecture: str, family: str, stages: Mapping[str, Cost]) -> dict[str, Cost]:
    """The stages of an estimate, with the LUTs that Yosys is likely to make of them."""
    return {
        name: replace(cost, lut=cost.lut * stage_factor(architecture, name, family))
        for name, cost in stages.items()
    }
