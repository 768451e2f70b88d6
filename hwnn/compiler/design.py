"""From a network and the user's options to a priced design, with no slow step."""

import re
from dataclasses import dataclass, replace
from functools import cached_property

from hwnn.compiler.board_cost import wrapper_estimate
from hwnn.compiler.choose import MAX_COST, choose, require_fit
from hwnn.compiler.circuit import Circuit
from hwnn.compiler.loadable import reloading_of, word_map
from hwnn.compiler.options import Options
from hwnn.cores.architecture import Candidate
from hwnn.errors import DoesNotFit, InputError
from hwnn.gateware.emit import FOLDER
from hwnn.layers.frames.chains import for_hop
from hwnn.netlist.cost import Cost
from hwnn.netlist.shell import SCORES
from hwnn.network.base import Network
from hwnn.protocol.beats import Interface

MAX_SAMPLE_BITS = 65_000  # Amaranth converts signals of up to 65,534 bits


def require_clock(options: Options) -> None:
    if not (options.board and options.clock_mhz):
        return
    limit = options.board.max_clock_mhz or options.target.family.max_clock_mhz
    if options.clock_mhz > limit:
        raise InputError(
            f"The {options.board.part} takes no clock of {options.clock_mhz:g} MHz. "
            f"The most --clock-mhz for this part is {limit:g}."
        )


def require_free_name(options: Options, interface: Interface) -> None:
    """Simulators take a module for its own signal of that name, or for a cell that it holds."""
    signals = rf"clk|rst|{SCORES}|{FOLDER}|init_file|cell_models|{'|'.join(interface.ports)}"
    cells = (kind for kinds in options.target.family.flow.cells.values() for kind in kinds)
    if re.fullmatch("|".join([signals, *cells]), options.name):
        raise InputError(
            f"The name {options.name!r} is that of a signal or a cell in the core. Choose another."
        )


@dataclass(frozen=True)
class Design:
    """The chosen candidate for a network. `circuit` does the slower work of filling it in."""

    network: Network
    options: Options
    interface: Interface
    candidate: Candidate
    others: list[Candidate]  # what another --interval would give

    @classmethod
    def of(cls, network: Network, options: Options) -> "Design":
        planned = for_hop(network, options.hop)
        if options.reloadable:
            planned = reloading_of(planned, options.target).with_room(network, options.learning)
        layout = options.bus_width, options.scores, options.field_bits, options.packets
        interface = Interface.of(planned, *layout, options.hop)
        if max(interface.step.sample_bits, interface.scores.bits) > MAX_SAMPLE_BITS:
            raise InputError(
                f"A sample takes {interface.step.sample_bits:,} bits and its scores "
                f"{interface.scores.bits:,}; a core takes at most {MAX_SAMPLE_BITS:,} of each. "
                "Train with fewer features, input_bits or classes."
            )
        require_free_name(options, interface)
        candidate, others = choose(planned, options, interface)
        require_clock(options)
        design = cls(network, options, interface, candidate, others)
        if not options.reloadable:
            return design
        design.require_fit()
        plan = candidate.plan()  # the word port follows from the memories
        words = replace(word_map(network, plan, options.learning), has_id=bool(options.bus))
        interface = replace(interface, words=words)
        return cls(network, options, interface, replace(candidate, plan=lambda: plan), others)

    @property
    def wrapper_cost(self) -> Cost:
        family = self.options.target.family
        return wrapper_estimate(self.interface, family) if self.options.has_top else Cost()

    @cached_property
    def placed_cost(self) -> Cost:
        """The core's cost, with every LUT position or logic cell that it takes for its LUTs."""
        family, cost = self.options.target.family, self.candidate.cost
        if netlist := self.candidate.counted and self.candidate.plan().netlist():
            return replace(cost, lut=family.fabric.occupied(netlist))
        return family.placed(cost)

    @property
    def whole_cost(self) -> Cost:
        """What the device must have, for the core and the serial link."""
        return self.placed_cost + self.options.target.family.placed(self.wrapper_cost)

    @property
    def fits(self) -> bool:
        return not self.options.target.lacks(self.whole_cost)

    def require_fit(self) -> None:
        cost, advice = self.candidate.cost, self.candidate.advice
        if self.options.board:
            if not self.options.target.lacks(self.placed_cost):
                advice = "Give --bus-width 8 or --no-scores for a smaller serial link"
            require_fit(self.whole_cost, self.options.target, "hwnn's estimate", advice)
        for name, limit in vars(MAX_COST).items():
            if getattr(cost, name) > limit:
                raise DoesNotFit(
                    f"The design is estimated at {getattr(cost, name):,.0f} {name.upper()}s, and "
                    f"hwnn builds at most {limit:,}. {advice}."
                )

    def circuit(self) -> Circuit:
        return Circuit(self.network, self.options, self.interface, self.candidate.plan())
