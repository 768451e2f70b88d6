"""Argmax, as a pipelined tree or a class a cycle. The lowest index wins a tie."""

from collections.abc import Sequence
from typing import NamedTuple

from amaranth import Cat, Const, Mux, Signal, Value

from hwnn.arithmetic import ceil_div
from hwnn.gateware.pipeline import Pipeline
from hwnn.gateware.trees import select
from hwnn.netlist.cost import Cost, gate_luts, mux_luts


class Winner(NamedTuple):
    """The highest score so far, and where it stands."""

    position: Value
    score: Value
    tied: Value  # another score equals the winner's


def argmax(
    pipe: Pipeline, scores: Sequence[Value], name: str, *, ties: bool = False, lut_size: int = 6
) -> Winner:
    """Scores are all signed or all unsigned. `tied` stays 0 unless `ties` asks for it."""
    field = [Winner(Cat(), score, Const(0, 1)) for score in scores]
    for level in range(argmax_cycles(len(scores))):
        pairs = [field[start : start + 2] for start in range(0, len(field), 2)]
        field = []
        for number, pair in enumerate(pairs):
            label = f"{name}_{level}_{number}"
            if len(pair) == 2:
                won = _match(pipe, pair[0], pair[1], ties, lut_size, label)
            else:
                won = pair[0]._replace(position=Cat(pair[0].position, Const(0, 1)))
            # A bye is a delay line, which needs a reset to stay in flip-flops.
            field.append(
                Winner(
                    pipe.register(won.position, f"{label}_index", reset=len(pair) == 1),
                    pipe.register(won.score, f"{label}_score", reset=len(pair) == 1),
                    pipe.register(won.tied, f"{label}_tied") if ties else won.tied,
                )
            )
    return field[0] if len(scores) > 1 else field[0]._replace(position=Const(0, 1))


def _match(
    pipe: Pipeline, low: Winner, high: Winner, ties: bool, lut_size: int, name: str
) -> Winner:
    high_wins = pipe.wire(_greater(high.score, low.score, lut_size), f"{name}_high_wins")
    position = [Mux(high_wins, high.position, low.position)] if len(low.position) else []
    tied = Mux(high_wins, high.tied, low.tied | (low.score == high.score)) if ties else low.tied
    return Winner(Cat(*position, high_wins), Mux(high_wins, high.score, low.score), tied)


def _greater(a: Value, b: Value, lut_size: int) -> Value:
    if lut_size < 6 or a.shape().signed or not 3 < max(len(a), len(b)) <= 6:
        return a > b
    # Three LUTs and a carry chain. Left alone, Yosys spends twice that on these widths.
    low = a[:3] > b[:3]
    return (Cat(low, a[3:] > b[3:]) + Cat(low, a[3:] >= b[3:]))[2]


def argmax_in_turn(
    pipe: Pipeline, scores: Sequence[Value], start: Value, name: str, lut_size: int = 6
) -> Value:
    """The winner's position by one comparator, for scores that stand still from `start` on."""
    if len(scores) < 2:
        return Const(0, 1)
    turn = Signal(range(len(scores)), name=f"{name}_turn")
    pipe.update(turn, Mux(turn == len(scores) - 1, 0, turn + (start | turn.any())))
    score = pipe.register(select(scores, turn), f"{name}_score")
    index = pipe.register(turn, f"{name}_index")
    best, winner = Signal.like(score), Signal.like(index)
    with pipe.m.If(pipe.advance & ((index == 0) | _greater(score, best, lut_size))):
        pipe.m.d.sync += [best.eq(score), winner.eq(index)]
    return winner


def argmax_in_turn_cycles(count: int) -> int:
    return count + 1


def argmax_in_turn_cost(count: int, width: int, lut_size: int) -> Cost:
    index = (count - 1).bit_length()
    luts = width * mux_luts(count, lut_size) + compare_luts(width, lut_size) + index + 3
    return Cost(luts, 2 * width + 3 * index) * (count > 1)


def argmax_cycles(count: int) -> int:
    return (count - 1).bit_length()


def argmax_cost(count: int, width: int, lut_size: int, *, ties: bool = False) -> Cost:
    """With `ties` the tree also says whether the top score is tied, and what it is."""
    cost = Cost()
    for level in range(argmax_cycles(count)):
        matches, count = count // 2, ceil_div(count, 2)
        kept = width * (ties or count > 1)
        tie_luts = ties * (1 + gate_luts(2 * width, lut_size))
        cost += Cost(
            matches * (compare_luts(width, lut_size) + kept + level + tie_luts),
            count * (kept + level + 1 + ties),
        )
    return cost


def compare_luts(width: int, lut_size: int) -> float:
    """a > b on two variables."""
    if lut_size < 6:
        return width
    return 1.5 if width <= 3 else 3 if width <= 6 else 2 * ceil_div(width, 3)
