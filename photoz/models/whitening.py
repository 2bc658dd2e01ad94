"""Uncorrelated, bounded coordinates for the smooth models, which one wild magnitude would otherwise bend."""

import numpy as np

CORE_SHARE = 0.995  # of the rows, nearest the median, that set the axes
LEAST_VARIANCE = 1e-8  # relative to the widest axis. Below it lie exact relations, as of colors to magnitudes
REACH_SIGMA = 8.0
_MOST_ROWS = 100_000


def fit_whitening(X: np.ndarray) -> np.ndarray:
    """(features + 1, axes): the matrix, and in the last row the offset, that give the bulk of X unit covariance."""
    rows = np.asarray(X[:: 1 + len(X) // _MOST_ROWS], dtype=float)
    distance = np.abs(rows - np.median(rows, axis=0)).max(axis=1)
    core = rows[distance <= np.quantile(distance, CORE_SHARE)]
    center = core.mean(axis=0)
    variances, axes = np.linalg.eigh((core - center).T @ (core - center) / len(core))
    real = variances > LEAST_VARIANCE * variances[-1]
    matrix = axes[:, real] / np.sqrt(variances[real])
    return np.vstack([matrix, -center @ matrix])


def whiten(X: np.ndarray, whitening: np.ndarray) -> np.ndarray:
    """(n, axes) float64 within +-REACH_SIGMA."""
    return np.clip(X @ whitening[:-1] + whitening[-1], -REACH_SIGMA, REACH_SIGMA)
