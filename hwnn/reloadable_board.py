"""A running board whose model can be replaced, taught and read back."""

import hashlib
from dataclasses import replace
from typing import Any, Self

import numpy as np

from hwnn.compiler.circuit import reloadable_circuit
from hwnn.compiler.loadable import contents_for, require_same_shape
from hwnn.cores.memory.words import read_back
from hwnn.errors import CheckFailed, InputError
from hwnn.host.changes import MARK_BYTES, change
from hwnn.host.device import CHUNK_ROWS, Device
from hwnn.layers.rams.learning import taught, with_counters
from hwnn.models import kinds
from hwnn.network.base import Network
from hwnn.protocol.frames import ADDRESS_BYTES, Kind, circuit_of, model_id
from hwnn.store.model_file import StoredModel, fingerprint


class ReloadableDevice(Device):
    """`hwnn.connect(model, port, build=...)` gives one. It opens whatever model the board holds,
    and answers only while that is the one it was given, loaded or taught.
    """

    def __init__(self, port: str, build: Any, model: Any, **options: Any) -> None:
        circuit, words = reloadable_circuit(build.folder, build.network, build.report)
        self._words, self._built = words, build.network
        self._plan: Any = circuit.plan
        self._stored = kinds.with_network(model)
        network = _network(self._stored)
        require_same_shape(self._built, self._plan, network)
        if circuit.options.board:
            options.setdefault("baud", circuit.options.board.baud)
        super().__init__(port, network, None, **options)
        if self._session.identity.circuit != circuit_of(circuit.interface):
            self.close()
            raise CheckFailed(
                f"The board on {port} is not running {build.folder}. Load it with `hwnn program`."
            )
        self._hold(self._stored)

    def load(self, model: Any) -> Self:
        """Replace the board's counters or β with those of a model of the same shape."""
        stored = kinds.with_network(model)
        pages = self._pages(_network(stored))
        with self._talking():
            self._session.identify()
            change(self._session, Kind.WRITE, pages, _id(_network(stored)))
        self._hold(stored)
        return self

    def partial_fit(self, X: Any, y: Any) -> Self:
        """Count these rows on the chip, as the model's own `partial_fit` would."""
        from hwnn.models.labels import as_labels, class_indices
        from hwnn.models.wisard.clusters import best_clusters

        network = self._learner()
        codes = network.coder.encode(X)
        fitted = self._stored.fitted
        classes = fitted.get("classes_", np.array(network.classes, object))
        labels = class_indices(as_labels(y, len(codes)), classes)
        if "cluster_classes_" in fitted:
            labels = best_clusters(network, fitted["cluster_classes_"], codes, labels)
        return self.learn(codes, labels)

    def learn(self, codes: np.ndarray, labels: np.ndarray) -> Self:
        """`partial_fit` for input codes and class indices."""
        network = self._learner()
        # The board ends under the id of the model that these rows make.
        learnt = taught(network, codes, labels)
        bodies = [
            int(label).to_bytes(ADDRESS_BYTES, "little") + sample
            for start in range(0, len(codes), CHUNK_ROWS)
            for label, sample in zip(
                labels[start : start + CHUNK_ROWS],
                self._packed(codes[start : start + CHUNK_ROWS]),
                strict=True,
            )
        ]
        if bodies:
            with self._talking():
                self._session.identify()
                self._session.require(self._id)
                change(self._session, Kind.LEARN, bodies, _id(learnt), _mark(network))
            self._hold(self._with(learnt))
        return self

    def read_model(self) -> Any:
        """The model with the counters that are on the chip now, after an interrupted lesson too."""
        template, words = self._learner(), self._words
        firsts = words.addresses()[:: words.page_words].tolist()
        requests = [first.to_bytes(ADDRESS_BYTES, "little") for first in firsts]
        with self._talking():
            held = self._session.identify().model_id
            pages = self._session.exchange(Kind.READ, requests, words.page_words * words.word_bytes)
            data = np.frombuffer(b"".join(pages), np.uint8).reshape(-1, words.word_bytes)
            network = read_back(self._plan, words.unpack(data), template)
            if held.startswith(_mark(network)):  # it has whole rows, but no model's id yet
                change(self._session, Kind.WRITE, [requests[0] + pages[0]], _id(network))
            elif held == self._id and _same(network, template):
                network = template
            elif held != _id(network):
                raise CheckFailed(
                    f"The counters on {self.port} belong to no state of this model: the board "
                    "holds another, or a reload was cut short. Give the model that was loaded, or "
                    "load one again."
                )
        self._hold(self._with(network))
        return network if self._stored.kind == "network" else kinds.from_stored(self._stored)

    def _hold(self, stored: StoredModel) -> None:
        self._stored, self._network = stored, _network(stored)
        self._labels, self._id = kinds.answer_labels(stored), _id(self._network)
        self._target_shape, self._hops = stored.fitted.get("target_shape_"), self._hop_sender()

    def _with(self, network: Network) -> StoredModel:
        return replace(self._stored, fitted=self._stored.fitted | {"network_": network})

    def _learner(self) -> Network:
        if not (self._words.learns):
            raise InputError("This board neither learns nor reads back. Build it with --learning.")
        return self._network

    def _pages(self, network: Network) -> list[bytes]:
        words = self._words
        data = words.pack(contents_for(self._built, self._plan, network))
        firsts = words.addresses()[:: words.page_words].tolist()
        return [
            first.to_bytes(ADDRESS_BYTES, "little") + page.tobytes()
            for first, page in zip(firsts, data.reshape(len(firsts), -1), strict=True)
        ]


def _network(stored: StoredModel) -> Network:
    assert stored.network is not None
    return stored.network


def _id(network: Network) -> bytes:
    return model_id(fingerprint(network))


def _same(one: Network, other: Network) -> bool:
    counters = np.array_equal(one.last.tables.counters, other.last.tables.counters)
    return counters and one.last.bleaching == other.last.bleaching


def _mark(network: Network) -> bytes:
    """Starts each id that a board passes through while it teaches this model, at any count."""
    blank = with_counters(network, np.zeros(network.last.tables.counters.shape, np.uint8))
    return hashlib.sha256(b"learning" + _id(blank)).digest()[:MARK_BYTES]
