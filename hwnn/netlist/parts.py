"""The sums, comparators and heads of the cores that are written in Amaranth.

Each part is a small netlist. The core builds that netlist, and its price counts the same one.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property, lru_cache

from hwnn.netlist.argmax import argmax
from hwnn.netlist.builder import Builder, joined, split
from hwnn.netlist.cells import Chain, Netlist, Register
from hwnn.netlist.comparators import at_least, greater
from hwnn.netlist.cost import Cost
from hwnn.netlist.fabric import Fabric
from hwnn.netlist.heads import HEAD, Levels, in_order, lower_head, tallied
from hwnn.netlist.packing import packed
from hwnn.netlist.pipelining import Schedule, add_pipeline, for_latency, for_time
from hwnn.netlist.sums import total, weighted
from hwnn.network.heads import Fields, Head

KEPT_PARTS = 1 << 11  # of each kind; planning asks for the same shapes again and again


@cache
def inferred(fabric: Fabric) -> Fabric:
    """The fabric as a synthesis tool maps plain Verilog to it: one function in each LUT."""
    return replace(fabric, dual_output=False)


def synthesised(netlist: Netlist, fabric: Fabric) -> dict[str, Cost]:
    """By part, what Yosys counts of a netlist that it is given as plain Verilog.

    It puts no two tables in one LUT, and does not see the cells that a router adds to a chain.
    """
    luts, registers = Counter[str](), Counter[str]()
    for cell in netlist.cells:
        chained = isinstance(cell, Chain) and len(cell.places)
        luts[cell.part] += chained or fabric.luts(cell) * len(cell.outputs)
        registers[cell.part] += isinstance(cell, Register)
    return {part: Cost(luts[part], registers[part]) for part in luts}


@dataclass(frozen=True, eq=False)
class Part:
    """Logic with named ports, and the registers that cut it into stages.

    With stages, its netlist also has the inputs `advance` and `rst`.
    """

    logic: Netlist
    fabric: Fabric
    schedule: Schedule

    @classmethod
    def of(
        cls, fabric: Fabric, name: str, make: Callable[[Builder], None], *, staged: bool = True
    ) -> "Part":
        """From a function that adds its ports and its logic to a builder."""
        builder = Builder(fabric := inferred(fabric))
        builder.part = name
        make(builder)
        logic = packed(builder.netlist, fabric)
        if staged and logic.cells:
            return cls(logic, fabric, for_time(logic, fabric, fabric.stage_ns))
        return cls(logic, fabric, Schedule((0,) * len(logic.cells), 0, 0))

    @property
    def cycles(self) -> int:
        return self.schedule.latency

    def taking(self, cycles: int) -> "Part":
        """The same logic in just so many cycles, to keep step with another part."""
        schedule = self.schedule
        if self.cycles > cycles:
            schedule = for_latency(self.logic, self.fabric, max(1, cycles))
        return replace(self, schedule=replace(schedule, latency=cycles))

    @cached_property
    def netlist(self) -> Netlist:
        if not self.cycles:
            return self.logic
        builder = Builder(self.fabric, first_net=self.logic.next_net)
        builder.part = "waiting"
        inputs = {name: builder.input(name, len(nets)) for name, nets in self.logic.inputs.items()}
        (advance,), (reset,) = builder.input("advance", 1), builder.input("rst", 1)
        outputs = add_pipeline(builder, self.logic, self.schedule, inputs, advance, reset)
        return replace(builder.netlist, outputs=outputs)

    @property
    def cost(self) -> Cost:
        return self.cost_without()

    def cost_without(self, *unread: str) -> Cost:
        """Synthesis removes whatever serves only outputs that nothing reads."""
        if unread not in self._costs:
            parts = synthesised(self.netlist.swept(*unread), self.fabric)
            self._costs[unread] = sum(parts.values(), Cost())
        return self._costs[unread]

    @cached_property
    def _costs(self) -> dict[tuple[str, ...], Cost]:
        return {}


@lru_cache(KEPT_PARTS)
def sum_part(
    fabric: Fabric, weights: tuple[int, ...], width: int | None = None, constant: int = 0
) -> Part:
    """`sum` is the constant and the weights of the `bits` that are set, modulo 2**width.

    By default it is as wide as the largest sum.
    """

    def make(builder: Builder) -> None:
        terms = zip(builder.input("bits", len(weights)), weights, strict=True)
        largest = constant + sum(max(0, weight) for weight in weights)
        builder.output(
            "sum", total(builder, terms, constant, width or max(1, largest.bit_length()))
        )

    return Part.of(fabric, "count", make)


def word_weights(factors: Sequence[int], width: int) -> tuple[int, ...]:
    """The weights with which `sum_part` adds up words of one width, each times its factor."""
    return tuple(factor << place for factor in factors for place in range(width))


@lru_cache(KEPT_PARTS)
def greater_part(fabric: Fabric, width: int, signed: bool = False) -> Part:
    """`greater` is whether `first` exceeds `second`, within the cycle."""

    def make(builder: Builder) -> None:
        words = in_order([builder.input(name, width) for name in ("first", "second")], signed)
        builder.output("greater", [greater(builder, *words)])

    return Part.of(fabric, "comparison", make, staged=False)


@lru_cache(KEPT_PARTS)
def exceeds_part(fabric: Fabric, width: int, threshold: int, paired: bool) -> Part:
    """`exceeds` is whether `first`, less `second` if `paired`, is above the threshold."""

    def make(builder: Builder) -> None:
        level, start = builder.input("first", width), paired << width
        if paired:
            terms = weighted(level) + weighted(builder.input("second", width), -1)
            level = total(builder, terms, start, width + 1)
        builder.output("exceeds", [at_least(builder, level, start + threshold + 1)])

    return Part.of(fabric, "test", make, staged=False)


@lru_cache(KEPT_PARTS)
def argmax_part(fabric: Fabric, scores: Fields) -> Part:
    """The `position` of the first highest of the `scores`, and that `score`."""

    def make(builder: Builder) -> None:
        words = split(builder.input("scores", scores.bits), scores.width)
        winner = argmax(builder, in_order(words, scores.signed), 2)
        builder.output("position", winner.position)
        builder.output("score", *in_order([winner.score], scores.signed))

    return Part.of(fabric, "argmax", make)


@lru_cache(KEPT_PARTS)
def tally_part(fabric: Fabric, voters: int, classes: int) -> Part:
    """The `counts`, for each class, of the voters' `choices` that name it."""

    def make(builder: Builder) -> None:
        width = max(1, (classes - 1).bit_length())
        choices = split(builder.input("choices", voters * width), width)
        builder.output("counts", joined(tallied(builder, choices, classes, voters.bit_length())))

    return Part.of(fabric, "tally", make)


@lru_cache(KEPT_PARTS)
def head_part(fabric: Fabric, head: Head) -> Part:
    """The `outputs` and the `scores` that a head makes of its `levels`."""

    def make(builder: Builder) -> None:
        words = split(builder.input("levels", head.levels.bits), head.levels.width)
        outputs, scores = lower_head(builder, head, Levels(words), 2)
        builder.output("outputs", outputs)
        builder.output("scores", scores or [0])

    return Part.of(fabric, HEAD, make)
