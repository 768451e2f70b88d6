"""The damage that a serial line does to bytes."""

import random

from hwnn.protocol.frames import ESCAPE, FLAG


class Faults:
    """With chance `rate`, each byte has a bit flipped, or is lost, doubled or replaced."""

    def __init__(self, rate: float, seed: int = 0) -> None:
        self.rate, self.count = rate, 0
        self._random = random.Random(seed)

    def damage(self, data: bytes) -> bytes:
        damaged = bytearray()
        for byte in data:
            if self._random.random() >= self.rate:
                damaged.append(byte)
                continue
            self.count += 1
            flipped = byte ^ 1 << self._random.randrange(8)
            damaged.extend(self._random.choice([[flipped], [], [byte, byte], [FLAG], [ESCAPE]]))
        return bytes(damaged)
