"""The linear model that every comparison includes. It has no circuit."""

from typing import Any, Self

from sklearn.base import BaseEstimator
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from hwnn.inputs.coder_fit import fit_coder
from hwnn.inputs.columns import Columns
from hwnn.models.elm.normaliser import Normaliser, unrounded_codes
from hwnn.models.parameters import check_positive

LINEAR = "linear"


class Linear(BaseEstimator):
    """Logistic or ridge regression, on standardised numbers and one-hot categories."""

    def __init__(
        self, regression: bool = False, C: float = 1.0, categorical_features: Any = None
    ) -> None:
        self.regression = regression
        self.C = C
        self.categorical_features = categorical_features

    def fit(self, X: Any, y: Any) -> Self:
        check_positive("C", self.C)
        table = Columns.of(X)
        coder = fit_coder(table, input_bits=16, categorical_features=self.categorical_features)
        self.normaliser_ = Normaliser.fit(coder, table, exact=True)
        last = Ridge(1 / self.C) if self.regression else LogisticRegression(C=self.C, max_iter=1000)
        self.steps_ = make_pipeline(StandardScaler(copy=False), last).fit(self._inputs(table), y)
        return self

    def predict(self, X: Any) -> Any:
        return self.steps_.predict(self._inputs(self.normaliser_.coder.select(X)))

    def _inputs(self, table: Columns) -> Any:
        return self.normaliser_.floats(unrounded_codes(self.normaliser_.coder, table))
