"""What the searches for a WiSARD's settings share, whether its tables are exact or Bloom's."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeVar

import numpy as np

from hwnn.inputs.coder import Coder
from hwnn.models.parameters import is_auto
from hwnn.models.wisard.thresholds import Thermometers
from hwnn.models.wisard.training import Settings
from hwnn.network.ram.network import Bleaching, RamNetwork

BIT_COUNTS = (1, 2, 4, 8, 16, 32, 64)
MIDDLING_BITS = 400  # in all; where a search starts
TUPLE_INPUTS = 24_000  # about 8,000 LUTs of address logic
SIZE_HANDICAP = 0.002  # for each doubling of the input bits
MEMORY_HANDICAP = 0.005  # for spending the whole budget
TELLING_ROWS = 50
OVER_BUDGET = -1  # merits below this are of models that do not fit

Wishes = dict[str, Any]  # the estimator's parameters
Place = TypeVar("Place")


class Sample(NamedTuple):
    thermometers: Thermometers
    codes: np.ndarray
    labels: np.ndarray
    classes: tuple[str, ...]
    all_rows: int

    @property
    def is_telling(self) -> bool:
        """A first batch of a few rows or classes would choose by chance, for all that follow it."""
        seen = len(np.unique(self.labels))
        return len(self.labels) >= TELLING_ROWS and 2 * seen > len(self.classes)


class Trial(NamedTuple):
    merit: float  # the accuracy less handicaps; below OVER_BUDGET, how far it is from fitting
    settings: Settings


def needs_search(wishes: Wishes) -> bool:
    return is_auto(wishes["tuple_size"]) or is_auto(wishes["bits_per_feature"])


def options(wish: Any, automatic: Sequence[Any]) -> list[Any]:
    return list(automatic) if is_auto(wish) else [wish]


def bit_count_options(coder: Coder, wish: Any) -> list[np.ndarray]:
    """Each option gives every feature a count."""
    if not is_auto(wish):
        return [np.broadcast_to(np.asarray(wish, np.int64), len(coder.widths))]
    counts = [np.where(coder.categorical, max(1, bits // 8), bits) for bits in BIT_COUNTS]
    return counts[3:] if coder.categorical.all() else counts


def middling(bit_counts: list[np.ndarray], coder: Coder) -> int:
    """The place among `bit_count_options` to start from."""
    return int(np.argmin([abs(counts @ coder.groups - MIDDLING_BITS) for counts in bit_counts[:5]]))


def climb(
    here: Place, around: Callable[[Place], Sequence[Place]], merit: Callable[[Place], float]
) -> Place:
    """Step to the best neighbour while it is better. `around` lists the place itself first."""
    while (step := max(around(here), key=merit)) != here:
        here = step
    return here


def thresholds_up_to(top: int) -> list[int]:
    return np.unique(np.geomspace(1, top, 12).round()).astype(int).tolist()


def right_answers(
    network: RamNetwork, read: np.ndarray, labels: np.ndarray, rules: Sequence[Bleaching]
) -> list[int]:
    """Under each rule, how many rows are right when they `read` [tables, rows, columns]."""
    places = np.arange(read.shape[0] * read.shape[1]).reshape(read.shape[:2])
    right = []
    for rule in rules:
        answers = network.blank_answers(len(labels))
        network.score(read, places, rule, answers)
        right.append(int(np.count_nonzero(answers.outputs[:, 0] == labels)))
    return right
