"""The addresses of a reloadable core's memories, on its word port and on the serial link."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from hwnn.arithmetic import ceil_div
from hwnn.protocol.bits import to_bytes

PAGE_BYTES = 192  # a frame carries as many words as fit, in a power of two

Contents = Mapping[str, np.ndarray]  # bits [depth, width] by region, lowest bit first


class Region(NamedTuple):
    """One memory on the word port."""

    name: str
    depth: int
    width: int


@dataclass(frozen=True)
class WordMap:
    """An address is a word's place in its region, with the region's index above it."""

    regions: tuple[Region, ...]
    label_bits: int  # 0 unless the core learns, and can be read back
    circuit: str  # a digest that tells this layout from every other
    # Behind a bus, the region after the last is the wrapper's ID. The digest is the same without.
    has_id: bool = field(default=False, repr=False)

    @classmethod
    def of(cls, contents: Contents, label_bits: int = 0) -> "WordMap":
        """The layout of these memories, with no digest yet."""
        regions = tuple(Region(name, *bits.shape) for name, bits in contents.items())
        return cls(regions, label_bits, "")

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> "WordMap":
        regions = tuple(Region(*region) for region in stored["regions"])
        return cls(regions, stored["label_bits"], stored["circuit"], stored.get("has_id", False))

    @property
    def learns(self) -> bool:
        return self.label_bits > 0

    @property
    def word_bits(self) -> int:
        return max(region.width for region in self.regions)

    @property
    def word_bytes(self) -> int:
        return ceil_div(self.word_bits, 8)

    @property
    def place_bits(self) -> int:
        return max(1, (max(region.depth for region in self.regions) - 1).bit_length())

    @property
    def address_bits(self) -> int:
        return self.place_bits + max(1, (len(self.regions) + self.has_id - 1).bit_length())

    @property
    def page_words(self) -> int:
        fitting = max(1, PAGE_BYTES // self.word_bytes)
        return 1 << min(self.place_bits, fitting.bit_length() - 1)

    def _padded(self, region: Region) -> int:
        return region.depth + -region.depth % self.page_words

    def addresses(self) -> np.ndarray:
        """Of every word, each region in whole pages. A place past its end holds nothing."""
        return np.concatenate(
            [
                (index << self.place_bits) + np.arange(self._padded(region))
                for index, region in enumerate(self.regions)
            ]
        )

    def pack(self, contents: Contents) -> np.ndarray:
        """Little-endian bytes [words, word_bytes], in the order of `addresses`."""
        parts = []
        for region in self.regions:
            words = to_bytes(contents[region.name])
            spare = self._padded(region) - region.depth, self.word_bytes - words.shape[1]
            parts.append(np.pad(words, [(0, count) for count in spare]))
        return np.concatenate(parts)

    def unpack(self, words: np.ndarray) -> Contents:
        parts = np.split(words, np.cumsum([self._padded(region) for region in self.regions]))
        return {
            name: np.unpackbits(part[:depth], axis=1, count=width, bitorder="little")
            for (name, depth, width), part in zip(self.regions, parts, strict=False)
        }
