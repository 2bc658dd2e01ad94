"""How far methods and models agree on what matters."""

from collections.abc import Mapping
from itertools import product

import numpy as np

from photoz.explain.estimates import Ranking


def rank_agreement(rankings: Mapping[str, Ranking]) -> np.ndarray:
    """(k, k) Spearman correlations, each over the names that both rankings have; NaN where either is all ties."""
    matrix = np.full((len(rankings), len(rankings)), np.nan)
    for (row, first), (column, second) in product(enumerate(rankings.values()), repeat=2):
        shared = [name for name in first if name in second]
        a, b = (_centered_ranks(np.array([ranking[name][0] for name in shared])) for ranking in (first, second))
        if a.any() and b.any():
            matrix[row, column] = a @ b / np.sqrt((a @ a) * (b @ b))
    return matrix


def _centered_ranks(values: np.ndarray) -> np.ndarray:
    return np.sign(values[:, None] - values).sum(axis=1)
