"""A table of integers as C: a constant array in the least room, and a function that reads it."""

from dataclasses import dataclass
from functools import cached_property
from math import gcd

import numpy as np

from hwnn.arithmetic import ceil_div
from hwnn.network.routine import smallest_type
from hwnn.protocol.bits import to_bits, to_bytes

PACKED_BITS = (1, 2, 3, 4, 5, 6, 9, 10, 11, 12)  # each saves a quarter of the bytes at least
FEWEST_PACKED = 64  # for fewer items, the code that unpacks them is larger than the saving
ITEMS_A_LINE = 24


@dataclass(frozen=True, eq=False)
class Table:
    """Values in even steps need no array, and those in a narrow range share bytes."""

    name: str
    values: np.ndarray  # [items], one at least

    @cached_property
    def _ends(self) -> tuple[int, int]:
        return int(self.values.min()), int(self.values.max())

    @cached_property
    def _step(self) -> int | None:
        """What each item adds to the one before, if that is always the same."""
        (low, high), count = self._ends, len(self.values)
        if low == high:
            return 0
        step, rest = divmod(high - low, count - 1)
        if rest or low < 0 or high >> 32:
            return None
        return step if (self.values == low + step * np.arange(count)).all() else None

    @cached_property
    def _packed_bits(self) -> int | None:
        low, high = self._ends
        worth_it = len(self.values) >= FEWEST_PACKED and max(-low, high) < 1 << 15
        bits = (high - low).bit_length()
        return bits if worth_it and bits in PACKED_BITS else None

    @property
    def flash_bytes(self) -> int:
        if self._step is not None:
            return 0
        bits = self._packed_bits or 8 * smallest_type(*self._ends).itemsize
        return ceil_div(len(self.values) * bits, 8)

    def source(self) -> str:
        """The function gives 32 or 64 bits, which are signed only if some item is negative."""
        low, high = self._ends
        result, data, stored = smallest_type(low, high, 4), f"{self.name}_data", None
        if self._step == 0:
            body = f"(void)at; return {low}{'' if low < 0 else 'u'};"
        elif self._step:
            body = f"return {low}u + {self._step}u * at;"
        elif bits := self._packed_bits:
            spanned = (bits + 15 - gcd(bits, 8)) // 8  # the most bytes that an item lies in
            items = to_bits((self.values.astype(np.int32) - low).astype(np.uint16)[:, None], bits)
            stored = np.pad(to_bytes(items.reshape(1, -1))[0], (0, spanned - 1))
            parts = (f"(uint32_t)bytes[{byte}] << {8 * byte}" for byte in range(spanned))
            item = f"({' | '.join(parts)}) >> at * {bits} % 8 & {(1 << bits) - 1}"
            body = f"const uint8_t *bytes = {data} + at * {bits} / 8; "
            body += f"return ({result}_t)({item}){f' + {low}' if low else ''};"
        else:
            stored, body = self.values.astype(smallest_type(low, high)), f"return {data}[at];"
        function = f"static inline {result}_t {self.name}(uint32_t at) {{ {body} }}"
        return function if stored is None else f"{c_array(data, stored)}\n{function}"


def c_array(name: str, items: np.ndarray) -> str:
    """The definition of a constant array of the items' own type."""
    texts, comma = list(map(str, items.tolist())), "u," if items.dtype == np.uint64 else ","
    lines = (
        f"    {comma.join(texts[start : start + ITEMS_A_LINE])}{comma}\n"
        for start in range(0, len(texts), ITEMS_A_LINE)
    )
    return f"static const {items.dtype}_t {name}[{len(items)}] = {{\n{''.join(lines)}}};"
