"""A programmed board, used like the model that it holds."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, Self

import numpy as np
import serial

from hwnn.errors import CheckFailed, InputError
from hwnn.host.hops import HopSender
from hwnn.host.session import FIRST_PROBE_SECONDS, Session
from hwnn.network.base import Network
from hwnn.protocol.beats import Interface, unpack
from hwnn.protocol.bits import from_bits
from hwnn.protocol.frames import BITS_PER_BYTE, DEFAULT_BAUD, Kind, line_bytes, payload_sizes

DEFAULT_TIMEOUT = 20.0
READ_SECONDS = 0.02
CHUNK_ROWS = 8192  # bounds the memory of the packed samples
_NEEDS_BUILD = (
    "Changing or reading a board takes the --reloadable or --learning build that it runs. "
    "Connect with hwnn.connect(model, port, build=FOLDER)."
)


class Device:
    """The board on a serial port. It refuses to open unless the board holds this very model.

    `labels` are the classes as the user knows them; by default they are the network's texts.
    `target_shape` is that of one row's answer from a regressor.
    `timeout` is how many seconds may pass without an answer, whatever the number of rows.
    """

    def __init__(
        self,
        port: str,
        network: Network,
        fingerprint: str | None,
        *,
        labels: np.ndarray | None = None,
        target_shape: tuple[int, ...] | None = None,
        baud: int | None = None,
        timeout: float = DEFAULT_TIMEOUT,
    ) -> None:
        baud = DEFAULT_BAUD if baud is None else baud
        if not (baud > 0 and timeout > 0):
            raise InputError(f"baud and timeout must be above 0, not {baud} and {timeout}.")
        self.port, self._network, self._labels = port, network, labels
        self._target_shape = target_shape
        # A simulated board's pseudo-terminal has no baud rate, and macOS refuses it a fast one.
        rate = 9600 if re.fullmatch(r"/dev/(pts/|ttys)\d+", os.path.realpath(port)) else baud
        try:
            # The lock keeps two programs from taking each other's replies.
            self._serial = serial.Serial(
                port, rate, timeout=READ_SECONDS, write_timeout=timeout, exclusive=True
            )
        except (OSError, ValueError, OverflowError) as error:
            raise InputError(
                f"Cannot open the serial port {port}: {error}. "
                "`python -m serial.tools.list_ports` lists the ports."
            ) from None
        sample_seconds = line_bytes(Interface.of(network).sample_bits // 8) * BITS_PER_BYTE / baud
        try:
            self._session = Session(
                self._serial,
                port,
                fingerprint,
                timeout=timeout,
                probe_after=FIRST_PROBE_SECONDS + 2 * sample_seconds,
                reopen=self._reopen,
            )
        except BaseException as error:
            self.close()
            if isinstance(error, OSError):
                raise self._lost(error) from None
            raise
        self._id = self._session.identity.model_id
        self._hops = self._hop_sender()

    def predict(self, X: Any) -> np.ndarray:
        """What the model's own `predict` gives, computed on the board."""
        outputs, _ = self.evaluate(self._network.coder.encode(X))
        if self._target_shape is not None:
            return self._network.decode(outputs).reshape(len(outputs), *self._target_shape)
        return self._labelled(outputs)

    def follow(self, chunks: Iterable[Any]) -> Iterator[Any]:
        """The answers of a board that was built with a hop, to a live stream of readings.

        Each chunk is any number of steps, as [steps, channels]. The first answer is on the first
        whole window, and another follows every hop.
        """
        if self._hops is None:
            raise InputError("This board takes whole samples. Build it again with --hop.")
        interface = self._interface()
        size = payload_sizes(interface)[Kind.PREDICT].reply
        self._session.expect(self._id)
        for replies in self._hops.follow(chunks, size, self._talking):
            yield from self._labelled(unpack_replies(interface, Kind.PREDICT, replies)[0])

    def _labelled(self, outputs: np.ndarray) -> np.ndarray:
        if self._labels is None:
            return self._network.decode(outputs)
        return self._labels[outputs[:, 0]]

    def unsure(self, X: Any) -> np.ndarray:
        """For each row, whether the board flags it as one that the model is not sure of."""
        return self._network.unsure(self.evaluate(self._network.coder.encode(X))[0])

    def scores(self, X: Any) -> np.ndarray:
        """Each class's integer score [rows, classes], computed on the board."""
        return self.evaluate(self._network.coder.encode(X), scores=True)[1]

    def evaluate(self, codes: np.ndarray, *, scores: bool = False) -> tuple[np.ndarray, np.ndarray]:
        """The circuit's raw outputs for input codes, and its scores if asked."""
        if scores and not self._session.identity.has_scores:
            raise InputError("This board gives no scores. Build it again without --no-scores.")
        kind, interface = Kind.SCORE if scores else Kind.PREDICT, self._interface()
        size, replies = payload_sizes(interface)[kind].reply, bytearray()
        self._session.expect(self._id)
        with self._talking():
            for start in range(0, len(codes), CHUNK_ROWS):
                part = codes[start : start + CHUNK_ROWS]
                if self._hops:
                    replies += self._hops.windows(kind, part, size)
                else:
                    replies += b"".join(self._session.exchange(kind, self._packed(part), size))
        return unpack_replies(interface, kind, bytes(replies))

    def load(self, model: Any) -> Self:
        raise InputError(_NEEDS_BUILD)

    def partial_fit(self, X: Any, y: Any) -> Self:
        raise InputError(_NEEDS_BUILD)

    def read_model(self) -> Any:
        raise InputError(_NEEDS_BUILD)

    @property
    def resent(self) -> int:
        """How many requests were sent again, because they or their replies were damaged."""
        return self._session.resent

    def close(self) -> None:
        self._serial.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _interface(self) -> Interface:
        """A reloadable board's answers may be wider than those of the model that it holds."""
        interface, circuit = Interface.of(self._network), self._session.identity.circuit
        if circuit is None:
            return interface
        outputs = replace(interface.outputs, width=circuit.output_width)
        scores = replace(interface.scores, width=circuit.score_width)
        return replace(interface, outputs=outputs, scores=scores)

    def _hop_sender(self) -> HopSender | None:
        return HopSender(self._session, self._network) if self._session.identity.hop else None

    def _packed(self, codes: np.ndarray) -> list[bytes]:
        return pack_samples(self._network, codes, self._session.identity.field_bits)

    def _reopen(self) -> None:
        """Some USB bridges, such as the Tang Nano's, take a new baud rate only then."""
        self._serial.close()
        self._serial.open()

    @contextmanager
    def _talking(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise self._lost(error) from None

    def _lost(self, error: OSError) -> CheckFailed:
        return CheckFailed(f"Lost the board on {self.port}: {error}. Check its cable and power.")


def pack_samples(network: Network, codes: np.ndarray, field_bits: int | None) -> list[bytes]:
    return [row.tobytes() for row in Interface.of(network, 8, field_bits=field_bits).pack(codes)]


def unpack_replies(interface: Interface, kind: Kind, data: bytes) -> tuple[np.ndarray, np.ndarray]:
    """Outputs [rows, outputs], and scores [rows, classes] where the replies carry any."""
    replies = np.frombuffer(data, np.uint8).reshape(-1, payload_sizes(interface)[kind].reply)
    outputs, fields = unpack(replies, interface.outputs), interface.scores
    if kind != Kind.SCORE or not fields.count:
        return outputs, np.zeros((len(replies), 0), np.int64)
    user = np.unpackbits(replies[:, interface.answer_bytes :], axis=1, bitorder="little")
    return outputs, from_bits(user[:, 1 : interface.user_bits], fields.width, signed=fields.signed)
