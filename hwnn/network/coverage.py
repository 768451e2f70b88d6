"""Which of the layers' entries some rows have read, for the covering search and for the summary."""

from collections.abc import Sequence

import numpy as np

from hwnn.network.base import Network


class Coverage:
    """The entries of some layers that no row has read yet."""

    def __init__(self, network: Network, indices: Sequence[int]) -> None:
        self.network = network
        self._modules = {index: network.layers[index].module("vectors") for index in indices}
        # One more place, never wanted, is where a read of no entry (-1) lands.
        self._unread = {
            index: np.append(module.wanted(network.layers[index]), False)
            for index, module in self._modules.items()
        }

    @property
    def unread(self) -> int:
        return sum(int(unread.sum()) for unread in self._unread.values())

    def unread_in(self, index: int) -> np.ndarray:
        """A flag for each entry of one layer."""
        return self._unread[index][:-1]

    def news(self, codes: np.ndarray) -> np.ndarray:
        """For each row, how many entries it is the first to read."""
        network, news = self.network, np.zeros(len(codes), np.int64)
        codes = network.coder.checked(codes)
        for rows in network.chunks(len(codes)):
            for index, module in self._modules.items():
                values = network.layer_inputs(codes[rows], index)
                for read in module.entries(network.layers[index], values):
                    news[rows] += _first_reads(read, self._unread[index])
        return news

    def telling(self, codes: np.ndarray) -> np.ndarray:
        """The rows that read an entry that no earlier one does, those with the most such first."""
        news = self.news(codes)
        return codes[np.argsort(-news, kind="stable")[: np.count_nonzero(news)]]


def _first_reads(read: np.ndarray, unread: np.ndarray) -> np.ndarray:
    """`read` [rows, reads] names entries. Those that were unread no longer are."""
    rows, columns = np.nonzero(unread[read])
    entries, firsts = np.unique(read[rows, columns], return_index=True)
    unread[entries] = False
    return np.bincount(rows[firsts], minlength=len(read))


def entries_hit(network: Network, codes: np.ndarray) -> tuple[int, int] | tuple[None, None]:
    """How many stored table entries the codes read, and how many there are."""
    modules = [layer.module("vectors") for layer in network.layers]
    counted = [index for index, module in enumerate(modules) if hasattr(module, "COUNTED")]
    if not counted:
        return None, None
    coverage = Coverage(network, counted)
    stored = coverage.unread
    return int(coverage.news(codes).sum()), stored
