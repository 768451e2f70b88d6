"""The WiSARD classifier."""

import warnings
from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass, field, replace
from numbers import Real
from typing import Any, Self

import numpy as np

from hwnn import limits
from hwnn.arithmetic import ceil_div
from hwnn.errors import InputError
from hwnn.inputs.columns import Columns
from hwnn.inputs.edges import Guide
from hwnn.kernels.chunks import sample_rows, some_rows
from hwnn.layers.rams.learning import with_counters
from hwnn.layers.rams.mental_images import bit_counts
from hwnn.models.base import NetworkClassifier
from hwnn.models.calibration import CALIBRATION_ROWS, FEWEST_FRESH_ROWS, UNSEEN, Unseen, sharpness
from hwnn.models.labels import label_texts
from hwnn.models.parameters import AUTO, check_choice, check_integer, draw_seed, is_auto
from hwnn.models.related.splitter import GLANCED_ROWS, Fold
from hwnn.models.training_rows import TrainingRows
from hwnn.models.wisard import refit
from hwnn.models.wisard.bloom_search import bloom_rows, choose_bloom_settings
from hwnn.models.wisard.clusters import MAX_CLUSTERS, best_clusters, by_class, find_clusters
from hwnn.models.wisard.exact_search import choose_settings
from hwnn.models.wisard.left_out import SCORED_COUNTERS, answers_to, left_out
from hwnn.models.wisard.search import SearchRows, needs_search
from hwnn.models.wisard.thresholds import SPACINGS, Thermometers
from hwnn.models.wisard.training import empty_network, trained
from hwnn.network.base import Answers, Network

MOST_REPEATS = 255
NOTED_SHARE = 0.05  # of the entries that `refit` drops


