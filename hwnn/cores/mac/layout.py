"""How a layered network is folded onto hardware, and the cycles that each part then takes.

A layer has lanes that each work on one node at a time. A hidden layer holds all its inputs and
finishes a beat of nodes after each pass over them. The last layer instead takes each beat of
hidden nodes as it comes and adds it into all its nodes, so the hidden layer is never stored.
"""

from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

import numpy as np

from hwnn.arithmetic import ceil_div
from hwnn.cores.mac.datapath import pick_cycles
from hwnn.cores.mac.dot import Dot
from hwnn.cores.mac.sums import tree_cycles
from hwnn.layers.neurons.activations import Lookup
from hwnn.layers.neurons.connections import Dense, Distance, Taps
from hwnn.layers.neurons.layer import Neurons
from hwnn.netlist.fabric import Fabric
from hwnn.netlist.parts import Part, sum_part, word_weights

PADDING = -1
DISTANCE_CYCLES = 2  # the difference, then its size


@dataclass(frozen=True)
class Assignment:
    """Which item each lane has in each beat. They come in equal groups that never share a lane and
    a beat: the groups go either `side_by_side`, or in turn."""

    items: int
    width: int  # lanes for each group
    groups: int = 1
    side_by_side: bool = False

    @property
    def blocks(self) -> int:
        return self.groups if self.side_by_side else 1

    @property
    def rounds(self) -> int:
        return self.groups // self.blocks

    @property
    def lanes(self) -> int:
        return self.blocks * self.width

    @property
    def round_beats(self) -> int:
        return ceil_div(self.items, self.groups * self.width)

    @property
    def beats(self) -> int:
        return self.rounds * self.round_beats

    def order(self, *, repeat: bool = False) -> np.ndarray:
        """[beats, lanes] items. A spare place is PADDING, or will `repeat` its group's last."""
        size = self.items // self.groups
        places = np.arange(self.round_beats * self.width).reshape(-1, 1, self.width)
        firsts = np.arange(self.groups).reshape(self.rounds, 1, self.blocks, 1) * size
        items = firsts + np.minimum(places, size - 1)
        return np.where(repeat | (places < size), items, PADDING).reshape(self.beats, self.lanes)


@dataclass(frozen=True, eq=False)
class Array:
    """Lanes that each reduce `dot.inputs` inputs a cycle, by stored weights or centres."""

    nodes: Assignment
    dot: Dot  # for distances other than l2, only its count of inputs matters
    chunks: int  # the cycles that one node takes
    streamed: bool = False  # the chunks are beats of the layer before
    blocks: int = 1  # of lanes, each with inputs of its own
    block_ram: bool | None = None  # for the weights; None leaves it to their size

    @property
    def lanes(self) -> int:
        return self.nodes.lanes

    @property
    def beats(self) -> int:
        return self.nodes.beats

    @property
    def ring(self) -> int:
        """The nodes that a lane keeps unfinished."""
        return self.nodes.round_beats if self.streamed else 1

    @property
    def steps(self) -> int:
        return self.beats * self.chunks

    @property
    def burst(self) -> int:
        """The cycles of work that each arrival of inputs starts."""
        return self.ring if self.streamed else self.steps

    @property
    def choices(self) -> int:
        return 1 if self.streamed else self.chunks

    def order(self, *, repeat: bool = False) -> np.ndarray:
        return self.nodes.order(repeat=repeat)


