"""Rank correlation. Importing scipy.stats for it would double the time of `photoz inspect`."""

import numpy as np


def spearman(first: np.ndarray, second: np.ndarray) -> float:
    """Of two (n,) arrays. Ties share their mean rank; NaN if either is all ties."""
    a, b = _centered_ranks(first), _centered_ranks(second)
    return float(a @ b / np.sqrt((a @ a) * (b @ b))) if a.any() and b.any() else np.nan


def _centered_ranks(values: np.ndarray) -> np.ndarray:
    _, which, ties = np.unique(values, return_inverse=True, return_counts=True)
    return (ties.cumsum() - ties / 2)[which] - len(values) / 2
