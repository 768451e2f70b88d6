"""Plan the `logic` architecture: choose the argmax, and where the registers go."""

from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import replace
from math import inf
from typing import Any

from hwnn.cores.architecture import Architecture, Candidate, Reloading, architecture
from hwnn.cores.logic import reloadable
from hwnn.cores.logic.plan import LogicPlan
from hwnn.cores.logic.reloadable import ReloadablePlan
from hwnn.cores.memory.words import fixed_of_rams, require_sum_bits, with_room
from hwnn.cores.target import Target
from hwnn.errors import InputError
from hwnn.netlist.cells import Netlist
from hwnn.netlist.cost import total
from hwnn.netlist.one_clock import has_logic, lower
from hwnn.netlist.pipelining import for_latency, for_time
from hwnn.network.base import Network
from hwnn.protocol.beats import Interface

ADVICE = (
    "Use another --arch, or train with a smaller lut_budget, tuple_size or bits_per_feature, or "
    "with a fixed bleaching threshold (bleaching=auto)"
)
MOST_WAYS = 16  # the comparisons of a match grow with the square of this


def candidates(network: Network, target: Target, interface: Interface) -> Iterator[Candidate]:
    """Raises TooLarge past the target's ceiling."""
    plan = _chosen(network, target, interface)
    yield Candidate("logic", plan.timing, plan.stages, lambda: plan, ADVICE, counted=True)


def _lowered(
    network: Network, target: Target, interface: Interface, ways: int, most_luts: float = inf
) -> LogicPlan:
    """With stages of the family's usual length."""
    fabric = target.family.fabric

    def fields(logic: Netlist) -> tuple[Any, ...]:
        return logic, ways, for_time(logic, fabric, fabric.stage_ns), interface, fabric

    if not target.reloadable:
        return LogicPlan(*fields(lower(network, interface, fabric, ways, most_luts)))
    lowered = reloadable.lower(network, interface, fabric, ways, most_luts)
    more: dict[str, Any] = {"lowered": lowered, "network": network, "has_id": target.on_bus}
    return ReloadablePlan(*fields(lowered.logic), **more)


def _chosen(network: Network, target: Target, interface: Interface) -> LogicPlan:
    """The smallest circuit, unless the latency calls for a faster argmax."""
    fabric, latency, clock = target.family.fabric, target.latency, target.clock_mhz

    def planned(ways: int) -> LogicPlan:
        plan = _lowered(network, target, interface, ways, target.lut_ceiling)
        return _clocked(plan, clock) if clock else plan

    plans = [planned(2)]
    if clock and plans[0].fmax_mhz < clock:
        most = bisect_left(
            range(1, int(clock) + 1), True, key=lambda mhz: _clocked(plans[0], mhz).fmax_mhz < mhz
        )
        raise InputError(
            f"No pipeline is predicted to reach {clock:g} MHz on {target.family.title}. "
            f"The most --clock-mhz for this model is {most}."
        )
    if target.on_board and not (clock or latency):
        plan = _clocked(plans[0], target.board.clock_mhz)
        return plan if plan.fmax_mhz >= target.board.clock_mhz else plans[0]
    if latency is None or plans[0].timing.latency <= latency:
        return plans[0]
    classes = len(network.classes)
    plans += [
        planned(ways) for ways in sorted({min(classes, 4), min(classes, MOST_WAYS)}) if ways > 2
    ]
    if clock:  # `choose` refuses the quickest if even that is too slow
        plans = [plan for plan in plans if plan.fmax_mhz >= clock]
        return min(plans, key=lambda plan: (max(plan.timing.latency, latency), _luts(plan)))
    plans = [replace(plan, schedule=for_latency(plan.logic, fabric, latency)) for plan in plans]
    room = max(_luts(plans[0]), min(target.lut_budget, 0.9 * target.board.capacity["lut"]))
    return min(
        (plan for plan in plans if _luts(plan) <= room),
        key=lambda plan: _luts(plan) / min(plan.fmax_mhz, 1000 / fabric.period_ns(fabric.stage_ns)),
    )


def _clocked(plan: LogicPlan, mhz: float) -> LogicPlan:
    """With the fewest stages that the clock allows, each as full as it can be."""
    stage_ns = plan.fabric.stage_within(1000 / mhz)
    return replace(plan, schedule=for_time(plan.logic, plan.fabric, stage_ns))


def _luts(plan: LogicPlan) -> float:
    return total(plan.stages.values()).lut


def restore(
    network: Network, target: Target, interface: Interface, stored: dict[str, Any]
) -> LogicPlan:
    plan, latency = _lowered(network, target, interface, stored["ways"]), stored["latency"]
    schedule = replace(for_latency(plan.logic, plan.fabric, latency), latency=latency)
    return replace(plan, schedule=schedule)


def takes(network: Network, target: Target) -> bool:
    if not target.reloadable:
        return has_logic(network.layers)
    return architecture("memory").takes(network, target) and reloadable.takes(network, target)


def _refilled(plan: ReloadablePlan, built: Network, network: Network) -> ReloadablePlan:
    require_sum_bits(network, plan.lowered.sum_bits)
    return replace(plan, network=network)


ARCHITECTURE = Architecture(
    takes=takes,
    candidates=candidates,
    restore=restore,
    reloading=Reloading(lambda _, network: fixed_of_rams(network, False), _refilled, with_room),
)
