"""Plan and price the `distance` architecture, which stands only behind a front end."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from hwnn.cores.architecture import Architecture, Candidate
from hwnn.cores.distance.plan import DistancePlan
from hwnn.cores.target import Target
from hwnn.layers.distance.layer import Distance
from hwnn.network.base import Network
from hwnn.protocol.beats import Interface
from hwnn.targets.store import Store

ADVICE = "Train with fewer bands or channels, or for this board"


def candidates(network: Network, target: Target, interface: Interface) -> Iterator[Candidate]:
    plan = DistancePlan(network)
    plan = replace(plan, stores={k: target.placed(store) for k, store in plan.memories().items()})
    yield Candidate("distance", plan.timing, plan.costs(target), lambda: plan, ADVICE)


def restore(
    network: Network, target: Target, interface: Interface, stored: dict[str, Any]
) -> DistancePlan:
    return DistancePlan(network, {name: Store(**store) for name, store in stored.items()})


ARCHITECTURE = Architecture(
    takes=lambda network, target: network.is_chain(Distance) and network.is_argmax,
    candidates=candidates,
    default=lambda options, target: options[0],
    restore=restore,
)
