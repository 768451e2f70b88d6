"""How closely training follows the rows. Trials on held-out rows choose among these styles."""

from typing import NamedTuple

from hwnn.models.wisard.tuned.losses import CrossEntropy, Loss, SquaredError


class Style(NamedTuple):
    """A sharper style fits clean rows better, and learns more of the noise in noisy ones."""

    sharpness: float  # a vote's worth, times the root of a sum's number of RAMs
    candidate_share: float  # the share of the candidates that each choice of an input sees
    warped_share: float  # a warped copy's weight beside its original's
    margin: float = 2.0  # logits taken off the true class
    draws: tuple[int, int] = (3000, 24_000)  # rows for a round, in the first sweep and the last


class Ladder(NamedTuple):
    """The styles for one loss."""

    styles: tuple[Style, ...]  # from loose to close
    start: int  # the place of the one that trials begin with
    untried: Style  # for a table that is too small to hold rows out
    taught: Style  # the loosest for a teacher's rows, which have no noise to guard against
    deep: Style  # with hidden LUTs, which learn the given rows by heart unless the margin is wide
    bold: Style  # for images with bold warps, which guard against that

    @property
    def closer(self) -> tuple[Style, ...]:
        return self.styles[self.start + 1 :]


LADDERS: dict[type[Loss], Ladder] = {
    CrossEntropy: Ladder(
        (
            Style(0.7, 0.05, 0.125),
            Style(1.2, 0.05, 0.125),
            Style(1.7, 0.2, 0.06),
            Style(2.5, 0.4, 0.06),
            Style(3.6, 1.0, 0.15, 4, (6000, 24_000)),
            Style(4.2, 1.0, 0.35, 2, (6000, 24_000)),
        ),
        start=3,
        untried=Style(1.2, 0.05, 0.125),
        taught=Style(1.5, 1.0, 1, 1, (2000, 12_000)),
        deep=Style(4.2, 1.0, 1, 5, (6000, 24_000)),
        bold=Style(4.3, 1.0, 1, 2, (4000, 64_000)),
    ),
    SquaredError: Ladder(
        (Style(0.25, 0.1, 0.125), Style(0.45, 0.4, 0.06), Style(0.7, 1.0, 0.35)),
        start=1,
        untried=Style(0.25, 0.1, 0.125),
        taught=Style(0.35, 1.0, 1, draws=(2000, 12_000)),
        deep=Style(0.7, 1.0, 1),
        bold=Style(0.7, 1.0, 1),
    ),
}
