"""What a user asks of a build."""

from dataclasses import asdict, dataclass
from math import inf
from numbers import Real
from typing import Any, NamedTuple

from hwnn.boards import Board, load_board
from hwnn.cores.target import DEFAULT_BOARD, Target
from hwnn.errors import InputError
from hwnn.protocol.names import DEFAULT_NAME, Names
from hwnn.protocol.registers import BUSES

MAX_HOP = 1 << 16


class Budget(NamedTuple):
    """The LUTs that a model was trained for, and how many inputs each of those had."""

    luts: int
    lut_size: int | None  # None if it was trained for a named board


@dataclass(frozen=True)
class Options:
    """The keywords of `hwnn.build`, checked, and the model's own budget if it has one."""

    board: Board | None = None
    arch: str | None = None
    bus_width: int | None = None
    interval: int | None = None
    scores: bool = True
    reloadable: bool = False
    learning: bool = False
    latency: int | None = None
    clock_mhz: float | None = None
    max_luts: int | None = None
    name: str = DEFAULT_NAME
    inline: bool = False
    field_bits: int | None = None
    packets: bool = False
    bus: str | None = None
    budget: Budget | None = None
    hop: int | None = None

    def __post_init__(self) -> None:
        def settle(name: str, value: object) -> None:
            object.__setattr__(self, name, value)

        settle("reloadable", self.reloadable or self.learning)
        for name in ("scores", "reloadable", "learning", "inline", "packets"):
            settle(name, bool(getattr(self, name)))
        for name in ("bus_width", "interval", "latency", "max_luts", "field_bits", "hop"):
            value = getattr(self, name)
            if value is not None and not (hasattr(value, "__index__") and value > 0):
                raise InputError(f"{name} must be a whole number above 0, not {value!r}.")
            settle(name, value and int(value))
        if (clock := self.clock_mhz) is not None:
            if not (isinstance(clock, Real) and 0 < clock < 2000):
                raise InputError(f"clock_mhz must be a number between 0 and 2000, not {clock!r}.")
            settle("clock_mhz", float(clock))
        if self.bus not in (None, *BUSES):
            raise InputError(f"There is no bus {self.bus!r}. Use {' or '.join(BUSES)}.")
        if self.hop and self.packets:
            raise InputError(
                "--hop reads an endless stream, which has no batches. Leave out --packets."
            )
        if self.hop and self.hop > MAX_HOP:
            raise InputError(f"--hop must be at most {MAX_HOP:,} steps, not {self.hop:,}.")
        Names(self.name)

    def as_dict(self) -> dict[str, Any]:
        return asdict(self) | {"budget": self.budget and self.budget._asdict()}

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> "Options":
        board, budget = stored["board"], stored.get("budget")
        made: dict[str, Any] = {
            "board": board and Board(**board),
            "budget": budget and Budget(**budget),
        }
        return cls(**stored | made)

    @property
    def has_top(self) -> bool:
        """Whether there is a board to put the core on, and not just a part."""
        return bool(self.board and self.board.platform)

    @property
    def target(self) -> Target:
        board, budget = self.board or load_board(DEFAULT_BOARD), self.budget
        own = budget.luts if budget and budget.lut_size in (None, Target(board).lut_size) else inf
        return Target(
            board,
            self.scores,
            reloadable=self.reloadable,
            learning=self.learning,
            on_bus=bool(self.bus),
            latency=self.latency,
            clock_mhz=self.clock_mhz,
            on_board=self.board is not None,
            lut_budget=self.max_luts or own,
            arch=self.arch,
        )
