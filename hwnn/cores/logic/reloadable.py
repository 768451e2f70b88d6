"""A `logic` core whose RAMs are LUT RAMs, so that it takes new entries and a sample every clock.

Each LUT RAM holds one column of one row of a region on the word port, where a row is as many words
as a LUT has addresses. A bias or a least lead is read from LUT RAMs too, at a constant address.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from typing import NamedTuple

import numpy as np

from hwnn.arithmetic import ceil_div
from hwnn.cores.logic.plan import LogicPlan
from hwnn.cores.target import Target
from hwnn.layers.rams.layer import Rams
from hwnn.layers.rams.lowering import TABLES
from hwnn.layers.tables.lowering import address_nets
from hwnn.netlist.builder import Builder, Word
from hwnn.netlist.cells import Netlist, Ram
from hwnn.netlist.comparators import equal_to
from hwnn.netlist.doubt import LEAD, flagged, lead_word
from hwnn.netlist.fabric import Fabric
from hwnn.netlist.functions import Bit
from hwnn.netlist.heads import Levels, lower_head
from hwnn.netlist.one_clock import lower_layers
from hwnn.netlist.packing import packed
from hwnn.netlist.shell import SCORES, Shell, codes_of
from hwnn.netlist.sums import total, weighted
from hwnn.network.base import Network
from hwnn.protocol.beats import Interface
from hwnn.protocol.bits import to_bits, to_integers
from hwnn.protocol.words import Contents, WordMap

VOTES, BIASES, WORD_PORT = "votes", "biases", "word port"
WORD_BITS = 32  # one write on a bus


class Place(NamedTuple):
    """Which words of the port a LUT RAM takes, and which bit of them."""

    region: str
    row: int
    column: int


def takes(network: Network, target: Target) -> bool:
    """RAMs that each fit one LUT, and hold just their votes."""
    rams, fabric = network.last, target.family.fabric
    return (
        bool(fabric.ram_luts and not target.learning)
        and isinstance(rams, Rams)
        and rams.tables.storage == "dense"
        and rams.tuple_size <= fabric.lut_size
        and not rams.breaks_ties
    )


def _vote_words(network: Network, addresses: np.ndarray) -> np.ndarray:
    """`addresses` [tables, places] are those of a table that its LUT RAM's places stand for."""
    rams = network.last
    votes = rams.tables.counters >= rams.bleaching.threshold
    held = np.take_along_axis(votes, addresses[:, :, None], axis=1).swapaxes(1, 2)
    held = held.reshape(-1, addresses.shape[1])
    width = min(WORD_BITS, len(held))
    rows = np.pad(held, ((0, -len(held) % width), (0, 0))).reshape(-1, width, held.shape[1])
    return rows.swapaxes(1, 2).reshape(-1, width).astype(np.uint8)


class Lowered(NamedTuple):
    """The logic, with all that its words depend on besides a network."""

    logic: Netlist
    addresses: np.ndarray
    sum_bits: int
    places: dict[Bit, Place]  # by each LUT RAM's output

    def contents(self, network: Network) -> Contents:
        regions = {VOTES: _vote_words(network, self.addresses)}
        if biases := network.last.biases:
            regions[BIASES] = to_bits(np.array(biases)[:, None], self.sum_bits)
        if network.least_lead:
            width = network.score_fields.width if network.readout.voters else self.sum_bits
            regions[LEAD] = np.array([lead_word(network.least_lead, width)], np.uint8)
        return regions


def _wired(bits: Sequence[Bit], size: int) -> tuple[tuple[Bit, ...], np.ndarray]:
    """The nets on a LUT RAM's address, and the table's address at each of its own.

    So a bit that is inverted, constant or read twice changes only where the entries lie.
    """
    nets = list(dict.fromkeys(bit & ~1 for bit in bits if bit > 1))
    places = np.arange(1 << size)
    values = {0: 0 * places} | {net: places >> place & 1 for place, net in enumerate(nets)}
    address = sum((values[bit & ~1] ^ bit & 1) << place for place, bit in enumerate(bits))
    return (*nets, *[0] * (size - len(nets))), np.asarray(address)


