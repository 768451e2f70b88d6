"""How much of a layer's stored words synthesis has to keep.

It drops constant columns. Thousands of foldings are priced, so this goes by how often each bit of
a weight is 1, and lays out no memory.
"""

from functools import cache, cached_property

import numpy as np

from hwnn.cores.mac.beta import Beta
from hwnn.cores.mac.dot import Dot
from hwnn.cores.mac.front import distinct_weights
from hwnn.cores.mac.layout import Array, LayerFacts, LayerLayout
from hwnn.protocol.bits import to_bits


class WordStatistics:
    """What varies in the words of one layer, worked out once for all its foldings."""

    def __init__(self, facts: LayerFacts) -> None:
        self.facts = facts
        self._weight_odds = cache(self._count_ones)

    def weight_columns(self, layout: LayerLayout) -> tuple[float, float]:
        """The columns of the weights' memory that vary, and the bits of information in a word."""
        array, lanes = layout.front, layout.lanes_built
        assert isinstance(array, Array)
        dot = array.dot
        varying = information = 0.0
        for in_dsp, inputs in ((1, dot.dsp_inputs), (0, dot.inputs - dot.dsp_inputs)):
            one = Dot(1, dot.x_bits, dot.weight_bits, dot.digits, 1, in_dsp)
            odds = self._weight_odds(one, lanes < array.lanes) if inputs else np.zeros(0)
            varying += inputs * (1 - odds**array.steps - (1 - odds) ** array.steps).sum()
            information -= inputs * (odds * np.log2(odds) + (1 - odds) * np.log2(1 - odds)).sum()
        return lanes * varying, lanes * information

    def _count_ones(self, dot: Dot, skip_silent: bool) -> np.ndarray:
        """How often each bit of a weight's code is 1, for the bits that vary."""
        connections = self.facts.layer.connections
        if isinstance(connections, Beta):
            return np.full(dot.word_bits, 0.5)
        weights = distinct_weights(connections)
        values, counts = np.unique(
            weights[:, ~self.facts.silent] if skip_silent else weights, return_counts=True
        )
        if self.facts.metric:
            bits = to_bits(values[:, None], self.facts.gap_bits)
        else:
            bits = dot.encode(values[:, None])[0]
        odds = counts @ bits.astype(np.int64) / max(1, counts.sum())
        return odds[(odds > 0) & (odds < 1)]

    @cached_property
    def starts_vary(self) -> bool:
        """Distances all start from 0."""
        return not self.facts.metric or bool(np.ptp(self.facts.start))
