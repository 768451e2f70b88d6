"""Plan and price the `distance` architecture, which stands only behind a front end."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from hwnn.cores.architecture import Architecture, Candidate, Reloading
from hwnn.cores.distance.plan import DistancePlan
from hwnn.cores.target import Target
from hwnn.errors import InputError
from hwnn.layers.distance.layer import Distance
from hwnn.network.base import Network
from hwnn.protocol.beats import Interface
from hwnn.targets.store import stores_of

ADVICE = "Train with fewer bands or channels, or for this board"


def _digit_room(network: Network, target: Target) -> int | None:
    return max(network.last.digits, network.last.digit_room) if target.reloadable else None


def candidates(network: Network, target: Target, interface: Interface) -> Iterator[Candidate]:
    plan = DistancePlan(network, digit_room=_digit_room(network, target))
    plan = replace(plan, stores={k: target.placed(store) for k, store in plan.memories().items()})
    yield Candidate("distance", plan.timing, plan.costs(target), lambda: plan, ADVICE)


def restore(
    network: Network, target: Target, interface: Interface, stored: dict[str, Any]
) -> DistancePlan:
    return DistancePlan(network, stores_of(stored), _digit_room(network, target))


def _fixed_parts(plan: DistancePlan, network: Network) -> dict[str, Any]:
    layer = network.last
    return {"sizes": layer.weights.shape, "shift": int(layer.shift), "entries": layer.entries}


def _refilled(plan: DistancePlan, built: Network, network: Network) -> DistancePlan:
    layer = network.last
    if layer.digits > (plan.digit_room or 0) or int(abs(layer.biases).max()) >> plan.width - 2:
        raise InputError("The model's weights or biases outgrow this circuit. Use refit.")
    return replace(plan, network=network)


ARCHITECTURE = Architecture(
    takes=lambda network, target: network.is_chain(Distance) and network.is_argmax,
    candidates=candidates,
    restore=restore,
    reloading=Reloading(_fixed_parts, _refilled),
)
