"""How far methods and models agree on what matters."""

from collections.abc import Mapping
from itertools import product

import numpy as np

from photoz.explain.estimates import Ranking
from photoz.metrics.ranks import spearman


def rank_agreement(rankings: Mapping[str, Ranking]) -> np.ndarray:
    """(k, k) Spearman correlations, each over the names that both rankings have; NaN where either is all ties."""
    matrix = np.full((len(rankings), len(rankings)), np.nan)
    for (row, first), (column, second) in product(enumerate(rankings.values()), repeat=2):
        shared = [name for name in first if name in second]
        matrix[row, column] = spearman(*(np.array([own[name][0] for name in shared]) for own in (first, second)))
    return matrix
