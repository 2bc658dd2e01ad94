"""One scorer for every method's PDFs. It sees only densities on a grid, and shares no code with photoz."""

import numpy as np
from scipy.integrate import cumulative_trapezoid
from scipy.stats import kstest, median_abs_deviation

GRID_POINTS = 301


def point_scores(z_phot: np.ndarray, z: np.ndarray) -> dict[str, float]:
    error = (z_phot - z) / (1 + z)
    return {
        "rmse": float(np.sqrt(np.mean((z_phot - z) ** 2))),
        "nmad": float(1.4826 * median_abs_deviation(error)),
        "outliers_015": float(np.mean(abs(error) > 0.15)),
    }


def grid_scores(density: np.ndarray, grid: np.ndarray, z: np.ndarray, magnitude: np.ndarray) -> dict:
    """Scores of (n, len(grid)) densities, renormalised on the grid. A truth beyond the grid is read at its end.

    Each point metric is the best of the PDFs' mean, median and mode, so no method loses by its choice of summary.
    """
    density = np.where(density > 0, density, 0.0)
    cdf = cumulative_trapezoid(density, grid, initial=0)
    total = np.where(cdf[:, -1:] > 0, cdf[:, -1:], 1)
    density, cdf = density / total, cdf / total
    pit, at_truth = (
        np.array([np.interp(truth, grid, row) for truth, row in zip(z, table, strict=True)]) for table in (cdf, density)
    )
    medians = np.array([np.interp(0.5, row, grid) for row in cdf])
    summaries = [
        point_scores(s, z) for s in (np.trapezoid(density * grid, grid), medians, grid[density.argmax(axis=1)])
    ]
    fifths = np.array_split(np.argsort(magnitude, kind="stable"), 5)  # NaN sorts last, with the faintest
    inside = {"coverage_68": abs(pit - 0.5) < 0.34, "coverage_95": abs(pit - 0.5) < 0.475}
    return {
        "cde_loss": float(np.mean(np.trapezoid(density**2, grid)) - 2 * at_truth.mean()),
        "crps": float(np.mean(np.trapezoid((cdf - (z[:, None] <= grid)) ** 2, grid))),
        "pit_ks": float(kstest(pit, "uniform").statistic),
        "pit_outliers": float(np.mean(abs(pit - 0.5) > 0.5 - 1e-4)),
        **{name: float(hits.mean()) for name, hits in inside.items()},
        **{f"{name}_by_fifth": [float(hits[rows].mean()) for rows in fifths] for name, hits in inside.items()},
        **{name: min(scores[name] for scores in summaries) for name in summaries[0]},
    }
