"""The host's half of the input stage: what an ADC would do, and nothing more."""

from dataclasses import dataclass, field
from functools import cached_property
from math import prod
from typing import Any

import numpy as np

from hwnn.errors import InputError
from hwnn.inputs.columns import Columns, category_indices
from hwnn.inputs.windows import flattened, same_shape
from hwnn.kernels.chunks import row_chunks
from hwnn.limits import MAX_CODE_BITS, MAX_FEATURES
from hwnn.validation import LATER_FIELD, freeze_array, is_integer, is_texts, read_only, require


@dataclass(frozen=True, eq=False)
class Coder:
    """Turns each feature's reading into an unsigned code, which is what networks read.

    A number is scaled and rounded, or ranked among edges, and a category becomes its index.
    `describe_features` gives the exact rules. The code of a signed feature is its word plus
    2**(bits - 1), so the two differ in the top bit alone.
    """

    names: tuple[str, ...] | None  # the training columns' names, if they had any
    widths: np.ndarray  # [features] bits of each code, 1 to 16
    offset: np.ndarray  # [features] float64
    scale: np.ndarray  # [features] float64
    fill: np.ndarray  # [features] the code of a missing number: the training median's
    categories: dict[int, tuple[str, ...]]  # by feature; an unseen value gets the next index
    # By feature, in place of its offset and scale: a reading's code counts those at or below it.
    edges: dict[int, np.ndarray] = field(default_factory=dict, metadata=LATER_FIELD)
    signed_features: tuple[int, ...] = field(default=(), metadata=LATER_FIELD)
    # Of a window or an image. Rows may then come in this shape as well as flat.
    row_shape: tuple[int, ...] = field(default=(), metadata=LATER_FIELD)

    def __post_init__(self) -> None:
        count = len(freeze_array(self, "widths", np.int64, (None,), 1, MAX_CODE_BITS))
        require(1 <= count <= MAX_FEATURES, f"it must have 1 to {MAX_FEATURES:,} features")
        largest = float(np.finfo(np.float64).max)
        freeze_array(self, "offset", np.float64, (count,), -largest, largest)
        freeze_array(self, "scale", np.float64, (count,), 0, largest)
        freeze_array(self, "fill", np.int64, (count,), 0, (1 << MAX_CODE_BITS) - 1)
        require(self.scale.all(), "a scale is zero")
        require((self.fill <= self.top_codes).all(), "a fill code is wider than its feature")
        require(
            self.names is None or (is_texts(self.names) and len(self.names) == count),
            "it needs one name for each feature, or none",
        )
        require(isinstance(self.categories, dict), "categories must be a dict")
        for feature, values in self.categories.items():
            require(
                is_integer(feature, 0, count - 1)
                and is_texts(values)
                and len(set(values)) == len(values) <= self.top_codes[feature],
                f"feature {feature!r} needs distinct categories and a spare code for unseen ones",
            )
        require(isinstance(self.edges, dict), "edges must be a dict")
        for feature, edges in self.edges.items():
            require(
                is_integer(feature, 0, count - 1)
                and feature not in self.categories
                and isinstance(edges, np.ndarray)
                and (edges.dtype, edges.ndim) == (np.float64, 1)
                and 1 <= len(edges) <= self.top_codes[feature]
                and np.isfinite(edges).all()
                and (edges[:-1] <= edges[1:]).all(),
                f"feature {feature!r} needs finite, ascending edges, fewer than it has codes",
            )
        object.__setattr__(self, "edges", {key: read_only(e) for key, e in self.edges.items()})
        require(
            isinstance(self.signed_features, tuple)
            and all(
                is_integer(feature, 0, count - 1)
                and feature not in self.categories
                and feature not in self.edges
                for feature in self.signed_features
            ),
            "only a feature with a scale can be signed",
        )
        require(
            isinstance(self.row_shape, tuple)
            and all(is_integer(side, 1, count) for side in self.row_shape)
            and prod(self.row_shape or (count,)) == count,
            "its rows' shape must hold all its features",
        )

    @classmethod
    def identity(cls, widths: Any) -> "Coder":
        """A coder for features that are already unsigned codes."""
        count = len(widths)
        zeros = np.zeros(count, np.int64)
        return cls(None, np.asarray(widths, np.int64), np.zeros(count), np.ones(count), zeros, {})

    def of_features(
        self, features: np.ndarray, names: tuple[str, ...] | None, row_shape: tuple[int, ...] = ()
    ) -> "Coder":
        """A coder of some of these scaled features, in any order and any number of times."""
        assert not self.categories and not self.edges
        widths, offset, scale, fill = (
            part[features] for part in (self.widths, self.offset, self.scale, self.fill)
        )
        signed = tuple(np.flatnonzero(self.signed[features]).tolist())
        return Coder(names, widths, offset, scale, fill, {}, {}, signed, row_shape)

    def is_uniform(self, steps: int) -> bool:
        """Whether a row is so many steps of scaled numbers, which all have the same codes."""
        if self.categories or self.edges or len(self.widths) % steps:
            return False
        parts = self.widths, self.signed, self.offset, self.scale, self.fill
        return all((part.reshape(steps, -1) == part[: len(part) // steps]).all() for part in parts)

    @cached_property
    def code_type(self) -> type:
        return np.uint8 if self.widths.max() <= 8 else np.uint16

    @cached_property
    def top_codes(self) -> np.ndarray:
        """The largest code of each feature."""
        return read_only((1 << self.widths) - 1, self.code_type)

    @cached_property
    def categorical(self) -> np.ndarray:
        """[features]: whether each is a category."""
        return read_only(np.isin(np.arange(len(self.widths)), list(self.categories)))

    @cached_property
    def signed(self) -> np.ndarray:
        """[features]: whether the port carries each in two's complement."""
        return read_only(np.isin(np.arange(len(self.widths)), self.signed_features))

    @cached_property
    def lowest_words(self) -> np.ndarray:
        """[features]: the word on the port that code 0 stands for."""
        return read_only(np.where(self.signed, -(1 << self.widths - 1), 0))

    @cached_property
    def groups(self) -> np.ndarray:
        """[features]: how many inputs one-hot decoding makes of each; 1 of a number."""
        groups = np.ones(len(self.widths), np.int64)
        groups[list(self.categories)] = list(map(len, self.categories.values()))
        return read_only(groups)

    @cached_property
    def _unscaled(self) -> bool:
        plain = not (self.categories or self.edges or self.signed_features or self.offset.any())
        return plain and bool((self.scale == 1).all())

    @cached_property
    def _category_codes(self) -> dict[int, dict[str, int]]:
        return {
            feature: {text: code for code, text in enumerate(texts)}
            for feature, texts in self.categories.items()
        }

    def select(self, X: Any, reader: str = "the model", row_shape: tuple[int, ...] = ()) -> Columns:
        """The model's columns of X: by name where both have names, or else by position."""
        X, shape = flattened(X)
        row_shape = tuple(row_shape or self.row_shape)
        if shape and row_shape and not same_shape(shape, row_shape):
            raise InputError(
                f"The rows of X have the shape {shape}, but {reader} was trained on "
                f"{row_shape}. Give as many steps and channels, in that order."
            )
        table = Columns.of(X, self.names).by_name(self.names)
        if table.width != len(self.widths):
            raise InputError(
                f"X has {table.width} features, but {reader} is expecting {len(self.widths)} "
                "features as input."
            )
        return table

    def encode(self, X: Any) -> np.ndarray:
        """Codes [rows, features] of `code_type`, from an array, nested lists or a DataFrame."""
        table = self.select(X)
        codes: np.ndarray = np.empty((len(table), table.width), self.code_type)
        for rows in row_chunks(*codes.shape):
            part = table if rows.stop - rows.start == len(table) else table.rows(rows)
            matrix = part.matrix
            if self._unscaled and matrix is not None and matrix.dtype.kind in "biu":
                positive = np.maximum(matrix, 0) if matrix.dtype.kind == "i" else matrix
                np.minimum(positive, self.top_codes, out=codes[rows], casting="unsafe")
            else:
                codes[rows] = self._encode_rows(part)
        return codes

    def needs_only_clipping(self, table: Columns) -> bool:
        """Whether `encode` would only copy the table's matrix, and clip it to `top_codes`."""
        matrix = table.matrix
        laid_out = matrix is not None and matrix.flags.c_contiguous and matrix.flags.aligned
        return laid_out and self._unscaled and table.cells[0].dtype == self.code_type

    def scaled(self, values: np.ndarray) -> np.ndarray:
        """Turn floats [rows, features] into their codes, in place. NaN stays NaN."""
        np.maximum(self.unclipped(values), 0, out=values)
        return np.minimum(values, self.top_codes, out=values)

    def unclipped(self, values: np.ndarray, rounded: bool = True) -> np.ndarray:
        """As `scaled`, but a linear code runs on past its ends, and need not be `rounded`."""
        counted = {
            feature: np.where(np.isnan(column), np.nan, edges.searchsorted(column, "right"))
            for feature, edges in self.edges.items()
            for column in [values[:, feature]]
        }
        with np.errstate(over="ignore"):  # an overflow clips like any other large value
            values -= self.offset
            values *= self.scale
        if rounded:
            np.rint(values, out=values)
        if self.signed_features:
            values -= self.lowest_words
        for feature, codes in counted.items():
            values[:, feature] = codes
        return values

    def _encode_rows(self, table: Columns) -> np.ndarray:
        codes = self.scaled(table.number_matrix(skipped=self.categories))
        np.copyto(codes, self.fill, where=np.isnan(codes))
        for feature, known in self._category_codes.items():
            codes[:, feature] = category_indices(table.cells[feature], known)
        return codes

    def clipped(self, X: Any) -> np.ndarray:
        """[features]: how many cells of X lie beyond the range that their code tells apart.

        For a code with edges, those are the readings below the first edge or from the last one up.
        Missing cells and unseen categories do not count.
        """
        table = self.select(X)
        lowest, highest = np.zeros(table.width), self.top_codes.astype(np.float64)
        for feature, edges in self.edges.items():
            lowest[feature], highest[feature] = 1, len(edges) - 1
        counts = np.zeros(table.width, np.int64)
        for rows in row_chunks(len(table), table.width):
            codes = self.unclipped(table.rows(rows).number_matrix(skipped=self.categories))
            counts += ((codes < lowest) | (codes > highest)).sum(axis=0)
        return np.where(self.categorical, 0, counts)

    def readings(self, codes: np.ndarray) -> list[Any]:
        """A row with these codes, where there is one."""
        centres = (codes + self.lowest_words) / self.scale + self.offset
        decimals = np.ceil(np.log10(np.abs(self.scale))).astype(int) + 1  # a tenth of a code
        row: list[Any] = list(map(round, centres.tolist(), decimals.tolist()))
        for feature, edges in self.edges.items():
            below = edges[0] - max(1, abs(edges[0]))
            row[feature] = float([below, *edges][min(codes[feature], len(edges))])
        for feature, texts in self.categories.items():
            row[feature] = [*texts, "not " + max(texts, key=len)][min(codes[feature], len(texts))]
        return row

    def describe_features(self) -> list[dict[str, Any]]:
        """For each feature, as plain values, all that turns a reading x into its word on the port.

        Each has `name`, `bits`, `signed`, and `missing`, the word for a missing reading (NaN). A
        word is an integer from 0 to 2**bits - 1 or, if `signed`, from -2**(bits - 1) to
        2**(bits - 1) - 1, sent in two's complement. One of three rules gives it:

        - `offset` and `scale`: take x - offset, then multiply by scale, each as one operation on
          doubles. Round to the nearest integer, a tie to the even one, and clip to the words.
        - `edges`: the word is the number of edges that are <= x. They ascend, and may repeat.
        - `categories`: the word is x's index among them, or their number if it is none of them.
        """
        described = []
        for feature, bits in enumerate(self.widths.tolist()):
            missing = self.fill[feature] + self.lowest_words[feature]
            rule: dict[str, Any]
            if feature in self.categories:
                rule = {"categories": list(self.categories[feature])}
                missing = category_indices(np.array([np.nan]), self._category_codes[feature])[0]
            elif feature in self.edges:
                rule = {"edges": self.edges[feature].tolist()}
            else:
                rule = {"offset": float(self.offset[feature]), "scale": float(self.scale[feature])}
            name = self.names[feature] if self.names else f"x{feature}"
            signed = bool(self.signed[feature])
            described.append(
                {"name": name, "bits": bits, "signed": signed, "missing": int(missing), **rule}
            )
        return described

    def checked(self, codes: np.ndarray) -> np.ndarray:
        """Codes as kernels take them. Refuses any that the circuit's port could not carry."""
        codes = np.asarray(codes)
        if codes.ndim != 2 or codes.shape[1] != len(self.widths) or codes.dtype.kind not in "iu":
            raise InputError(
                f"Codes must be integers of shape (rows, {len(self.widths)}), got {codes.dtype} "
                f"of shape {codes.shape}. Make them with the network's coder."
            )
        negative = codes.dtype.kind == "i" and codes.min(initial=0) < 0
        if negative or (codes.max(axis=0, initial=0) > self.top_codes).any():
            raise InputError("A code lies outside its feature's bits. Use the network's coder.")
        return read_only(codes, self.code_type)