@dataclass(frozen=True, eq=False)
class Window:
    """Fixed taps on a moving input register. `copies` of the kernels do that many steps at once."""

    taps: Taps
    kernels: Assignment
    copies: int = 1
    chunks = ring = 1

    @property
    def lanes(self) -> int:
        return self.copies * self.kernels.lanes

    @property
    def stops(self) -> int:
        """The positions that the register takes."""
        return ceil_div(len(self.taps.rotations), self.copies)

    @property
    def choices(self) -> int:
        return self.kernels.beats

    @property
    def beats(self) -> int:
        return self.stops * self.choices

    steps = burst = beats

    @property
    def offsets(self) -> np.ndarray:
        """[copies] how far each copy's taps lie from the first's."""
        return self.taps.rotations[: self.copies] - self.taps.rotations[0]

    @property
    def possible(self) -> bool:
        """Whether the copies lie the same way at every stop."""
        rotations = self.taps.rotations
        reached = (rotations[:: self.copies, None] + self.offsets) % self.taps.inputs
        return bool((reached.ravel()[: len(rotations)] == rotations).all())

    @cached_property
    def moves(self) -> tuple[np.ndarray, np.ndarray]:
        """The register's distinct moves, and which it makes after each stop but the last."""
        differences = np.diff(self.taps.rotations[:: self.copies]) % self.taps.inputs
        return np.unique(differences, return_inverse=True)

    @cached_property
    def sources(self) -> np.ndarray:
        """[1 + moves, inputs]: whether a tap ever sees what a cell loads, or takes in each move."""
        (amounts, made), count = self.moves, self.taps.inputs
        tapped = np.zeros(count, bool)
        tapped[(self.taps.positions[self.taps.signs != 0][:, None] + self.offsets) % count] = True
        sources, needed = np.zeros((1 + len(amounts), count), bool), tapped
        for move in made[::-1]:
            sources[1 + move] |= needed
            needed = tapped | np.roll(needed, amounts[move])
        sources[0] = needed
        return sources

    def order(self, *, repeat: bool = False) -> np.ndarray:
        steps = np.arange(self.stops * self.copies).reshape(self.stops, 1, self.copies, 1)
        kernels, last = self.kernels.order(repeat=repeat)[:, None], len(self.taps.rotations) - 1
        nodes = np.minimum(steps, last) * self.taps.kernels + kernels
        real = repeat | ((steps <= last) & (kernels != PADDING))
        return np.where(real, nodes, PADDING).reshape(self.beats, self.lanes)


@dataclass(frozen=True, eq=False)
class LayerFacts:
    """What the circuit needs to know of a layer, however it is folded."""

    layer: Neurons
    top: int  # the largest input
    fabric: Fabric

    @property
    def x_bits(self) -> int:
        return self.top.bit_length()

    @property
    def metric(self) -> str | None:
        connections = self.layer.connections
        return connections.metric if isinstance(connections, Distance) else None

    def tap_adders(self, signs: tuple[int, ...] | None = None) -> Part:
        """For a kernel with these signs, or for any. A negative tap adds its input's complement."""
        taps = self.layer.connections
        assert isinstance(taps, Taps)
        general = sum_part(self.fabric, word_weights([1] * taps.signs.shape[1], self.x_bits))
        if signs is None:
            return general
        excess = signs.count(-1) * ((1 << self.x_bits) - 1)
        own = sum_part(self.fabric, word_weights(signs, self.x_bits), constant=excess)
        return own.taking(general.cycles)

    @cached_property
    def gap_bits(self) -> int:
        """Of the distance from an input to a centre."""
        assert isinstance(self.layer.connections, Distance)
        return max(self.top, int(self.layer.connections.centres.max())).bit_length()

    @cached_property
    def silent(self) -> np.ndarray:
        """Which nodes have only zero weights for good, such as the first of two classes."""
        connections = self.layer.connections
        if type(connections) is Dense and connections.weights.any():  # not a reloadable β
            return np.count_nonzero(connections.weights, axis=0) == 0
        return np.zeros(connections.nodes, bool)

    @cached_property
    def multipliers(self) -> np.ndarray | None:
        """One for each node, one for all, or None where all are 1."""
        given = self.layer.multiplier
        if given is None or (given == 1).all():
            return None
        return given[:1] if (given == given[0]).all() else given

    @cached_property
    def _bounds(self) -> np.ndarray:
        return np.stack(self.layer.connections.bounds(self.top))

    @cached_property
    def start(self) -> np.ndarray:
        """What each node's sum starts from. Ahead of a multiplier it keeps the sum unsigned."""
        return self.layer.bias if self.multipliers is None else -self._bounds[0]

    @cached_property
    def sum_range(self) -> tuple[int, int]:
        ends = self._bounds + self.start
        return int(ends.min()), int(ends.max())

    @cached_property
    def scaled_range(self) -> tuple[int, int]:
        """Just before the shift."""
        factors = 1 if self.multipliers is None else self.multipliers
        ends = (self._bounds + self.layer.bias) * factors
        return int(ends.min()), int(ends.max())

    @cached_property
    def same_at_every_step(self) -> bool:
        """Whether a layer of taps starts its sums from values that depend on the kernel alone."""
        taps = self.layer.connections
        return isinstance(taps, Taps) and not np.ptp(self.start.reshape(-1, taps.kernels), 0).any()


