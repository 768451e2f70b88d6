"""One model trained on one split, and all that is measured of it."""

import base64
import hashlib
import json
import math
import pickle
import sys
import threading
import time
import tracemalloc
import warnings
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from functools import cache
from importlib.metadata import version
from typing import Any

import cloudpickle
import numpy as np
from sklearn.base import is_outlier_detector

import hwnn
from hwnn.compiler.options import Options
from hwnn.compiler.pictures import mental_pictures
from hwnn.errors import CheckFailed, HwnnError
from hwnn.models.base import NetworkEstimator
from hwnn.models.kinds import from_payload, to_stored, told_shape
from hwnn.store import envelope
from hwnn.study.costs import circuit
from hwnn.study.datasets import Dataset
from hwnn.study.model_specs import ModelSpec
from hwnn.study.splits import Split

LIBRARIES = ("numpy", "scipy", "numba", "scikit-learn", "pandas", "amaranth")

Record = dict[str, Any]  # plain values; a failed trial's has `error` alone

_one_at_a_time = threading.Lock()  # memory tracing and thread limits are the whole process's


@dataclass(frozen=True)
class Trial:
    """One model trained and scored on one split."""

    spec: ModelSpec
    split: Split
    seed: int  # the model's
    hardware: Options | None = None  # prices the circuit
    synth: bool = False
    # Any of "times", "memory", "confusion", "losses", "answers", "pictures" and "model";
    # and "threads", for a trial that has the cores nearly to itself.
    extras: tuple[str, ...] = ()
    scoring: Any = None  # a scikit-learn scorer or its name, in place of accuracy or RMSE
    version: str = field(default=hwnn.__version__)

    def key(self, data: Dataset) -> str:
        """Changes with anything that could change the record."""
        spec = (self.spec.kind, sorted(self.spec.settings.items()))
        layout = data.layout if "model" in self.extras else None
        scoring = hashlib.sha256(cloudpickle.dumps(self.scoring)).hexdigest()
        return identity(asdict(self) | {"spec": spec, "scoring": scoring}, data.digest, layout)


