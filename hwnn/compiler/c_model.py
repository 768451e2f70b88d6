"""NAME_model.h: a network in C, as one routine for each layer, and the memory that it takes."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from hwnn.compiler.c_tables import Table
from hwnn.network.base import Network
from hwnn.network.layer import Layer, Values
from hwnn.network.routine import Routine, smallest_type, value_type
from hwnn.protocol.beats import Interface

# Of the code around the layers, and of the registers that the calls save, on a Cortex-M0.
FRAME_CODE_BYTES, FRAME_STACK_BYTES = 150, 80


def tables_of(prefix: str, arrays: dict[str, Any]) -> list[Table]:
    """An empty table has one item, since C has no empty arrays."""
    flat = {name: np.ravel(items if np.size(items) else 0) for name, items in arrays.items()}
    return [Table(f"{prefix}_{name}", items) for name, items in flat.items()]


@dataclass(frozen=True)
class Stage:
    """One layer's routine, under the name that its function and its tables start with."""

    prefix: str
    layer: Layer
    inputs: Values
    outputs: Values

    @property
    def template(self) -> str:
        return f"{type(self.layer).__module__.split('.')[-2]}/layer.h.jinja"

    @cached_property
    def routine(self) -> Routine:
        return self.layer.module("c_model").routine(self.layer, self.inputs)

    @cached_property
    def tables(self) -> list[Table]:
        return tables_of(self.prefix, self.routine.tables)

    @property
    def input_type(self) -> np.dtype:
        return value_type(self.inputs)

    @property
    def output_type(self) -> np.dtype:
        return value_type(self.outputs)


@dataclass(frozen=True)
class CModel:
    """All that the template of NAME_model.h needs."""

    name: str
    network: Network
    interface: Interface

    @cached_property
    def stages(self) -> list[Stage]:
        types = self.network.types
        return [
            Stage(f"{self.name}_layer{index}", layer, *types[index : index + 2])
            for index, layer in enumerate(self.network.layers)
        ]

    @cached_property
    def tables(self) -> list[Table]:
        """Where the features lie in a sample, or in each of its steps, and the head's labels."""
        step = self.interface.step
        widths = np.array(step.feature_bits)
        arrays = {
            "feature_lsb": step.lowest_places[:-1],
            "feature_bits": widths,
            "feature_sign": np.array(step.signed) << widths - 1,
        }
        if self.network.least_lead:
            labels = np.array(self.network.classes, object)
            arrays["label_of"] = np.unique(labels, return_inverse=True)[1]
        return tables_of(self.name, arrays)

    @property
    def score_type(self) -> np.dtype:
        voters = self.network.readout.voters
        return smallest_type(0, voters) if voters else self.stages[-1].output_type

    def memory(self) -> dict[str, Any]:
        """The report's figures. The tables and arrays are counted, and the code is estimated."""
        tables = [*self.tables, *(table for stage in self.stages for table in stage.tables)]
        table_bytes = sum(table.flash_bytes for table in tables)
        code = FRAME_CODE_BYTES + sum(stage.routine.code_bytes for stage in self.stages)
        arrays = [len(values) * value_type(values).itemsize for values in self.network.types]
        votes = len(self.network.classes) * self.score_type.itemsize
        scratch = sum(stage.routine.scratch_bytes for stage in self.stages)
        scratch += votes if self.network.readout.voters else 0
        return {
            "flash_bytes": table_bytes + code,
            "table_bytes": table_bytes,
            "ram_bytes": sum(arrays) + scratch + FRAME_STACK_BYTES,
            "source": "formula",
        } | ({"state_bytes": arrays[0] + -arrays[0] % 4 + 4} if self.interface.steps > 1 else {})
