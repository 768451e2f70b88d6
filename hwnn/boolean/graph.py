"""Boolean functions as one graph of multiplexers, each simulated on a fixed set of cases.

A literal is twice a node, plus one for its complement. Node 0 is low, so 0 and 1 are the constants.
"""

from collections.abc import Iterable, Mapping, Sequence
from random import Random

Literal = int
Word = list[Literal]  # lowest bit first
Terms = Sequence[tuple[Literal, int]]  # literals and their weights

CASES = 1024
_ALL = (1 << CASES) - 1


class Graph:
    """Equal structures share a node. Functions that differ on a case are known to differ."""

    def __init__(self) -> None:
        self.gates: list[tuple[Literal, Literal, Literal] | None] = [None]  # None for a variable
        self._cases = [0]
        self._shared: dict[tuple[Literal, Literal, Literal], Literal] = {}
        self._random = Random(0)

    def variable(self, cases: int | None = None) -> Literal:
        self.gates.append(None)
        self._cases.append(self._random.getrandbits(CASES) if cases is None else cases)
        return 2 * len(self.gates) - 2

    def cases(self, literal: Literal) -> int:
        """Bit n is the value in case n."""
        return self._cases[literal >> 1] ^ _ALL if literal & 1 else self._cases[literal >> 1]

    def add_case(self, values: Mapping[int, bool]) -> None:
        """Make these values of variables the first case. The last case is dropped."""
        for node, gate in enumerate(self.gates):
            kept = self._cases[node] << 1 & _ALL
            self._cases[node] = self._simulated(*gate) if gate else kept | values.get(node, False)

    def mux(self, select: Literal, high: Literal, low: Literal) -> Literal:
        if select < 2:
            return high if select else low
        if select & 1:
            select, high, low = select ^ 1, low, high
        high = high ^ select ^ 1 if high >> 1 == select >> 1 else high
        low = low ^ select if low >> 1 == select >> 1 else low
        if high == low:
            return high
        if high < 2 and low < 2:
            return select ^ low
        inverted = low & 1
        gate = select, high ^ inverted, low ^ inverted
        if (literal := self._shared.get(gate)) is None:
            literal = self._shared[gate] = 2 * len(self.gates)
            self.gates.append(gate)
            self._cases.append(self._simulated(*gate))
        return literal ^ inverted

    def xor(self, first: Literal, second: Literal) -> Literal:
        return self.mux(first, second ^ 1, second)

    def any(self, literals: Iterable[Literal]) -> Literal:
        found = 0
        for literal in literals:
            found = self.mux(literal, 1, found)
        return found

    def all(self, literals: Iterable[Literal]) -> Literal:
        return self.any(literal ^ 1 for literal in literals) ^ 1

    def differ(self, first: Sequence[Literal], second: Sequence[Literal]) -> Literal:
        return self.any(self.xor(*pair) for pair in zip(first, second, strict=True))

    def greater(self, first: Sequence[Literal], second: Sequence[Literal]) -> Literal:
        """Of unsigned words."""
        above = 0
        for one, other in zip(first, second, strict=True):
            above = self.mux(self.xor(one, other), one, above)
        return above

    def choose(self, select: Literal, high: Sequence[Literal], low: Sequence[Literal]) -> Word:
        return [self.mux(select, *pair) for pair in zip(high, low, strict=True)]

    def lookup(self, entries: Mapping[int, Literal], address: Sequence[Literal]) -> Literal:
        """The entry at the address, or 0 where there is none."""
        for bit in address:
            entries = {
                rest: self.mux(bit, entries.get(2 * rest + 1, 0), entries.get(2 * rest, 0))
                for rest in {place >> 1 for place in entries}
            }
        return entries.get(0, 0)

    def table(self, truth: int, address: Sequence[Literal]) -> Literal:
        return self.lookup({at: 1 for at in range(truth.bit_length()) if truth >> at & 1}, address)

    def total(self, terms: Terms, constant: int, width: int) -> Word:
        """The sum modulo 2**width, by full adders."""
        columns = [[constant >> place & 1] for place in range(width)] + [[]]
        for literal, weight in terms:
            for place in range(width):
                columns[place] += [literal] * (weight >> place & 1)
        for place, column in enumerate(columns[:-1]):
            while len(column) > 1:
                first, second, third = [*column, 0][:3]
                odd = self.xor(first, second)
                column[:] = [*column[3:], self.xor(odd, third)]
                columns[place + 1].append(self.mux(odd, third, first))
        return [column[0] for column in columns[:-1]]

    def _simulated(self, select: Literal, high: Literal, low: Literal) -> int:
        when_low = self._cases[low >> 1]
        return when_low ^ (when_low ^ self.cases(high)) & self._cases[select >> 1]


def constant(value: int, width: int) -> Word:
    return [value >> place & 1 for place in range(width)]


def extremes(terms: Terms, start: int) -> tuple[int, int]:
    """Bounds on a weighted sum."""
    start += sum(weight for literal, weight in terms if literal == 1)
    weights = [weight for literal, weight in terms if literal > 1]
    return start + sum(min(w, 0) for w in weights), start + sum(max(w, 0) for w in weights)
