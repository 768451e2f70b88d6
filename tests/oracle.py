"""Naive models in plain Python integers, which share no code with the golden evaluation."""

import numpy as np


def ram_addresses(network, codes_row):
    """The address that one row reads in each table."""
    bits = []
    tests = zip(network.layers[0].features.tolist(), network.layers[0].values.tolist(), strict=True)
    for bit, (feature, value) in enumerate(tests):
        code = int(codes_row[feature])
        if members := network.layers[0].sets.get(bit):
            bits.append(members.cells // 2 ** (code // 2**members.shift % 64) % 2)
        else:
            bits.append(code == value if feature in network.coder.categories else code >= value)
    return [
        sum(2**place for place, bit in enumerate(inputs) if bit >= 0 and bits[bit])
        for inputs in network.last.mapping.tolist()
    ]


def _slots(tables, address):
    """The distinct counters of a dense table or a Bloom filter that an address names."""
    if not hasattr(tables, "hashes"):
        return {address}
    slots = set()
    for numbers in tables.hashes.tolist():
        slot = 0
        for place, number in enumerate(numbers):
            slot ^= number * (address >> place & 1)
        slots.add(slot)
    return slots


def ram_counters_after(network, codes, labels):
    """The counters of dense or Bloom tables, as nested lists, after counting these rows."""
    counters = network.last.tables.counters.tolist()
    for row, label in zip(codes, labels, strict=True):
        for table, address in enumerate(ram_addresses(network, row)):
            if network.last.owners is None or network.last.owners[table] == label:
                column = label if network.last.owners is None else 0
                words = [counters[table][slot] for slot in _slots(network.last.tables, address)]
                least = min(word[column] for word in words)
                for word in words:
                    word[column] += word[column] == least < 2**network.last.counter_bits - 1
    return counters


def _read(tables, table, address):
    if not hasattr(tables, "starts"):
        words = [tables.counters[table, slot].tolist() for slot in _slots(tables, address)]
        return [min(column) for column in zip(*words, strict=True)]
    first, end = np.asarray(tables.starts[table : table + 2]).tolist()
    stored = tables.addresses[first:end].tolist()
    return tables.counters[first + stored.index(address)].tolist() if address in stored else []


def ram_answer(network, codes_row):
    """(class index, final scores, raises), raising the threshold one step at a time.

    With no classes, the scores are the outputs.
    """
    counters = [[] for _ in range(network.last.sums)]
    for table, address in enumerate(ram_addresses(network, codes_row)):
        for column, count in enumerate(_read(network.last.tables, table, address)):
            owner = column if network.last.owners is None else int(network.last.owners[table])
            counters[owner].append(
                (count, network.last.worths[table] if network.last.worths else 1)
            )

    def scores_at(threshold):
        sums = [sum(worth for count, worth in own if count >= threshold) for own in counters]
        return [
            sum(both) for both in zip(sums, network.last.biases or [0] * len(sums), strict=True)
        ]

    rule = network.last.bleaching
    scores, raises = scores_at(rule.threshold), 0
    while rule.dynamic and scores.count(max(scores)) > 1 and max(scores) > rule.stop_score:
        raises += 1
        raised = scores_at(rule.threshold + raises)
        if not any(raised) and not rule.empty_round_stands:
            break
        scores = raised
    return scores.index(max(scores)), scores, raises


def _layered_inputs(stage, codes_row):
    inputs = []
    for i, feature in enumerate(stage.features.tolist()):
        value = int(codes_row[feature])
        if stage.categories[i] >= 0:
            value = int(value == stage.categories[i])
        value = (value * int(stage.gain[i]) + int(stage.offset[i])) // 2 ** int(stage.shift[i])
        inputs.append(min(max(value, 0), 2**stage.bits - 1))
    return inputs


def _node_sum(connections, node, inputs):
    if hasattr(connections, "weights"):
        weights = connections.weights[:, node].tolist()
        first = node // (connections.weights.shape[1] // connections.groups) * len(weights)
        return sum(weight * inputs[first + i] for i, weight in enumerate(weights))
    if hasattr(connections, "centres"):
        centre = connections.centres[:, node].tolist()
        gaps = [abs(x - c) for x, c in zip(inputs, centre, strict=True)]
        squares = sum(gap * gap for gap in gaps)
        return {"l1": sum(gaps), "l2": squares, "linf": max(gaps)}[connections.metric]
    step, kernel = divmod(node, len(connections.positions))
    rotation = int(connections.rotations[step])
    moved = inputs[rotation:] + inputs[:rotation]
    taps = zip(connections.positions[kernel], connections.signs[kernel].tolist(), strict=True)
    return sum(sign * moved[position] for position, sign in taps)


def _activate(activation, level):
    if activation is None:
        return level
    if not hasattr(activation, "values"):
        return min(max(level, 0), 2**activation.bits - 1)
    values, between = activation.values.tolist(), 2**activation.fraction_bits
    span = len(values) if between == 1 else (len(values) - 1) * between
    index, part = divmod(level % span if activation.wrap else min(max(level, 0), span - 1), between)
    return values[index] + ((values[index + 1] - values[index]) * part // between if part else 0)


def layered_answer(network, codes_row):
    """(outputs, scores) as lists. The outputs are the class index, or the regression values."""
    values = _layered_inputs(network.layers[0], codes_row)
    for layer in network.layers[1:]:
        inputs, values = values, []
        for node, bias in enumerate(layer.bias.tolist()):
            factor = 1 if layer.multiplier is None else int(layer.multiplier[node])
            level = (_node_sum(layer.connections, node, inputs) + bias) * factor // 2**layer.shift
            values.append(_activate(layer.activation, level))
    if network.head == "outputs":
        return values, []
    if network.head == "vote":
        classes = len(network.classes)
        runs = [values[start : start + classes] for start in range(0, len(values), classes)]
        choices = [run.index(max(run)) for run in runs]
        values = [choices.count(index) for index in range(classes)]
    return [values.index(max(values))], values