@dataclass(frozen=True, eq=False)
class LayerLayout:
    """One layer's folding, and the cycles that its parts take."""

    facts: LayerFacts
    front: Array | Window
    scale: Dot | None  # the per-node multiplier
    slope: Dot | None  # an interpolating table's product
    block_table: bool  # whether the table is in block RAM

    @cached_property
    def silent_lanes(self) -> np.ndarray:
        """Which lanes work on silent nodes alone, and so need no products."""
        if not self.facts.silent.any():
            return np.zeros(self.front.lanes, bool)
        return self.facts.silent[self.front.order(repeat=True)].all(axis=0)

    @property
    def constant_lanes(self) -> np.ndarray:
        """Which lanes always give the same total, and so need no accumulator."""
        return self.silent_lanes & (self.start_rows == 1)

    @property
    def varying_lanes(self) -> int:
        return self.front.lanes - int(self.constant_lanes.sum())

    @property
    def lanes_built(self) -> int:
        return self.front.lanes - int(self.silent_lanes.sum())

    @property
    def sum_cycles(self) -> int:
        """From the arrival of inputs to the first sums."""
        front, facts = self.front, self.facts
        if isinstance(front, Window):
            reducing = facts.tap_adders().cycles
        elif facts.metric in ("l1", "linf"):
            reducing = DISTANCE_CYCLES + tree_cycles(front.dot.inputs)
        else:
            reducing = (DISTANCE_CYCLES if facts.metric else 0) + front.dot.cycles
        return 1 + pick_cycles(front.choices) + reducing

    @property
    def activation_cycles(self) -> int:
        activation = self.facts.layer.activation
        if not isinstance(activation, Lookup):
            return int(activation is not None)
        return 1 + (not activation.wrap) + (self.slope.cycles + 1 if self.slope else 0)

    @property
    def depth(self) -> int:
        """From a step of work to its result."""
        largest = self.facts.metric == "linf" and self.front.chunks > 1
        scaling = self.scale.cycles + 1 if self.scale else 0
        return self.sum_cycles + largest + 1 + scaling + self.activation_cycles

    @property
    def cycles(self) -> int:
        """From the last arrival of inputs to the last beat of nodes."""
        return self.front.burst - 1 + self.depth

    @property
    def start_rows(self) -> int:
        """The depth of the memory of the values that sums start from."""
        periodic = isinstance(self.front, Window) and self.facts.same_at_every_step
        return self.front.choices if periodic else self.front.beats

    def describe(self) -> dict[str, int]:
        front = self.front
        shape = {"lanes": front.lanes, "steps": front.steps, "macs": 0, "dsp_macs": 0}
        if isinstance(front, Array):
            shape["macs"] = self.lanes_built * front.dot.inputs
            shape["dsp_macs"] = self.lanes_built * front.dot.dsp_inputs
        return shape

    def stored(self) -> dict[str, Any]:
        front = self.front
        if isinstance(front, Window):
            kept = {"kernels": asdict(front.kernels), "copies": front.copies}
        else:
            kept = asdict(front)
        dots = {
            "scale": self.scale and asdict(self.scale),
            "slope": self.slope and asdict(self.slope),
        }
        return {"front": kept, **dots, "block_table": self.block_table}
