"""From a network and the user's options to a priced design, with no slow step."""

from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from hwnn.boards import Board
from hwnn.compiler.board_cost import wrapper_estimate
from hwnn.compiler.choose import choose, require_fit
from hwnn.compiler.loadable import with_room, word_map
from hwnn.compiler.report import Report, interface_of
from hwnn.cores.candidate import Candidate
from hwnn.errors import DoesNotFit, InputError
from hwnn.gateware.core import Core
from hwnn.netlist.cost import Cost
from hwnn.network.base import Network
from hwnn.protocol.beats import Interface
from hwnn.protocol.words import WordMap
from hwnn.targets.target import Target

MAX_SAMPLE_BITS = 65_000  # Amaranth converts signals of up to 65,534 bits
MAX_COST = Cost(lut=1_000_000, ff=2_000_000, bram=4_000, dsp=20_000)  # beyond the largest FPGAs


@dataclass(frozen=True)
class Options:
    board: Board | None = None
    arch: str | None = None
    bus_width: int | None = None
    interval: int | None = None
    scores: bool = True
    reloadable: bool = False
    learning: bool = False

    def __post_init__(self) -> None:
        object.__setattr__(self, "learning", bool(self.learning))
        object.__setattr__(self, "reloadable", bool(self.reloadable or self.learning))
        for name in ("bus_width", "interval"):
            value = getattr(self, name)
            if value is not None and not (hasattr(value, "__index__") and value > 0):
                raise InputError(f"{name} must be a whole number above 0, not {value!r}.")
            object.__setattr__(self, name, value and int(value))

    def as_dict(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> "Options":
        return cls(**stored | {"board": stored["board"] and Board(**stored["board"])})  # type: ignore[arg-type]

    @property
    def target(self) -> Target:
        target = Target.of(self.board, self.scores)
        return replace(target, reloadable=self.reloadable, learning=self.learning)


@dataclass(frozen=True)
class Design:
    network: Network
    options: Options
    interface: Interface
    candidate: Candidate

    @classmethod
    def of(cls, network: Network, options: Options) -> "Design":
        circuit = with_room(network, options.learning) if options.reloadable else network
        interface = Interface.of(circuit, options.bus_width, options.scores)
        if max(interface.sample_bits, interface.scores.bits) > MAX_SAMPLE_BITS:
            raise InputError(
                f"A sample takes {interface.sample_bits:,} bits and its scores "
                f"{interface.scores.bits:,}; a core takes at most {MAX_SAMPLE_BITS:,} of each. "
                "Train with fewer features, input_bits or classes."
            )
        candidate = choose(circuit, options.target, interface, options.arch, options.interval)
        design = cls(network, options, interface, candidate)
        if not options.reloadable:
            return design
        design.require_fit()
        plan = candidate.plan()  # the word port follows from the memories
        interface = replace(interface, words=word_map(network, plan, options.learning))
        return cls(network, options, interface, replace(candidate, plan=lambda: plan))

    @property
    def wrapper_cost(self) -> Cost:
        board = self.options.board
        return Cost(**wrapper_estimate(self.interface, board.family)) if board else Cost()

    @property
    def fits(self) -> bool:
        return not self.options.target.lacks(self.candidate.cost + self.wrapper_cost)

    def require_fit(self) -> None:
        cost, advice = self.candidate.cost, self.candidate.advice
        if self.options.board:
            if not self.options.target.lacks(cost):
                advice = "Give --bus-width 8 or --no-scores for a smaller serial link"
            require_fit(cost + self.wrapper_cost, self.options.target, "hwnn's estimate", advice)
        for name, limit in vars(MAX_COST).items():
            if getattr(cost, name) > limit:
                raise DoesNotFit(
                    f"The design is estimated at {getattr(cost, name):,.0f} {name.upper()}s, and "
                    f"hwnn builds at most {limit:,}. {advice}."
                )

    def core(self) -> Core:
        return Core(self.candidate.plan(), self.interface)


def reloadable_design(network: Network, report: Report, folder: Path) -> tuple[Design, WordMap]:
    """A build's design, planned again so that other models can be laid out in its memories."""
    words = interface_of(report).words
    if words is None:
        raise InputError(
            f"{folder} has fixed tables. Build it again with --reloadable or --learning."
        )
    design = Design.of(network, Options.from_dict(report["options"]))
    if design.interface.words != words:
        raise InputError(
            f"This hwnn lays out memories differently from the one that built {folder}. "
            "Build it again."
        )
    return design, words
