"""The longest paths between registers in a Yosys netlist of 7-series cells."""

import re
from collections.abc import Mapping
from graphlib import TopologicalSorter
from typing import Any

_LOGIC = re.compile(r"LUT[1-6]|LUT6_2|INV|MUXF[78]|CARRY4")
_OUTPUTS = ("O", "CO", "O5", "O6")


def longest_paths(cells: Mapping[str, Any]) -> list[dict[str, int]]:
    """For each number of carry chains on a path, the most LUTs that such a path has."""
    logic = {name: cell for name, cell in cells.items() if _LOGIC.fullmatch(cell["type"])}
    drivers = {
        bit: name
        for name, cell in logic.items()
        for port in _OUTPUTS
        for bit in cell["connections"].get(port, ())
    }
    inputs = {
        name: [
            (port, drivers.get(bit))
            for port, bits in cell["connections"].items()
            for bit in bits
            if port not in _OUTPUTS
        ]
        for name, cell in logic.items()
    }
    order = TopologicalSorter({name: {d for _, d in feeds if d} for name, feeds in inputs.items()})
    reach: dict[str | None, dict[int, int]] = {None: {0: 0}}  # by cell: chains -> most LUTs
    longest: dict[int, int] = {}
    for name in order.static_order():
        kind, here = logic[name]["type"], reach.setdefault(name, {})
        for port, driver in inputs[name]:
            starts_chain = kind == "CARRY4" and not (port == "CI" and driver)
            for chains, luts in reach[driver].items():
                chains, luts = chains + starts_chain, luts + kind.startswith(("LUT", "INV"))
                here[chains] = max(here.get(chains, 0), luts)
                longest[chains] = max(longest.get(chains, 0), luts)
    return [{"carry_chains": chains, "luts": luts} for chains, luts in sorted(longest.items())]
