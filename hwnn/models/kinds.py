"""The kinds of model, by the names that the command line and model files use."""

import difflib
import os
from importlib import import_module
from typing import Any, NamedTuple

from hwnn.errors import InputError
from hwnn.network.base import Network
from hwnn.store.model_file import StoredModel, read_model

DEFAULT_LUT_BUDGET = 1000
SIGNAL_STEP_CYCLES = 1000  # that a core has for each step of a signal, unless its user says
REGRESSOR = "-regressor"  # ends the stored kind of a regressor


class Kind(NamedTuple):
    """Dotted paths, imported on use, so that listing the kinds does not load scikit-learn."""

    classifier: str
    regressor: str | None = None
    scans: bool = False  # whether it suits only rows that are windows or images


KINDS = {
    "wisard": Kind("hwnn.models.wisard.classifier.WiSARDClassifier"),
    "tuned-wisard": Kind(
        "hwnn.models.wisard.tuned.classifier.TunedWiSARDClassifier",
        "hwnn.models.wisard.tuned.regressor.TunedWiSARDRegressor",
    ),
    "scanning-wisard": Kind(
        "hwnn.models.wisard.scanning.estimators.ScanningWiSARDClassifier",
        "hwnn.models.wisard.scanning.estimators.ScanningWiSARDRegressor",
        scans=True,
    ),
    "elm": Kind(
        "hwnn.models.elm.estimators.ELMClassifier", "hwnn.models.elm.estimators.ELMRegressor"
    ),
    "online-elm": Kind("hwnn.models.elm.online.classifier.OnlineELMClassifier"),
    "evolved-elm": Kind(
        "hwnn.models.elm.evolved.estimators.EvolvedELMClassifier",
        "hwnn.models.elm.evolved.estimators.EvolvedELMRegressor",
    ),
    "voting-elm": Kind("hwnn.models.elm.voting.VotingELMClassifier"),
    "sphere-elm": Kind("hwnn.models.elm.sphere.classifier.SphereELMClassifier"),
}
# These learn from normal rows alone, so a study holds either these or the others.
DETECTORS = {"wisard-detector": Kind("hwnn.models.wisard.detector.estimator.WiSARDDetector")}
# These are made from arrays, and not trained.
IMPORTED = {"lut-network": Kind("hwnn.models.lut_network.LUTNetworkClassifier")}
ALL_KINDS = KINDS | DETECTORS | IMPORTED


def estimator_path(kind: str, regression: bool = False) -> str:
    if kind not in ALL_KINDS:
        raise InputError(f"There is no model kind {kind!r}. This hwnn has {', '.join(ALL_KINDS)}.")
    path = ALL_KINDS[kind].regressor if regression else ALL_KINDS[kind].classifier
    if path is None:
        able = ", ".join(name for name, other in KINDS.items() if other.regressor)
        raise InputError(
            f"{kind} only classifies." + (f" For regression use {able}." if able else "")
        )
    return path


def estimator_class(kind: str, regression: bool = False) -> Any:
    module, _, name = estimator_path(kind, regression).rpartition(".")
    return getattr(import_module(module), name)


def configured(model: Any, kind: str, parameters: dict[str, Any], **defaults: Any) -> Any:
    """Set `parameters`, refusing a wrong name, and those of `defaults` that the model has."""
    known = model.get_params(deep=False)
    for name in parameters:
        if name not in known:
            close = difflib.get_close_matches(name.replace("-", "_"), known, n=1)
            raise InputError(
                f"{kind} has no parameter {name!r}. "
                + (f"Did you mean {close[0]}? " if close else "")
                + f"It has {', '.join(known)}."
            )
    return model.set_params(**{k: v for k, v in defaults.items() if k in known} | parameters)


