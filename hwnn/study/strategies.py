"""How `explore` picks its next designs. Each is a function of its seed and the results so far."""

import math
from collections.abc import Iterator, Sequence
from itertools import islice, product
from typing import Any, NamedTuple, Protocol

import numpy as np

from hwnn.errors import InputError
from hwnn.limits import MAX_BITS_PER_FEATURE, MAX_TUPLE_SIZE
from hwnn.study.model_specs import ModelSpec
from hwnn.validation import is_integer

MAX_DESIGNS = 100_000
EXACT_COUNT_STEPS = 10**7


class Proposal(NamedTuple):
    """A design to try: a model, and the most cycles between its samples."""

    spec: ModelSpec
    interval: int | None = None


class Outcome(NamedTuple):
    """How a proposed design did, as a strategy sees it."""

    costs: tuple[float, float, float]  # error, LUTs and latency: less is better
    excess: float  # how far past the limits; 0 within them


class Strategy(Protocol):
    """A way to choose which designs to try next."""

    total: int | None

    def ask(self, count: int) -> list[Proposal]: ...

    def tell(self, outcomes: Sequence[Outcome | None]) -> None:
        """For the last `ask`, in its order. None is a failed trial."""


class ExhaustiveSearch:
    """The thesis's search: all thermometer sizes in a range, by all tuple sizes that divide them.

    `groups` has each feature's number of thermometers: one, or one for each category.
    """

    def __init__(self, spec: ModelSpec, groups: Sequence[int], bits: Any) -> None:
        if not (
            isinstance(bits, list | tuple)
            and len(bits) == 2
            and all(is_integer(each, 1, MAX_BITS_PER_FEATURE) for each in bits)
            and bits[0] <= bits[1]
        ):
            raise InputError(
                "--strategy thesis needs --bits LOW HIGH, such as 15 25, rising and within "
                f"1 to {MAX_BITS_PER_FEATURE:,}; got {bits!r}."
            )
        if fixed := {"tuple_size", "bits_per_feature"} & spec.settings.keys():
            raise InputError(f"--strategy thesis searches {min(fixed)}. Leave it out of --set.")
        sizes = range(bits[0], bits[1] + 1)
        self.total = count_designs(groups, sizes)
        if self.total is None or self.total > MAX_DESIGNS:
            digits = int(len(groups) * math.log10(len(sizes)))
            count = f"at least 10^{digits:,}" if self.total is None else f"{self.total:,}"
            raise InputError(
                f"{len(sizes)} sizes for each of {len(groups):,} features make {count} designs, "
                f"and the limit is {MAX_DESIGNS:,}. Narrow --bits, or leave out --strategy thesis."
            )
        self._designs = self._all(spec, groups, sizes)

    @staticmethod
    def _all(spec: ModelSpec, groups: Sequence[int], sizes: range) -> Iterator[Proposal]:
        for counts in product(sizes, repeat=len(groups)):
            for size in _tuple_sizes(int(np.dot(counts, groups))):
                drawn = {"bits_per_feature": list(counts), "tuple_size": size}
                settings = drawn | {"mapping": "per_class"} | spec.settings
                yield Proposal(spec._replace(settings=settings))

    def ask(self, count: int) -> list[Proposal]:
        return list(islice(self._designs, count))

    def tell(self, outcomes: Sequence[Outcome | None]) -> None:
        pass


def _tuple_sizes(bits: int) -> list[int]:
    return [size for size in range(1, MAX_TUPLE_SIZE + 1) if bits % size == 0]


def count_designs(groups: Sequence[int], sizes: range) -> int | None:
    """Without listing them. None where even counting would take long."""
    spread = sum(groups) * (len(sizes) - 1)
    if len(groups) * len(sizes) * spread > EXACT_COUNT_STEPS and len(groups) > 2:
        return None
    ways = np.zeros(spread + 1, object)  # to reach each sum above the least
    ways[0] = 1
    for group in groups:
        ways = sum(np.roll(ways, group * step) for step in range(len(sizes)))  # type: ignore[assignment]
    least = sum(groups) * sizes[0]
    return sum(count * len(_tuple_sizes(least + more)) for more, count in enumerate(ways) if count)
