"""Plan and price the `frames` architecture, round each core that can take the rest of the chain."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from math import isfinite
from typing import Any

from hwnn.cores.architecture import (
    NAMES,
    Architecture,
    Candidate,
    Reloading,
    architecture,
    shell_costs,
)
from hwnn.cores.frames.front import Front
from hwnn.cores.frames.plan import FramedPlan, costs, deadline, framed_timing, memories
from hwnn.cores.target import Target
from hwnn.errors import InputError
from hwnn.gateware.fitted import calibrated
from hwnn.layers.distance.layer import Distance
from hwnn.layers.frames.chains import behind_frames
from hwnn.layers.frames.layer import Frames
from hwnn.layers.scan.layer import Scan
from hwnn.netlist.cost import total
from hwnn.netlist.parts import synthesised
from hwnn.network.base import Network
from hwnn.protocol.beats import Interface, whole_bytes
from hwnn.targets.store import stores_of

# The cores that can share this one's word port.
RELOADED: dict[Any, str] = {Scan: "scan", Distance: "distance"}
USUAL_STEP_CYCLES = 1000  # with no wish for a pace, a smaller core may be up to this slow


def _rest(network: Network, scores: bool) -> tuple[Network, Interface]:
    """The other core takes one value of a frame in each beat."""
    rest = behind_frames(network)
    bits = whole_bytes(int(rest.coder.widths.max()))
    return rest, Interface.of(rest, bits, scores, field_bits=bits)


def _for_rest(target: Target, interface: Interface) -> Target:
    return replace(target, beats=interface.beats, latency=None, priced_interval=None)


def _names(rest: Network, target: Target) -> list[str]:
    """There is time to fold, but a budget counts a `logic` core."""
    names = [name for name in NAMES if architecture(name).takes(rest, target)]
    if target.arch not in (None, "frames") and names:
        if target.arch not in names:
            raise InputError(
                f"This model has no architecture {target.arch!r} behind its front end. "
                f"Use --arch {' or '.join(sorted(names))}."
            )
        return [target.arch]
    budgeted = isfinite(target.lut_budget) or target.priced_interval is not None
    return ["logic"] if "logic" in names and budgeted else names[:1]


def takes(network: Network, target: Target) -> bool:
    first, *others = network.layers
    if not (isinstance(first, Frames) and others):
        return False
    if target.reloadable and not any(network.is_chain(Frames, kind) for kind in RELOADED):
        return False
    return bool(_names(behind_frames(network), target))


def candidates(network: Network, target: Target, interface: Interface) -> Iterator[Candidate]:
    rest, rest_interface = _rest(network, target.scores)
    front, (name,) = Front.of(network), _names(rest, target)
    stores = {key: target.placed(store) for key, store in memories(front).items()}
    taken = target.link + total(map(target.store_cost, stores.values()))
    own = replace(_for_rest(target, rest_interface), link=taken)
    if target.priced_interval is not None and name == "scan":
        own = replace(own, priced_interval=target.priced_interval - 2 * rest_interface.beats)
    shell = {} if name == "logic" else shell_costs(rest, rest_interface, own)[0]

    def plan(inner: Candidate) -> FramedPlan:
        return FramedPlan(network, interface, inner.plan(), rest_interface, stores)

    for inner in architecture(name).candidates(rest, own, rest_interface):
        latest = deadline(front, inner.timing, rest_interface)
        netlist = inner.counted and inner.plan().netlist()  # here synthesis maps it, and not hwnn
        stages = shell | (synthesised(netlist, target.family.fabric) if netlist else inner.stages)
        stages = calibrated(name, target.family.name, stages)
        stages = {"frame input" if key == "input" else key: c for key, c in stages.items()}
        stages = costs(network, front, interface, latest, stores, target) | stages
        timing = framed_timing(front, interface, latest)
        yield Candidate("frames", timing, stages, partial(plan, inner), inner.advice)


def default(options: list[Candidate], target: Target) -> Candidate:
    """The smallest that is not much slower than its front end needs to be."""
    plan = options[0].plan()
    assert isinstance(plan, FramedPlan)
    pace = plan.layer.steps * max(USUAL_STEP_CYCLES, plan.front.cycles + 1)

    def rank(option: Candidate) -> tuple[bool, bool, bool, float]:
        overflows, share = target.size(option.cost)
        return overflows, option.most_luts > target.lut_budget, option.timing.interval > pace, share

    return min(options, key=rank)


def restore(
    network: Network, target: Target, interface: Interface, stored: dict[str, Any]
) -> FramedPlan:
    rest, own = _rest(network, stored["scores"])
    core = architecture(stored["architecture"])
    plan = core.restore(rest, _for_rest(target, own), own, stored["rest"])
    return FramedPlan(network, interface, plan, own, stores_of(stored["stores"]))


def _inner(network: Network) -> Reloading:
    """How the core behind the front end is reloaded."""
    return architecture(RELOADED[type(network.last)]).reloading


def _with_room(network: Network, learning: bool) -> Network:
    return _inner(network).with_room(network, learning)


def _fixed_parts(plan: FramedPlan, network: Network) -> dict[str, Any]:
    return {"front end": network.layers[0], **_inner(network).fixed_parts(plan.rest, network)}


def _refilled(plan: FramedPlan, built: Network, network: Network) -> FramedPlan:
    return replace(plan, rest=_inner(network).refilled(plan.rest, built, behind_frames(network)))


ARCHITECTURE = Architecture(
    takes, candidates, restore, Reloading(_fixed_parts, _refilled, _with_room), default
)
