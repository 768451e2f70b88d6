"""The netlist as a source of stepping stones between the specification and the files.

Nothing in it is trusted. A net stands in for a function only once the two are proved equal, so a
wrong netlist can make a proof fail or take long, and never pass.
"""

from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import product

from hwnn.boolean.graph import CASES, Literal, Terms, Word, extremes
from hwnn.netlist.builder import Builder, Sum
from hwnn.netlist.cells import Chain, Table
from hwnn.netlist.functions import Bit, Function
from hwnn.verify.proof.solver import NEAR_LEVELS, Solver

CANDIDATES = 24  # of the nets that agree with a function on every case, those that are tried


class Landmarks:
    """The function of each net of unpacked logic, and the sums that it claims to work out."""

    def __init__(self, solver: Solver, builder: Builder, words: Word, ways: int) -> None:
        self.solver, self.graph, self.ways = solver, solver.graph, ways
        self.nets = {0: 0, **dict(zip(builder.netlist.inputs["words"], words, strict=True))}
        for cell in builder.netlist.cells:
            if isinstance(cell, Table):
                self.nets[cell.outputs[0]] = self._value(Function(cell.inputs, cell.truths[0]))
            elif isinstance(cell, Chain):
                terms = [(self._literal(cell.carry_in), 1)] + [
                    (self._value(addend), 1 << place)
                    for place, addends in enumerate(cell.places)
                    for addend in addends
                ]
                total = self.graph.total(terms, 0, len(cell.outputs))
                self.nets |= zip(cell.outputs, total, strict=True)
        solver.cuts |= {literal >> 1 for literal in self.nets.values()}
        self._alike: dict[int, list[Literal]] = defaultdict(list)
        for literal in dict.fromkeys(self.nets.values()):
            for each in (literal, literal ^ 1):
                self._alike[self.graph.cases(each)].append(each)
        self._sums: dict[int, list[Sum]] = defaultdict(list)
        for claim in builder.sums or ():
            self._sums[self._tally(self._terms(claim.terms), claim.constant)].append(claim)

    def named(self, literal: Literal) -> Literal:
        """A net with the same function, where one is found."""
        cases = self.graph.cases(literal)
        if literal >> 1 in self.solver.cuts or not 0 < cases.bit_count() < CASES:
            return literal
        candidates = self._alike.get(cases, [])[:CANDIDATES]
        # A false twin is costly to rule out, so all get a shallow look before any a deeper one.
        tries = product((2, 4, 8, *([NEAR_LEVELS] if len(candidates) == 1 else [])), candidates)
        twins = (each for levels, each in tries if self.solver.same(literal, each, levels))
        return next(twins, literal)

    def total(self, terms: Terms, start: int) -> Word:
        """The exact sum in two's complement: the netlist's, if that is proved right."""
        for claim in self._sums.get(self._tally(terms, start), ()):
            theirs, word = self._terms(claim.terms), [self._literal(bit) for bit in claim.word]
            low, high = extremes(theirs, claim.constant)
            size = 1 << len(word)
            fits = high < size if low >= 0 else -size <= 2 * low and 2 * high < size
            gap = [*terms, (1, start - claim.constant), *_negated(theirs)]
            if fits and self._vanishes(gap) and self._adds_up(claim):
                return [*word, 0] if low >= 0 else word
        width = max(abs(bound) for bound in extremes(terms, start)).bit_length() + 1
        return self.graph.total(terms, start, width)

    def _vanishes(self, terms: Terms) -> bool:
        """Whether a sum is 0 on every input, because equal functions cancel."""
        known: list[tuple[Literal, int]] = []
        seen: dict[int, list[Literal]] = defaultdict(list, {0: [0]})
        for literal, weight in _collected(terms).items():
            inverted = self.graph.cases(literal) & 1
            others = seen[self.graph.cases(literal ^ inverted)]
            twin = next((o for o in others if self.solver.same(literal ^ inverted, o)), None)
            if twin is None:
                others.append(twin := literal ^ inverted)
            known.append((twin ^ inverted, weight))
        return not _collected(known)

    def _adds_up(self, claim: Sum) -> bool:
        """Each compressor keeps the sum of its few bits, so the last bits hold the whole sum."""
        graph, width = self.graph, len(claim.word)
        balance = [*self._terms(claim.terms), (1, claim.constant)]
        for step in claim.steps:
            taken, given = map(self._terms, step)
            changed = graph.differ(graph.total(taken, 0, width), graph.total(given, 0, width))
            if self.solver.example(changed, [literal for literal, _ in given]) is not None:
                return False
            balance += [*given, *_negated(taken)]
        balance += [(self._literal(bit), -1 << place) for place, bit in enumerate(claim.word)]
        return not any(weight % (1 << width) for weight in _collected(balance).values())

    def _tally(self, terms: Terms, start: int) -> int:
        """A sum's total over all cases, by which to find its twin."""
        return start * CASES + sum(w * self.graph.cases(bit).bit_count() for bit, w in terms)

    def _literal(self, bit: Bit) -> Literal:
        return self.nets[bit & ~1] ^ bit & 1

    def _terms(self, terms: Sequence[tuple[Bit, int]]) -> Terms:
        return [(self._literal(bit), weight) for bit, weight in terms]

    def _value(self, function: Function) -> Literal:
        return self.graph.table(function.truth, [self.nets[net] for net in function.inputs])


def _negated(terms: Terms) -> Terms:
    return [(literal, -weight) for literal, weight in terms]


def _collected(terms: Terms) -> dict[Literal, int]:
    """The same sum over plain literals and the constant 1, each once."""
    weights: Counter[Literal] = Counter()
    for literal, weight in terms:
        weights[1] += weight * (literal & 1)
        weights[literal & ~1] += -weight if literal & 1 else weight
    return {literal: weight for literal, weight in weights.items() if literal and weight}
