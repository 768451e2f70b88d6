"""Plan and price the `scan` architecture."""

from collections.abc import Iterator
from dataclasses import replace
from math import isfinite
from typing import Any

from hwnn.arithmetic import ceil_div
from hwnn.cores.architecture import Architecture, Candidate, Reloading
from hwnn.cores.scan.folded import FoldedPlan
from hwnn.cores.scan.plan import ScanPlan
from hwnn.cores.scan.wired import LONGEST_LINE, WiredPlan
from hwnn.cores.target import Target
from hwnn.gateware.plan import Plan
from hwnn.gateware.word_port import word_port_cost
from hwnn.layers.scan.layer import Scan
from hwnn.netlist.cost import total
from hwnn.network.base import Network
from hwnn.protocol.beats import Interface
from hwnn.targets.store import stores_of

ADVICE = "Train with a smaller table_budget or lut_budget, or build with a longer --interval"


def candidates(network: Network, target: Target, interface: Interface) -> Iterator[Candidate]:
    """A step a clock, and each number of lanes that is faster than one fewer."""
    wired = WiredPlan(network, interface, target.family.fabric)
    tables = len(wired.tables)
    counts = sorted({ceil_div(tables, ceil_div(tables, most)) for most in range(1, tables + 1)})
    plans: list[ScanPlan] = [
        FoldedPlan(network, interface, target.family.fabric, lanes=lanes) for lanes in counts
    ]
    if (pace := target.priced_interval) is not None:  # more lanes are only larger
        plans = [plan for plan in plans if plan.step_cycles * network.steps <= pace][:1]
    if max(lookup.reach(network.last) for lookup in wired.lookups) <= LONGEST_LINE:
        plans.append(wired)
    for plan in plans:
        yield _candidate(_placed(plan, target), target)


def _candidate(plan: ScanPlan, target: Target) -> Candidate:
    stages = plan.costs(target)
    if plan.scan.roomy:
        table = plan.stores["table"]
        count = plan.lanes if isinstance(plan, FoldedPlan) else plan.describe()["lookups"]
        widths = [table.width] * (count * ceil_div(plan.word_bits, table.width))
        stages["word port"] = word_port_cost(widths, table.depth, target.lut_size)
    return Candidate("scan", plan.timing, stages, lambda: plan, ADVICE)


def _placed(plan: ScanPlan, target: Target) -> ScanPlan:
    """Spend block RAM to save LUTs. Where blocks run out, the narrowest memories give theirs up."""
    blocks = {name: replace(store, block=True) for name, store in plan.memories().items()}
    small = {name: target.in_luts(store) for name, store in blocks.items()}
    worthy = [name for name, store in blocks.items() if target.placed(store).block]
    if plan.scan.roomy and "table" not in worthy:  # LUTs that are written hold fewer bits
        worthy.append("table")
    worthy.sort(key=lambda name: target.saving(blocks[name]))
    options = [
        replace(plan, stores=small | {name: blocks[name] for name in worthy[first:]})
        for first in range(len(worthy) + 1)
    ]
    if isinstance(options[0], WiredPlan):
        options.insert(0, options[0].unbanked(target))
    fitting = (each for each in options if not target.lacks(total(each.costs(target).values())))
    return next(fitting, options[0])


def default(options: list[Candidate], target: Target) -> Candidate:
    """An image gets the fastest core that fits. A signal gets it only within its LUT budget."""
    plan = options[0].plan()
    assert isinstance(plan, ScanPlan)
    most = target.lut_budget if isfinite(target.lut_budget) else 0
    allowed = [
        option
        for option in options
        if not target.lacks(option.cost) and (plan.scan.grid.is_image or option.most_luts <= most)
    ]
    if allowed:
        return min(allowed, key=lambda option: option.timing.interval)
    return min(options, key=lambda option: target.size(option.cost))


def restore(
    network: Network, target: Target, interface: Interface, stored: dict[str, Any]
) -> ScanPlan:
    stores = stores_of(stored["stores"])
    if stored["lanes"] is None:
        return WiredPlan(network, interface, target.family.fabric, stores)
    return FoldedPlan(network, interface, target.family.fabric, stores, stored["lanes"])


def with_room(network: Network, learning: bool) -> Network:
    return network.with_last(roomy=True)


def fixed_parts(plan: Plan, network: Network) -> dict[str, Any]:
    """The bias too: to start the sums from registers would take a LUT for each of their bits."""
    scan = network.last
    return {
        "number of outputs": scan.sums,
        "regions": scan.grid,
        "tests": scan.tests,
        "entry_bits": int(scan.entry_bits),
        "bias": scan.bias,
    }


def refilled(plan: ScanPlan, built: Network, network: Network) -> ScanPlan:
    return replace(plan, network=with_room(network, False))


ARCHITECTURE = Architecture(
    takes=lambda network, target: network.is_chain(Scan),
    candidates=candidates,
    default=default,
    restore=restore,
    reloading=Reloading(fixed_parts, refilled, with_room),
)
