"""The models of a study: a name, a kind and settings each."""

import os
from collections.abc import Iterable, Mapping
from pkgutil import resolve_name
from typing import Any, NamedTuple

from hwnn.errors import InputError
from hwnn.inputs.windows import SHAPES
from hwnn.models import kinds
from hwnn.models.parameters import check_integer
from hwnn.study.baseline import LINEAR, Linear, Software
from hwnn.study.datasets import Dataset


class ModelSpec(NamedTuple):
    """One model of a study: the name it is shown under, its kind and its settings."""

    name: str
    kind: str
    settings: dict[str, Any]
    curve: str | None = None  # the model that a sweep made this point from

    def estimator(self, regression: bool, seed: int = 0) -> Any:
        if self.kind == LINEAR:
            return kinds.configured(Linear(regression), LINEAR, self.settings)
        if "." in self.kind:  # the import path of someone else's estimator
            try:
                model = resolve_name(self.kind)(**self.settings)
                seeded = model.get_params().get("random_state", 0) is None
            except (ImportError, AttributeError, TypeError, ValueError) as error:
                raise InputError(f"Cannot make the estimator {self.kind}: {error}.") from None
            return Software(model.set_params(random_state=seed) if seeded else model)
        model = kinds.estimator_class(self.kind, regression)()
        return kinds.configured(model, self.kind, self.settings, random_state=seed)


def all_kinds(
    regression: bool, sets: Iterable[Dataset] = (), settings: Mapping[str, Any] | None = None
) -> list[str]:
    """The kinds that suit these data sets. One that scans needs a shape, theirs or a setting's."""
    told = any(name.endswith(tuple(SHAPES)) for name in settings or ())
    shaped = told or all(data.row_shape for data in sets)
    return [
        name
        for name, kind in kinds.KINDS.items()
        if (kind.regressor or not regression) and (shaped or not kind.scans)
    ]


def model_specs(
    models: Any, settings: Mapping[str, Any] | None, regression: bool, baseline: bool = False
) -> list[ModelSpec]:
    """`models` lists KIND or NAME=KIND, or maps names to kinds or to estimators.

    A setting `MODEL.NAME` is for one model, and a bare `NAME` for each of hwnn's that has it.
    """
    if isinstance(models, Mapping):
        found = [_model_spec(str(name), model) for name, model in models.items()]
    else:
        found = [
            _model_spec(None, model) for model in ([models] if isinstance(models, str) else models)
        ]
    names = [each.name for each in found]
    if not names:
        raise InputError(f"--models names no model. Choose from {', '.join(kinds.KINDS)}.")
    if baseline and not any(LINEAR in (each.name, each.kind) for each in found):
        found.append(ModelSpec(LINEAR, LINEAR, {}))
        names.append(LINEAR)
    if twice := [name for name in names if names.count(name) > 1]:
        raise InputError(
            f"Two models are called {twice[0]!r}. Name each, as in --models small=elm large=elm."
        )
    for spec in found:
        spec.estimator(regression)  # refuses a wrong kind
    # Bare names first, so that a model's own setting wins.
    for key, value in sorted((settings or {}).items(), key=lambda item: "." in item[0]):
        for each in _owners("--set", key, found, regression):
            each.settings[key.rpartition(".")[2]] = value
    for spec in found:
        # A generator's draws would depend on the order of the trials, and None's on chance.
        check_integer("random_state", spec.settings.get("random_state", 0), 0, 2**32 - 1)
        spec.estimator(regression)  # refuses a wrong name before any training
    return found


def swept(
    specs: list[ModelSpec], sweep: Mapping[str, Any] | None, regression: bool
) -> list[ModelSpec]:
    """A model for each value of its swept parameter. `sweep` is keyed as settings are."""
    points: dict[str, list[ModelSpec]] = {}
    for key, values in (sweep or {}).items():
        name = key.rpartition(".")[2]
        listed = isinstance(values, Iterable) and not isinstance(values, str)
        values = list(values) if listed else []
        if not values or len(set(map(str, values))) < len(values):
            raise InputError(f"--sweep {key} needs a list of values, with none given twice.")
        for spec in _owners("--sweep", key, specs, regression):
            if spec.name in points:
                raise InputError(f"Two sweeps vary {spec.name}, and a curve follows only one.")
            points[spec.name] = [
                ModelSpec(
                    f"{spec.name} {name}={value}",
                    spec.kind,
                    spec.settings | {name: value},
                    spec.name,
                )
                for value in values
            ]
            points[spec.name][0].estimator(regression)  # refuses a wrong name before any training
    return [point for spec in specs for point in points.get(spec.name, [spec])]


def for_board(specs: list[ModelSpec], board: Any) -> list[ModelSpec]:
    """A model with a LUT budget is trained for the board that it is priced on."""
    if not isinstance(board, str | os.PathLike):
        return specs
    return [
        spec._replace(settings={"board": os.fspath(board)} | spec.settings)
        if spec.kind in kinds.KINDS | kinds.DETECTORS and spec.settings.get("lut_budget")
        else spec
        for spec in specs
    ]


def _owners(option: str, key: str, specs: list[ModelSpec], regression: bool) -> list[ModelSpec]:
    """The one model that `MODEL.NAME` names, or each of hwnn's that has a bare `NAME`."""
    (owner, _, name), names = key.rpartition("."), [each.name for each in specs]
    if owner and owner not in names:
        raise InputError(f"{option} {key} names no model of this study: {', '.join(names)}.")
    if owner:
        return [specs[names.index(owner)]]
    own = (each for each in specs if each.kind in kinds.ALL_KINDS)
    having = [each for each in own if name in each.estimator(regression).get_params(deep=False)]
    if not having:
        raise InputError(
            f"None of {', '.join(names)} has a parameter {name!r}. "
            "`hwnn train KIND --help` lists each kind's."
        )
    return having


def _model_spec(name: str | None, model: Any) -> ModelSpec:
    if isinstance(model, str):
        given, _, kind = model.strip().rpartition("=")
        return ModelSpec(name or given or kind.rpartition(".")[2], kind, {})
    if kinds.stored_kind(model) is None and hasattr(model, "get_params"):
        path, settings = f"{type(model).__module__}.{type(model).__name__}", model.get_params(False)
        if settings.get("random_state", 0) is None:
            del settings["random_state"]
        return ModelSpec(name or type(model).__name__, path, settings)
    stored = kinds.to_stored(model)
    kind, usual = stored.kind.removesuffix(kinds.REGRESSOR), type(model)().get_params(deep=False)
    changed = {
        key: value for key, value in stored.params.items() if repr(value) != repr(usual[key])
    }
    return ModelSpec(name or kind, kind, changed)
