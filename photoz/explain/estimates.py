"""Means over galaxies, with their standard errors."""

from collections.abc import Callable, Sequence

import numpy as np

from photoz.galaxies import Galaxies

Predict = Callable[[Galaxies], np.ndarray]
Ranking = dict[str, tuple[float, float]]  # name: value, standard error


def standard_error(terms: np.ndarray) -> np.ndarray:
    """Of the mean over the first axis."""
    return terms.std(axis=0) / np.sqrt(max(len(terms) - 1, 1))


def averages(names: Sequence[str], terms: np.ndarray) -> Ranking:
    """The mean of each column of (n, names) terms."""
    pairs = zip(terms.mean(axis=0).tolist(), standard_error(terms).tolist(), strict=True)
    return dict(zip(names, pairs, strict=True))


def rmse_terms(losses: np.ndarray) -> np.ndarray:
    """Terms whose mean is the root of the mean of (n, ...) squared errors, and whose scatter gives its error.

    They are the square root's tangent at the mean (the delta method), so differences of RMSEs stay paired by galaxy.
    """
    rmse = np.sqrt(losses.mean(axis=0)).clip(min=1e-12)
    return (rmse + losses / rmse) / 2
