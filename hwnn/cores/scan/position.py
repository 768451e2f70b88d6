"""Where in its window the step on offer lies."""

from amaranth import Cat, Const, Module, Mux, Signal, Value

from hwnn.gateware.plan import Engine
from hwnn.layers.scan.grid import Grid
from hwnn.netlist.cost import Cost, counter_cost, gate_luts
from hwnn.network.base import Network
from hwnn.protocol.beats import Interface


class Position:
    """Counters that move when a step is `taken`.

    `region` is the step's, where it is `inside` one. After a step that `answers`, an answer with
    these `flags` is due. After one that `ends`, the scores start anew.
    """

    def __init__(
        self, m: Module, grid: Grid, interface: Interface, taken: Value, engine: Engine
    ) -> None:
        self.m, self.grid, self.taken, self.sliding = m, grid, taken, bool(interface.hop)
        self.answers, self.ends, self.inside = Signal(), Signal(), Signal()
        self.region = Signal(range(max(2, grid.regions)))
        self.flags, offered_flags = (
            Signal.like(engine.answer.payload.flags),
            engine.sample.payload.flags,
        )
        if engine.network.watches:
            codes = engine.feature_codes()
            m.d.comb += self.flags[2].eq(
                Cat(self._stuck(codes[c]) for c in engine.network.watched).any()
            )
        if engine.words:
            engine.words.follow_steps(m, taken, self.answers, endless=self.sliding)
        self._passed: dict[int, Value] = {0: Const(1, 1)}
        if interface.hop:
            self._count_hops(interface.hop)
            return
        self.column = Signal(range(max(2, grid.width)))
        self.row = Signal(range(grid.height)) if grid.height > 1 else Const(0, 1)
        split_step, tlast, last = offered_flags[0], offered_flags[1], self._at(grid.steps - 1)
        early = split_step | (tlast & ~last)
        flags = Cat(early, tlast) if interface.packets else Cat(early | (last & ~tlast), 1)
        m.d.comb += [
            self.ends.eq(last | tlast),
            self.answers.eq(self.ends),
            self.flags[:2].eq(flags),
        ]
        line_ends, stride = self.column == grid.width - 1, len(grid.column_cuts)
        region, inside = self._axis(self.column, grid.column_cuts.tolist(), 1, 1, line_ends)
        if isinstance(self.row, Signal):
            down, below = self._axis(self.row, grid.row_cuts.tolist(), stride, line_ends, 0)
            region, inside = region + down, inside & below
        m.d.comb += [self.region.eq(region), self.inside.eq(inside)]

    def _stuck(self, code: Value) -> Value:
        """Whether the code on offer is that of all the other steps of a window that it ends."""
        m, repeats = self.m, self.grid.steps - 2
        before, run = Signal(len(code), reset_less=True), Signal(range(max(2, repeats + 1)))
        same, long = code == before, run == repeats
        with m.If(self.taken):
            m.d.sync += [before.eq(code), run.eq(Mux(same, run + ~long, 0))]
        return same & long

    def _count_hops(self, hop: int) -> None:
        m, steps = self.m, self.grid.steps
        self.left = Signal(range(max(2, steps, hop)), init=steps - 1)
        m.d.comb += [self.answers.eq(self.left == 0), self.inside.eq(1), self.flags[:2].eq(0b10)]
        with m.If(self.taken):
            m.d.sync += self.left.eq(self.left - 1)
            with m.If(self.answers):
                m.d.sync += self.left.eq(hop - 1)

    def _axis(
        self, place: Signal, cuts: list[int], stride: int, moves: Value | int, wraps: Value | int
    ) -> tuple[Value, Value]:
        """Count along rows or columns. Gives the band's part of the region, and if it has one."""
        m = self.m
        band = Signal(range(max(2, stride * (len(cuts) - 1) + 1)))
        inside = Signal(init=not cuts[0])
        with m.If(self.taken & (self.ends | wraps)):
            m.d.sync += [place.eq(0), band.eq(0), inside.eq(inside.init)]
        with m.Elif(self.taken & moves):
            m.d.sync += place.eq(place + 1)
            for number, cut in enumerate(cuts):
                if cut:
                    with m.If(place == cut - 1):
                        m.d.sync += band.eq(number * stride) if number else inside.eq(1)
        return band, inside

    def _at(self, step: int) -> Value:
        if self.sliding:
            return self.left == self.grid.steps - 1 - step
        row, column = divmod(step, self.grid.width)
        return (self.row == row) & (self.column == column)

    def reached(self, step: int) -> Value:
        """Whether this step of the window, or of an endless stream, is on offer or past."""
        if step not in self._passed:
            self._passed[step] = passed = Signal(name=f"reached_{step}")
            with self.m.If(self.taken & self.ends):
                self.m.d.sync += passed.eq(0)
            with self.m.Elif(self.taken & self._at(step - 1)):
                self.m.d.sync += passed.eq(1)
        return self._passed[step]


def position_cost(network: Network, grid: Grid, hop: int | None, marks: int, lut_size: int) -> Cost:
    """With `marks` different steps asked of `reached`."""
    steps = max(grid.steps, hop or 0)
    cuts = 0 if hop else len(grid.row_cuts) + len(grid.column_cuts) - 2
    # Matches of one counter share the decoding of its upper bits, so each takes about a LUT.
    counting = counter_cost(steps << grid.is_image, lut_size) + Cost(4 + cuts, 4 + cuts)
    code = int(network.coder.widths.max())
    watching = Cost(gate_luts(2 * code, lut_size), code) + counter_cost(grid.steps, lut_size)
    watching *= len(network.watched) if network.watches else 0
    return counting + Cost(1.5, 1) * marks + watching
