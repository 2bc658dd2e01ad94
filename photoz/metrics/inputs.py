"""The checks that every metric makes of its input."""

import numpy as np
from numpy.typing import ArrayLike

from photoz.errors import PhotozError


def column(values: ArrayLike, name: str, rows: int | None = None) -> np.ndarray:
    """(n,) finite float64, of `rows` values if given. Broadcasting or a NaN would otherwise give a wrong score."""
    array = np.asarray(values, dtype=float)
    if array.ndim != 1 or not len(array) or rows not in (None, len(array)):
        raise PhotozError(
            f"{name} has shape {array.shape}, but scoring needs {rows or 'one or more'} values, one for each galaxy."
        )
    if bad := np.count_nonzero(~np.isfinite(array)):
        raise PhotozError(f"{name} has {bad:,} values that are NaN or infinite. Leave those galaxies out to score.")
    return array


def shares(weight: ArrayLike | None, rows: int) -> np.ndarray:
    """(rows,) weights that sum to 1."""
    array = np.ones(rows) if weight is None else column(weight, "weight", rows)
    if array.min() < 0 or array.max() == 0:
        raise PhotozError(
            f"Weights run from {array.min():g} to {array.max():g}. They must be non-negative and not all zero."
        )
    return array / array.sum()
