"""Train WiSARD and ELM models and compile them to FPGA circuits, checked bit for bit."""

from importlib import import_module
from typing import Any

from hwnn.cache_folders import move_unwritable_caches

__version__ = "0.2.0"

move_unwritable_caches()  # before numba or any tool looks for its own

# Resolved on first use, so that `hwnn build` never pays for scikit-learn.
_HOMES = {
    "Build": "hwnn.api",
    "build": "hwnn.api",
    "compare": "hwnn.study.comparison",
    "explore": "hwnn.study.exploration",
    "component": "hwnn.api",
    "connect": "hwnn.api",
    "from_tables": "hwnn.models.lut_network",
    "load": "hwnn.api",
    "save": "hwnn.api",
    "CheckFailed": "hwnn.errors",
    "DoesNotFit": "hwnn.errors",
    "HwnnError": "hwnn.errors",
    "InputError": "hwnn.errors",
    "TunedWiSARDClassifier": "hwnn.models.wisard.tuned.classifier",
    "TunedWiSARDRegressor": "hwnn.models.wisard.tuned.regressor",
    "WiSARDDetector": "hwnn.models.wisard.detector.estimator",
    "ELMClassifier": "hwnn.models.elm.estimators",
    "ELMRegressor": "hwnn.models.elm.estimators",
    "EvolvedELMClassifier": "hwnn.models.elm.evolved.estimators",
    "EvolvedELMRegressor": "hwnn.models.elm.evolved.estimators",
    "OnlineELMClassifier": "hwnn.models.elm.online.classifier",
    "ScanningWiSARDClassifier": "hwnn.models.wisard.scanning.estimators",
    "ScanningWiSARDRegressor": "hwnn.models.wisard.scanning.estimators",
    "SphereELMClassifier": "hwnn.models.elm.sphere.classifier",
    "VotingELMClassifier": "hwnn.models.elm.voting",
    "WiSARDClassifier": "hwnn.models.wisard.classifier",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'hwnn' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return __all__


def restore(payload: bytes) -> Any:
    """Rebuild an estimator from its payload. Every model file names this: never move it."""
    return import_module("hwnn.models.kinds").from_payload(payload)
