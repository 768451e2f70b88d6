"""One way to build a network, priced before any slow step."""

from collections.abc import Callable
from dataclasses import dataclass

from hwnn.gateware.plan import Plan, Timing
from hwnn.netlist.cost import Cost, total


@dataclass(frozen=True)
class Candidate:
    architecture: str
    timing: Timing
    stages: dict[str, Cost]
    plan: Callable[[], Plan]  # fills in the memories, which only the chosen candidate needs
    advice: str  # the settings that would make it smaller

    @property
    def cost(self) -> Cost:
        return total(self.stages.values())
