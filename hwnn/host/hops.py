"""Talk to a board that follows a stream: each request is a hop, and its answer is on many."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager
from typing import Any

import numpy as np

from hwnn.errors import CheckFailed
from hwnn.host.session import Session
from hwnn.layers.frames.chains import for_hop
from hwnn.network.base import Network
from hwnn.protocol.beats import Interface
from hwnn.protocol.frames import Kind

BATCH = 16  # requests that stand or fall together
ATTEMPTS = 30


class HopSender:
    """Keeps the board's window true to the stream, though the link may lose or repeat a request.

    After any such slip it sends the hops again, with those before them that the window covers.
    """

    def __init__(self, session: Session, network: Network) -> None:
        network = for_hop(network, session.identity.hop)
        self._session, self._coder, identity = session, network.step_coder, session.identity
        self._interface = Interface.of(network, 8, field_bits=identity.field_bits, hop=identity.hop)
        self._hop, self._overlap = identity.hop or 1, self._interface.hops_a_window - 1
        self._held: list[bytes] | None = None  # the last hops that the board took, if known

    def windows(self, kind: Kind, codes: np.ndarray, size: int) -> bytes:
        """The replies to separate windows."""
        hops = map(self._packed, self._interface.in_whole_hops(codes))
        return b"".join(self._send(kind, own[:-1], own[-1:], size) for own in hops)

    def follow(
        self, chunks: Iterable[Any], size: int, talking: Callable[[], AbstractContextManager[None]]
    ) -> Iterator[bytes]:
        """The replies to a stream of readings, as they come."""
        channels, hops = len(self._coder.widths), list[bytes]()
        waiting: np.ndarray = np.zeros((-self._interface.steps % self._hop, channels), np.uint16)
        for chunk in chunks:
            steps = np.reshape(chunk, (-1, channels)) if np.ndim(chunk) < 2 else chunk
            waiting = np.vstack([waiting, self._coder.encode(steps)])
            whole = len(waiting) - len(waiting) % self._hop
            hops, waiting = hops + self._packed(waiting[:whole]), waiting[whole:]
            while new := hops[self._overlap :][:BATCH]:
                with talking():
                    replies = self._send(Kind.PREDICT, hops[: self._overlap], new, size)
                hops = hops[len(new) :]
                yield replies

    def _packed(self, steps: np.ndarray) -> list[bytes]:
        packed = self._interface.step.pack(steps)
        return [packed[at : at + self._hop].tobytes() for at in range(0, len(steps), self._hop)]

    def _send(self, kind: Kind, before: list[bytes], new: list[bytes], size: int) -> bytes:
        """The replies to the `new` hops, when the board has had those `before` them."""
        replies, count = b"", len(new)
        for _ in range(ATTEMPTS + len(new)):
            requests = (before if before != self._held else []) + new[:count]
            resent, self._held = self._session.resent, None
            answers = self._session.exchange(kind, requests, size)
            if self._session.resent > resent:
                count = 1
                continue
            replies += b"".join(answers[-count:])
            self._held = before = (before + new[:count])[count:]
            if not (new := new[count:]):
                return replies
        raise CheckFailed(
            f"The link damaged {ATTEMPTS} tries to send the board a whole window. Check its cable, "
            "or build with a longer --hop."
        )
