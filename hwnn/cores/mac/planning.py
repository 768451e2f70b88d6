"""Plan the `mac` architecture: price every useful folding, and pick one."""

from collections.abc import Iterator

from hwnn.cores.architecture import Architecture, Candidate, Reloading
from hwnn.cores.mac.folding import Planner
from hwnn.cores.mac.layout import Array
from hwnn.cores.mac.stored import recovered, restore
from hwnn.cores.mac.words import fixed_parts, with_beta, with_room
from hwnn.cores.target import COMFORTABLE_SHARE, Target
from hwnn.layers.neurons.connections import Dense
from hwnn.layers.neurons.layer import Neurons
from hwnn.layers.scale.layer import Scale
from hwnn.netlist.cost import Cost
from hwnn.network.base import Network
from hwnn.protocol.beats import Interface

WIDEST_WORD = 65_000  # one lane's weights in one cycle; Amaranth converts no wider signal


def candidates(
    network: Network, target: Target, interface: Interface | None = None
) -> Iterator[Candidate]:
    """From one MAC a layer to one for each weight."""
    planner = Planner(network, target)
    for folding in planner.foldings():
        for layouts in planner.variants(folding):
            arrays = [each.front for each in layouts if isinstance(each.front, Array)]
            if all(array.dot.word_bits <= WIDEST_WORD for array in arrays):
                yield planner.candidate(layouts)


def default(options: list[Candidate], target: Target) -> Candidate:
    """The knee among those that fit comfortably: to be twice the size, be four times as fast."""
    smallest = min(target.share(option.cost) for option in options)
    limit = max(COMFORTABLE_SHARE, smallest, min(1.05 * smallest, 1))
    # Every folding keeps the weights in much the same blocks, which would hide the rest.
    common = Cost(bram=-min(option.cost.bram for option in options))

    def merit(option: Candidate) -> float:
        size = target.size(option.cost + common)[1]
        return size**2 * max(option.timing.interval, target.beats)

    return min((option for option in options if target.share(option.cost) <= limit), key=merit)


def takes(network: Network, target: Target) -> bool:
    """Scale, and then neurons, the last of which are dense and have no activation."""
    hidden, last = len(network.layers) - 2, network.last
    return (
        network.is_chain(Scale, *[Neurons] * hidden, Neurons)
        and isinstance(last.connections, Dense)
        and last.activation is None
    )


ARCHITECTURE = Architecture(
    takes=takes,
    candidates=candidates,
    default=default,
    restore=restore,
    reloading=Reloading(fixed_parts, with_beta, with_room, recovered),
)
