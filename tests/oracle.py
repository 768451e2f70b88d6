"""Naive models in plain Python integers, which share no code with the golden evaluation."""

import numpy as np


def ram_addresses(network, codes_row):
    """The address that one row reads in each table."""
    bits = []
    for feature, value in zip(
        network.bit_features.tolist(), network.bit_values.tolist(), strict=True
    ):
        code = int(codes_row[feature])
        bits.append(code == value if feature in network.coder.categories else code >= value)
    return [
        sum(2**place for place, bit in enumerate(inputs) if bit >= 0 and bits[bit])
        for inputs in network.mapping.tolist()
    ]


def _read(tables, table, address):
    if not hasattr(tables, "starts"):
        return tables.counters[table, address].tolist()
    first, end = np.asarray(tables.starts[table : table + 2]).tolist()
    stored = tables.addresses[first:end].tolist()
    return tables.counters[first + stored.index(address)].tolist() if address in stored else []


def ram_answer(network, codes_row):
    """(class index, final scores, raises), raising the threshold one step at a time."""
    counters = [[] for _ in network.classes]
    for table, address in enumerate(ram_addresses(network, codes_row)):
        for column, count in enumerate(_read(network.tables, table, address)):
            owner = column if network.owners is None else int(network.owners[table])
            counters[owner].append(count)

    def scores_at(threshold):
        return [sum(count >= threshold for count in own) for own in counters]

    rule = network.bleaching
    scores, raises = scores_at(rule.threshold), 0
    while rule.dynamic and scores.count(max(scores)) > 1 and max(scores) > rule.stop_score:
        raises += 1
        raised = scores_at(rule.threshold + raises)
        if not any(raised) and not rule.empty_round_stands:
            break
        scores = raised
    return scores.index(max(scores)), scores, raises
