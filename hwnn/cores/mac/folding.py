"""Every useful way to fold a layered network onto lanes, DSP blocks and memories."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache, partial
from itertools import product

import numpy as np

from hwnn.arithmetic import ceil_div
from hwnn.cores.architecture import Candidate
from hwnn.cores.mac.beta import Beta
from hwnn.cores.mac.cost import Prices, dot_cost, dsp_blocks
from hwnn.cores.mac.digits import Digit, binary_digits, digits_for
from hwnn.cores.mac.dot import Dot
from hwnn.cores.mac.engine import MacPlan
from hwnn.cores.mac.front import distinct_weights
from hwnn.cores.mac.inputs import stage_inputs
from hwnn.cores.mac.layout import Array, Assignment, LayerFacts, LayerLayout, Window
from hwnn.cores.mac.sums import shape_of
from hwnn.cores.mac.words import beta_cost
from hwnn.cores.target import COMFORTABLE_SHARE, Target
from hwnn.layers.neurons.activations import Lookup
from hwnn.layers.neurons.connections import Dense, Taps, signed_bits
from hwnn.netlist import cost
from hwnn.netlist.cost import Cost
from hwnn.network.base import Network

ADVICE = (
    "Raise --interval, or train with a smaller n_hidden, input_bits, weight_bits or beta_bits, "
    "or with hidden=sparse"
)
LONGEST_CHAIN = 6  # longer chains save few LUTs, for many flip-flops that delay their inputs
MOST_TAPS_AS_WEIGHTS = 1 << 20  # inputs x nodes of a layer of taps that may become a MAC array
DEEPEST_LUT_WEIGHTS = 512
DSP_SHARES = (0, COMFORTABLE_SHARE / 2, COMFORTABLE_SHARE, 1)

Layouts = tuple[LayerLayout, ...]


def widths(count: int) -> list[int]:
    """Lanes for `count` items, about 8% apart, each the fewest that take so many beats."""
    ladder = np.geomspace(1, count, 2 + int(13 * np.log(count))).round().astype(int)
    return sorted({ceil_div(count, ceil_div(count, width)) for width in ladder.tolist()})


class Planner:
    """Lists a network's foldings for a target, and prices each."""

    def __init__(self, network: Network, target: Target) -> None:
        self.network, self.target, self.family = network, target, target.family
        self.prices, self.inputs = Prices(target), stage_inputs(network)
        self.input_cost = self.prices.inputs(self.inputs)
        self.input_cycles = max(each.cycles for each in self.inputs)
        pairs = zip(network.layers[1:], network.types[1:], strict=False)
        self.facts = [LayerFacts(layer, inputs.top, self.family.fabric) for layer, inputs in pairs]
        self.layer_costs, self.dots = cache(self.prices.layer), cache(self._dots)
        self.beta_cost = cache(partial(beta_cost, target=target))
        self.head_cost = cache(partial(self.prices.head, network))

    def plan(self, layouts: Layouts) -> MacPlan:
        fabric, store, ram = self.family.fabric, self.prices.store, self.target.ram
        return MacPlan(self.network, fabric, store, self.inputs, self.input_cycles, layouts, ram)

    def candidate(self, layouts: Layouts) -> Candidate:
        plan = self.plan(layouts)
        stages = {"input stage": self.input_cost}
        for number, layout in enumerate(layouts, 1):
            parts = self.layer_costs(layout)
            stages |= {f"layer {number} {name}": part for name, part in parts.items()}
            if layout in plan.collected and layout.front.beats > 1:
                bits = layout.front.beats * layout.front.lanes * self.facts[number].x_bits
                stages[f"layer {number} buffer"] = Cost(8, bits)
        if self.target.reloadable:
            stages[f"layer {len(layouts)} weights"], stages["word port"] = self.beta_cost(
                layouts[-1]
            )
        stages["head"] = self.head_cost(plan.last_nodes, layouts[-1].varying_lanes)
        stages["handshake"] = self.prices.counter(plan.timing.interval) + Cost(5, 20)
        return Candidate("mac", plan.timing, stages, lambda: plan, ADVICE)

    def foldings(self) -> Iterator[Layouts]:
        """The last two layers set the pace, and each earlier one is the smallest that keeps it."""
        earlier = [sorted(self.folded(facts), key=self._size) for facts in self.facts[:-2]]
        endings = list(self.endings())
        paces = {layout.front.steps for options in earlier for layout in options}
        slowest = min(endings, key=lambda ending: sum(map(self._size, ending)))
        paced = [(ending[0].front.steps, ending) for ending in endings]
        paced += [(pace, slowest) for pace in sorted(paces) if pace > slowest[0].front.steps]
        for pace, ending in paced:
            first = (next(it for it in each if it.front.steps <= pace) for each in earlier)
            yield (*first, *ending)

    def _size(self, layout: LayerLayout) -> float:
        return self.target.size(cost.total(self.layer_costs(layout).values()))[1]

    def endings(self) -> Iterator[Layouts]:
        """The foldings of the last two layers, or of the only one."""
        if len(self.facts) == 1:
            yield from (
                (only,)
                for only in self.folded(self.facts[0], self.network.readout.voters or 1, True)
            )
            return
        hidden, last = self.facts[-2:]
        voters, nodes = self.network.readout.voters or 1, last.layer.nodes
        before, after = hidden.layer.connections, last.layer.connections
        apart = isinstance(after, Dense) and after.groups == voters
        apart &= not (isinstance(before, Taps) and len(before.rotations) > 1)
        groups = voters if apart else 1
        for side_by_side in (False, True) if groups > 1 else (True,):
            for layout in self.folded(hidden, groups, side_by_side, nodes // voters):
                front, blocks = layout.front, groups if side_by_side else 1
                dealt = Assignment(
                    nodes, ceil_div(nodes // voters, front.chunks), voters, side_by_side
                )
                dot = replace(self.dots(last)[0], inputs=front.lanes // blocks)
                array = Array(dealt, dot, front.beats // dealt.rounds, True, blocks)
                yield layout, LayerLayout(last, array, *self.dots(last)[1:])

    def folded(
        self, facts: LayerFacts, groups: int = 1, side_by_side: bool = False, readers: int = 1
    ) -> Iterator[LayerLayout]:
        """A layer that holds its inputs. A pace of up to `readers` cycles may suit the next."""
        connections = facts.layer.connections
        inputs, nodes = connections.inputs, connections.nodes
        if isinstance(connections, Taps):
            for window in _windows(connections, groups, side_by_side):
                yield LayerLayout(facts, window, *self.dots(facts)[1:])
            if inputs * nodes > MOST_TAPS_AS_WEIGHTS:
                return
        dot, others = self.dots(facts)[0], self.dots(facts)[1:]
        paces = {ceil_div(count, width) for count in (inputs, readers) for width in widths(count)}
        for chunks, width in product(sorted(paces), widths(nodes // groups)):
            # Many slow lanes cost more than as many MACs in a few fast ones.
            if width <= 4 or chunks <= 2 or width * chunks <= 64:
                dealt = Assignment(nodes, width, groups, side_by_side)
                array = Array(dealt, replace(dot, inputs=ceil_div(inputs, chunks)), chunks)
                yield LayerLayout(facts, array, *others)

    def _dots(self, facts: LayerFacts) -> tuple[Dot, Dot | None, Dot | None, bool]:
        """The products of a layer's sums, multiplier and table, in LUTs; and the table's place."""
        chain = LONGEST_CHAIN if self.family.arithmetic.shared_luts else 1

        def dot(x_bits: int, weights: np.ndarray, padded: bool = False) -> Dot:
            low, high = int(weights.min()), int(weights.max())
            if padded:
                low, high = min(low, 0), max(high, 0)
            digits: tuple[Digit, ...] = digits_for(low, high, facts.fabric.lut_size)
            return Dot(1, x_bits, signed_bits(low, high), digits, chain)

        layer, scale, slope = facts.layer, None, None
        connections = layer.connections
        if facts.metric:
            bits = facts.gap_bits
            main = Dot(1, bits, bits + 1, binary_digits(bits), chain)
        elif isinstance(connections, Beta):
            main = dot(facts.x_bits, connections.extremes)
        else:
            main = dot(facts.x_bits, distinct_weights(connections), padded=True)
        if facts.multipliers is not None:
            scale = dot(shape_of(*facts.sum_range).width, facts.multipliers)
        if isinstance(layer.activation, Lookup) and layer.activation.fraction_bits:
            slope = dot(int(layer.activation.fraction_bits), np.diff(layer.activation.values))
        table = layer.activation
        in_block = isinstance(table, Lookup) and self.prices.table_in_block(table, slope)
        return main, scale, slope, in_block

    def variants(self, folding: Layouts) -> Iterator[Layouts]:
        """With more and more DSP blocks, and where the device is crowded, with memories moved."""
        share = self.target.share(self.candidate(folding).cost)
        seen = set()
        for dsp_share in DSP_SHARES if share < 4 else (0,):
            layouts, used = self._with_dsp(folding, dsp_share * self.target.board.capacity["dsp"])
            if used not in seen:
                seen.add(used)
                yield layouts
                if COMFORTABLE_SHARE < share < 4:
                    yield from self._with_memories_moved(layouts)

    def _with_memories_moved(self, layouts: Layouts) -> Iterator[Layouts]:
        """Each layer's weights, and its table, between block RAM and LUTs."""
        for index, layout in enumerate(layouts):
            moved = []
            if isinstance(layout.front, Array) and 16 < layout.front.steps <= DEEPEST_LUT_WEIGHTS:
                block = not self.layer_costs(layout)["weights"].bram
                moved.append(replace(layout, front=replace(layout.front, block_ram=block)))
            if isinstance(layout.facts.layer.activation, Lookup):
                moved.append(replace(layout, block_table=not layout.block_table))
            yield from ((*layouts[:index], each, *layouts[index + 1 :]) for each in moved)

    def _with_dsp(self, folding: Layouts, budget: float) -> tuple[Layouts, float]:
        """Spend DSP blocks first on the products where each saves the most LUTs."""
        uses = []
        for index, layout in enumerate(folding):
            dots = {"scale": layout.scale, "slope": layout.slope}
            if isinstance(layout.front, Array) and layout.facts.metric in (None, "l2"):
                # With one step the weights are constants, which cost little in LUTs.
                dots["front"] = layout.front.dot if layout.front.steps > 1 else None
            for role, dot in dots.items():
                if dot and (blocks := dsp_blocks(dot, self.family)):
                    luts = dot_cost(dot, self.family)[0].lut / dot.inputs
                    lanes = layout.lanes_built if role == "front" else layout.front.lanes
                    uses.append((luts / blocks, index, role, dot, blocks * lanes))
        layouts, used = list(folding), 0.0
        for _, index, role, dot, blocks in sorted(uses, key=lambda use: -use[0]):
            if count := min(dot.inputs, int((budget - used) / blocks)):
                used += count * blocks
                part: Dot | Array = replace(dot, dsp_inputs=count)
                if role == "front":
                    part = replace(layouts[index].front, dot=part)  # type: ignore[arg-type,assignment]
                layouts[index] = replace(layouts[index], **{role: part})  # type: ignore[arg-type]
        return tuple(layouts), used


def _windows(taps: Taps, groups: int, side_by_side: bool) -> Iterator[Window]:
    """From one kernel a cycle, through all the kernels, to all the steps at once."""
    kernels, steps = taps.kernels // groups, len(taps.rotations)
    for copies in sorted({*range(1, min(steps, 32)), *widths(steps)}):
        for width in widths(kernels):
            window = Window(taps, Assignment(taps.kernels, width, groups, side_by_side), copies)
            if (copies == 1 or window.choices <= 4) and window.possible:
                yield window
