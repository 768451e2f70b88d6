"""End a study: report what went wrong, and write its folder."""

import json
import logging
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from hwnn.compiler.folder import replace_files
from hwnn.compiler.page import PAGE
from hwnn.study import tables
from hwnn.study.results import Study, failure_lines
from hwnn.study.trial import plain

MOST_NOTICES = 5

log = logging.getLogger(__name__)


def finish(
    study: Study, out: Any, figures: str | None, models: Mapping[str, bytes] | None = None
) -> pd.DataFrame:
    """Report what went wrong, write the folder, and return the results."""
    study = Study(plain(study))
    problems = failure_lines(study) + study["warnings"]
    for line in problems[:MOST_NOTICES]:
        log.warning("%s", tables.printable(line))
    if problems[MOST_NOTICES:]:
        log.warning("The results list %s more like these.", len(problems) - MOST_NOTICES)
    if out is not None:
        from hwnn.study.figures import figure_files
        from hwnn.study.page import study_page

        files: dict[str, str | bytes] = {
            "results.json": json.dumps(study, ensure_ascii=False) + "\n",
            "results.csv": tables.csv_text(study, "results"),
            "trials.csv": tables.csv_text(study, "trials"),
            "results.md": tables.markdown(study),
            "results.tex": tables.latex(study),
            PAGE: study_page(study),
        }
        drawn = figure_files(study, figures) if figures else {}
        replace_files(Path(out), {**files, **drawn, **(models or {})})
    frame = pd.DataFrame(study["results"])
    frame.attrs["study"] = study
    return frame
