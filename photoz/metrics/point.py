"""Statistics of point estimates. Throughout, dz = z_phot - z_spec and e = dz / (1 + z_spec)."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from photoz.metrics.inputs import column, shares

MAD_TO_SIGMA = 1.4826
IQR_TO_SIGMA = 1.349
OUTLIER = 0.15


def point_metrics(z_phot: ArrayLike, z_spec: ArrayLike, weight: ArrayLike | None = None) -> dict[str, float]:
    """Scores of (n,) estimates. `bias` and `nmad` are RAIL's PointBias and PointSigmaMAD."""
    z = column(z_spec, "z_spec")
    dz = column(z_phot, "z_phot", len(z)) - z
    share = shares(weight, len(z))
    e = dz / (1 + z)
    quantile = _quantiles(None if weight is None else share)
    low, bias, high = quantile(e, [0.25, 0.5, 0.75])
    sigma_iqr = (high - low) / IQR_TO_SIGMA
    square_error = share @ dz**2
    scores = {
        "rmse": np.sqrt(square_error),
        "nmad": MAD_TO_SIGMA * quantile(abs(e - bias), [0.5])[0],
        "bias": bias,
        "outliers_015": share @ (abs(e) > OUTLIER),
        "outliers_dz_05": share @ (abs(dz) > 0.5),
        "outliers_3sigma_iqr": share @ (abs(e) > max(0.06, 3 * sigma_iqr)),
        "sigma_iqr": sigma_iqr,
        "r2": 1 - square_error / (share @ (z - share @ z) ** 2) if np.ptp(z[share > 0]) else np.nan,
    }
    return {name: float(value) for name, value in scores.items()}


def _quantiles(share: np.ndarray | None) -> Callable[[np.ndarray, list[float]], np.ndarray]:
    if share is None or not np.ptp(share):
        return np.quantile
    return lambda values, levels: np.quantile(values, levels, weights=share, method="inverted_cdf")
