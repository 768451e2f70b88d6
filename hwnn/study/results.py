"""A study's whole result as plain values."""

import difflib
import logging
import platform
import re
from collections import Counter
from collections.abc import Mapping
from typing import Any

from hwnn.compiler.options import Options as Hardware
from hwnn.errors import InputError
from hwnn.models.parameters import check_choice, check_integer
from hwnn.study import tables
from hwnn.study.datasets import Dataset
from hwnn.study.trial import Record, Trial, versions

FORMAT = 1

log = logging.getLogger(__name__)


def metric_name(regression: bool, scoring: Any = None) -> str:
    """What the scores are called. Only of "rmse" is less better."""
    from sklearn.metrics import get_scorer_names

    if scoring is None:
        return "rmse" if regression else "accuracy"
    if callable(scoring):
        return "score"
    if scoring not in (names := get_scorer_names()):
        close = difflib.get_close_matches(str(scoring), names, 3, 0.3) or ["f1_macro"]
        raise InputError(
            f"--scoring {scoring!r} is none of scikit-learn's. Try {', '.join(close)}."
        )
    return str(scoring)


class Study(dict[str, Any]):
    """What results.json holds."""

    def __deepcopy__(self, memo: Any) -> "Study":
        return self  # pandas would copy all of a frame's `attrs` at each step

    @classmethod
    def begin(
        cls, name: str, metric: str, hardware: Hardware, options: Record, published: list[Record]
    ) -> "Study":
        device = hardware.target.board
        return cls(
            format=FORMAT,
            study=name,
            metric=metric,
            options=options | {"board": hardware.board and device.name, "scores": hardware.scores},
            device={name: getattr(device, name) for name in ("title", "part")}
            | {"clock_mhz": hardware.clock_mhz or device.clock_mhz},
            versions=versions() | {"system": platform.platform(terse=True)},
            **{name: [] for name in ("datasets", "results", "pairs", "trials", "failures")},
            published=published,
            warnings=[],
            details=[],
        )

    def add_trial(self, where: Record, trial: Trial, record: Record) -> Record:
        row = where | {"kind": trial.spec.kind, self["metric"]: record.get("score")}
        for name in ("training_rows", "test_rows", "train_seconds", "predict_seconds"):
            row[name] = record.get(name)
        error = record.get("error") or record.get("circuit_error")
        settings = trial.spec.settings
        row |= {"model_seed": settings.get("random_state", trial.seed), "settings": settings}
        self["trials"].append(row := row | {"error": error})
        self.add_failures(where, record)
        return row

    def add_failures(self, where: Record, record: Record) -> None:
        if "error" in record:
            self["failures"].append(where | {"error": record["error"]})
        elif "circuit_error" in record:
            self["failures"].append(where | {"error": f"No circuit: {record['circuit_error']}"})
        for text in record.get("warnings", ()):
            if (said := f"{where['model']} on {where['dataset']}: {text}") not in self["warnings"]:
                self["warnings"].append(said)


def details(data: Dataset, model: str, record: Record, confusion: Any) -> Record:
    """What the page draws for one model."""
    stages = record.get("circuit", {}).get("stages")
    parts = {"confusion": confusion, "stages": stages, "pictures": record.get("pictures")}
    return {"dataset": data.name, "model": model, "stages_source": stages and "formula"} | parts


def check_outputs(seed: Any, figures: Any, out: Any) -> None:
    check_integer("--seed", seed, 0, 2**32 - 1)
    check_choice("--figures", figures, None, "svg", "pdf")
    if figures and out is None:
        raise InputError("Figures are files. Give `out` a folder for them.")


def announce(data: Dataset, split: str) -> None:
    log.info("%s", tables.printable(" ".join([f"{data.name}: {split}.", *data.notes])))


def slug(name: str) -> str:
    """Safe in a file's name on any system, and in a shell."""
    return re.sub(r"[^A-Za-z0-9]+", "-", name).strip("-")[:40].lower() or "data"


def failure_lines(study: Mapping[str, Any]) -> list[str]:
    counts = Counter((each["dataset"], each["model"], each["error"]) for each in study["failures"])
    return [
        f"{count:,} trial{'s' if count > 1 else ''} of {model} on {dataset} failed: {error}"
        for (dataset, model, error), count in counts.most_common()
    ]
