"""What the front end's one adder does with each step: a shift and an addition in every cycle."""

from enum import IntEnum
from typing import NamedTuple

from hwnn.layers.frames.layer import FRACTION_BITS, Frames


class Action(IntEnum):
    """Each adds a shifted operand to the accumulator. From START on, each also ends a sum.

    Ending a sum stores it, and loads the next state from memory into the accumulator.
    """

    ADD = 0
    DAMP = 1  # the accumulator itself is the operand
    START = 2  # nothing is stored; the next operand is a reading
    DIFFERENCE = 3  # the reading less the low-pass state, which is the next operand
    BAND = 4  # the band-pass state, which is the next operand
    LOW = 5  # the low-pass state, which is kept negated
    TOTAL = 6  # of the operand's magnitude; the next operand is a reading
    MEAN = 7  # the sum of the readings; the next operand is a reading


class Instruction(NamedTuple):
    """One cycle's work. The last two fields say what to load when it ends a sum."""

    action: int
    subtracts: int = 0
    shift: int = 0
    channel: int = 0
    slot: int = 0


def program(layer: Frames) -> list[Instruction]:
    """The sums come in the order of the layer's outputs. The last instruction idles."""
    instructions, slots = [Instruction(Action.START)], 0

    def add_sum(slot: int, channel: int, *own: Instruction) -> None:
        instructions[-1] = instructions[-1]._replace(channel=channel, slot=slot)
        instructions.extend(own)

    def terms(band: int, sign: int, action: Action) -> list[Instruction]:
        pairs = zip(layer.signs[band].tolist(), layer.shifts[band].tolist(), strict=True)
        *most, last = (Instruction(Action.ADD, own != sign, shift) for own, shift in pairs if own)
        return [*most, last._replace(action=action)]

    for channel in range(layer.channels * layer.means):
        add_sum(slots, channel, Instruction(Action.MEAN, shift=FRACTION_BITS))
        slots += 1
    for band, damping in enumerate(layer.damping.tolist()):
        for channel in range(layer.channels):
            damp = Instruction(Action.DAMP, True, damping)
            add_sum(slots, channel, Instruction(Action.DIFFERENCE))
            add_sum(slots + 1, channel, damp, *terms(band, 1, Action.BAND))
            add_sum(slots, channel, *terms(band, -1, Action.LOW))
            add_sum(slots + 2, channel, Instruction(Action.TOTAL, shift=layer.magnitude_shift))
            slots += 3
    return [*instructions, Instruction(Action.ADD)]
