"""Pick the architecture and its degree of parallelism, or refuse a design that cannot fit."""

from dataclasses import replace
from importlib import import_module

from hwnn.cores.candidate import Candidate
from hwnn.errors import DoesNotFit, InputError
from hwnn.gateware.assembler import assembler_cost
from hwnn.netlist.cost import Cost
from hwnn.network.base import Network
from hwnn.network.layered.network import LayeredNetwork
from hwnn.network.ram.network import RamNetwork
from hwnn.protocol.beats import Interface
from hwnn.targets.target import Target

# Each is a module here, with `candidates(network, target)` and `default(options, target)`.
ARCHITECTURES: dict[type[Network], tuple[str, ...]] = {
    RamNetwork: ("logic", "memory"),
    LayeredNetwork: ("mac",),
}
LOGIC_ALLOWANCE = 1.5  # it answers every clock, so it wins unless it is this much larger
UNITS = {"lut": "LUTs", "ff": "flip-flops", "bram": "block RAMs", "dsp": "DSP blocks"}


def choose(
    network: Network,
    target: Target,
    interface: Interface,
    arch: str | None = None,
    interval: int | None = None,
) -> Candidate:
    """With `interval`, the smallest design that meets it. Of two architectures, the smaller."""
    names = ARCHITECTURES[type(network)]
    if arch is not None and arch not in names:
        raise InputError(f"This model has no architecture {arch!r}. Use {' or '.join(names)}.")
    if isinstance(network, RamNetwork) and (target.reloadable or network.tables.storage == "bloom"):
        if arch == "logic":
            raise InputError(
                "Bloom filters and reloadable tables are memories, not logic. Use --arch memory."
            )
        names = ("memory",)
    if interval is not None and interval < interface.beats:
        raise InputError(
            f"An interval of {interval} cycles is too short: a sample takes {interface.beats} to "
            f"arrive on a {interface.bus_bits}-bit bus. Raise --interval or --bus-width."
        )
    shell = (
        {"input": assembler_cost(network, interface, target.lut_size)}
        if interface.beats > 1
        else {}
    )
    finalists, intervals = [], []
    for name in [arch] if arch else names:
        module = import_module(f"hwnn.cores.{name}.planning")
        options = [
            replace(option, stages=_scaled(shell | option.stages, target))
            for option in module.candidates(network, target)
        ]
        intervals += [option.timing.interval for option in options]
        if interval is not None:
            finalists += [option for option in options if option.timing.interval <= interval]
        elif options:
            finalists.append(module.default(options, replace(target, beats=interface.beats)))
    if not finalists:
        raise InputError(
            f"No design takes a sample every {interval} cycles. "
            f"The least --interval for this one is {min(intervals)}."
        )

    def size(option: Candidate) -> tuple[bool, float]:
        overflows, share = target.size(option.cost)
        favoured = interval is None and option.architecture == "logic"
        return overflows, share / LOGIC_ALLOWANCE if favoured else share

    return min(finalists, key=size)


def _scaled(stages: dict[str, Cost], target: Target) -> dict[str, Cost]:
    scale = target.family.lut_scale
    return {name: replace(cost, lut=cost.lut * scale) for name, cost in stages.items()}


def require_fit(cost: Cost, target: Target, source: str, advice: str) -> None:
    """`source` says where the figures came from."""
    needs = cost.as_dict()
    short = [
        f"{needs[name]:,g} {UNITS[name]} (it has {target.board.capacity[name]:,g})"
        for name in target.lacks(cost)
    ]
    if short:
        raise DoesNotFit(
            f"The design does not fit {target.board.name}: by {source} it needs "
            f"{' and '.join(short)}. {advice}, or choose a larger --board."
        )
