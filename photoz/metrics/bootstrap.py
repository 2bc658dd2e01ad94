"""95% percentile-bootstrap intervals of the headline point metrics.

Beyond MAX_DRAWS galaxies each resample holds m = MAX_DRAWS of the n, and its distance from the estimate is scaled by
sqrt(m / n): the m-out-of-n bootstrap. That bounds the cost for any catalogue.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from photoz.metrics.inputs import column
from photoz.metrics.point import MAD_TO_SIGMA, OUTLIER

METRICS = ("rmse", "nmad", "bias", "outliers_015")
RESAMPLES = 1000
BATCH = 20
MAX_DRAWS = 40_000

Statistic = Callable[[np.ndarray], np.ndarray]  # (resamples, m) row numbers -> (resamples, len(METRICS))


def intervals(z_phot: ArrayLike, z_spec: ArrayLike, seed: int = 0) -> dict[str, tuple[float, float]]:
    """{metric: (low, high)}. The outliers' is the exact binomial one: resampling cannot draw what it never saw."""
    from scipy.special import betaincinv

    z = column(z_spec, "z_spec")
    found = _bootstrap(_statistic(column(z_phot, "z_phot", len(z)), z), len(z), seed)
    bad = round(found["outliers_015"][0] * len(z))
    good = len(z) - bad
    exact = (
        float(betaincinv(bad, good + 1, 0.025) if bad else 0),
        float(betaincinv(bad + 1, good, 0.975) if good else 1),
    )
    return {name: (low, high) for name, (_, low, high) in found.items()} | {"outliers_015": exact}


def paired_intervals(
    z_a: ArrayLike, z_b: ArrayLike, z_spec: ArrayLike, seed: int = 0
) -> dict[str, tuple[float, float, float]]:
    """{metric: (difference, low, high)} of a minus b, with both scored on the same resampled galaxies."""
    z = column(z_spec, "z_spec")
    a, b = _statistic(column(z_a, "z_a", len(z)), z), _statistic(column(z_b, "z_b", len(z)), z)
    return _bootstrap(lambda rows: a(rows) - b(rows), len(z), seed)


def _statistic(z_phot: np.ndarray, z_spec: np.ndarray) -> Statistic:
    squares, errors = (z_phot - z_spec) ** 2, (z_phot - z_spec) / (1 + z_spec)

    def score(rows: np.ndarray) -> np.ndarray:
        e = errors[rows]
        bias = _median(e)
        nmad = MAD_TO_SIGMA * _median(abs(e - bias[:, None]))
        return np.column_stack([np.sqrt(squares[rows].mean(axis=1)), nmad, bias, (abs(e) > OUTLIER).mean(axis=1)])

    return score


def _median(table: np.ndarray) -> np.ndarray:
    """Of each row. np.median selects several pivots, which leaves numpy's vectorised path."""
    middle = table.shape[1] // 2
    parted = np.partition(table, middle, axis=1)
    return parted[:, middle] if table.shape[1] % 2 else (parted[:, :middle].max(axis=1) + parted[:, middle]) / 2


def _bootstrap(statistic: Statistic, rows: int, seed: int) -> dict[str, tuple[float, float, float]]:
    rng = np.random.default_rng(seed)
    draws = min(rows, MAX_DRAWS)
    estimate = statistic(np.arange(rows)[None])[0]
    resampled = np.vstack([statistic(rng.integers(rows, size=(BATCH, draws))) for _ in range(RESAMPLES // BATCH)])
    low, high = estimate + np.sqrt(draws / rows) * (np.quantile(resampled, [0.025, 0.975], axis=0) - estimate)
    return {name: (float(estimate[i]), float(low[i]), float(high[i])) for i, name in enumerate(METRICS)}
