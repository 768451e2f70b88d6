"""Plan and price the `logic` architecture."""

from collections.abc import Iterator

import numpy as np

from hwnn.cores.candidate import Candidate
from hwnn.cores.logic.engine import WIDEST_TRUTH_TABLE, LogicPlan
from hwnn.gateware.encoder import bit_tests
from hwnn.netlist import cost
from hwnn.netlist.cost import Cost
from hwnn.network.ram.network import RamNetwork
from hwnn.targets.target import Target

ADVICE = (
    "Use --arch memory, or train with a fixed bleaching threshold (bleaching=auto), "
    "a smaller tuple_size or bits_per_feature, or a smaller lut_budget"
)
MOST_BITS_STUDIED = 1 << 22  # more truth-table bits than this get a rougher, quicker price


def candidates(network: RamNetwork, target: Target) -> Iterator[Candidate]:
    counters = [network.tables.entries(table)[1] for table in range(len(network.mapping))]
    plan = LogicPlan(network, target.lut_size, _round_thresholds(network, counters))
    size, rounds, latency = plan.lut_size, len(plan.thresholds), plan.timing.latency
    classes, width = len(network.classes), network.score_fields.width
    answer_bits = network.output_fields.bits + target.scores * classes * width
    argmax = cost.argmax_cost(classes, width, size, ties=rounds > 1)
    argmax += Cost(ff=target.scores * classes * width * cost.argmax_cycles(classes))
    tables, varying = _vote_costs(plan, target, counters)
    stages = {
        "encoder": encoder_cost(network, size),
        "tables": tables,
        "popcounts": cost.popcount_cost(network.rams_per_class.tolist(), size)
        * (rounds * (0.2 + 0.8 * varying)),
        "argmax": argmax * rounds + Cost(answer_bits + 2, answer_bits + 1) * (rounds - 1),
        "handshake": cost.handshake_cost(latency),
    }
    yield Candidate("logic", plan.timing, stages, lambda: plan, ADVICE)


def default(options: list[Candidate], target: Target) -> Candidate:
    return options[0]


def encoder_cost(network: RamNetwork, lut_size: int) -> Cost:
    """Yosys departs from the gateware's own mapping to LUT6s. The factors are fitted to it."""
    tests, widths = set(bit_tests(network).values()), network.coder.widths.tolist()
    if lut_size < 6:
        return Cost(encoder_luts(network, lut_size), len(tests))
    luts, links = 0.0, set()
    for feature, value in tests:
        spans = cost.comparator_spans(widths[feature], value, lut_size)
        if feature in network.coder.categories:
            luts += max(1, cost.gate_luts(widths[feature], lut_size))
        elif len(spans) < 2:
            luts += cost.comparator_luts(widths[feature], value, lut_size)
        elif value.bit_length() - spans[0][0] < lut_size:
            luts += 1.15  # its leading zeros go to the flip-flop's set input
        else:  # with no input to spare, the best mapping is often missed
            luts += 1.15 + 0.75 * (widths[feature] - spans[0][0] > 10)
            links.add((feature, value % (1 << spans[-1][0])))
    return Cost(luts + len(links), len(tests))


def encoder_luts(network: RamNetwork, lut_size: int) -> int:
    tests, widths = set(bit_tests(network).values()), network.coder.widths.tolist()
    # Thresholds of one feature share the LUTs that compare equal low bits.
    links, shortcuts = set(), 0
    for feature, value in tests:
        if feature not in network.coder.categories:
            spans = cost.comparator_spans(widths[feature], value, lut_size)
            own = {(feature, high, value % (1 << high)) for low, high in spans if high - low > 1}
            shortcuts += cost.comparator_luts(widths[feature], value, lut_size) - len(own)
            links |= own
    categories = [feature for feature, _ in tests if feature in network.coder.categories]
    return (
        len(links)
        + shortcuts
        + sum(max(1, cost.gate_luts(widths[f], lut_size)) for f in categories)
    )


