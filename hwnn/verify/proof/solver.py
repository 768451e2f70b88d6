"""Ask a SAT solver whether a function can be true, looking no deeper into it than is needed."""

import time
from collections.abc import Collection, Sequence
from itertools import count, takewhile
from math import inf

from pysat.solvers import Cadical195

from hwnn.boolean.graph import Graph, Literal
from hwnn.errors import CheckFailed

Example = dict[int, bool]  # by node; a variable that is left out may be anything

CONFLICTS_A_CALL = 10_000  # the clock is read between calls
NEAR_LEVELS = 16  # enough for a function and its twin in the netlist


class Undecided(Exception):
    """The solver used up the effort that it was allowed."""


class Solver:
    """Treats the nodes in `cuts` as free variables first, and opens them level by level.

    What cannot be true with free cuts cannot be true at all, so any set of cuts is sound.
    """

    def __init__(self, graph: Graph, seconds: float) -> None:
        self.graph, self.seconds, self.cuts = graph, seconds, set[int]()
        self._deadline = time.monotonic() + seconds

    def example(
        self, literal: Literal, opened: Collection[Literal] = (), levels: float = inf
    ) -> Example | None:
        """Values that make `literal` true, or None if there are none. `opened` are no cuts.

        With a limit on `levels`, it raises Undecided past that or after a short search.
        """
        if literal < 2:
            return {} if literal else None
        gates, numbers = self.graph.gates, {0: 1, literal >> 1: 2}
        through, frontier = {each >> 1 for each in opened}, [literal >> 1]
        with Cadical195(bootstrap_with=[[-1], [-2 if literal & 1 else 2]]) as sat:
            for level in takewhile(lambda level: level <= levels, count(1)):
                waiting, frontier = frontier, []
                for node in waiting:
                    if not (gate := gates[node]):
                        continue
                    for child in (each >> 1 for each in gate):
                        if child not in numbers:
                            numbers[child] = len(numbers) + 1
                            is_cut = child in self.cuts and child not in through and gates[child]
                            (frontier if is_cut else waiting).append(child)
                    s, h, lo = (-numbers[e >> 1] if e & 1 else numbers[e >> 1] for e in gate)
                    out = numbers[node]
                    sat.append_formula([[-s, -h, out], [-s, h, -out], [s, -lo, out], [s, lo, -out]])
                if frontier and level > 4 and level & level - 1:
                    continue
                if not self._satisfiable(sat, patient=levels == inf):
                    return None
                if not frontier:
                    true = {number for number in sat.get_model() if number > 0}
                    return {n: number in true for n, number in numbers.items() if not gates[n]}
        raise Undecided

    def same(self, first: Literal, second: Literal, levels: int = NEAR_LEVELS) -> bool:
        """True only if they are proved equal, with little effort."""
        if self.graph.cases(first) != self.graph.cases(second):
            return False
        try:
            return self.difference([first], [second], levels) is None
        except Undecided:
            return False

    def difference(
        self, first: Sequence[Literal], second: Sequence[Literal], levels: float = inf
    ) -> Example | None:
        return self.example(self.graph.differ(first, second), [*first, *second], levels)

    def _satisfiable(self, sat: Cadical195, patient: bool) -> bool:
        while True:
            if time.monotonic() > self._deadline:
                raise CheckFailed(f"Not proved: the proof did not end in {self.seconds:g} s.")
            sat.conf_budget(CONFLICTS_A_CALL)
            if (answer := sat.solve_limited()) is not None:
                return bool(answer)
            if not patient:
                raise Undecided
