"""The tuned WiSARD classifier."""

from math import prod
from typing import Any, Self

import numpy as np
from rich.console import Console
from rich.progress import Progress

from hwnn.errors import InputError
from hwnn.inputs.columns import Columns
from hwnn.inputs.edges import Guide
from hwnn.models.base import NetworkClassifier
from hwnn.models.kinds import DEFAULT_LUT_BUDGET
from hwnn.models.labels import label_texts
from hwnn.models.parameters import AUTO, check_choice, check_integer, draw_seed
from hwnn.models.wisard.tuned.budget import MAX_BUDGET, MAX_RAMS_PER_CLASS, Budget
from hwnn.network.ram.network import RamNetwork
from hwnn.validation import is_integer


class TunedWiSARDClassifier(NetworkClassifier):
    """A WiSARD whose every RAM is one LUT, with thresholds, mappings and contents all fitted.

    Parameters
    ----------
    lut_budget : int or None, default=None
        The most LUTs that the whole core may take when built without scores, comparators and
        adders included. With neither this nor `rams_per_class`, it is 1,000.
    rams_per_class : int or None, default=None
        Sets the size by RAMs instead, and leaves the comparators unlimited.
    tuple_size : {6, 4}, default=6
        Inputs of the FPGA's LUT: 6 for AMD, 4 for Lattice and Gowin.
    image_shape : (height, width), (height, width, channels) or None, default=None
        Says that each row is an image, so that training adds copies shifted by a pixel.
    augment : bool, default=True
        False trains on an image's own pixels alone, without shifted copies.
    input_bits : int or "auto", default="auto"
        Width of each numeric feature's code, 1 to 16. "auto" is the narrowest that keeps integer
        features exact, and at least 8 if any feature is scaled.
    input_type : str or None, default=None
        Such as "int12" or "uint8": the circuit takes a sensor's own words, with no scaling.
    feature_ranges : (low, high), list of pairs, dict by column or None, default=None
        Fixes features' ranges instead of taking them from the training rows.
    categorical_features : list of column names or positions, or None, default=None
        Columns whose numbers are categories. Columns of text always are.
    random_state : int, RandomState or None, default=None
        The same seed gives the same model, on any number of threads.
    verbose : bool, default=False
        Shows a progress bar, if stderr is a terminal.

    Attributes
    ----------
    classes_ : ndarray
        The labels, in the order of the scores.
    network_ : RamNetwork
        The trained model; `network_.describe()` gives its shape.
    """

    network_: RamNetwork

    def __init__(
        self,
        lut_budget: int | None = None,
        *,
        rams_per_class: int | None = None,
        tuple_size: int = 6,
        image_shape: Any = None,
        augment: bool = True,
        input_bits: int | str = AUTO,
        input_type: str | None = None,
        feature_ranges: Any = None,
        categorical_features: Any = None,
        random_state: Any = None,
        verbose: bool = False,
    ) -> None:
        self.lut_budget = lut_budget
        self.rams_per_class = rams_per_class
        self.tuple_size = tuple_size
        self.image_shape = image_shape
        self.augment = augment
        self.input_bits = input_bits
        self.input_type = input_type
        self.feature_ranges = feature_ranges
        self.categorical_features = categorical_features
        self.random_state = random_state
        self.verbose = verbose

    def fit(self, X: Any, y: Any) -> Self:
        """Train from nothing."""
        from hwnn.models.wisard.tuned.training import train

        table = Columns.of(X)
        self._check_parameters(table.width)
        seed = draw_seed(self.random_state)
        classes, labels = self._label_rows(table, y)
        coder = self._fit_coder(table, Guide(labels) if self.image_shape is None else None)
        if self.image_shape is not None and coder.categories:
            column = table.title(min(coder.categories))
            raise InputError(
                f"With image_shape, pixels must be numbers, but {column} holds categories. "
                "Leave out that column, or image_shape."
            )
        budget, codes = self._budget(len(classes)), coder.encode(table)
        shape = self.image_shape if self.augment else None

        console = Console(stderr=True)
        hidden = not (self.verbose and console.is_terminal)
        with Progress(console=console, transient=True, disable=hidden) as bar:
            task = bar.add_task("Training", total=1)
            network = train(
                coder, codes, labels, label_texts(classes), budget, shape, seed,
                lambda share: bar.update(task, completed=share),
            )  # fmt: skip
        self.classes_, self.network_ = classes, network
        return self

    def _budget(self, classes: int) -> Budget:
        if self.rams_per_class is not None:
            return Budget(None, int(self.rams_per_class), classes, int(self.tuple_size))
        return Budget(
            int(self.lut_budget or DEFAULT_LUT_BUDGET), None, classes, int(self.tuple_size)
        )

    def _check_parameters(self, features: int) -> None:
        self._check_one_width()
        check_integer("lut_budget", self.lut_budget, 1, MAX_BUDGET, None)
        check_integer("rams_per_class", self.rams_per_class, 1, MAX_RAMS_PER_CLASS, None)
        if self.lut_budget is not None and self.rams_per_class is not None:
            raise InputError("lut_budget and rams_per_class both set the size. Give only one.")
        check_choice("tuple_size", self.tuple_size, 6, 4)
        check_choice("augment", self.augment, True, False)
        shape = self.image_shape
        if shape is not None and not (
            (isinstance(shape, list | tuple) or np.ndim(shape) == 1)
            and len(shape) in (2, 3)
            and all(is_integer(side, 1, features) for side in shape)
            and prod(shape) == features
        ):
            raise InputError(
                "image_shape must be (height, width) or (height, width, channels), with a product "
                f"of {features}, the number of features; got {shape!r}."
            )
