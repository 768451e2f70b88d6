"""Pick the architecture and its degree of parallelism, or refuse a design that cannot fit."""

from dataclasses import replace
from math import inf

from hwnn.boards import Board
from hwnn.compiler.board_cost import wrapper_estimate
from hwnn.compiler.options import Options
from hwnn.cores.architecture import NAMES, Candidate, architecture, shell_costs
from hwnn.cores.target import Target
from hwnn.errors import DoesNotFit, InputError
from hwnn.gateware.fitted import calibrated
from hwnn.layers.frames.layer import Frames
from hwnn.netlist.builder import PACKING, TooLarge
from hwnn.netlist.cost import Cost
from hwnn.network.base import Network
from hwnn.protocol.beats import Interface

MAX_COST = Cost(lut=1_000_000, ff=2_000_000, bram=4_000, dsp=20_000)  # beyond the largest FPGAs
LOGIC_ALLOWANCE = 1.5  # it answers every clock, so it wins unless it is this much larger
OTHER_PACES = (1 / 16, 1 / 4, 4)  # times the chosen interval
LINK_SHARE = 1 / 3  # of the block RAM: a link that needs more for a window is priced for one frame
UNITS = {"lut": "LUTs", "ff": "flip-flops", "bram": "block RAMs", "dsp": "DSP blocks"}


def choose(
    network: Network, options: Options, interface: Interface
) -> tuple[Candidate, list[Candidate]]:
    """With `max_luts`, the fastest design. With `interval`, the smallest that meets it.

    Beside it come a few that trade size against speed.
    """
    target, interval = _target(options, interface), options.interval
    if interval is not None and interval < interface.steps:
        raise InputError(
            f"An interval of {interval} cycles is too short: it counts a whole window, whose "
            f"{interface.steps:,} steps take a cycle each at least. Raise --interval."
        )
    if interval is not None and interval < interface.beats:
        raise InputError(
            f"An interval of {interval} cycles is too short: a sample takes {interface.beats} to "
            f"arrive on a {interface.bus_bits}-bit bus. Raise --interval or --bus-width."
        )

    def size(option: Candidate) -> tuple[bool, bool, float]:
        overflows, share = target.size(option.cost)
        favoured = interval is None and option.architecture == "logic"
        share /= LOGIC_ALLOWANCE if favoured else 1
        return overflows, option.most_luts > target.lut_budget, share

    def speed(option: Candidate) -> tuple[bool, int, int, float]:
        timing, (overflows, share) = option.timing, target.size(option.cost)
        return overflows, max(timing.interval, interface.beats), timing.latency, share

    priced: list[Candidate] = []
    finalists: list[Candidate] = []
    for name in _architectures(network, options, target):
        ceiling = _ceiling(options, finalists, target)
        try:
            own = _priced(name, network, replace(target, lut_ceiling=PACKING * ceiling), interface)
        except TooLarge:
            if not priced:
                raise DoesNotFit(
                    f"As logic the design takes over {ceiling:,.0f} LUTs, far more than "
                    f"{target.board.name if options.board else 'any FPGA'} has. Train a smaller "
                    "model, or choose another --arch."
                ) from None
            continue
        priced += own
        if own := _meeting(own, options):
            free = interval is None and options.max_luts is None
            finalists += [architecture(name).default(own, target)] if free else own
    if not finalists:
        raise _refusal(priced, options)
    chosen = min(finalists, key=speed) if options.max_luts else min(finalists, key=size)
    return chosen, _other_choices(chosen, priced, target)


def least_luts(network: Network, board: Board, interval: float | None) -> float:
    """The least `--max-luts` with which a network builds without scores, for a trainer.

    With no `interval` that is its `logic` core, whose logic cells count where flip-flops take
    those too; behind a front end, that core may take any time. With one, it is the smallest core
    that keeps the pace and fits the board, and infinite if there is none.
    """
    options, interface = Options(board, scores=False), Interface.of(network, scores=False)
    linked, link = interface, wrapper_estimate(interface, options.target.family)
    if (
        isinstance(first := network.layers[0], Frames)
        and link.bram > LINK_SHARE * board.capacity["bram"]
    ):
        linked = replace(interface, hop=first.frame_steps)
    interval = inf if interval is None and network.steps > 1 else interval
    target = replace(_target(options, linked), on_board=False, priced_interval=interval)
    if interval is None and (fabric := target.family.fabric).shared_cells:
        (core,) = _priced("logic", network, replace(target, on_board=True), interface)
        netlist = core.plan().netlist()
        assert netlist is not None
        return fabric.occupied(netlist)
    if interval is None:
        return _priced("logic", network, target, interface)[0].most_luts
    names = [name for name in NAMES if architecture(name).takes(network, target)]
    priced = (option for name in names for option in _priced(name, network, target, interface))
    paced = (option for option in priced if option.timing.interval <= interval)
    return min((one.most_luts for one in paced if not target.size(one.cost)[0]), default=inf)


