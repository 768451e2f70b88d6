"""The host's half of the input stage: what an ADC would do, and nothing more."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from hwnn.errors import InputError
from hwnn.inputs.columns import Columns, category_text, cell_text, distinct_cells
from hwnn.kernels.chunks import row_chunks
from hwnn.limits import MAX_CODE_BITS, MAX_FEATURES
from hwnn.validation import freeze_array, is_integer, is_texts, read_only, require


@dataclass(frozen=True, eq=False)
class Coder:
    """A number becomes clip(round((x - offset) * scale)); a category becomes its index."""

    names: tuple[str, ...] | None  # the training columns' names, if they had any
    widths: np.ndarray  # [features] bits of each code, 1 to 16
    offset: np.ndarray  # [features] float64
    scale: np.ndarray  # [features] float64
    fill: np.ndarray  # [features] the code of a missing number: the training median's
    categories: dict[int, tuple[str, ...]]  # by feature; an unseen value gets the next index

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

    @classmethod
    def identity(cls, widths: Any) -> "Coder":
        """A coder for features that are already unsigned codes."""
        count = len(widths)
        zeros = np.zeros(count, np.int64)
        return cls(None, np.asarray(widths, np.int64), np.zeros(count), np.ones(count), zeros, {})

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
    def groups(self) -> np.ndarray:
        """[features]: how many inputs one-hot decoding makes of each; 1 of a number."""
        groups = np.ones(len(self.widths), np.int64)
        groups[list(self.categories)] = list(map(len, self.categories.values()))
        return read_only(groups)

    @cached_property
    def _unscaled(self) -> bool:
        return not self.categories and not self.offset.any() and bool((self.scale == 1).all())

    @cached_property
    def _category_codes(self) -> dict[int, dict[str, int]]:
        return {
            feature: {text: code for code, text in enumerate(texts)}
            for feature, texts in self.categories.items()
        }

    def select(self, X: Any, reader: str = "the model") -> Columns:
        """The model's columns of X: by name where both have names, or else by position."""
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

    def scaled(self, values: np.ndarray) -> np.ndarray:
        """Turn floats [rows, features] into their codes, in place. NaN stays NaN."""
        with np.errstate(over="ignore"):  # an overflow clips like any other large value
            values -= self.offset
            values *= self.scale
        np.maximum(np.rint(values, out=values), 0, out=values)
        return np.minimum(values, self.top_codes, out=values)

    def _encode_rows(self, table: Columns) -> np.ndarray:
        codes = self.scaled(table.number_matrix(skipped=self.categories))
        np.copyto(codes, self.fill, where=np.isnan(codes))
        for feature, known in self._category_codes.items():
            cells, places = distinct_cells(table.cells[feature])
            found = [
                known.get(cell_text(cell), known.get(category_text(cell), len(known)))
                for cell in cells
            ]
            codes[:, feature] = np.array(found)[places]
        return codes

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
