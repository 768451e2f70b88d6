import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hwnn import ELMClassifier, ELMRegressor, InputError

ACTIVATIONS = {
    ("sign", "auto"): lambda sums: np.where(sums > 0, 1, -1),
    ("relu", "auto"): lambda sums: np.maximum(sums, 0),
    ("relu", 4): lambda sums: sums.clip(0, 15),
}


@settings(max_examples=30)
@given(st.integers(0, 2**32), st.sampled_from(list(ACTIVATIONS)), st.sampled_from([0, -8]))
def test_an_integer_model_agrees_on_every_input(seed, activation, low):
    rng = np.random.default_rng(seed)
    weights, bias = rng.integers(-5, 6, (3, 9)), rng.integers(-20, 20, 9)
    beta, output_bias = rng.integers(-7, 8, (9, 3)), rng.integers(-9, 9, 3)
    every = np.indices((16, 16, 16)).reshape(3, -1).T + low
    outputs = ACTIVATIONS[activation](every @ weights + bias) @ beta + output_bias
    given = {"activation": activation[0], "hidden_bits": activation[1], "output_bias": output_bias}
    arrays = weights, bias, beta, every[::97]
    assert (ELMRegressor.from_weights(*arrays, **given).predict(every) == outputs).all()
    model = ELMClassifier.from_weights(*arrays, **given)
    assert (model.scores(every) == outputs).all()
    assert (model.network_.layers[1].connections.weights == weights).all()


def test_rounding_that_costs_over_a_point_must_be_accepted():
    rng = np.random.default_rng(0)
    arrays = [rng.normal(size=shape) for shape in ((5, 30), 30, (30, 4), (600, 5))]
    assert ELMClassifier.from_weights(*arrays, activation="tanh").quantisation_["agreement"] >= 0.99
    with pytest.raises(InputError, match=r"accept the loss with least_agreement=0\.\d"):
        ELMClassifier.from_weights(*arrays, activation="tanh", weight_bits=2)
    rough = ELMClassifier.from_weights(*arrays, activation="tanh", weight_bits=2, least_agreement=0)
    assert rough.quantisation_["agreement"] < 0.99
