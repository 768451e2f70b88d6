"""Write labels beside a plot's points, where they hide neither a point nor each other."""

from typing import Any

import numpy as np
from matplotlib.transforms import Bbox

Label = tuple[float, float, str]  # a point, and its text


def place_labels(axes: Any, labels: list[Label], size: tuple[float, float]) -> None:
    """Write each label at the nearest free place round its point, in a panel of `size` points."""
    to_panel = axes.transScale + axes.transLimits
    spots = [to_panel.transform(label[:2]) * size for label in labels]
    taken = [Bbox([spot - 4, spot + 4]) for spot in spots]
    turns = np.exp(2j * np.pi * (np.arange(8) + 3) / 8)
    for (*point, text), spot in zip(labels, spots, strict=True):
        half = np.array([2.3 * len(text) + 1, 4.5])
        moves = [(half + gap) * (t.real, t.imag) * 1.2 for gap in range(4, 60, 9) for t in turns]
        boxes = [Bbox([spot + move - half, spot + move + half]) for move in moves]
        panel = Bbox([(0, 0), size])
        clashes = [
            box.count_overlaps(taken) + (panel.count_contains(box.corners()) < 4) for box in boxes
        ]
        best = clashes.index(min(clashes))
        taken.append(boxes[best])
        line = (
            {"arrowstyle": "-", "linewidth": 0.4, "shrinkA": 0, "shrinkB": 3} if best >= 8 else None
        )
        looks = {
            "ha": "center",
            "va": "center",
            "size": 7.5,
            "in_layout": False,
            "arrowprops": line,
        }
        axes.annotate(text, point, moves[best], textcoords="offset points", **looks)