@dataclass(eq=False, repr=False)
class WiSARDClassifier(NetworkClassifier):
    """A weightless neural network: tables of counters, addressed by tuples of input bits.

    While `tuple_size` or `bits_per_feature` is "auto", every "auto" setting is chosen by
    leave-one-out accuracy on the training rows, among models that fit `memory_bits`. Give both
    and training is a single pass.

    Parameters
    ----------
    tuple_size : int or "auto", default="auto"
        Address bits of each RAM, 1 to 64. With a fixed threshold, "auto" stays at 8 or below.
    bits_per_feature : int, list of int or "auto", default="auto"
        Thermometer bits of a number, or equal bits of each category. A list gives one count for
        each feature; 0 in it leaves that feature out.
    thresholds : {"auto", "even", "quantile", "gaussian"}, default="auto"
        How thermometers are spaced. Without a search, "auto" is "even". A search also tries
        thresholds at the places where the class changes, and none on features without any.
    mapping : {"auto", "shared", "per_class"}, default="auto"
        Whether all classes use the same tuples, which makes a smaller circuit. Without a search,
        "auto" is "shared".
    bleaching : "dynamic", "auto" or int, default="dynamic"
        "dynamic" raises the counters' threshold while classes tie. An integer is a fixed
        threshold, and "auto" is a fixed one chosen on the training rows.
    counter_bits : int or "auto", default="auto"
        Width of the saturating counters, 1 to 32. "auto" is 8, or less where a search needs that
        to fit `memory_bits`, or more where a fixed threshold needs it.
    table : {"auto", "dense", "sparse", "bloom"}, default="auto"
        How counters are held: one for every address, only the addresses seen, or in counting
        Bloom filters, which are approximate but of fixed size. "auto" is dense up to tuples of 10,
        then sparse. Dense and Bloom tables can learn on the chip. With "bloom", "dynamic" bleaching
        starts from a threshold chosen on the training rows.
    filter_size : int or "auto", default="auto"
        Counters in each Bloom filter, a power of two. "auto" is what `memory_bits` allows.
    hashes : int, default=2
        Counters that an address reads in a Bloom filter, 1 to 8.
    clusters : int, default=1
        The most discriminators for a class, 1 to 64. More than one makes it a ClusWiSARD.
    cluster_score : float, default=0.1
        The share of its RAMs that must know a row for a new discriminator to learn it, 0 to 1.
    cluster_growth : int or "auto", default="auto"
        That bar rises by 1 / cluster_growth with each row learnt. "auto" is twice the class's rows
        over `clusters`.
    memory_bits : int or None, default=1_200_000
        The block RAM that a search may spend. The default suits an Arty A7-35T; None lifts the
        limit, for software alone.
    Shared: input_bits, class_weight, decline, input_type, feature_ranges, categorical_features
    random_state : int, RandomState or None, default=None
        Seeds the mapping.

    Attributes
    ----------
    classes_ : ndarray
        The labels, in the order of the scores.
    cluster_classes_ : ndarray
        Only with `clusters`: for each index that the circuit can answer, its place in `classes_`.
    network_ : Network
        The trained model; `network_.describe()` gives the settings chosen.
    """

    network_: Network = field(init=False)

    tuple_size: int | str = AUTO
    bits_per_feature: Any = AUTO
    _: KW_ONLY
    thresholds: str = AUTO
    mapping: str = AUTO
    bleaching: int | str = "dynamic"
    counter_bits: int | str = AUTO
    table: str = AUTO
    filter_size: int | str = AUTO
    hashes: int = 2
    clusters: int = 1
    cluster_score: float = 0.1
    cluster_growth: int | str = AUTO
    memory_bits: int | None = 1_200_000

    def partial_fit(self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None) -> Self:
        """Count more rows. The first call fixes the classes, the coder and every setting."""
        self._require_no_decline()
        if not self.__sklearn_is_fitted__():
            return self._adopt(self._calibrated(self._first_rows(X, y, sample_weight, classes)))
        rows, owners = self._more_rows(X, y, sample_weight, classes), self._owners
        labels, repeats = rows.y, _repeats(rows)
        if owners is not None:
            labels = best_clusters(self.network_, owners, self._coder.encode(rows.table), labels)
        network = self._counted(self.network_, rows.table, labels, repeats)
        if len(labels) >= FEWEST_FRESH_ROWS and rows.splitter.leaves_one_out:
            unseen = _unseen(network, rows.table, labels, repeats, owners)
            self.sharpness_ = sharpness(unseen, rows.y, rows.weights)
        self.network_ = network
        return self

    @property
    def _owners(self) -> np.ndarray | None:
        return getattr(self, "cluster_classes_", None)

    def _answer(self, X: Any, pick: Callable[[Answers], np.ndarray]) -> np.ndarray:
        return super()._answer(X, lambda answers: pick(by_class(answers, self._owners)))

    def confidence(self, X: Any) -> np.ndarray:
        """(top score - runner-up) / top score for each row; 0 where no RAM answers."""

        def lead(answers: Answers) -> np.ndarray:
            ranked = np.sort(np.pad(answers.scores, ((0, 0), (1, 0))))
            return (ranked[:, -1] - ranked[:, -2]) / np.maximum(ranked[:, -1], 1)

        return self._answer(X, lead)

    def mental_images(self) -> np.ndarray:
        """[discriminators, input bits]: the summed counters of the addresses in which a bit is 1.

        Bit i tests feature `network_.layers[0].features[i]` against `network_.layers[0].values[i]`.
        """
        return bit_counts(self._fitted_network())[0]

    def _train(self, examples: TrainingRows) -> dict[str, Any]:
        table, labels, classes = examples.table, examples.y, examples.classes
        assert classes is not None
        self._check_parameters(table.width)
        seed, parameters = draw_seed(self.random_state), self.get_params()
        searches = needs_search(parameters)
        if self.table != "bloom" and not searches:
            examples = replace(examples, probed=GLANCED_ROWS)
        # These spacings are in the readings' own units, which only a linear code keeps.
        linear = self.thresholds in ("even", "gaussian") or (
            is_auto(self.thresholds) and not searches
        )
        coder = self._fit_coder(table, None if linear else Guide(labels))

        rows = sample_rows(len(table), table.width)
        codes = coder.encode(table.rows(rows))
        thermometers = Thermometers(coder, codes, self.feature_ranges, labels[rows])
        repeats = _repeats(examples)

        def search_rows(rows: np.ndarray | slice, codes: np.ndarray) -> SearchRows:
            weighed = (None if part is None else part[rows] for part in (examples.weights, repeats))
            whole = label_texts(classes), len(table), examples.splitter.some(rows)
            return SearchRows(thermometers, codes, labels[rows], *whole, *weighed)

        sample = search_rows(rows, codes)
        parameters["memory_bits"] = self.memory_bits and ceil_div(self.memory_bits, self.clusters)
        if self.table == "bloom":
            rows = bloom_rows(len(table), table.width)
            codes = coder.encode(table.rows(rows))
            sample = search_rows(rows, codes)
            settings = choose_bloom_settings(parameters, sample, seed)
        else:
            settings = choose_settings(parameters, sample, seed)
        network = empty_network(thermometers, sample.classes, settings, seed)
        owners = None
        if self.clusters > 1:
            codes = codes if len(codes) == len(table) else coder.encode(table)
            growth = None if is_auto(self.cluster_growth) else int(self.cluster_growth)
            rule = int(self.clusters), float(self.cluster_score), growth
            labels, owners = find_clusters(network, codes, labels, *rule, seed)
            network = empty_network(thermometers, sample.classes, settings, seed, owners)
        empty = network
        network = trained(empty, codes if len(codes) == len(table) else table, labels, repeats)
        fitted = {"network_": network, UNSEEN: _scored(empty, network, examples, labels, owners)}
        return fitted if owners is None else fitted | {"cluster_classes_": owners}

    def _retrain(self, rows: TrainingRows) -> dict[str, Any]:
        old, labels, owners, repeats = self.network_, rows.y, self._owners, _repeats(rows)
        if owners is not None:
            labels = best_clusters(old, owners, old.coder.encode(rows.table), labels)
        network = self._counted(empty := refit.emptied(old), rows.table, labels, repeats)
        if is_auto(self.bleaching) or (self.table == "bloom" and self.bleaching == "dynamic"):
            counts = np.ones(len(labels), int) if repeats is None else repeats
            network = refit.with_best_threshold(network, rows, labels, counts, owners)
            empty = refit.emptied(network)
        fitted = {"network_": network, UNSEEN: _scored(empty, network, rows, labels, owners)}
        if old.last.tables.fixed_size:
            return fitted
        room = np.minimum(own := refit.sure_room(old), getattr(self, "table_room_", own))
        network, dropped = refit.within(network, room)
        if dropped > NOTED_SHARE:
            warnings.warn(
                f"The new rows make more entries than the circuit is sure to hold, so the rarest "
                f"{dropped:.0%} were dropped. Bloom tables (table='bloom') never outgrow a build.",
                stacklevel=5,
            )
        return fitted | {"network_": network, "table_room_": room}

    def _counted(self, network: Network, table: Columns, labels: Any, repeats: Any) -> Network:
        """With these rows too, by the rules of any package that the model came from."""
        imported = getattr(self, "wisardpkg_", {})
        if imported.get("balanced"):
            raise InputError(
                "A balanced wisardpkg model holds scaled counters, so it cannot count more rows. "
                "Train it in wisardpkg and import it again."
            )
        network = trained(network, table, labels, repeats)
        if imported.get("ignoreZero"):
            return with_counters(network, _without_address_zero(network))
        return network

    def _check_parameters(self, features: int) -> None:
        self._check_one_width()
        check_integer("tuple_size", self.tuple_size, 1, limits.MAX_TUPLE_SIZE, AUTO)
        check_choice("thresholds", self.thresholds, AUTO, *SPACINGS)
        check_choice("mapping", self.mapping, AUTO, "shared", "per_class")
        check_integer("counter_bits", self.counter_bits, 1, limits.MAX_COUNTER_BITS, AUTO)
        check_choice("table", self.table, AUTO, "dense", "sparse", "bloom")
        check_integer("hashes", self.hashes, 1, limits.MAX_HASHES)
        check_integer("clusters", self.clusters, 1, MAX_CLUSTERS)
        check_integer("cluster_growth", self.cluster_growth, 1, 1 << 31, AUTO)
        if not (isinstance(self.cluster_score, Real) and 0 <= float(self.cluster_score) <= 1):
            raise InputError(f"cluster_score must be from 0 to 1, got {self.cluster_score!r}.")
        check_integer("filter_size", self.filter_size, 2, limits.MAX_FILTER_SIZE, AUTO)
        if not is_auto(self.filter_size):
            if int(self.filter_size).bit_count() != 1:
                raise InputError(f"filter_size must be a power of two, got {self.filter_size}.")
            if self.table != "bloom":
                raise InputError("filter_size is the size of a Bloom filter. Set table='bloom'.")
        check_integer("memory_bits", self.memory_bits, 1, limits.MAX_TABLE_BITS, None)
        width = limits.MAX_COUNTER_BITS if is_auto(self.counter_bits) else int(self.counter_bits)
        name = (
            "bleaching" if is_auto(self.counter_bits) else f"With {width}-bit counters, bleaching"
        )
        check_integer(name, self.bleaching, 1, (1 << width) - 1, "dynamic", AUTO)

        counts, most = self.bits_per_feature, limits.MAX_BITS_PER_FEATURE
        if not (isinstance(counts, list | tuple) or np.ndim(counts)):
            check_integer("bits_per_feature", counts, 1, most, AUTO)
            return
        for count in counts:
            check_integer("Each of bits_per_feature", count, 0, most)
        if len(counts) != features or not any(counts):
            raise InputError(
                f"bits_per_feature needs a count for each of the {features} features, not all 0, "
                f"got {counts!r}."
            )


