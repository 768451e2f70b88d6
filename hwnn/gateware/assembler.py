"""Gather a sample from its beats, keeping only the bits that the network reads.

Each bit of the bus has a shift register that moves only on the beats in which that bit is read. The
last beat is not stored: it goes straight to the engine.
"""

from collections.abc import Iterator
from itertools import islice

from amaranth import Cat, Const, Module, Mux, Signal, Value

from hwnn.gateware.pipeline import DEEPEST_SHIFT
from hwnn.netlist.cost import Cost
from hwnn.network.base import Network
from hwnn.protocol.beats import Interface


def _read_places(network: Network) -> Iterator[bool]:
    for width, lowest in zip(
        network.coder.widths.tolist(), network.lowest_read_bits(), strict=True
    ):
        yield from (bit >= lowest for bit in range(width))


def _stored(network: Network, interface: Interface) -> dict[tuple[int, ...], list[int]]:
    """The bits of the bus, grouped by the beats from which they are kept."""
    read, groups = list(_read_places(network)), dict[tuple[int, ...], list[int]]()
    for column in range(interface.bus_bits if interface.beats > 1 else 0):
        kept = read[column :: interface.bus_bits][: interface.beats - 1]
        beats = tuple(beat for beat, is_read in enumerate(kept) if is_read)
        for start in range(0, len(beats), DEEPEST_SHIFT):
            groups.setdefault(beats[start : start + DEEPEST_SHIFT], []).append(column)
    return groups


def assemble(
    m: Module, network: Network, interface: Interface, data: Value, beat: Value, taken: Value
) -> list[Value]:
    """Each feature's code, right during a sample's last beat. Bits that nothing reads are 0."""
    bus_bits, last = interface.bus_bits, interface.beats - 1
    places = {last * bus_bits + column: (data, column) for column in range(bus_bits)}
    for number, (beats, columns) in enumerate(_stored(network, interface).items()):
        moves = Signal(name=f"keep_{number}")
        wanted = Const(sum(1 << kept for kept in beats), 1 << len(beat)).bit_select(beat, 1)
        m.d.comb += moves.eq(taken if len(beats) == last else taken & wanted)
        newer: Value = Cat(data[column] for column in columns)
        for kept in reversed(beats):
            # The reset keeps the register out of shift-register LUTs.
            register = Signal(len(columns), name=f"beat{kept}_{number}")
            m.d.sync += register.eq(Mux(moves, newer, register))
            places |= {
                kept * bus_bits + column: (register, bit) for bit, column in enumerate(columns)
            }
            newer = register
    bits = (places.get(place) for place in range(interface.sample_bits))
    return [_joined(list(islice(bits, width))) for width in interface.feature_bits]


def _joined(bits: list[tuple[Value, int] | None]) -> Value:
    return Cat(bit[0][bit[1]] if bit else Const(0, 1) for bit in bits)


def assembler_cost(network: Network, interface: Interface, lut_size: int) -> Cost:
    counter = (interface.beats - 1).bit_length()
    cost, choosing = Cost(5 + counter, counter + 1), 1 + interface.beats // (1 << lut_size) * 1.2
    for beats, columns in _stored(network, interface).items():
        cost += Cost(choosing * (len(beats) < interface.beats - 1), len(beats) * len(columns))
    return cost
