"""The front end: one shifter, one adder and one small memory, which serve all bands in turn."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from amaranth import Cat, Const, Module, Mux, Signal, Value, signed

from hwnn.cores.frames.mixer import Mixer
from hwnn.cores.frames.program import Action, program
from hwnn.cores.target import Target
from hwnn.gateware.memories import instructions, program_store, scratch
from hwnn.gateware.pipeline import Pipeline
from hwnn.gateware.trees import select
from hwnn.layers.frames.chains import mix_of
from hwnn.layers.frames.layer import FRACTION_BITS, MANTISSA_BITS, Frames
from hwnn.netlist.cost import Cost, mux_luts, total
from hwnn.network.base import Network
from hwnn.targets.store import Store

# From a step's last instruction to its last output in a memory: two cycles to fetch the
# instruction, one to add, one for half of the logarithm, and one to write.
DRAIN_CYCLES = 5


class Output(NamedTuple):
    """One value of a frame, for one cycle."""

    valid: Value
    value: Value


@dataclass(frozen=True)
class Front:
    """The circuit of a `Frames` layer. It never stalls within a step."""

    layer: Frames
    mixer: Mixer | None = None  # works on whole windows, once their frames are in the ring

    @classmethod
    def of(cls, network: Network) -> "Front":
        mix = mix_of(network)
        return cls(network.layers[0], Mixer(mix, network.types[1].top) if mix else None)

    @cached_property
    def program(self) -> np.ndarray:
        return np.array(program(self.layer), np.int64)

    @property
    def cycles(self) -> int:
        """From taking a step until its outputs are written."""
        return len(self.program) - 1 + DRAIN_CYCLES

    @property
    def width(self) -> int:
        layer = self.layer
        return max(int(layer.largest).bit_length(), layer.code_bits + FRACTION_BITS) + 1

    def memories(self) -> dict[str, Store]:
        slots = max(2, int(self.program[:, -1].max()) + 1)
        return {
            "frames_program": program_store(self.program),
            "frames_state": Store(slots, self.width, False, "block"),
        }

    def build(
        self,
        m: Module,
        stores: dict[str, Store],
        taken: Value,
        codes: Sequence[Value],
        first: Value,
        last: Value,
    ) -> Output:
        """`first` and `last` place a step in its frame, in the cycle in which it is `taken`."""
        pipe, idle = Pipeline(m, Const(1, 1)), len(self.program) - 1
        counter = Signal(range(idle + 1), init=idle, name="frames_counter")
        readings = [Signal.like(code, name="reading", reset_less=True) for code in codes]
        opens, closes = Signal(name="frame_opens"), Signal(name="frame_closes")
        m.d.sync += counter.eq(Mux(taken, 0, counter + (counter != idle)))
        with m.If(taken):
            m.d.sync += Cat(*readings, opens, closes).eq(Cat(*codes, first, last))

        name = "frames_program"
        fetched = instructions(pipe, name, self.program, stores[name], counter)
        action = pipe.register(fetched[0], "action", reset=True)
        subtracts, shift, channel, slot = (pipe.register(f, "instruction") for f in fetched[1:])
        state, loaded = scratch(m, "frames_state", stores["frames_state"], fetched[-1])

        def doing(*actions: Action) -> Value:
            return action.matches(*actions)

        summed = Signal(signed(self.width), name="accumulator", reset_less=True)
        operand, own_slot = Signal.like(summed, name="operand"), Signal.like(slot, name="slot")
        # A frame's first step stores its reading, negated, as the low-pass state.
        seeds = pipe.wire(opens & doing(Action.DIFFERENCE), "seeds")
        negated = pipe.wire(subtracts | seeds | doing(Action.TOTAL) & operand[-1], "negated")
        source = Mux(doing(Action.DAMP), summed, operand) if self.layer.bands else operand
        term = pipe.wire(source >> shift, "term") ^ negated.replicate(self.width)
        result = pipe.wire((Cat(1, summed) + Cat(negated, term))[1 : self.width + 1], "result")
        ends = action >= Action.START
        fresh = Mux(doing(Action.LOW), int(self.layer.floor), 0)  # a total follows that state
        m.d.sync += summed.eq(Mux(ends, Mux(opens & ~doing(Action.BAND), fresh, loaded), result))
        with m.If(ends):
            m.d.sync += own_slot.eq(slot)
        with m.If(seeds):
            m.d.sync += operand.eq(0)
        with m.Elif(doing(Action.DIFFERENCE, Action.BAND)):
            m.d.sync += operand.eq(result)
        with m.Elif(doing(Action.START, Action.TOTAL, Action.MEAN)):
            m.d.sync += operand.eq(select(readings, channel) << FRACTION_BITS)
        m.d.comb += [
            state.addr.eq(own_slot),
            state.data.eq(result),
            state.en.eq(seeds | (action >= Action.BAND)),
        ]
        valid = pipe.delay(closes & doing(Action.TOTAL, Action.MEAN), 2, "frame_valid")
        finished = pipe.register(result[:-1], "finished")
        return Output(valid, self._value(pipe, finished, doing(Action.MEAN)))

    def _value(self, pipe: Pipeline, finished: Value, is_mean: Value) -> Value:
        layer = self.layer
        mean = pipe.register(finished[layer.mean_shift :][: layer.code_bits], "mean")
        if not layer.bands:
            return mean
        logarithm = _logarithm(pipe, finished)
        return Mux(pipe.delay(is_mean, 2, "is_mean"), mean, logarithm) if layer.means else logarithm

    def costs(self, target: Target, stores: dict[str, Store]) -> dict[str, Cost]:
        layer, size, width = self.layer, target.lut_size, self.width
        word, has_bands = stores["frames_program"].width, bool(layer.bands)
        shifts = 2 << int(self.program[:, 2].max()).bit_length()
        # Each bit has its part of the adder and of two registers' multiplexers, and of a shifter
        # whose stages choose among four where a LUT has six inputs.
        shifting = (shifts.bit_length() - 1) * (0.75 if size == 6 else 1)
        a_bit = Cost((3 if size == 6 else 4) + shifting if has_bands else 2, 3)
        reading = Cost(mux_luts(layer.channels, size), layer.channels) * layer.code_bits
        counter = len(self.program).bit_length()
        return {
            "front end": a_bit * width + reading + Cost(2 * counter + 12, counter + 2 * word + 16),
            "logarithm": Cost(2 * width, 20) if has_bands else Cost(),
            "bands": total(target.side_store_cost(stores[name]) for name in self.memories()),
        }


def _logarithm(pipe: Pipeline, value: Value) -> Value:
    """Shift down by halving distances until four bits are left. It takes one cycle."""
    exponent: list[Value] = []
    for distance in 16, 8, 4, 2, 1:
        kept = distance + MANTISSA_BITS
        wide = pipe.wire(Cat(value, Const(0, 2 * kept))[: kept + distance], "wide")
        exponent.insert(0, wide[kept:].any())
        value = Mux(exponent[0], wide[distance:], wide[:kept])
        if distance == 8:
            value = pipe.register(value, "mantissa")
            exponent = [pipe.register(Cat(exponent), "exponent")]
    return (Cat(exponent) << MANTISSA_BITS) + value
