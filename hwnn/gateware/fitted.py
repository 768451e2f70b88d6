"""The factors in the cores' estimates that are fitted to Yosys's counts.

`benchmarks/estimates.py --refit` prints new values for the stages, and for each family's `scales`.
"""

import re
from collections.abc import Mapping
from dataclasses import replace

from hwnn.netlist.cost import Cost

FITTED = {
    "tag match": 0.75,  # for each bit of a hashed lane's tag
    "wide multiplexer": 1.4,  # over the fewest LUT6s that would do
    "read multiplexer": 2.2,  # LUT inputs for each bit that the word port can read
    "activation table": 1.15,  # over its distinct leaves
    "constant row": 0.4,  # for each bit of a product's row, where the weight never changes
    "scale offsets": 0.7,  # the share of a multiplier's bits that vary in its offsets
    "words a LUT6": 12.5,  # of one bit each, in a deep table
}
# For each architecture, what Yosys makes of a LUT in each stage's formula, on any family.
STAGE_FACTORS: dict[str, dict[str, float]] = {
    "frames": {
        "bands": 1.13,
        "comparators": 1.02,
        "delay lines": 0.87,
        "encoder": 1.16,
        "frame input": 1.03,
        "frames": 0.92,
        "front end": 1.11,
        "handshake": 0.88,
        "head": 0.89,
        "logarithm": 1.04,
        "popcounts": 1.07,
        "scores": 0.88,
        "sums": 1.28,
        "tables": 0.81,
    },
    "mac": {
        "activation": 0.79,
        "handshake": 1.14,
        "head": 1.05,
        "input stage": 1.23,
        "inputs": 1.02,
        "sums": 0.87,
        "weights": 1.03,
    },
    "memory": {
        "addresses": 0.93,
        "encoder": 0.94,
        "handshake": 1.21,
        "head": 1.18,
        "input": 0.96,
        "learning": 0.85,
        "popcounts": 1.03,
        "tables": 0.98,
        "votes": 1.03,
    },
    "scan": {
        "comparators": 0.88,
        "delay lines": 0.9,
        "handshake": 0.83,
        "head": 1.08,
        "scores": 1.1,
        "sums": 0.93,
        "tables": 1.34,
    },
}


def stage_kind(stage: str) -> str:
    """The same for a stage of any layer."""
    return re.sub(r"layer \d+ ", "", stage)


def stage_factored(architecture: str, stages: Mapping[str, Cost]) -> dict[str, Cost]:
    factors = STAGE_FACTORS.get(architecture, {})
    return {
        name: replace(cost, lut=cost.lut * factors.get(stage_kind(name), 1))
        for name, cost in stages.items()
    }
