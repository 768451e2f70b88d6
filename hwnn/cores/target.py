"""The device that a design is planned for, and what is asked of the design."""

from dataclasses import dataclass, field, replace
from math import inf

from hwnn.boards import Board, load_board
from hwnn.gateware.fitted import FITTED
from hwnn.netlist.cost import Cost
from hwnn.targets import families
from hwnn.targets.family import Family
from hwnn.targets.store import Store

DEFAULT_BOARD = "arty_a7_100"  # plans and costs a core that has no board
LUTS_A_BLOCK = 48  # a memory goes into block RAM where each block saves this many LUTs
COMFORTABLE_SHARE = 0.7  # fuller devices route slowly and miss timing


@dataclass(frozen=True)
class Target:
    """A device, and the user's wishes that bear on planning a core for it."""

    board: Board
    scores: bool = True  # whether the scores leave the core
    beats: int = 1  # that a sample takes to arrive: no design gains by being faster
    reloadable: bool = False
    learning: bool = False
    on_bus: bool = False  # the word port then has addresses for the loaded model's id too
    latency: int | None = None  # the most cycles
    clock_mhz: float | None = None
    on_board: bool = False  # the user named the board, so its clock is the one to meet
    lut_budget: float = inf  # a faster structure is not worth passing this
    lut_ceiling: float = inf  # a design past this cannot be chosen, so need not be finished
    priced_interval: float | None = None  # just the smallest design at this pace is asked for
    arch: str | None = None  # behind a front end, it names the other core
    link: Cost = field(default_factory=Cost)  # what the serial link takes of the board

    @classmethod
    def of(cls, board: Board | None, scores: bool = True) -> "Target":
        return cls(board or load_board(DEFAULT_BOARD), scores, on_board=board is not None)

    @property
    def family(self) -> Family:
        return families()[self.board.family]

    @property
    def lut_size(self) -> int:
        return self.family.fabric.lut_size

    @property
    def small_ram_style(self) -> str:
        return "distributed" if self.family.lut_rams[0][1] else "registers"

    def lacks(self, cost: Cost) -> list[str]:
        """The resources of which the board has too few."""
        needed = vars(cost + self.link)
        return [name for name, used in needed.items() if used > self.board.capacity[name]]

    def shares(self, cost: Cost) -> dict[str, float]:
        """How much of each resource the cost takes once placed; 1 is all of it."""
        capacity, placed = self.board.capacity, self.family.placed(cost)
        return {name: used / max(capacity[name], 1e-9) for name, used in vars(placed).items()}

    def share(self, cost: Cost) -> float:
        return max(self.shares(cost).values())

    def size(self, cost: Cost) -> tuple[bool, float]:
        """Orders designs: those that fit first, then by all that they take of the device."""
        return self.share(cost + self.link) > 1, sum(self.shares(cost).values())

    def store_cost(self, store: Store) -> Cost:
        return self.family.store_cost(store)

    def side_store_cost(self, store: Store) -> Cost:
        """Off the longest path, Yosys builds a table of more than 32 words from small LUTs."""
        price = self.store_cost(store)
        if store.block or store.ram_style or self.lut_size < 6 or store.depth <= 32:
            return price
        return Cost(store.width * (store.depth - 8) / FITTED["words a LUT6"], price.ff)

    def in_luts(self, store: Store) -> Store:
        return replace(store, block=False, ram_style=store.ram_style and self.small_ram_style)

    def saving(self, store: Store) -> float:
        """The LUTs that each block of RAM would save, if it held this memory."""
        in_blocks = self.store_cost(replace(store, block=True))
        in_luts = self.store_cost(self.in_luts(store))
        return (in_luts.lut - in_blocks.lut) * self.family.block_size / in_blocks.bram

    def placed(self, store: Store) -> Store:
        """In block RAM where that saves enough LUTs."""
        worthy = self.saving(store) > LUTS_A_BLOCK
        return replace(store, block=True) if worthy else self.in_luts(store)

    def ram(self, depth: int, width: int) -> Store:
        """Like `store`, for a memory that is written too."""
        small = self.small_ram_style
        options = [Store(depth, width, False, small), Store(depth, width, True, "block")]
        return min(options, key=lambda store: self.share(self.store_cost(store)))

    def store(self, depth: int, width: int) -> Store:
        """Block RAM or LUTs, whichever takes less of the device."""
        options = [Store(depth, width, block) for block in (False, True)]
        return min(options, key=lambda store: self.share(self.store_cost(store)))