def _round_thresholds(network: RamNetwork, counters: list[np.ndarray]) -> tuple[int, ...]:
    """Scores change only where the threshold passes a stored count, so only those rounds exist."""
    rule = network.bleaching
    if not rule.dynamic or len(network.classes) == 1:
        return (rule.threshold,)
    counts = np.unique(np.concatenate([table.ravel() for table in counters])).tolist()
    thresholds = (rule.threshold, *(count + 1 for count in counts if count >= rule.threshold))
    # The last round is empty for every sample.
    return thresholds if rule.empty_round_stands else thresholds[:-1] or thresholds


def _vote_costs(plan: LogicPlan, target: Target, counters: list[np.ndarray]) -> tuple[Cost, float]:
    """What the RAMs cost, and the share of their votes that synthesis cannot prove constant."""
    network, tests = plan.network, bit_tests(plan.network)
    votes = len(counters) * len(plan.thresholds) * counters[0].shape[1]
    if network.tuple_size > WIDEST_TRUTH_TABLE or votes << network.tuple_size > MOST_BITS_STUDIED:
        tables = cost.total(
            _matching_cost(plan, len({tests[bit] for bit in bits if bit in tests}), table)
            for bits, table in zip(network.mapping.tolist(), counters, strict=True)
        )
        return tables, tables.ff / votes
    luts, varying = {}, 0
    for table, bits in enumerate(network.mapping.tolist()):
        wires = [tests.get(bit) for bit in bits]
        inputs = tuple(sorted({wire for wire in wires if wire}))
        functions = _functions(plan, table, [inputs.index(w) if w else None for w in wires])
        cube = functions.reshape(len(functions), *[2] * len(inputs))
        supports = np.zeros(len(functions), int)
        for axis in range(1, cube.ndim):
            supports += np.diff(cube, axis=axis).reshape(len(cube), -1).any(axis=1)
        ones = functions.sum(axis=1).tolist()
        for function, support, count in zip(functions, supports.tolist(), ones, strict=True):
            if support:  # equal functions of the same inputs are built once
                rarer = min(count, len(function) - count) >> len(inputs) - support
                luts[inputs, function.tobytes()] = _function_luts(support, rarer, target)
                varying += 1
    return Cost(sum(luts.values()), len(luts)), varying / votes


def _function_luts(inputs: int, rarer: int, target: Target) -> float:
    """A function that takes its rarer value at `rarer` addresses. Fitted to Yosys."""
    if inputs > target.lut_size:
        return min(
            target.family.table_luts(1 << inputs), 1.35 + 0.65 * rarer / (target.lut_size - 1)
        )
    # Yosys tends to split a sparse LUT6 in two, to use the flip-flop's reset.
    return 0 if inputs < 2 else 1.35 if inputs > 4 and 5 * rarer <= 1 << inputs else 1


def _functions(plan: LogicPlan, table: int, inputs: list[int | None]) -> np.ndarray:
    """A table's truth tables over its distinct inputs; `inputs` has each address bit's."""
    stored, votes = plan.votes(table)
    truth = np.zeros((len(votes), 1 << len(inputs)), bool)
    truth[:, stored] = votes
    weights = np.zeros(len(set(inputs) - {None}), int)
    for place, index in enumerate(inputs):
        if index is not None:
            weights[index] += 1 << place
    values = np.arange(1 << len(weights))[:, None] >> np.arange(len(weights)) & 1
    return truth[:, values @ weights]


def _matching_cost(plan: LogicPlan, inputs: int, counters: np.ndarray) -> Cost:
    """One table as an OR of address matches, which synthesis simplifies. Fitted to Yosys.

    A fuller table costs more for each address, up to a whole match of its own.
    """
    ordered = np.sort(counters, axis=0).T
    votes = np.array([len(column) - np.searchsorted(column, plan.thresholds) for column in ordered])
    functions, ones = int(np.count_nonzero(votes)), float(votes.sum())
    each = min(ones**0.26 * max(inputs - 6, 1) ** 0.76 / 20, cost.gate_luts(inputs, 6))
    luts = ones * each + functions * inputs / 8
    return Cost(luts * 5 / (plan.lut_size - 1), functions)
