"""Software models to stand beside hwnn's, such as the linear one that every comparison includes."""

from typing import Any, Self

from sklearn.base import BaseEstimator, clone
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import get_tags
from sklearn.utils.metaestimators import available_if

from hwnn.inputs.coder_fit import fit_coder
from hwnn.inputs.columns import Columns
from hwnn.models.elm.normaliser import Normaliser, unrounded_codes
from hwnn.models.parameters import check_positive

LINEAR = "linear"


class Software(BaseEstimator):
    """Any scikit-learn estimator, on standardised numbers and one-hot categories."""

    def __init__(self, estimator: Any, categorical_features: Any = None) -> None:
        self.estimator = estimator
        self.categorical_features = categorical_features

    def fit(self, X: Any, y: Any) -> Self:
        table = Columns.of(X)
        coder = fit_coder(table, input_bits=16, categorical_features=self.categorical_features)
        self.normaliser_ = Normaliser.fit(coder, table, exact=True)
        steps = make_pipeline(StandardScaler(copy=False), self._last_step())
        self.steps_ = steps.fit(self._inputs(table), y)
        return self

    def _last_step(self) -> Any:
        return clone(self.estimator)

    def predict(self, X: Any) -> Any:
        return self.steps_.predict(self._inputs(self.normaliser_.coder.select(X)))

    def predict_proba(self, X: Any) -> Any:
        return self.steps_.predict_proba(self._inputs(self.normaliser_.coder.select(X)))

    @available_if(lambda self: hasattr(self._last_step(), "decision_function"))
    def decision_function(self, X: Any) -> Any:
        return self.steps_.decision_function(self._inputs(self.normaliser_.coder.select(X)))

    @property
    def classes_(self) -> Any:
        return self.steps_.classes_

    def __sklearn_tags__(self) -> Any:
        return get_tags(self._last_step())

    def _inputs(self, table: Columns) -> Any:
        return self.normaliser_.floats(unrounded_codes(self.normaliser_.coder, table))


class Linear(Software):
    """Logistic or ridge regression."""

    def __init__(
        self, regression: bool = False, C: float = 1.0, categorical_features: Any = None
    ) -> None:
        self.regression = regression
        self.C = C
        self.categorical_features = categorical_features

    def _last_step(self) -> Any:
        check_positive("C", self.C)
        return Ridge(1 / self.C) if self.regression else LogisticRegression(C=self.C, max_iter=1000)
