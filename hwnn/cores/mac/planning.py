"""Plan the `mac` architecture: price every useful folding, and pick one."""

from collections.abc import Iterator

from hwnn.cores.architecture import Architecture, Candidate, Reloading
from hwnn.cores.mac.folding import Planner
from hwnn.cores.mac.layout import Array
from hwnn.cores.mac.stored import recovered, restore
from hwnn.cores.mac.words import fixed_parts, with_beta, with_room
from hwnn.cores.target import COMFORTABLE_SHARE, Target
from hwnn.network.layered.network import LayeredNetwork
from hwnn.protocol.beats import Interface

WIDEST_WORD = 65_000  # one lane's weights in one cycle; Amaranth converts no wider signal


def candidates(
    network: LayeredNetwork, target: Target, interface: Interface | None = None
) -> Iterator[Candidate]:
    """From one MAC a layer to one for each weight."""
    planner = Planner(network, target)
    for folding in planner.foldings():
        for layouts in planner.variants(folding):
            arrays = [each.front for each in layouts if isinstance(each.front, Array)]
            if all(array.dot.word_bits <= WIDEST_WORD for array in arrays):
                yield planner.candidate(layouts)


def default(options: list[Candidate], target: Target) -> Candidate:
    """The fastest that fits comfortably, or else the fastest of the nearly smallest."""
    shares = [target.share(option.cost) for option in options]
    limit = max(COMFORTABLE_SHARE, min(shares), min(1.05 * min(shares), 1))

    def merit(index: int) -> tuple[int, float]:
        return max(options[index].timing.interval, target.beats), shares[index]

    return options[min((i for i, share in enumerate(shares) if share <= limit), key=merit)]


ARCHITECTURE = Architecture(
    takes=lambda network, target: isinstance(network, LayeredNetwork),
    candidates=candidates,
    default=default,
    restore=restore,
    reloading=Reloading(with_room, fixed_parts, with_beta, recovered),
)
