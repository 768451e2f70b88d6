"""What each part of the `mac` architecture costs."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache, lru_cache

from hwnn.arithmetic import ceil_div
from hwnn.cores.mac.beta import Beta
from hwnn.cores.mac.contents import WordStatistics
from hwnn.cores.mac.dot import Dot
from hwnn.cores.mac.head import beat_argmax
from hwnn.cores.mac.inputs import Input
from hwnn.cores.mac.layer import table_words
from hwnn.cores.mac.layout import Array, Assignment, LayerLayout, Window
from hwnn.cores.mac.sums import shape_of
from hwnn.cores.target import Target
from hwnn.gateware.fitted import FITTED
from hwnn.layers.neurons.activations import Lookup
from hwnn.netlist import cost
from hwnn.netlist.cost import Cost
from hwnn.netlist.parts import argmax_part, greater_part, tally_part
from hwnn.network.base import Network
from hwnn.targets.family import Arithmetic, Family
from hwnn.targets.store import Store


def dsp_blocks(dot: Dot, family: Family) -> float:
    """The blocks that one product takes; 0 where it is too small to be worth one."""
    wide, narrow = sorted((dot.x_bits + 1, dot.weight_bits), reverse=True)
    return family.arithmetic.dsp_blocks(wide, narrow)


def _tree(terms: Sequence[tuple[int, int]], kind: Arithmetic) -> Cost:
    """An adder tree over (shift, largest value) terms.

    With shared LUTs, the places where only one term has a bit take just the carry logic.
    """
    luts = ffs = 0
    while len(terms) > 1:
        summed = []
        for (shift, high), (other_shift, other) in zip(terms[::2], terms[1::2], strict=False):
            gap = other_shift - shift
            summed.append((shift, largest := high + (other << gap)))
            if (overlap := min(high.bit_length() - gap, other.bit_length())) > 0:
                luts += overlap if kind.shared_luts else largest.bit_length() - gap
        terms = [*summed, *terms[2 * len(summed) :]]
        ffs += sum(high.bit_length() for _, high in terms)
    return Cost(luts, ffs)


@lru_cache(maxsize=1 << 14)
def dot_cost(dot: Dot, family: Family, constant: bool = False) -> tuple[Cost, Cost]:
    """For each lane, and for the inputs' delays, which lanes share."""
    kind, luts, ffs, terms = family.arithmetic, 0.0, 0.0, []
    product = dot.x_bits + dot.weight_bits
    for chain in dot.dsp_chains:
        terms.append((0, (len(chain) << product) - 1))
        ffs += product * (dot.chain_cycles - len(chain) - 1 + (0 if kind.shared_luts else 2))
    for digit in dot.digits:
        bits = digit.row_bits(dot.x_bits)
        choosing = (
            FITTED["constant row"] if constant else 1 + (digit.code_bits > 2 and kind.mux4 > 1)
        )
        for chain in dot.lut_chains:
            adders = (len(chain) - 1) * (1 - constant / len(digit.values))
            # On its own, a row that is x or 0 is just a flip-flop's reset.
            alone = len(chain) == 1 and digit.values == (0, 1)
            luts += (1 if alone else bits) * choosing + (bits + 1) * adders
            ffs += sum(bits + place.bit_length() for place in range(len(chain)))
            ffs += (dot.chain_cycles - len(chain)) * bits
            terms.append((digit.shift, (len(chain) << bits) - 1))
    waits = [
        sum(len(chain) * (len(chain) - 1) // 2 for chain in chains)
        for chains in (dot.dsp_chains, dot.lut_chains)
    ]
    if not constant:
        ffs += waits[0] * dot.weight_bits + waits[1] * dot.code_bits
    blocks = dot.dsp_inputs * dsp_blocks(dot, family)
    return Cost(luts, ffs, dsp=blocks) + _tree(terms, kind), Cost(ff=sum(waits) * dot.x_bits)


class Prices:
    """The estimated cost of each part of a `mac` core on one target."""

    def __init__(self, target: Target) -> None:
        self.target, self.family = target, target.family
        self.kind, self.counter = self.family.arithmetic, cache(self.family.counter)
        self.store = cache(self._choose_store)
        self._store_cost = cache(target.side_store_cost)
        self.contents = cache(WordStatistics)
        self.table = cache(self._table_cost)

    def _prefers_block(self, in_logic: Cost, in_block: Cost) -> bool:
        """Block RAM wins unless it takes a quarter more of the device: the MACs need the LUTs."""
        return self.target.share(in_block) < 1.25 * self.target.share(in_logic)

    def _choose_store(self, depth: int, width: int) -> Store:
        costs = (self._store_cost(Store(depth, width, block)) for block in (False, True))
        return Store(depth, width, bool(self._prefers_block(*costs)))

    def table_in_block(self, table: Lookup, slope: Dot | None) -> bool:
        costs = (self.table(table, slope, block) for block in (False, True))
        return bool(self._prefers_block(*costs))

    def words(
        self,
        depth: int,
        width: int,
        varying: float | None = None,
        information: float | None = None,
        block: bool | None = None,
    ) -> Cost:
        """A memory of which only `varying` columns stay, holding `information` bits a word."""
        varying = width if varying is None else varying
        if depth == 1 or not varying:
            return Cost()
        block = self.store(depth, width).block if block is None else block
        if not block and depth < 16:  # equal columns share a LUT
            varying = (1 << depth) * (1 - (1 - 0.5**depth) ** varying)
        price = self._store_cost(Store(depth, round(varying), block))
        if information and not block:  # a column that is seldom 1 takes fewer LUTs, down to one
            price = replace(price, lut=max(varying, price.lut * min(1, information / varying)))
        return price + self.counter(depth)

    def pick(self, choices: int) -> Cost:
        """One bit of a pipelined multiplexer."""
        total = Cost()
        while choices > 1:
            fours, rest = divmod(choices, 4)
            choices = fours + bool(rest)
            total += Cost((fours + (rest == 3)) * self.kind.mux4 + (rest == 2), choices)
        return total

    def clip(self, width: int, bits: int) -> Cost:
        spare = cost.gate_luts(max(0, width - bits - 1), self.target.lut_size)
        # Where an adder's LUTs have inputs to spare, they take in about half of the clip.
        return Cost(min(bits, width) * self.kind.counter / 2 + max(1, spare), bits)

    def inputs(self, inputs: Sequence[Input]) -> Cost:
        cycles, total = max(each.cycles for each in inputs), Cost()
        for each in inputs:
            if each.selects:
                total += Cost(1, cycles)
                continue
            top, width = (1 << each.code_bits) - 1, shape_of(*each.span).width
            total += _tree([(shift, top) for _, shift in each.powers], self.kind)
            total += Cost(each.code_bits if any(sign < 0 for sign, _ in each.powers) else 0)
            if addend := each.addend % (1 << width):
                # Its low zeros take no adder, and with shared LUTs only its ones take a LUT.
                places = width + 1 - (addend & -addend).bit_length()
                adding = addend.bit_count() if self.kind.shared_luts else places
                total += Cost(adding, width - each.shift)
            total += self.clip(width - each.shift, each.bits) if each.clips else Cost()
            total += Cost(ff=(cycles - each.cycles) * each.bits)
        return total

    def layer(self, layout: LayerLayout) -> dict[str, Cost]:
        front = layout.front
        parts = self._window(layout, front) if isinstance(front, Window) else self._array(layout)
        control = self.counter(front.burst) + self.counter(front.chunks) + self.counter(front.ring)
        parts["accumulators"] = self._accumulators(layout) + control + Cost(2, 2 * layout.depth)
        if layout.facts.layer.activation is not None:
            parts["activation"] = self._activation(layout) * front.lanes
        return parts

    def _array(self, layout: LayerLayout) -> dict[str, Cost]:
        array, facts = layout.front, layout.facts
        assert isinstance(array, Array)
        dot, word_bits, contents = array.dot, array.dot.word_bits, self.contents(facts)
        held = array.blocks * dot.inputs if array.streamed else facts.layer.connections.inputs
        picking = self.pick(min(array.choices, ceil_div(held, dot.inputs))) * dot.inputs
        fixed = array.steps == 1 and not isinstance(facts.layer.connections, Beta)
        lane, shared = dot_cost(dot, self.family, fixed and not facts.metric)
        if facts.metric:
            bits = facts.gap_bits
            word_bits = dot.inputs * bits
            if facts.metric == "l1":
                lane = _tree([(0, (1 << bits) - 1)] * dot.inputs, self.kind)
            elif facts.metric == "linf":
                larger = greater_part(self.family.fabric, bits).cost + Cost(bits, bits)
                lane = larger * (dot.inputs - (array.chunks == 1))
            # A difference, and its size: a row of XORs and an increment.
            subtracting = bits / 2 if array.steps == 1 else bits * self.kind.subtractor
            sizing = bits * self.kind.counter + 1
            lane, shared = lane + Cost(subtracting + sizing, 2 * bits + 1) * dot.inputs, Cost()
        width = array.lanes * word_bits
        return {
            "inputs": (Cost(ff=held) + picking) * facts.x_bits + self.counter(array.choices),
            "weights": self.words(
                array.steps, width, *contents.weight_columns(layout), block=array.block_ram
            ),
            "sums": lane * layout.lanes_built + shared * array.blocks,
        }

    def _window(self, layout: LayerLayout, window: Window) -> dict[str, Cost]:
        bits, size, taps = layout.facts.x_bits, self.target.lut_size, window.taps.signs.shape[1]
        sources = window.sources.sum(axis=0)
        muxes = (ceil_div(sources - 1, 2 if size == 6 else 1)).clip(0).sum()
        register = Cost(int(muxes), int((sources > 0).sum())) * bits
        moves = max(0, len(window.moves[0]) - 1).bit_length()
        used = float((window.taps.signs != 0).mean())
        lane = layout.facts.tap_adders().cost + self.pick(window.choices) * (taps * bits)
        return {
            "inputs": register + (self.words(window.stops, moves) if moves else Cost()),
            "sums": lane * (window.lanes * used),
        }

    def _accumulators(self, layout: LayerLayout) -> Cost:
        front, facts = layout.front, layout.facts
        width = shape_of(*facts.sum_range).width
        lane = Cost(width / 2 if layout.start_rows == 1 else width, width)
        if front.chunks > 1:
            lane = Cost(width * (2 - self.kind.shared_luts), width)
        waiting = front.ring - 1 if front.chunks > 1 else 0
        if self.kind.shared_luts and waiting > 2:  # a shift-register LUT holds 32
            lane += Cost(width * ceil_div(waiting, 32))
        else:
            lane += Cost(ff=width * waiting)
        contents, word = self.contents(facts), front.lanes * width
        total = lane * layout.varying_lanes + self.words(
            layout.start_rows, word, word if contents.starts_vary else 0
        )
        if layout.scale is None or facts.multipliers is None:
            return total
        rows = front.beats if len(facts.multipliers) > 1 else 1
        width = shape_of(*facts.scaled_range).width
        lane = dot_cost(layout.scale, self.family, rows == 1)[0]
        lane += Cost(width / 2 if front.beats == 1 else width, width)
        total += self.words(rows, front.lanes * layout.scale.word_bits)
        # With no bias or start to scale, only the multiplier's excess is left: few distinct bits.
        varying = (
            width
            if (facts.layer.bias - facts.start).any()
            else FITTED["scale offsets"] * layout.scale.word_bits
        )
        offsets = self.words(front.beats, front.lanes * width, front.lanes * varying)
        return total + lane * front.lanes + offsets

    def _activation(self, layout: LayerLayout) -> Cost:
        layer = layout.facts.layer
        activation, width = layer.activation, shape_of(*layout.facts.scaled_range).width
        assert activation is not None
        clip = self.clip(max(1, width - layer.shift), activation.level_bits)
        if not isinstance(activation, Lookup):
            return clip
        total = self.table(activation, layout.slope, layout.block_table)
        total += Cost() if activation.wrap else clip
        if layout.slope:
            bits = activation.bits + activation.fraction_bits
            total += dot_cost(layout.slope, self.family)[0]
            total += Cost(bits, bits * (layout.slope.cycles + 1))
        return total

    def _table_cost(self, table: Lookup, slope: Dot | None, block: bool) -> Cost:
        """In LUTs, a smooth curve is cheap: its upper bits stay the same over long runs."""
        words = table_words(table, slope)
        if block:
            return self._store_cost(Store(len(words), words.shape[1], True))
        price = self.family.curve_cost(words)
        return replace(price, lut=FITTED["activation table"] * price.lut)

    def head(self, network: Network, nodes: Assignment, varying: int) -> Cost:
        """Only `varying` lanes have levels that are not constant."""
        width, fabric = network.readout.levels.width, self.family.fabric
        collector = Cost(ff=nodes.lanes * nodes.beats * width if nodes.beats > 1 else 0)
        if network.head == "outputs":
            return collector + self.counter(nodes.beats)
        classes, part = len(network.classes), beat_argmax(network, nodes, fabric)
        total = part.cost_without("score")
        if (nodes.lanes, varying) == (2, 1):  # a comparison with a constant
            total = replace(total, lut=cost.gate_luts(width, self.target.lut_size))
        if nodes.round_beats > 1:
            index = network.output_fields.width
            total = part.cost + greater_part(fabric, width, True).cost + Cost(index, width + index)
        total = total * nodes.blocks + self.counter(nodes.round_beats)
        if network.head == "argmax":
            waiting = Cost(ff=nodes.lanes * width * part.cycles)
            return total + waiting + collector if self.target.scores else total
        scores = network.score_fields
        part = argmax_part(fabric, scores)
        total += tally_part(fabric, nodes.blocks, classes).cost + part.cost_without("score")
        total += Cost(scores.bits, scores.bits) if nodes.rounds > 1 else Cost()
        return total + Cost(ff=scores.bits * part.cycles if self.target.scores else 0)
