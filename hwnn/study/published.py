"""Other people's results, for a study's plot."""

import os
import re
from typing import Any

import numpy as np
import pandas as pd

from hwnn.data import Options, cells
from hwnn.data.sheet import Sheet, name_key
from hwnn.data.sources import naming, read_sheet
from hwnn.errors import InputError
from hwnn.study.trial import Record

MOST_POINTS = 100


def published_points(source: Any, metric: str, datasets: list[str]) -> list[Record]:
    """From a file, a DataFrame or a list of dicts, with a row for each design."""
    if source is None:
        return []
    from_file = isinstance(source, str | os.PathLike)
    with naming(os.fspath(source) if from_file else "published"):
        if from_file:
            sheet = read_sheet(os.fspath(source), Options(header=True))
        else:
            sheet = Sheet.of_frame(pd.DataFrame(source))
        places = {name_key(name).removesuffix("s"): n for n, name in enumerate(sheet.names or ())}
        score = places.get(name_key(metric).removesuffix("s"), places.get("score"))
        if score is None or "name" not in places or not places.keys() & {"lut", "latencyn"}:
            raise InputError(f"It needs the columns name, {metric}, and lut or latency_ns or both.")
        if sheet.rows > MOST_POINTS:
            raise InputError(f"A plot takes at most {MOST_POINTS} points, not {sheet.rows:,}.")
        points = pd.DataFrame(
            {"name": _texts(sheet, places["name"]), metric: _numbers(sheet, score)}
        )
        for column, key in ("lut", "lut"), ("latency_ns", "latencyn"):
            whole = column == "lut"
            points[column] = _numbers(sheet, places[key], whole) if key in places else np.nan
        if not np.isfinite(points[metric]).all():
            raise InputError(f"Every row needs its {metric}.")
        if metric == "accuracy":  # as a share or in percent
            points[metric] /= np.where(points[metric] > 1, 100, 1)
        known = {name_key(name): name for name in datasets}
        if "dataset" not in places and len(datasets) > 1:
            raise InputError(f"Add a column dataset, to say which of {', '.join(datasets)} it is.")
        named = _texts(sheet, places["dataset"]) if "dataset" in places else datasets * sheet.rows
        points["dataset"] = [known.get(name_key(name)) for name in named]
        if not len(points := points.dropna(subset="dataset")):
            raise InputError(f"None of its rows is for {' or '.join(datasets)}.")
    return points.astype(object).where(points.notna(), None).to_dict("records")


def _texts(sheet: Sheet, place: int) -> list[str]:
    (column,) = sheet.texts([place])
    return [column.cell(row) for row in range(sheet.rows)]


def _numbers(sheet: Sheet, place: int, whole: bool = False) -> list[float]:
    """A comma before three digits groups thousands. So does a point, where numbers are whole."""
    numbers = []
    for text in _texts(sheet, place):
        bare = text.rstrip("% ")
        bare = re.sub(r"\.(?=\d{3}\b)", ",", bare) if whole else bare
        number = cells.number(bare) if "," not in bare[-3:] else cells.number(bare, ",")
        if (number := cells.number(bare, ",") if number is None else number) is None:
            raise InputError(f"The {sheet.title(place)} holds {text!r}, which is not a number.")
        numbers.append(number)
    return numbers