def plain(value: Any) -> Any:
    """Whatever a setting may hold, in the types of strict JSON."""
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, dict):
        return {str(key): plain(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return list(map(plain, value))
    finite = isinstance(value, float) and math.isfinite(value)
    return value if finite or isinstance(value, str | int | None) else repr(value)


def identity(*parts: Any) -> str:
    return hashlib.sha256(json.dumps(plain([parts, versions()])).encode()).hexdigest()


@cache
def versions() -> dict[str, str]:
    own = {"hwnn": hwnn.__version__, "python": sys.version.split()[0]}
    return own | {name: version(name) for name in LIBRARIES}


def packed(data: bytes) -> str:
    return base64.b64encode(zlib.compress(data)).decode()


def unpacked(text: str) -> bytes:
    return zlib.decompress(base64.b64decode(text))


def model_of(record: Record) -> Any:
    """The estimator of a trial that kept its "model"."""
    return from_payload(envelope.unwrap(unpacked(record["model"])))


def failure(error: BaseException) -> Record:
    expected = isinstance(error, HwnnError)
    return {"error": str(error) if expected else f"{type(error).__name__}: {error}"}


def run_trial(data: Dataset, trial: Trial) -> Record:
    """What a worker runs. A failure is a record too."""
    threads = _one_thread(kernels_too="threads" not in trial.extras)
    with _one_at_a_time, threads, warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("default")
        started = time.monotonic()
        try:
            record = _measure(data, trial) | {"seconds": time.monotonic() - started}
        except Exception as error:
            return failure(error)
    said = (each.message for each in caught if issubclass(each.category, UserWarning))
    return record | {"warnings": sorted({str(each).splitlines()[0] for each in said})}


@cache
def _thread_pools() -> Any:
    import scipy.linalg  # noqa: F401  (it loads a BLAS of its own)
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


@contextmanager
def _one_thread(kernels_too: bool) -> Iterator[None]:
    """Sums then round alike on any number of cores, and this thread's time is all the time."""
    from numba import config

    settings = vars(config)
    before = settings["NUMBA_NUM_THREADS"]
    settings["NUMBA_NUM_THREADS"] = 1 if kernels_too else before
    try:
        with _thread_pools().limit(limits=1):
            yield
    finally:
        settings["NUMBA_NUM_THREADS"] = before


def _measure(data: Dataset, trial: Trial) -> Record:
    from numba.core import event

    if trial.version != hwnn.__version__:
        raise CheckFailed(f"A worker has hwnn {hwnn.__version__}. Install {trial.version} on it.")
    train, test = trial.split.rows(data)
    if is_outlier_detector(trial.spec.estimator(data.regression)):
        train = train[data.y[train] == 1]
    X_train, y_train, X_test = data.features(train), data.y[train], data.features(test)
    relations = data.relations(train)

    def fit_and_predict() -> tuple[Any, np.ndarray, Record]:
        model = told_shape(trial.spec.estimator(data.regression, trial.seed), data.row_shape)
        start = time.thread_time()
        own = isinstance(model, NetworkEstimator)
        model.fit(X_train, y_train, **{"groups": relations} if own else {})
        fitted = time.thread_time()
        answers = model.predict(X_test)
        times = {"train_seconds": fitted - start, "predict_seconds": time.thread_time() - fitted}
        return model, answers, times

    with event.install_recorder("numba:compiler_lock") as loading:
        model, answers, record = fit_and_predict()
    if "times" in trial.extras and loading.buffer:  # that pass also loaded or compiled kernels
        record = fit_and_predict()[2]
    if "memory" in trial.extras:  # in a pass of its own, since tracing is slow
        record["peak_memory_bytes"] = _peak_memory(fit_and_predict)
    record |= {"training_rows": len(train), "test_rows": len(test)}
    record |= _scores(data, test, answers, trial.extras)
    if trial.scoring is not None:
        from sklearn.metrics import get_scorer

        record["score"] = float(get_scorer(trial.scoring)(model, X_test, data.y[test]))
        if not math.isfinite(record["score"]):
            raise CheckFailed(
                "The scorer gave no finite number. Do the test rows have every class?"
            )
    record["model_bytes"] = len(pickle.dumps(model))

    network = getattr(model, "network_", None)
    if network is not None and trial.hardware:
        try:
            record["circuit"] = circuit(model, trial.hardware, X_test, trial.synth)
        except Exception as error:  # the scores still stand
            record["circuit_error"] = failure(error)["error"]
    if network is not None and "pictures" in trial.extras:
        record["pictures"] = mental_pictures(network)
    if "model" in trial.extras:
        if data.layout:
            model.file_layout_ = data.layout
        if data.row_shape:
            model.row_shape_ = data.row_shape
        record["model"] = packed(envelope.wrap(to_stored(model).to_payload()))
    return record


def _peak_memory(work: Any) -> int:
    """The most that numpy, numba and Python held at once, above what they held before."""
    already = tracemalloc.is_tracing()
    tracemalloc.start()
    try:
        tracemalloc.reset_peak()
        before = tracemalloc.get_traced_memory()[0]
        work()
        return tracemalloc.get_traced_memory()[1] - before
    finally:
        if not already:
            tracemalloc.stop()


def _scores(
    data: Dataset, test: np.ndarray, answers: np.ndarray, extras: tuple[str, ...]
) -> Record:
    record: Record
    if data.regression:
        errors = answers.reshape(len(test), -1) - data.y[test].reshape(len(test), -1)
        losses = np.mean(errors**2, axis=1)
        record = {"score": float(np.sqrt(losses.mean()))}
        if not np.isfinite(record["score"]):
            raise CheckFailed("Its errors overflow. Scale the target down.")
    else:
        truth, said = data.labels[test], data.classes.get_indexer(answers)
        losses = truth != said
        record = {"score": float(np.mean(truth == said))}
        if "confusion" in extras:  # (true class, answer, rows), where there are any
            pairs, counts = np.unique(np.column_stack([truth, said]), axis=0, return_counts=True)
            record["confusion"] = np.column_stack([pairs, counts]).tolist()
    if "answers" in extras:
        record["answers"] = (answers if data.regression else said).tolist()
    if "losses" in extras:
        record["losses"] = packed(losses.astype("<f8").tobytes())
    return record
