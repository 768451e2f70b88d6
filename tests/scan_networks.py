"""Random scanning networks, their answers in plain Python, and generated signals."""

from dataclasses import replace
from math import prod

import numpy as np

from hwnn.compiler.choose import _priced
from hwnn.compiler.design import Design
from hwnn.compiler.report import timing_section
from hwnn.inputs.coder import Coder
from hwnn.layers.frames.chains import for_hop
from hwnn.layers.scan.grid import Grid
from hwnn.layers.scan.layer import NO_CHANNEL, Scan
from hwnn.network.base import Network
from hwnn.verify import check, simulate
from hwnn.verify.judge import Judge


def random_scan(seed, *, image=None, **fixed):
    rng = np.random.default_rng(seed)

    def pick(name, *choices):
        return fixed.get(name, int(rng.choice(choices)))

    image = rng.random() < 0.4 if image is None else image
    sides = rng.integers(2, 7, 2).tolist() if image else [pick("steps", 2, 3, 8, 13, 16, 40)]
    shape = (*sides, pick("channels", 1, 1, 2, 3))
    steps, channels, code_bits = prod(sides), shape[-1], pick("code_bits", 1, 3, 8, 12, 16)
    rows, columns = (
        np.sort(rng.choice(side, rng.integers(1, min(side, 3) + 1), replace=False))
        for side in (1, *sides)[-2:]
    )
    grid, count = Grid(shape, rows, columns), steps * channels
    signed = tuple(range(count)) if rng.random() < 0.3 else ()
    plain = np.zeros(count), np.ones(count), np.zeros(count, int)
    coder = Coder(None, np.full(count, code_bits), *plain, {}, {}, signed, shape)

    size = pick("rams", 1, 2, 3, 7), pick("address_bits", 1, 2, 6, 8)
    spans = rng.integers(1, steps + 1, (size[0], 1))
    paired = rng.random(size) < 0.7
    tests = np.dstack(
        [
            rng.integers(channels, size=size),
            rng.integers(spans, size=size),
            np.where(paired, rng.integers(channels, size=size), NO_CHANNEL),
            rng.integers(spans, size=size) * paired,
            rng.integers((1 << code_bits) - 1, size=size) >> 2 * paired,
        ]
    )
    classes, bits = pick("classes", 1, 2, 3, 5, 18), pick("entry_bits", 1, 3, 8)
    entries = rng.integers(1 << bits, size=(size[0], grid.regions, 1 << size[1], classes))
    names = tuple(f"c{index}" for index in range(classes))
    return Network(coder, names, (Scan(grid, tests, entries, bits, rng.integers(4, size=classes)),))


def random_codes(network, rows, seed=0):
    top = network.coder.top_codes.astype(int)
    codes = np.random.default_rng(seed).integers(top + 1, size=(rows, len(top)))
    return codes.astype(network.coder.code_type)


def oracle_scores(network, row):
    """The manual's definition, with none of hwnn's code."""
    *sides, channels = network.last.grid.shape
    row, scores = [int(code) for code in row], network.last.bias.tolist()
    row_cuts, column_cuts = (
        network.last.grid.row_cuts.tolist(),
        network.last.grid.column_cuts.tolist(),
    )
    for step in range(prod(sides)):
        y, x = divmod(step, sides[-1])
        down, across = sum(y >= cut for cut in row_cuts), sum(x >= cut for cut in column_cuts)
        for tests, table in zip(network.last.tests.tolist(), network.last.entries, strict=True):
            if not down or not across or any(max(test[1], test[3]) > step for test in tests):
                continue
            address = 0
            for bit, (channel, lag, other, other_lag, threshold) in enumerate(tests):
                level = row[(step - lag) * channels + channel]
                level -= row[(step - other_lag) * channels + other] if other >= 0 else 0
                address += (level > threshold) * 2**bit
            entry = table[(down - 1) * len(column_cuts) + across - 1, address].tolist()
            scores = [score + weight for score, weight in zip(scores, entry, strict=True)]
    return scores


def simulated(network, options, choice, rows=3):
    """Any of the candidates, held to the golden model in Amaranth's simulator."""
    design = Design.of(network, options)
    every = list(
        _priced(
            design.candidate.architecture,
            for_hop(network, options.hop),
            options.target,
            design.interface,
        )
    )
    design = replace(design, candidate=every[choice % len(every)])
    timing = timing_section(design.candidate.timing, design.interface.beats)
    codes = random_codes(network, rows)
    golden, script = check._golden_and_script(network, design.interface, codes, timing)
    trace = simulate._run_amaranth(design.circuit().core(), script.content, None)
    return Judge(design.interface, timing, golden, str).judge(script, trace)


def tones(rows, steps=48, channels=1, seed=0):
    """Three pitches at random phases, which no fixed step tells apart."""
    rng, y = np.random.default_rng(seed), np.arange(rows) % 3
    turns = np.arange(steps) * np.array([0.4, 0.8, 1.5])[y, None] + rng.uniform(0, 7, (rows, 1))
    X = rng.normal(0, 0.25, (rows, steps, channels))
    X[:, :, -1] += np.sin(turns)
    return X, y