def lower(
    network: Network, interface: Interface, fabric: Fabric, ways: int, most_luts: float
) -> Lowered:
    """As `one_clock.lower`, but nothing in the logic depends on the entries, biases or lead."""
    builder, rams, size = Builder(fabric, most_luts), network.last, fabric.lut_size
    codes = codes_of(builder.input("words", sum(interface.feature_bits)), interface)
    bits = lower_layers(builder, network.layers[:-1], codes, ways).words
    inputs = address_nets(rams.mapping, bits)
    nets, addresses = zip(*(_wired(own, size) for own in inputs), strict=True)
    lowered = Lowered(builder.netlist, np.array(addresses), rams.sum_bits, {})
    regions = lowered.contents(network)

    def ram(place: Place, address: tuple[Bit, ...]) -> Bit:
        first = regions[place.region][place.row << size :][: 1 << size, place.column]
        (output,) = builder.netlist.new_nets(1)
        builder.add(Ram(address, to_integers(first[None])[0], output, TABLES))
        lowered.places[output] = place
        return output

    def word(region: str, index: int) -> Word:
        if region not in regions:
            return []
        address = tuple(index >> bit & 1 for bit in range(size))
        columns = range(regions[region].shape[1])
        return [ram(Place(region, index >> size, column), address) for column in columns]

    terms = [weighted(word(BIASES, index)) for index in range(rams.sums)]
    each = product(range(len(nets)), range(rams.tables.counters.shape[-1]))
    for number, (table, column) in enumerate(each):
        vote = ram(Place(VOTES, *divmod(number, WORD_BITS)), nets[table])
        terms[rams.first_sums[table] + column].append((vote, int(rams.vote_worths[table])))
    builder.part = "popcounts"
    levels = Levels([total(builder, own, 0, rams.sum_bits) for own in terms])
    outputs, scores = lower_head(builder, network.readout, levels, ways)
    builder.output("outputs", flagged(builder, network, outputs, scores, word(LEAD, 0)))
    builder.output(SCORES, scores)
    probes = [SCORES] if not interface.scores_on_port else []
    return lowered._replace(logic=packed(builder.netlist, fabric, *probes))


@dataclass(frozen=True, eq=False)
class ReloadablePlan(LogicPlan):
    """The plan of such a core. `network` is the one whose words it gives."""

    lowered: Lowered
    network: Network
    has_id: bool

    def contents(self) -> Contents:
        return self.lowered.contents(self.network)

    @cached_property
    def _core(self) -> Netlist:
        """A word is registered, and written a cycle later. No sample is inside meanwhile."""
        builder, size = Builder(self.fabric, first_net=self.logic.next_net), self.fabric.lut_size
        shell, live = Shell(builder, self.interface), self.logic.live_nets()
        port = replace(WordMap.of(self.contents()), has_id=self.has_id)
        (offered,), (writing,) = builder.input("mem_valid", 1), builder.netlist.new_nets(1)
        advance, builder.part = shell.advance, WORD_PORT
        address, data = (
            [builder.register(bit, 1) for bit in builder.input(name, width)]
            for name, width in (("mem_address", port.address_bits), ("mem_wdata", port.word_bits))
        )
        enables = {}
        for index, region in enumerate(port.regions):
            for row in range(ceil_div(region.depth, 1 << size)):
                named = equal_to(builder, address[size:], (index << port.place_bits >> size) + row)
                enables[region.name, row] = builder.plain(builder.all_of([writing, named]))
        free = builder.all_of([offered ^ 1, writing ^ 1])
        read = [net in live for net in self.logic.inputs["words"]]
        offer = shell.receive(read, builder.all_of([advance, free]))

        def serve(valids: Word) -> Word:
            builder.part = WORD_PORT
            ready = builder.any_of(valids) ^ 1
            builder.output("mem_ready", [ready])
            builder.register(builder.all_of([offered, ready]), 1, 0, writing)
            return [*address[:size], *data, *enables.values()]

        valid, inputs = builder.all_of([offer.valid, free]), {"words": offer.words}
        core = shell.send_through(self.logic, self.schedule, inputs, valid, offer.flags, serve)

        def written(cell: Ram) -> Ram:
            region, row, column = self.lowered.places[cell.output]
            return cell._replace(write=(*address[:size], data[column], enables[region, row]))

        return replace(core, cells=[written(c) if isinstance(c, Ram) else c for c in core.cells])
