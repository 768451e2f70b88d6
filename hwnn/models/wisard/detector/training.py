"""Count normal rows into one discriminator, and set the score below which a row is flagged."""

import numpy as np

from hwnn.arithmetic import ceil_div
from hwnn.inputs.coder import Coder
from hwnn.kernels.chunks import row_chunks, sample_rows
from hwnn.layers.rams.layer import Rams
from hwnn.layers.rams.learning import addresses_of
from hwnn.models.wisard.detector.wiring import (
    fence_tuples,
    find_fences,
    random_tuples,
    spread_tests,
)
from hwnn.models.wisard.tuned.budget import exact_luts
from hwnn.models.wisard.tuned.candidates import priced
from hwnn.network.base import Network

ANOMALY, NORMAL = -1, 1  # the labels, in the order of the classes
RARITIES = (5, 12)  # an entry votes if it holds over 2**-r of the rows; each RAM draws its own r
LONE = 1  # but never for one row alone, which may itself be odd
LEAST_RAM_LUTS = 1.4  # with its share of the adders
MOST_RAMS = 1 << 13


def train(
    coder: Coder, codes: np.ndarray, luts: int, lut_size: int, false_alarms: float, seed: int
) -> Network:
    """A network of two classes. Normal rows' RAMs vote against a constant, the anomalies' score."""
    random = np.random.default_rng(seed)
    sample = codes[sample_rows(len(codes), codes.shape[1] // 4 + 1)]
    spread = spread_tests(coder, sample, luts, lut_size, random)
    fences = find_fences(coder, codes, luts, lut_size)
    tests = [*zip(spread.features.tolist(), spread.tests, strict=True), *fences.tests]
    bits = priced(coder, tests, lut_size).layer(np.arange(len(tests)))
    guards, safe = fence_tuples(fences, len(spread.tests), lut_size)
    rams = int(np.clip((luts - spread.halves.sum() / 2) / LEAST_RAM_LUTS, 1, MOST_RAMS))
    tuples = random_tuples(spread, rams, lut_size, random)
    least = np.maximum(LONE, len(codes) * 2 ** -random.uniform(*RARITIES, (rams, 1)))

    def network(mapping: np.ndarray, entries: np.ndarray) -> Network:
        layer = Rams.of_luts(2, mapping, np.ones(len(mapping), int), entries)
        return Network(coder, (str(ANOMALY), str(NORMAL)), (bits, layer))

    counts = np.zeros((rams, 1 << lut_size), np.int64)
    blank, chunks = network(tuples, counts), row_chunks(len(codes), rams, 1 << 21)
    for rows in chunks:
        places = blank.last.tables.locate(addresses_of(blank, codes[rows]))
        counts += np.bincount(places.ravel(), minlength=counts.size).reshape(counts.shape)

    while True:
        # Leaving a row out of a WiSARD is taking 1 from each counter that it reads.
        left_out = network(tuples[:rams], (counts - 1 > least)[:rams]).evaluate(codes).scores[:, 1]
        # One broken fence is enough to flag a row that every other RAM votes for.
        worth = 1 << (rams - _bar(left_out, false_alarms)).bit_length()
        left_out += worth * len(guards)
        left_out[fences.strays] -= worth
        entries = np.vstack([(counts > least)[:rams], np.eye(1 << lut_size, dtype=bool)[safe]])
        detector = network(np.vstack([tuples[:rams], guards]), entries).with_last(
            worths=(1,) * rams + (worth,) * len(guards),
            biases=(_bar(left_out, false_alarms) - 1, 0),  # the anomaly wins a tie
        )
        excess = exact_luts(detector) - luts
        if excess <= 0:
            return detector
        if rams > 1:
            rams = max(1, rams - ceil_div(excess, 2 if lut_size == 6 else 4))
        else:
            guards, safe = guards[:-1], safe[:-1]


def _bar(scores: np.ndarray, false_alarms: float) -> int:
    """The highest score that at most this share of the scores lie below."""
    return max(1, int(np.sort(scores)[int(false_alarms * len(scores))]))
