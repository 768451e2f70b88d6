"""Train to a number of LUTs. Every count comes from the planner that `hwnn build` uses."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from hwnn.boards import Board, all_boards, load_board
from hwnn.errors import InputError
from hwnn.netlist.fabric import Fabric
from hwnn.network.base import Network
from hwnn.targets import families

MAX_BUDGET = 1_000_000
BOARD_SHARE = 0.7  # of a board's LUTs; the rest are for the serial link, flip-flops and routing


@dataclass(frozen=True)
class LutBudget:
    """The most LUTs that a model's whole core may take on each of the `boards`, without scores."""

    luts: int | None
    boards: tuple[Board, ...]
    lut_size: int = 6  # the inputs of the LUTs that the trainer should fill
    flagged: bool = False  # the core will also say when it is not sure
    interval: int | None = None  # the cycles that a sample may take; None is a `logic` core

    @classmethod
    def of(cls, model: Any, luts: Any, lut_size: int = 6) -> "LutBudget":
        """For the model's `board`, or else for every family whose LUTs have so many inputs."""
        flagged = bool(getattr(model, "decline", 0))
        if model.board is None:
            return cls.for_lut_size(luts and int(luts), int(lut_size), flagged)
        if not isinstance(model.board, str):
            raise InputError(f"board must be a name or a path, as text, not {model.board!r}.")
        board = load_board(model.board)
        luts = luts and min(int(luts), int(BOARD_SHARE * board.capacity["lut"]))
        return cls(luts, (board,), min(int(lut_size), _fabric(board).lut_size), flagged)

    @classmethod
    def for_lut_size(cls, luts: int | None, lut_size: int, flagged: bool = False) -> "LutBudget":
        boards = {b.family: b for b in all_boards() if _fabric(b).lut_size == lut_size}
        return cls(luts, tuple(boards.values()), lut_size, flagged)

    @property
    def fabrics(self) -> list[Fabric]:
        """With these a trainer can count parts, to plan before it has a network."""
        return list(map(_fabric, self.boards))

    def count(self, network: Network) -> float:
        """The LUTs that `--max-luts` must allow. It is infinite if no core suits a board at all."""
        from hwnn.compiler.choose import least_luts

        if self.flagged:  # the flag's logic is the same for any lead
            network = replace(network, least_lead=int(len(set(network.classes)) > 1))
        return max(least_luts(network, board, self.interval) for board in self.boards)

    def fit(self, make: Callable[[], Network], shrink: Callable[[float], None]) -> Network:
        """The first network within the budget. `shrink` hears each count that is over it."""
        while (luts := self.count(network := make())) > (self.luts or MAX_BUDGET):
            shrink(luts)
        return network


def _fabric(board: Board) -> Fabric:
    return families()[board.family].fabric
