"""Plan and price the `logic` architecture."""

from collections.abc import Iterator

import numpy as np

from hwnn.compiler.candidate import Candidate
from hwnn.compiler.target import Target
from hwnn.gateware.encoder import bit_tests
from hwnn.gateware.logic_core import WIDEST_TRUTH_TABLE, LogicPlan
from hwnn.network import cost
from hwnn.network.cost import Cost
from hwnn.network.ram import RamNetwork

ADVICE = (
    "Use --arch memory, or train with a fixed bleaching threshold (bleaching=auto), "
    "a smaller tuple_size or bits_per_feature, or a smaller lut_budget"
)


def candidates(network: RamNetwork, target: Target) -> Iterator[Candidate]:
    counters = [network.tables.entries(table)[1] for table in range(len(network.mapping))]
    plan = LogicPlan(network, target.lut_size, _round_thresholds(network, counters))
    size, rounds, latency = plan.lut_size, len(plan.thresholds), plan.timing.latency
    classes, width = len(network.classes), network.score_fields.width
    answer_bits = network.output_fields.bits + target.scores * classes * width
    argmax = cost.argmax_cost(classes, width, size, ties=rounds > 1)
    argmax += Cost(ff=target.scores * classes * width * cost.argmax_cycles(classes))
    stages = {
        "encoder": encoder_cost(network, size),
        "tables": cost.total(_table_cost(plan, target, table) for table in counters),
        "popcounts": cost.popcount_cost(network.rams_per_class.tolist(), size) * rounds,
        "argmax": argmax * rounds + Cost(answer_bits + 3, answer_bits + 1) * (rounds - 1),
        "handshake": cost.handshake_cost(latency),
    }
    yield Candidate("logic", plan.timing, stages, lambda: plan, ADVICE)


def default(options: list[Candidate], target: Target) -> Candidate:
    return options[0]


def encoder_cost(network: RamNetwork, lut_size: int) -> Cost:
    tests, widths = set(bit_tests(network).values()), network.coder.widths.tolist()
    # Thresholds of one feature share the LUTs that compare equal low bits.
    links = {
        (feature, high, value % (1 << high))
        for feature, value in tests
        if feature not in network.coder.categories
        for low, high in cost.comparator_spans(widths[feature], value, lut_size)
        if high - low > 1
    }
    categories = [feature for feature, _ in tests if feature in network.coder.categories]
    luts = len(links) + sum(max(1, cost.gate_luts(widths[f], lut_size)) for f in categories)
    return Cost(luts, len(tests))


def _round_thresholds(network: RamNetwork, counters: list[np.ndarray]) -> tuple[int, ...]:
    """Scores change only where the threshold passes a stored count, so only those rounds exist."""
    rule = network.bleaching
    if not rule.dynamic or len(network.classes) == 1:
        return (rule.threshold,)
    counts = np.unique(np.concatenate([table.ravel() for table in counters])).tolist()
    thresholds = (rule.threshold, *(count + 1 for count in counts if count >= rule.threshold))
    # The last round is empty for every sample.
    return thresholds if rule.empty_round_stands else thresholds[:-1] or thresholds


def _table_cost(plan: LogicPlan, target: Target, counters: np.ndarray) -> Cost:
    """One table's Boolean functions, one for each round and column."""
    inputs, size = plan.network.tuple_size, plan.lut_size
    ordered = np.sort(counters, axis=0).T
    ones = np.array([len(column) - np.searchsorted(column, plan.thresholds) for column in ordered])
    functions = int(np.count_nonzero(ones))
    if inputs <= size:
        return Cost(functions, functions)
    entries = int((counters >= plan.thresholds[0]).any(axis=1).sum())
    by_terms = entries * cost.gate_luts(inputs, size) * 0.5 + float(ones.sum()) / (size - 1)
    if inputs > WIDEST_TRUTH_TABLE:
        return Cost(by_terms + functions, functions)
    leaves = target.family.table_luts(1 << inputs)
    return Cost(float(np.minimum(leaves, 1 + ones / 3)[ones > 0].sum()), functions)