def told_shape(model: Any, row_shape: tuple[int, ...] | None) -> Any:
    """Tell a model that its flat rows are windows, or one that scans that they are images.

    A shape that its user gave stands.
    """
    given = model.get_params(deep=False) if hasattr(model, "get_params") else {}
    if row_shape and given.get("signal_shape", ()) is None and given.get("image_shape") is None:
        if len(row_shape) == 2:
            model.set_params(signal_shape=row_shape)
        elif "table_budget" in given:
            model.set_params(image_shape=row_shape)
    return model


def stored_kind(estimator: Any) -> str | None:
    """The name that files keep for this estimator's class; None for any class but hwnn's own."""
    path = f"{type(estimator).__module__}.{type(estimator).__qualname__}"
    for name, kind in ALL_KINDS.items():
        if path in kind:
            return name if path == kind.classifier else name + REGRESSOR
    return None


def to_stored(estimator: Any) -> StoredModel:
    """A fitted search, such as scikit-learn's GridSearchCV, stands for its best estimator."""
    estimator = getattr(estimator, "best_estimator_", estimator)
    kind = stored_kind(estimator)
    if kind is None:
        advice = " Pass its last step, pipeline[-1], and transform rows before they reach it."
        raise InputError(
            f"A {type(estimator).__name__} is not one of hwnn's models."
            + advice * hasattr(estimator, "steps")
        )
    getattr(estimator, "network_", None)  # an online model catches up with its rows when asked
    fitted = {
        name: value
        for name, value in vars(estimator).items()
        if name.endswith("_") and not name.startswith("_")
    }
    return StoredModel(kind, estimator.get_params(deep=False), fitted)


def with_network(model: Any) -> StoredModel:
    """A model that has a network, from an estimator, a file or the network itself."""
    if isinstance(model, Network):
        return StoredModel("network", {}, {"network_": model})
    stored = read_model(model) if isinstance(model, str | os.PathLike) else to_stored(model)
    if not stored.fitted:
        raise InputError("The model has not been trained. Call its fit method before building it.")
    if stored.network is None:
        raise InputError(
            "A floating-point model has no circuit. Train it again with precision=fixed, "
            "the default, to get its fixed-point form."
        )
    return stored


def lut_budget(stored: StoredModel) -> tuple[int, int | None] | None:
    """The LUTs that a model was trained to fit, and the inputs of each unless it had a board."""
    params = stored.params
    luts = stored.fitted.get("lut_budget_", params.get("lut_budget"))
    if luts is None and params.get("rams_per_class", 0) is None:
        luts = DEFAULT_LUT_BUDGET
    if not luts:
        return None
    size = None if params.get("board") else int(params.get("lut_size", params.get("tuple_size", 6)))
    return int(luts), size


def answer_labels(stored: StoredModel) -> Any:
    """The label of each index that the circuit answers, in the user's type; None if unknown."""
    labels, owners = stored.fitted.get("classes_"), stored.fitted.get("cluster_classes_")
    try:
        return labels if labels is None or owners is None else labels[owners]
    except (IndexError, TypeError):
        raise InputError("The model's clusters do not match its labels. Train it again.") from None


def from_stored(stored: StoredModel) -> Any:
    regression = stored.kind.endswith(REGRESSOR)
    estimator = estimator_class(stored.kind.removesuffix(REGRESSOR), regression)()
    unknown = sorted(stored.params.keys() - estimator.get_params(deep=False).keys())
    if unknown:
        raise InputError(f"The model has parameters that this hwnn lacks: {unknown}. Upgrade hwnn.")
    vars(estimator).update(stored.params | stored.fitted)
    shape = getattr(answer_labels(stored), "shape", (0,))
    if stored.network is not None and shape != (len(stored.network.classes),):
        raise InputError("The model's labels do not match its network. Train it again.")
    return estimator


def from_payload(payload: bytes) -> Any:
    try:
        return from_stored(StoredModel.from_payload(payload))
    except InputError as error:
        raise InputError(f"Cannot load the pickled model. {error}") from None
