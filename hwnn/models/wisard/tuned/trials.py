"""Short descents that leave some rows out, to choose how to train."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from hwnn.kernels.chunks import some_rows
from hwnn.models.calibration import Unseen
from hwnn.models.related.splitter import SCORED_ROWS, Fold
from hwnn.models.wisard.tuned.descent import Descent
from hwnn.models.wisard.tuned.losses import Loss
from hwnn.models.wisard.tuned.styles import Ladder, Style


class Trial(NamedTuple):
    """What one style gave."""

    held_out: float  # the loss on rows that the trial left out
    fitted: float  # and on those that it learnt
    style: Style
    unseen: Unseen


@dataclass(frozen=True)
class Trials:
    """`start` makes a descent in a style, from weights that are 0 on the rows left out."""

    start: Callable[[Style, np.ndarray], Descent]
    loss: Loss
    folds: list[Fold]
    sweeps: int
    after_sweep: Callable[[], None]

    def of(self, style: Style) -> Trial:
        fitted = []

        def answer(fold: Fold) -> np.ndarray:
            descent = self.start(style, fold.training_weights(self.loss.weights))
            descent.run(self.sweeps, self.after_sweep, exact=False)
            if fold is self.folds[-1]:
                seen = fold.train[some_rows(len(fold.train), SCORED_ROWS)]
                fitted.append(self.loss.of_rows(seen).judge(descent.levels(seen)))
            return descent.levels(fold.test)

        unseen = Unseen.of_folds(self.folds, answer)
        return Trial(self.loss.of_rows(unseen.rows).judge(unseen.scores), fitted[0], style, unseen)

    def best(self, ladder: Ladder) -> Trial:
        """Step to looser styles while they gain. If the first does not, try the closer ones."""
        best = first = self.of(ladder.styles[ladder.start])
        for style in reversed(ladder.styles[: ladder.start]):
            if (trial := self.of(style)).held_out > best.held_out:
                break
            best = trial
        closer = map(self.of, ladder.closer if best is first else ())
        return min([best, *closer], key=lambda trial: trial.held_out)
