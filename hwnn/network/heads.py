"""Heads: the last step of a network, from its integer levels to its answer."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from hwnn.validation import require


@dataclass(frozen=True)
class Fields:
    """Integers of one width, side by side, the first in the lowest bits."""

    count: int
    width: int
    signed: bool = False

    @property
    def bits(self) -> int:
        return self.count * self.width


@dataclass(frozen=True)
class Head(ABC):
    """Reads a network's `levels`. The lowest class index wins any tie."""

    levels: Fields
    classes: int

    @abstractmethod
    def __post_init__(self) -> None:
        """Refuse levels and classes that do not go together."""

    @property
    @abstractmethod
    def score_fields(self) -> Fields: ...

    @abstractmethod
    def scores(self, levels: np.ndarray) -> np.ndarray:
        """[rows, classes], from levels [rows, levels]."""

    @property
    def output_fields(self) -> Fields:
        return Fields(1, max(1, (self.classes - 1).bit_length()))

    def outputs(self, levels: np.ndarray, scores: np.ndarray) -> np.ndarray:
        """[rows, outputs]: by default the index of the class with the highest score."""
        return scores.argmax(axis=1)[:, None]

    @property
    def voters(self) -> int:
        return 0


class Argmax(Head):
    """The levels are the classes' scores."""

    def __post_init__(self) -> None:
        require(self.classes, "only a head of outputs has no classes")
        require(self.levels.count == self.classes, "argmax needs one node for each class")

    @property
    def score_fields(self) -> Fields:
        return self.levels

    def scores(self, levels: np.ndarray) -> np.ndarray:
        return levels


class Vote(Head):
    """Each run of one level a class votes for its highest, and the scores count the votes."""

    def __post_init__(self) -> None:
        require(self.classes, "only a head of outputs has no classes")
        require(self.levels.count % self.classes == 0, "each voter needs a node a class")

    @property
    def voters(self) -> int:
        return self.levels.count // self.classes

    @property
    def score_fields(self) -> Fields:
        return Fields(self.classes, self.voters.bit_length())

    def scores(self, levels: np.ndarray) -> np.ndarray:
        choices = levels.reshape(len(levels), self.voters, -1).argmax(axis=2)
        votes = np.zeros((len(levels), self.classes), np.int64)
        np.add.at(votes, (np.arange(len(levels))[:, None], choices), 1)
        return votes


class Outputs(Head):
    """The levels are the answer, as in regression. There are no classes and no scores."""

    def __post_init__(self) -> None:
        require(not self.classes, "only a head of outputs has no classes")

    @property
    def score_fields(self) -> Fields:
        return Fields(0, 1)

    def scores(self, levels: np.ndarray) -> np.ndarray:
        return levels[:, :0]

    @property
    def output_fields(self) -> Fields:
        return self.levels

    def outputs(self, levels: np.ndarray, scores: np.ndarray) -> np.ndarray:
        return levels


HEADS: dict[str, type[Head]] = {"outputs": Outputs, "argmax": Argmax, "vote": Vote}


def leads(scores: np.ndarray, labels: Sequence[str]) -> np.ndarray:
    """[rows]: how far the top score is ahead of the best that has another label."""
    kinds = np.unique(np.array(labels, object), return_inverse=True)[1]
    rivals = kinds != kinds[scores.argmax(axis=1), None]
    return scores.max(axis=1) - scores.max(axis=1, where=rivals, initial=scores.min(initial=0))
