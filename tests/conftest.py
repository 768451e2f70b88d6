"""Property tests draw the same cases on every run, except under `make fuzz`."""

import gc
import os

import pytest
from hypothesis import settings

# Tests run on every core already, and BLAS's idle threads would spin on those same cores.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
os.environ.setdefault("OMP_NUM_THREADS", "1")
gc.set_threshold(200_000)  # as the command line does

settings.register_profile(
    "fresh", max_examples=2000, derandomize=False, deadline=None, print_blob=True
)
settings.register_profile("fixed", max_examples=60, derandomize=True, deadline=None)
settings.load_profile("fixed")


@pytest.fixture(autouse=True, scope="session")
def few_mixtures():
    """Hundreds of small cores are verified here, and each would get half a second of these."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("hwnn.verify.check.MIXTURE_SECONDS", 0.05)
        yield


@pytest.fixture(autouse=True)
def few_c_models(request, monkeypatch):
    """Nor is a C compiler started for each of them, but only in the tests that are marked."""
    if not request.node.get_closest_marker("c_model"):
        monkeypatch.setattr("hwnn.toolchain.c_compiler.find_compiler", lambda: None)
