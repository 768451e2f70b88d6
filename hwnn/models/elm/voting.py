"""V-ELM: independent ELMs, and a majority vote among them."""

from dataclasses import KW_ONLY, dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from hwnn.kernels.chunks import sample_rows, some_rows
from hwnn.layers.neurons.connections import Dense
from hwnn.layers.neurons.layer import Neurons
from hwnn.limits import MAX_NODES, check_limit
from hwnn.models.calibration import UNSEEN, Unseen
from hwnn.models.elm.base import MAX_HIDDEN, WIDTH_LIMITS, LayeredClassifier, check_size
from hwnn.models.elm.curves import CURVES
from hwnn.models.elm.random_nodes import Nodes, dense_nodes
from hwnn.models.elm.ridge import JUDGED_ROWS, Index, solve
from hwnn.models.elm.tasks import Classes, Task
from hwnn.models.elm.training import HiddenLayer, activations, choose_widths
from hwnn.models.labels import label_texts
from hwnn.models.parameters import AUTO, check_integer, draw_seed, is_auto
from hwnn.models.training_rows import TrainingRows
from hwnn.network.base import Network

MAX_VOTERS = 255
MAX_DRAWS = 1000


@dataclass(eq=False, repr=False)
class VotingELMClassifier(LayeredClassifier):
    """A majority vote of independent ELMs. The scores count votes; the first class wins a tie.

    Parameters
    ----------
    n_voters : int, default=7
        How many ELMs vote, 1 to 255.
    n_hidden : int, default=64
        Hidden neurons of each, and at most 65,536 in all.
    activation : {"sigmoid", "tanh", "relu", "softplus", "sine", "sign"}, default="sigmoid"
    draws : int, default=1
        Each voter is the best of this many random draws, by leave-one-out error and then by the
        smaller ‖β‖. More than one makes it EN-ELM.
    C : float, "auto" or None, default="auto"
        The inverse of the ridge penalty. With "auto" each voter takes the power of two with the
        least leave-one-out error. None is the pseudo-inverse.
    Shared: class_weight
    input_bits, weight_bits, hidden_bits, beta_bits : int or "auto", default="auto"
        Widths, as for ELMClassifier. "auto" is chosen on the first voter, for all.
    Shared: decline, input_type, feature_ranges, categorical_features
    random_state : int, RandomState or None, default=None
        Seeds the hidden layers.

    Attributes
    ----------
    network_ : Network
        All the voters, side by side under a vote head.
    widths_ : dict
        The four widths used.
    """

    n_voters: int = 7
    n_hidden: int = 64
    activation: str = "sigmoid"
    _: KW_ONLY
    draws: int = 1
    C: float | str | None = AUTO
    weight_bits: int | str = AUTO

    def _train(self, examples: TrainingRows) -> dict[str, Any]:
        """Draw each voter's hidden layer and solve for its output weights."""
        table = examples.table
        self._check_shared()
        check_integer("n_voters", self.n_voters, 1, MAX_VOTERS)
        check_integer("n_hidden", self.n_hidden, 1, MAX_HIDDEN)
        check_integer("draws", self.draws, 1, MAX_DRAWS)
        voters, each = int(self.n_voters), int(self.n_hidden)
        check_limit("neurons in all", voters * each, MAX_NODES, "Use fewer or smaller voters.")
        rng = np.random.default_rng(draw_seed(self.random_state))
        task = self._task(examples)
        assert isinstance(task, Classes)
        normaliser = self._normaliser(table, task)
        check_size(normaliser, voters * each)
        scores = voters * len(task.classes)
        check_limit("voters' scores", scores, MAX_NODES, "Use fewer voters.")

        codes = normaliser.coder.encode(table.rows(sample_rows(len(table), len(normaliser))))
        sample = normaliser.floats(codes, clip=True)
        activation = "sigmoid" if is_auto(self.activation) else str(self.activation)
        nodes = dense_nodes(voters * each, sample, rng)
        if self.draws > 1:
            rows = some_rows(len(table), JUDGED_ROWS)
            inputs = normaliser.floats(normaliser.coder.encode(table.rows(rows)), clip=True)
            for run in np.split(np.arange(voters * each), voters):
                draws = (dense_nodes(each, sample, rng) for _ in range(self.draws))
                best = min(draws, key=partial(self._merit, inputs, activation, task, rows))
                nodes.weights[:, run], nodes.bias[run] = best.weights, best.bias
        hidden = HiddenLayer(table, normaliser, nodes, activation, codes)
        first = replace(hidden, nodes=Nodes(nodes.weights[:, :each], nodes.bias[:each]))
        given = {name: getattr(self, name) for name in WIDTH_LIMITS}
        widths = choose_widths(first, task, self.C, given)
        return self._voters(hidden, task, widths)

    def _merit(
        self, inputs: np.ndarray, activation: str, task: Task, rows: np.ndarray, nodes: Nodes
    ) -> tuple[float, float]:
        """A draw's leave-one-out error, and the size of its β."""
        hidden = CURVES[activation].function(inputs @ nodes.weights + nodes.bias)

        def hidden_of(some: Any) -> np.ndarray:
            return hidden[np.searchsorted(rows, some)]

        problem = task.problem(len(nodes.bias), hidden_of, 1, rows)
        solution = solve(problem, self.C, JUDGED_ROWS)
        assert solution.sample is not None
        judged = rows[solution.sample.rows]
        error = task.losses(solution.held_out, judged, solution.held_out).mean()
        return round(float(error), 4), float(np.linalg.norm(solution.beta))

    def _voters(self, hidden: HiddenLayer, task: Classes, widths: dict[str, int]) -> dict[str, Any]:
        """The voters share an input stage and an activation table. Each has its own scale of β."""
        stage, (layer, unit, _) = hidden.fixed(**widths)
        assert isinstance(layer.connections, Dense)
        coder, bits, voters = hidden.normaliser.coder, self.beta_bits, []
        votes: Any = 0
        for run in np.split(np.arange(layer.nodes), self.n_voters):
            own = replace(
                layer,
                connections=Dense(layer.connections.weights[:, run]),
                bias=layer.bias[run],
                multiplier=None if layer.multiplier is None else layer.multiplier[run],
            )

            def outputs(rows: Index, own: Neurons = own) -> np.ndarray:
                return activations(stage, [own], hidden.codes(rows))

            solution = solve(task.problem(own.nodes, outputs, unit), self.C, JUDGED_ROWS)
            rows, scores = task.unseen(solution)[UNSEEN]
            votes = votes + (scores.argmax(axis=1)[:, None] == np.arange(scores.shape[1]))
            beta, bias, bits = task.rounded(solution, bits)
            voters.append((beta, bias))
        layers = stage, layer, task.output_layer(voters)
        return {
            "network_": Network(coder, label_texts(task.classes), layers, "vote"),
            "widths_": widths | {"beta_bits": int(bits)},
            UNSEEN: Unseen(rows, votes),
        }
