"""The front end writes frames into a ring, from which each window is played to another core."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from math import prod
from typing import Any, ClassVar

from amaranth import Cat, Module, Mux, Signal, Value

from hwnn.arithmetic import ceil_div
from hwnn.cores.frames.front import Front, Output
from hwnn.cores.scan.position import Position, position_cost
from hwnn.cores.target import Target
from hwnn.gateware.core import Core
from hwnn.gateware.memories import scratch
from hwnn.gateware.plan import Engine, EnginePlan, Plan, StepEngine, Timing
from hwnn.layers.frames.layer import Frames
from hwnn.layers.scan.grid import Grid
from hwnn.netlist.cost import Cost
from hwnn.network.base import Network
from hwnn.protocol.beats import Interface
from hwnn.protocol.words import Contents
from hwnn.targets.store import Store, stores_as_dict

SPARE_FRAMES = 3  # in the ring, so that new frames need not wait for a window to be read
PLAYING_CYCLES = 4  # that the ring and the handshakes add to the other core's time


@dataclass(frozen=True)
class FramedPlan(EnginePlan):
    """The plan of a core whose network starts with `Frames`.

    The `rest` is an ordinary core, which gets every window whole. So any hop of whole frames costs
    it nothing but time. Its answer is held back until its latest possible cycle, which keeps the
    timing the same for every window.
    """

    architecture: ClassVar[str] = "frames"

    network: Network
    interface: Interface
    rest: Plan
    rest_interface: Interface
    stores: dict[str, Store] = field(default_factory=dict)

    @property
    def layer(self) -> Frames:
        return self.network.layers[0]

    @cached_property
    def front(self) -> Front:
        return Front.of(self.network)

    @property
    def deadline(self) -> int:
        return deadline(self.front, self.rest.timing, self.rest_interface)

    @property
    def step_cycles(self) -> int:
        return step_cycles(self.front, self.interface, self.deadline)

    @property
    def timing(self) -> Timing:
        return framed_timing(self.front, self.interface, self.deadline)

    def engine(self) -> Engine:
        return FramedEngine(self)

    def contents(self) -> Contents:
        return self.rest.contents()

    def describe(self) -> dict[str, Any]:
        rest = self.rest.describe()
        return {
            "step_cycles": self.step_cycles,
            "behind_frames": self.rest.architecture,
            **{name: rest[name] for name in ("lanes", "lookups") if name in rest},
        }

    def stored(self) -> dict[str, Any]:
        return {
            "stores": stores_as_dict(self.stores),
            "architecture": self.rest.architecture,
            "scores": self.rest_interface.scores_on_port,
            "rest": self.rest.stored(),
        }


def deadline(front: Front, rest: Timing, interface: Interface) -> int:
    """The most cycles from starting to play a window until its answer is ready."""
    playing = PLAYING_CYCLES + (front.mixer.cycles if front.mixer else interface.beats)
    return playing + rest.interval + rest.worst_latency


def step_cycles(front: Front, interface: Interface, deadline: int) -> int:
    between_answers = min(interface.hop or interface.steps, interface.steps)
    return max(front.cycles + 1, interface.step.beats, ceil_div(deadline + 2, between_answers))


def framed_timing(front: Front, interface: Interface, deadline: int) -> Timing:
    interval = interface.steps * step_cycles(front, interface, deadline)
    return Timing(front.cycles + deadline + 1, interval)


def memories(front: Front) -> dict[str, Store]:
    """A mixer reads its window to the last, while as many new frames may come."""
    layer, mixer = front.layer, front.mixer
    values = (layer.frames * (2 if mixer else 1) + SPARE_FRAMES) * prod(layer.output_shape[1:])
    ring = Store(1 << (values - 1).bit_length(), layer.output_bits, False, "block")
    return front.memories() | {"frames_ring": ring} | (mixer.memories() if mixer else {})


def costs(
    network: Network,
    front: Front,
    interface: Interface,
    deadline: int,
    stores: dict[str, Store],
    target: Target,
) -> dict[str, Cost]:
    """Of all but the other core."""
    layer, ring = front.layer, stores["frames_ring"]
    counts = deadline, step_cycles(front, interface, deadline), int(layer.frame_steps)
    bits = sum(count.bit_length() for count in counts) + 3 * ring.address_bits
    position = position_cost(
        network, Grid.even(layer.shape, (1, 1)), interface.hop, 0, target.lut_size
    )
    own = {"frames": target.store_cost(ring) + position + Cost(1.3 * bits + 10, bits + 10)}
    mixing = front.mixer.costs(target, stores) if front.mixer else {}
    return front.costs(target, stores) | own | mixing


class FramedEngine(StepEngine[FramedPlan]):
    """The circuit of a `FramedPlan`."""

    def elaborate(self, platform: Any) -> Module:
        m, plan, layer = Module(), self.plan, self.plan.layer
        inner: Any = plan.rest
        inner = replace(inner, outer_port=self.words) if self.words else inner
        m.submodules.rest = rest = Core(inner, plan.rest_interface, platform)
        taken, launches, pending = Signal(), Signal(), Signal()
        m.d.comb += taken.eq(self.sample.valid & self.sample.ready)
        grid = Grid.even(layer.shape, (1, 1))
        position = Position(m, grid, plan.interface, taken, self)

        # The steps before a window's first frame make a short one, which is never read.
        last = layer.frame_steps - 1
        place = Signal(range(max(2, last + 1)), init=-layer.steps % layer.frame_steps)
        answers, flags = Signal(), Signal.like(position.flags)
        with m.If(taken):
            m.d.sync += [
                place.eq(Mux(position.ends, place.init, Mux(place == last, 0, place + 1))),
                Cat(answers, flags).eq(Cat(position.answers, position.flags)),
            ]
        codes = self.feature_codes()
        output = plan.front.build(m, plan.stores, taken, codes, place == 0, place == last)

        cycle = Signal(range(plan.step_cycles))
        due = answers & (cycle == plan.front.cycles)
        m.d.comb += launches.eq(due & ~pending)
        with m.If(Mux(cycle == 0, taken, ~(due & pending))):
            m.d.sync += cycle.eq(Mux(cycle == plan.step_cycles - 1, 0, cycle + 1))
        room = self._play(m, output, launches, rest)
        m.d.comb += self.sample.ready.eq((cycle == 0) & room)

        answer, waited = self.answer, Signal(range(plan.deadline + 1))
        expired = waited == plan.deadline
        leaves = answer.valid & answer.ready
        m.d.sync += [
            pending.eq(launches | pending & ~leaves),
            waited.eq(Mux(pending & ~leaves, waited + ~expired, 0)),
        ]
        with m.If(launches):
            m.d.sync += answer.payload.flags.eq(flags)
        m.d.comb += [
            answer.valid.eq(expired),
            answer.payload.outputs.eq(rest.m_axis_tdata),  # type: ignore[attr-defined]
            answer.payload.scores.eq(rest.scores),
            rest.m_axis_tready.eq(leaves),  # type: ignore[attr-defined]
        ]
        return m

    def _play(self, m: Module, output: Output, launches: Value, rest: Any) -> Value:
        """Store frames, and send the last window's from each launch. Gives if a frame has room."""
        plan, shape = self.plan, self.plan.layer.output_shape
        store, mixer = plan.stores["frames_ring"], plan.front.mixer
        written, read, end, place = (Signal(store.address_bits, name=f"ring_{n}") for n in "wrep")
        playing, fetches = Signal(), Signal()
        port, value = scratch(m, "frames_ring", store, place, fetches)
        m.d.comb += [
            Cat(port.addr, port.en).eq(Cat(written, output.valid)),
            port.data.eq(output.value),
        ]
        m.d.sync += written.eq(written + output.valid)
        if mixer:
            offset, advances = mixer.build(m, plan.stores, launches, playing, value, rest)
            m.d.comb += [place.eq(read + offset), fetches.eq(advances)]
            with m.If(rest.s_axis_tvalid & rest.s_axis_tready & rest.s_axis_tlast):
                m.d.sync += playing.eq(0)
        else:
            following = (read + 1)[: len(read)]
            m.d.comb += [
                place.eq(read),
                fetches.eq(playing & (rest.s_axis_tready | ~rest.s_axis_tvalid)),
                rest.s_axis_tdata.eq(value),
                rest.s_axis_tlast.eq(~playing),
            ]
            m.d.sync += rest.s_axis_tvalid.eq(fetches | rest.s_axis_tvalid & ~rest.s_axis_tready)
            with m.If(fetches):
                m.d.sync += [read.eq(following), playing.eq(following != end)]
        with m.If(launches):
            m.d.sync += [playing.eq(1), read.eq(written - prod(shape)), end.eq(written)]
        return ~playing | ((read - written)[: len(read)] >= prod(shape[1:]))
