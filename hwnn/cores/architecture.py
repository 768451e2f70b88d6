"""What a core's folder gives the compiler."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from importlib import import_module
from math import ceil
from typing import Any

from hwnn.cores.target import Target
from hwnn.gateware.plan import Plan, Timing
from hwnn.netlist.cost import Cost, total
from hwnn.netlist.engine_shell import engine_shell
from hwnn.netlist.shell import SCORES
from hwnn.network.base import Network
from hwnn.protocol.beats import Interface

# Each is a folder here, whose `planning` module defines ARCHITECTURE. `logic` is planned last, as
# the others' sizes tell it when to give up.
NAMES = ("frames", "distance", "memory", "mac", "scan", "logic")
# Yosys has passed an estimate by at most this share of it, and ESTIMATE_LUTS more. It maps the
# comparators of a `memory` core the least predictably.
ESTIMATE_SHARES = {"memory": 0.18, "mac": 0.1, "scan": 0.08, "frames": 0.1}
ESTIMATE_LUTS = 30


@dataclass(frozen=True)
class Candidate:
    """One way to build a network, priced before any slow step."""

    architecture: str
    timing: Timing
    stages: dict[str, Cost]
    plan: Callable[[], Plan]  # fills in the memories, which only the chosen candidate needs
    advice: str  # the settings that would make it smaller
    counted: bool = False  # the cost is a count of the whole core's cells, and no estimate

    @property
    def cost(self) -> Cost:
        return total(self.stages.values())

    @property
    def most_luts(self) -> int:
        """The count itself, or an estimate with room for the error that estimates have shown."""
        if self.counted:
            return ceil(self.cost.lut)
        return ceil((1 + ESTIMATE_SHARES[self.architecture]) * self.cost.lut + ESTIMATE_LUTS)


@dataclass(frozen=True)
class Reloading:
    """How a core holds other models than the one that it was built for."""

    # All that the circuit of a plan fixes of a network, by the name that a user knows it by.
    fixed_parts: Callable[[Any, Any], dict[str, Any]]
    # From a plan, its network and another, to the same circuit with the other's contents.
    refilled: Callable[[Any, Any, Any], Plan]
    # The network to plan for, from the built one and whether it learns. It may refuse.
    with_room: Callable[[Any, bool], Network] = lambda network, learning: network
    # The plans that a report of format 1, which stored none, may have been written for.
    recovered: Callable[[Any, Target, Any], Iterator[Plan]] = lambda *_: iter(())


@dataclass(frozen=True)
class Architecture:
    """One kind of core."""

    takes: Callable[[Network, Target], bool]
    candidates: Callable[[Any, Target, Interface], Iterable[Candidate]]
    restore: Callable[[Any, Target, Interface, dict[str, Any]], Plan]  # from `Plan.stored`
    reloading: Reloading
    default: Callable[[list[Candidate], Target], Candidate] = lambda options, target: options[0]


def shell_costs(
    network: Network, interface: Interface, target: Target
) -> tuple[dict[str, Cost], int]:
    """What the shell round an engine takes, if anything, and the cycles that it adds."""
    if interface.step.beats == 1 and not network.least_lead:
        return {}, 0
    fabric = target.family.fabric
    netlist, cycles = engine_shell(network, interface, fabric, target.reloadable)
    cost = total(fabric.count(netlist.swept(SCORES)).values())
    return {"shell" if cycles else "input": cost}, cycles


def architecture(name: str) -> Architecture:
    return import_module(f"hwnn.cores.{name}.planning").ARCHITECTURE
