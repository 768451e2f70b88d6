"""The device that a design is planned for, and what its memories cost."""

from dataclasses import dataclass

from hwnn.arithmetic import ceil_div
from hwnn.boards import Board, load_board
from hwnn.netlist.cost import Cost, mux_luts
from hwnn.targets.store import Store

DEFAULT_BOARD = "arty_a7_100"  # plans and costs a core that has no board
COMFORTABLE_SHARE = 0.7  # fuller devices route slowly and miss timing


@dataclass(frozen=True)
class Family:
    lut_size: int
    block_shapes: tuple[tuple[int, int], ...]  # (depth, width) of the smallest block RAM
    block_size: float  # that block, in the family's whole blocks
    free_join: int  # the LUTs that a slice's own multiplexers join into one larger table
    join_cost: float  # past that, what joining adds to each LUT of a table
    luts_a_flip_flop: float = 0  # on the iCE40, one with no LUT before it takes a whole cell
    lut_scale: float = 1  # what Yosys counts in this family, for each LUT of the formulas

    def table_luts(self, depth: int) -> float:
        """One bit of a table in logic."""
        leaves = ceil_div(depth, 1 << self.lut_size)
        if leaves <= self.free_join:
            return 1 << (leaves - 1).bit_length()
        return leaves * (1 + self.join_cost) - self.join_cost


_18_KBIT = ((16384, 1), (8192, 2), (4096, 4), (2048, 9), (1024, 18), (512, 36))
FAMILIES = {
    "xc7": Family(6, _18_KBIT, 0.5, 4, 0.55),
    "ice40": Family(
        4, ((2048, 2), (1024, 4), (512, 8), (256, 16)), 1, 1, 1.1, 0.45, lut_scale=0.95
    ),
    "ecp5": Family(4, _18_KBIT, 1, 8, 0.15, lut_scale=1.12),
    "gowin": Family(4, _18_KBIT, 1, 16, 0.4, lut_scale=1.12),
}
# (depth, LUTs for each bit of width) of RAM made of LUTs. The iCE40 has only flip-flops.
LUT_RAMS: dict[str, tuple[tuple[int, float], ...]] = {
    "xc7": ((32, 4 / 6), (64, 4 / 3)),
    "ice40": ((1, 0),),
    "ecp5": ((16, 1.5),),
    "gowin": ((16, 1.5),),
}


@dataclass(frozen=True)
class Target:
    board: Board
    scores: bool = True  # whether the scores leave the core
    beats: int = 1  # that a sample takes to arrive: no design gains by being faster
    reloadable: bool = False
    learning: bool = False

    @classmethod
    def of(cls, board: Board | None, scores: bool = True) -> "Target":
        return cls(board or load_board(DEFAULT_BOARD), scores)

    @property
    def family(self) -> Family:
        return FAMILIES[self.board.family]

    @property
    def lut_size(self) -> int:
        return self.family.lut_size

    def lacks(self, cost: Cost) -> list[str]:
        """The resources of which the board has too few."""
        return [name for name, used in vars(cost).items() if used > self.board.capacity[name]]

    def shares(self, cost: Cost) -> dict[str, float]:
        """How much of each resource the cost takes once placed; 1 is all of it."""
        capacity, placed = self.board.capacity, cost + Cost(cost.ff * self.family.luts_a_flip_flop)
        return {name: used / max(capacity[name], 1e-9) for name, used in vars(placed).items()}

    def share(self, cost: Cost) -> float:
        return max(self.shares(cost).values())

    def size(self, cost: Cost) -> tuple[bool, float]:
        """Orders designs: those that fit first, then by all that they take of the device."""
        return self.share(cost) > 1, sum(self.shares(cost).values())

    def store_cost(self, store: Store) -> Cost:
        """A memory with a registered output."""
        if store.ram_style and not store.block:
            return self._small_ram_cost(store)
        if not store.block:
            return Cost(store.width * self.family.table_luts(store.depth), store.width)
        options = []
        for depth, width in self.family.block_shapes:
            banks = ceil_div(store.depth, depth)
            blocks = ceil_div(banks * store.width, width)
            if store.ram_style:  # banks share a block only where each gets its own write enable
                unit = min(width, 9) if width % 9 == 0 else 1 if width == 16 else width
                blocks = ceil_div(banks * ceil_div(store.width, unit) * unit, width)
            luts = store.width * mux_luts(banks, self.lut_size)
            options.append(Cost(luts, (banks - 1).bit_length(), blocks * self.family.block_size))
        return min(options, key=lambda cost: (cost.bram, cost.lut))

    def _small_ram_cost(self, store: Store) -> Cost:
        shapes = LUT_RAMS[self.board.family]
        depth, luts = next((shape for shape in shapes if shape[0] >= store.depth), shapes[-1])
        banks = ceil_div(store.depth, depth)
        a_bit = Cost(banks * luts + mux_luts(banks, self.lut_size), 1 + banks * (luts == 0))
        return a_bit * store.width + Cost(banks)

    def ram(self, depth: int, width: int) -> Store:
        """Like `store`, for a memory that is written too."""
        small = "distributed" if LUT_RAMS[self.board.family][0][1] else "registers"
        options = [Store(depth, width, False, small), Store(depth, width, True, "block")]
        return min(options, key=lambda store: self.share(self.store_cost(store)))

    def store(self, depth: int, width: int) -> Store:
        """Block RAM or LUTs, whichever takes less of the device."""
        options = [Store(depth, width, block) for block in (False, True)]
        return min(options, key=lambda store: self.share(self.store_cost(store)))
