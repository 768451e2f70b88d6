"""A study as one HTML page."""

import base64
from collections.abc import Mapping
from typing import Any

from hwnn.compiler.page import render
from hwnn.study import figures, tables
from hwnn.study.results import failure_lines

MOST_MISTAKES = 15  # listed in place of a matrix of too many classes


def study_page(study: Mapping[str, Any]) -> str:
    sections = []
    for data in study["datasets"]:
        own = [each for each in study["details"] if each["dataset"] == data["name"]]
        plot = figures.has_costs(study, data) and figures.drawn(
            figures.cost_figure, "svg", study, data
        )
        sections.append(
            {
                "data": data,
                "plot": plot and base64.b64encode(plot).decode(),
                "models": [each | _confusion(each, data) for each in own],
            }
        )
    values = {
        "study": study,
        "sections": sections,
        "tables": tables.study_tables(study),
        "problems": failure_lines(study) + study["warnings"],
        "provenance": tables.provenance(study),
    }
    return render("study.html.jinja", values, "hwnn.study")


def _confusion(detail: Mapping[str, Any], data: Mapping[str, Any]) -> dict[str, Any]:
    if detail["confusion"] and len(data["classes"]) <= figures.MOST_CLASSES:
        return {"matrix": figures.confusion_matrix(detail, data).tolist(), "mistakes": None}
    wrong = [cell for cell in detail["confusion"] or () if cell[0] != cell[1]]
    return {"matrix": None, "mistakes": sorted(wrong, key=lambda cell: -cell[2])[:MOST_MISTAKES]}