def _target(options: Options, interface: Interface) -> Target:
    target = replace(options.target, beats=interface.beats)
    link = wrapper_estimate(interface, target.family)
    # A link that is too large by itself is refused later, with advice of its own.
    return replace(target, link=link) if options.has_top and not target.lacks(link) else target


def _other_choices(chosen: Candidate, priced: list[Candidate], target: Target) -> list[Candidate]:
    """The smallest at other paces, where they fit and differ enough in size to matter."""
    others = [chosen]
    for factor in OTHER_PACES:
        pace = max(target.beats, factor * chosen.timing.interval)
        able = [one for one in priced if one.timing.interval <= pace and not target.lacks(one.cost)]
        best = min(able, key=lambda one: target.size(one.cost), default=chosen)
        if all(abs(best.cost.lut - one.cost.lut) > 0.1 * one.cost.lut for one in others):
            others.append(best)
    return others[1:]


def _architectures(network: Network, options: Options, target: Target) -> list[str]:
    names = [name for name in NAMES if architecture(name).takes(network, target)]
    if options.arch is not None and names != ["frames"]:
        if options.arch not in names:
            why = (
                " Logic has no Bloom filters, and reloads only one-LUT votes on the 7-series."
                if options.arch == "logic" and "memory" in names
                else ""
            )
            raise InputError(
                f"This model has no architecture {options.arch!r}.{why} "
                f"Use --arch {' or '.join(sorted(names))}."
            )
        return [options.arch]
    if options.interval or options.max_luts:  # these ask for the smallest and the fastest
        return names
    if options.budget and "logic" in names:
        return ["logic"]  # which is what the budget counts
    if "mac" in names and not options.latency:
        return ["mac"]  # an ELM that was trained to no budget is seldom small as logic
    return names


def _ceiling(options: Options, finalists: list[Candidate], target: Target) -> float:
    """The LUTs past which another design could not win."""
    room = target.board.capacity["lut"]
    if finalists and options.max_luts:
        return min(options.max_luts, room)
    rivals = [share for over, share in (target.size(one.cost) for one in finalists) if not over]
    if rivals:
        return min(1, (1 if options.interval else LOGIC_ALLOWANCE) * min(rivals)) * room
    return 2 * room if options.board or finalists else MAX_COST.lut


def _priced(name: str, network: Network, target: Target, interface: Interface) -> list[Candidate]:
    """An estimate gets the shell's share, and the factors that are fitted to Yosys."""
    target = replace(target, scores=target.scores or bool(network.least_lead))
    options = list(architecture(name).candidates(network, target, interface))
    if all(option.counted for option in options):
        return options
    shell, cycles = shell_costs(network, interface, target)

    def whole(option: Candidate) -> Candidate:
        stages = calibrated(name, target.family.name, shell | option.stages)
        timing = replace(option.timing, latency=option.timing.latency + cycles)
        return replace(option, stages=stages, timing=timing)

    return list(map(whole, options))


def _meeting(options: list[Candidate], asked: Options) -> list[Candidate]:
    return [
        option
        for option in options
        if (asked.interval is None or option.timing.interval <= asked.interval)
        and (asked.latency is None or option.timing.worst_latency <= asked.latency)
        and (asked.max_luts is None or option.most_luts <= asked.max_luts)
    ]


def _refusal(options: list[Candidate], asked: Options) -> Exception:
    """Names the first wish that cannot be met beside those before it, and the least that can."""
    paced = _meeting(options, replace(asked, latency=None, max_luts=None))
    if not paced:
        return InputError(
            f"No design takes a sample every {asked.interval} cycles. The least --interval for "
            f"this one is {min(option.timing.interval for option in options)}."
        )
    prompt = _meeting(paced, replace(asked, max_luts=None))
    if not prompt:
        clock = f" at {asked.clock_mhz:g} MHz" if asked.clock_mhz else ""
        return InputError(
            f"No design answers within {asked.latency} cycles{clock}. The least --latency for "
            f"this one is {min(option.timing.worst_latency for option in paced)}."
        )
    return DoesNotFit(
        f"No design is sure to stay within {asked.max_luts:,} LUTs. The least --max-luts for this "
        f"one is {min(option.most_luts for option in prompt)}."
    )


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
