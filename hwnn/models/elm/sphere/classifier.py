"""The sphere-cover ELM estimator."""

from dataclasses import KW_ONLY, dataclass, replace
from typing import Any

import numpy as np

from hwnn.errors import InputError
from hwnn.kernels.chunks import some_rows
from hwnn.layers.neurons.connections import METRICS
from hwnn.limits import check_limit
from hwnn.models.elm.base import MAX_HIDDEN, LayeredClassifier, check_size
from hwnn.models.elm.quantiser import Rounded, round_plainly
from hwnn.models.elm.random_nodes import Nodes
from hwnn.models.elm.ridge import JUDGED_ROWS
from hwnn.models.elm.sphere.nodes import SphereLayer, scaled_inputs
from hwnn.models.elm.sphere.spheres import SELECTIONS, Metric, balanced_draw, choose_spheres
from hwnn.models.elm.tasks import Classes
from hwnn.models.elm.training import train_fixed
from hwnn.models.parameters import (
    AUTO,
    check_choice,
    check_integer,
    check_positive,
    draw_seed,
    is_auto,
)
from hwnn.models.training_rows import TrainingRows

RADIUS_SCALES = (2.0, 4.0, 8.0, 16.0)  # a row judges its own sphere, which would flatter 1
USUAL_BITS = 8  # where there is no leave-one-out error to choose a width by
JUDGING_BITS = 12  # of the inputs on which spheres are chosen
MAX_DISTANCES = 1 << 26
PROGRAMS = ("lp", "integer", "random_lp")
WIDTHS = ("input_bits", "hidden_bits", "beta_bits")


