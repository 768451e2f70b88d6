import numpy as np
import pytest

import hwnn


@pytest.fixture(scope="session")
def readings():
    """Signed 12-bit words of three sensors, and the state that they show."""
    X = np.random.default_rng(0).integers(-2048, 2048, (400, 3))
    return X, np.array(["idle", "pumping", "blocked"])[(X[:, 0] > -300) * (1 + (X[:, 1] < X[:, 2]))]


@pytest.fixture(scope="session")
def models(readings):
    """One for each architecture, and a regressor, with the options that build each."""
    (X, y), shared = readings, {"input_type": "int12", "random_state": 0}
    return {
        "logic": (hwnn.TunedWiSARDClassifier(120, **shared).fit(X, y), {}),
        "memory": (hwnn.WiSARDClassifier(10, 10, **shared).fit(X, y), {"arch": "memory"}),
        "mac": (hwnn.ELMClassifier(8, **shared).fit(X, y), {"arch": "mac", "interval": 12}),
        "regressor": (
            hwnn.ELMRegressor(6, **shared).fit(X, X[:, 0] / 7),
            {"arch": "mac", "interval": 12},
        ),
    }
