"""What the tuned WiSARD's classifier and regressor share."""

from dataclasses import KW_ONLY, dataclass, field
from typing import TYPE_CHECKING, Any

from hwnn.errors import InputError
from hwnn.inputs.edges import Guide
from hwnn.inputs.windows import checked_shape
from hwnn.models import framing
from hwnn.models.budget import MAX_BUDGET, LutBudget
from hwnn.models.kinds import DEFAULT_LUT_BUDGET
from hwnn.models.parameters import check_choice, check_integer, draw_seed
from hwnn.models.progress import progress_bar
from hwnn.models.training_rows import TrainingRows
from hwnn.models.wisard.tuned.sizing import MAX_RAMS_PER_CLASS, Sizing
from hwnn.network.base import Network

if TYPE_CHECKING:
    from hwnn.models.wisard.tuned.losses import Loss
    from hwnn.models.wisard.tuned.refit import Refitted
    from hwnn.models.wisard.tuned.training import Trained

PARAMETERS = """
    Parameters
    ----------
    lut_budget : int or None, default=None
        The most LUTs that the whole core may take when built without scores, comparators and
        adders included. With neither this nor `rams_per_class`, it is 1,000.
    rams_per_class : int or None, default=None
        Sets the size by the RAMs of each class or output instead,
        and leaves the comparators unlimited.
    tuple_size : {6, 4}, default=6
        Inputs of the FPGA's LUT: 6 for AMD, 4 for Lattice and Gowin.
    Shared: board
    image_shape : (height, width), (height, width, channels) or None, default=None
        Says that each row is an image, so that training adds slightly warped copies.
    augment : bool, default=True
        False trains on the given rows alone, with no warped images and no rows from a teacher.
    Shared: signal_shape, bands, class_weight, decline
    Shared: input_bits, input_type, feature_ranges, categorical_features
    random_state : int, RandomState or None, default=None
        The same seed gives the same model, on any number of threads.
    Shared: verbose

    Attributes
    ----------
    network_ : Network
        The trained model; `network_.describe()` gives its shape.
"""


@dataclass(eq=False, repr=False)
class TunedEstimator(framing.FramedEstimator):
    """The parameters of a tuned WiSARD, and its training on any loss."""

    network_: Network = field(init=False)

    lut_budget: int | None = None
    _: KW_ONLY
    rams_per_class: int | None = None
    tuple_size: int = 6
    board: str | None = None
    image_shape: Any = None
    augment: bool = True
    verbose: bool = False

    def _descend(self, rows: TrainingRows, guide: Guide, loss: "Loss", sums: int) -> "Trained":
        """Train RAMs that vote into so many sums."""
        from hwnn.models.wisard.tuned.training import Examples, train

        table = rows.table
        self._check_parameters(table.width)
        seed = draw_seed(self.random_state)
        coder = self._fit_coder(table, guide if self.image_shape is None else None)
        if self.image_shape is not None and coder.categories:
            column = table.title(min(coder.categories))
            raise InputError(
                f"With image_shape, pixels must be numbers, but {column} holds categories. "
                "Leave out that column, or image_shape."
            )
        rams = self.rams_per_class and int(self.rams_per_class)
        luts = None if rams else int(self.lut_budget or DEFAULT_LUT_BUDGET)
        budget = LutBudget.of(self, luts, self.tuple_size)
        sizing = Sizing(budget, rams, sums, argmax=guide.targets is None)
        examples = Examples(coder, coder.encode(table), loss, guide.groups, rows.splitter)
        with progress_bar(self.verbose) as report:
            return train(examples, sizing, self.image_shape, bool(self.augment), seed, report)

    def _relearn(self, rows: TrainingRows, loss: "Loss") -> "Refitted":
        """Train the entries of the fitted network's RAMs again."""
        from hwnn.models.wisard.tuned.refit import refitted

        codes, seed = self._coder.encode(rows.table), draw_seed(self.random_state)
        return refitted(self.network_, codes, loss, rows.splitter, seed)

    def _check_parameters(self, features: int) -> None:
        self._check_one_width()
        check_integer("lut_budget", self.lut_budget, 1, MAX_BUDGET, None)
        check_integer("rams_per_class", self.rams_per_class, 1, MAX_RAMS_PER_CLASS, None)
        if self.lut_budget is not None and self.rams_per_class is not None:
            raise InputError("lut_budget and rams_per_class both set the size. Give only one.")
        check_choice("tuple_size", self.tuple_size, 6, 4)
        check_choice("augment", self.augment, True, False)
        if self.image_shape is not None:
            checked_shape("image_shape", self.image_shape, features)