@dataclass(eq=False, repr=False)
class SphereELMClassifier(LayeredClassifier):
    """An ELM whose neurons are spheres around training rows, which the model holds.

    Parameters
    ----------
    selection : {"lp", "integer", "random_lp", "random", "all"}, default="lp"
        "lp" (LPMSSC) and "integer" cover the rows with few spheres, each reaching the nearest row
        of another class. "random_lp" (DDELM) gives the linear program random radii. "random"
        (ELM-RBF) takes `n_hidden` random spheres, and "all" (kernel ELM) every candidate.
    metric : {"l2", "l1", "linf", "kernel"}, default="l2"
        "kernel" is the distance in a Gaussian kernel's feature space.
    n_hidden : int, default=64
        The number of spheres with selection="random". Otherwise the data decides.
    penalty : float, default=0.3
        What an uncovered row costs the program, in spheres. More gives more spheres.
    radius_scale : float or "auto", default="auto"
        A neuron gives exp(-(distance / (radius_scale × radius))²). "auto" takes 2, 4, 8 or 16 by
        leave-one-out error.
    readout : {"ridge", "program"}, default="ridge"
        Solve for β by ridge regression, or keep the program's own weights. With those, "auto" is
        a radius_scale of 1 and widths of 8.
    gamma : float or "auto", default="auto"
        The kernel is exp(-gamma ‖x - c‖²) on inputs from -1 to 1. "auto" is one over the rows'
        mean squared distance.
    max_candidates : int, default=1000
        Spheres are drawn around at most this many rows, up to 16,384.
    max_rows : int, default=1000
        The program covers a draw of this many rows, or of max_candidates if that is more.
        β is solved on all.
    C : float, "auto" or None, default="auto"
        The inverse of the ridge penalty, as for ELMClassifier.
    input_bits, hidden_bits, beta_bits : int or "auto", default="auto"
        Widths, as for ELMClassifier.
    Shared: class_weight, decline, input_type, feature_ranges, categorical_features
    random_state : int, RandomState or None, default=None
        Seeds the draws of rows and radii.

    Attributes
    ----------
    network_ : Network
        The trained model, in fixed point.
    centres_ : ndarray
        The spheres' centres, as numbers of training rows.
    radii_ : ndarray
        Their radii on inputs from -1 to 1, before `radius_scale_`.
    radius_scale_, C_, widths_
        The values used.
    """

    selection: str = "lp"
    metric: str = "l2"
    _: KW_ONLY
    n_hidden: int = 64
    penalty: float = 0.3
    radius_scale: float | str = AUTO
    readout: str = "ridge"
    gamma: float | str = AUTO
    max_candidates: int = 1000
    max_rows: int = 1000
    C: float | str | None = AUTO

    def _train(self, examples: TrainingRows) -> dict[str, Any]:
        """Choose the spheres, then their output weights."""
        table = examples.table
        self._check_parameters()
        if self.readout == "program" and examples.weights is not None:
            raise InputError("The program counts all rows alike. Weigh them with readout='ridge'.")
        rng = np.random.default_rng(draw_seed(self.random_state))
        task = self._task(examples)
        normaliser = self._normaliser(table, task)
        assert isinstance(task, Classes)
        wanted = self.n_hidden if self.selection == "random" else self.max_candidates
        count = min(len(table), int(wanted))
        rows = balanced_draw(task.labels, max(count, int(self.max_rows)), rng)
        check_size(normaliser, len(rows))
        check_limit(
            "distances", len(rows) * count, MAX_DISTANCES, "Lower max_candidates or max_rows."
        )

        codes = normaliser.coder.encode(table.rows(rows))
        bits = JUDGING_BITS if is_auto(self.input_bits) else int(self.input_bits)
        stage, unit = scaled_inputs(normaliser, bits)
        inputs = stage.apply(codes).astype(np.float64)
        gamma = 1 / (2 * unit**2 * inputs.var(axis=0).sum() or 1)
        metric = Metric(self.metric, float(gamma if is_auto(self.gamma) else self.gamma))
        distances = metric.distances(inputs, inputs[:count], unit)
        centres, radii, votes = choose_spheres(
            self.selection, distances, task.labels[rows], task.targets(rows), self.penalty, rng
        )
        nodes = Nodes(np.zeros((0, len(radii))), radii)
        hidden = SphereLayer(table, normaliser, nodes, "bell", codes, codes[centres], radii, metric)
        fitted = {"centres_": rows[centres], "radii_": radii}
        if self.readout == "ridge":
            return fitted | self._by_ridge(hidden, task)
        assert votes is not None
        return fitted | self._by_program(hidden, task, votes)

    def _by_ridge(self, hidden: SphereLayer, task: Classes) -> dict[str, Any]:
        given = {name: getattr(self, name) for name in WIDTHS} | {"weight_bits": 1}
        widest = {name: ladder[-1] for name, ladder in hidden.ladders(given).items()}
        rows = some_rows(task.rows, max(JUDGED_ROWS, 2 * len(hidden.radii)))

        def loss(scale: float) -> float:
            trial = replace(hidden, radii=hidden.radii * scale)
            outputs = trial.solve(task, self.C, widest, JUDGED_ROWS, rows)[2]
            assert outputs.sample is not None
            judged = rows[outputs.sample.rows]
            return float(task.losses(outputs.held_out, judged, outputs.held_out).mean())

        scale = float(
            min(RADIUS_SCALES, key=loss) if is_auto(self.radius_scale) else self.radius_scale
        )
        fitted = train_fixed(replace(hidden, radii=hidden.radii * scale), task, self.C, given)
        del fitted["widths_"]["weight_bits"]
        return fitted | {"radius_scale_": scale}

    def _by_program(self, hidden: SphereLayer, task: Classes, votes: np.ndarray) -> dict[str, Any]:
        """The largest Σⱼ yⱼ zⱼ K(x, cⱼ) wins; of two classes, its sign decides."""
        given = {name: getattr(self, name) for name in WIDTHS}
        widths = {name: USUAL_BITS if is_auto(bits) else int(bits) for name, bits in given.items()}
        scale = 1.0 if is_auto(self.radius_scale) else float(self.radius_scale)
        hidden = replace(hidden, radii=hidden.radii * scale)
        stage, layers, _ = hidden.layers(widths)
        integers, step = round_plainly(votes, widths["beta_bits"])
        beta = Rounded(integers, np.full(votes.shape[1], step / ((1 << widths["hidden_bits"]) - 1)))
        undecided = np.full(votes.shape[1], 0.5 if len(task.classes) == 2 else 0)
        network = task.network(hidden.normaliser.coder, stage, layers, beta, undecided)
        return {"network_": network, "C_": None, "widths_": widths, "radius_scale_": scale}

    def _check_parameters(self) -> None:
        self._check_shared()
        check_choice("selection", self.selection, *SELECTIONS)
        check_choice("metric", self.metric, *METRICS, "kernel")
        check_choice("readout", self.readout, "ridge", "program")
        check_integer("n_hidden", self.n_hidden, 1, MAX_HIDDEN)
        check_integer("max_candidates", self.max_candidates, 1, MAX_HIDDEN)
        check_integer("max_rows", self.max_rows, 1, 1 << 20)
        check_positive("penalty", self.penalty)
        for name in ("radius_scale", "gamma"):
            check_positive(name, getattr(self, name), AUTO)
        for name in ("penalty", "radius_scale", "gamma"):
            if not is_auto(value := getattr(self, name)) and not 1e-6 <= value <= 1e6:
                raise InputError(f"{name} must be from 1e-6 to 1e6, got {value!r}.")
        if self.readout == "program" and self.selection not in PROGRAMS:
            raise InputError(
                f"selection={self.selection!r} solves no program, so it needs readout='ridge'."
            )