def _repeats(rows: TrainingRows) -> np.ndarray | None:
    """How often each row is counted: its weight, if all are small whole numbers, or else its share
    of the rows, rounded so that the errors do not pile up within a class."""
    if (weights := rows.weights) is None:
        return None
    if weights.max() <= MOST_REPEATS and not (weights % 1).any():
        return weights.astype(np.int64)
    order, repeats = np.argsort(rows.y, kind="stable"), np.empty(len(weights), np.int64)
    repeats[order] = np.diff(np.rint(np.cumsum(rows.shares[order])), prepend=0)
    return repeats


def _scored(
    empty: Network, network: Network, rows: TrainingRows, labels: np.ndarray, owners: Any
) -> Unseen:
    """Scores of the rows that `network` has counted, as if it had not."""
    given = rows.table, labels, _repeats(rows), owners
    if rows.splitter.leaves_one_out:
        return _unseen(network, *given)
    return _unseen_in_folds(empty, *given, rows.splitter.trial_folds())


def _unseen(
    network: Network, table: Columns, labels: np.ndarray, repeats: Any, owners: Any
) -> Unseen:
    """The scores of some counted rows, each taken out in turn. `labels` name discriminators."""
    cells = len(network.last.mapping) * network.last.tables.counters.shape[-1]
    rows = some_rows(len(table), int(np.clip(SCORED_COUNTERS // cells, 20, CALIBRATION_ROWS)))
    counted = 1 if repeats is None else repeats[rows]
    read = left_out(network, network.coder.encode(table.rows(rows)), labels[rows], counted)
    return Unseen(rows, by_class(answers_to(network, read, network.last.bleaching), owners).scores)


def _unseen_in_folds(
    empty: Network,
    table: Columns,
    labels: np.ndarray,
    repeats: Any,
    owners: Any,
    folds: list[Fold],
) -> Unseen:
    """The same for related rows, by networks that have counted only a fold's training rows."""
    folds = [Fold(train, test[some_rows(len(test), CALIBRATION_ROWS)]) for train, test in folds]
    counted = np.ones(len(labels), int) if repeats is None else repeats

    def answer(fold: Fold) -> np.ndarray:
        network = trained(empty, table, labels, fold.training_weights(counted))
        answers = network.evaluate(network.coder.encode(table.rows(fold.test)))
        return by_class(answers, owners).scores

    return Unseen.of_folds(folds, answer)


def _without_address_zero(network: Network) -> np.ndarray:
    """An imported network's counters, with those that an all-zero tuple reads cleared."""
    counters = network.last.tables.counters.copy()
    places = network.last.tables.locate(np.zeros((len(network.last.tables), 1), np.uint64))
    counters.reshape(-1, counters.shape[-1])[places[places >= 0]] = 0
    return counters
