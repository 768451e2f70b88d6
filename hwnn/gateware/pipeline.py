"""Registers that all move on one enable, so that back-pressure costs no logic."""

from collections.abc import Sequence

from amaranth import Cat, Module, Mux, Signal, Value

BITS_A_REGISTER = 32  # simulators are slow to assemble anything wider than a machine word


class Pipeline:
    """Adds registers to a module, all of which move only while `advance` is high."""

    def __init__(self, m: Module, advance: Value) -> None:
        self.m = m
        self.advance = advance

    def wire(self, value: Value, name: str) -> Signal:
        """Name a value. Amaranth's simulator works an unnamed one out again at each use."""
        wire = Signal(value.shape(), name=name)
        self.m.d.comb += wire.eq(value)
        return wire

    def register(self, value: Value, name: str, *, reset: bool = False) -> Signal:
        register = Signal(value.shape(), name=name, reset_less=not reset)
        self.update(register, value)
        return register

    def update(self, register: Signal, value: Value | int) -> None:
        self.m.d.sync += register.eq(Mux(self.advance, value, register))

    def register_bits(
        self, bits: Sequence[Value], name: str, *, reset: bool = False
    ) -> list[Value]:
        """One register for many bits, which is quicker to emit and to simulate than one each."""
        registered: list[Value] = []
        for start in range(0, len(bits), BITS_A_REGISTER):
            registered.extend(
                self.register(
                    Cat(bits[start : start + BITS_A_REGISTER]),
                    f"{name}_{start // BITS_A_REGISTER}",
                    reset=reset,
                )
            )
        return registered

    def delay(self, value: Value, cycles: int, name: str, *, flush: Value | None = None) -> Value:
        """The reset keeps the line in flip-flops: a shift-register cell would cost a LUT a bit."""
        for cycle in range(cycles):
            kept = value if flush is None else Mux(flush, 0, value)
            value = self.register(kept, f"{name}_{cycle}", reset=True)
        return value
