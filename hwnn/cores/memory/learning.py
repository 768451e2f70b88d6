"""Learning in the `memory` architecture: after its answer, a labelled sample gets one more round.

That round reads each table's words as any other does, and writes back those whose counter for the
label is the smallest, with that counter one higher. All of a table's reads come before its writes,
so two hashes that name one word write the same value. The next sample waits for the last write.
"""

from typing import Any, NamedTuple

from amaranth import Cat, Mux, Signal, Value

from hwnn.gateware.pipeline import Pipeline
from hwnn.gateware.trees import select


class Update(NamedTuple):
    """What all lanes share. Each strobe is timed for the place where it is used."""

    label: Value
    counter_bits: int
    turns: int  # the words that one address reads
    first: Value  # of a table's turns, a cycle after its word
    last: Value
    writing: Value  # `write_delay` cycles after a word of the learning round


def write_delay(turns: int) -> int:
    """From a word's arrival to the cycle that writes it back."""
    return turns + 1


def write_back(
    pipe: Pipeline,
    update: Update,
    classes: range,
    port: Any,
    address: Value,
    word: Value,
    present: Value,
    name: str,
) -> None:
    """`address` is a cycle ahead of `word`, and `present` says that the lane has this table."""
    width, wait = update.counter_bits, write_delay(update.turns)
    columns = [word[width * column :][:width] for column in range(len(classes))]
    own = pipe.register(select(columns, update.label), f"{name}_own")
    smallest = Signal(width, reset_less=True, name=f"{name}_smallest")
    if update.turns == 1:
        pipe.update(smallest, own)
        rises = ~smallest.all()
    else:
        so_far = Signal(width, reset_less=True, name=f"{name}_so_far")
        least = pipe.wire(Mux(update.first | (own < so_far), own, so_far), f"{name}_least")
        pipe.update(so_far, least)
        pipe.update(smallest, Mux(update.last, least, smallest))
        rises = ~smallest.all() & (pipe.delay(own, update.turns, f"{name}_was") == smallest)

    raised = pipe.wire((smallest + 1)[:width], f"{name}_raised")
    if len(classes) == 1:
        rises, changed = rises & (update.label == classes[0]), raised
    else:
        held = pipe.delay(word, wait, f"{name}_held")
        changed = Cat(
            Mux(update.label == column, raised, held[width * column :][:width])
            for column in classes
        )
    address, present = (
        pipe.delay(address, wait + 1, f"{name}_place"),
        pipe.delay(present, wait, name),
    )
    with pipe.m.If(update.writing):
        pipe.m.d.comb += [port.addr.eq(address), port.data.eq(changed), port.en.eq(rises & present)]
