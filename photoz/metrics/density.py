"""Scores of PDFs, in closed form: no grid is involved."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from photoz.metrics.inputs import column, shares
from photoz.pdf import LEVELS, MASSES, RedshiftPDF

PIT_TAIL = 1e-4
BLOCK = 2048

# The mean of F (1 - F) over each bin, where F rises linearly.
_SPREAD = (LEVELS[:-1] + LEVELS[1:]) / 2 - (LEVELS[:-1] ** 2 + LEVELS[:-1] * LEVELS[1:] + LEVELS[1:] ** 2) / 3


def pdf_metrics(pdf: RedshiftPDF, z_spec: ArrayLike, weight: ArrayLike | None = None) -> dict[str, float]:
    """Scores of n PDFs. `beyond_support` counts the galaxies whose PDF is zero at the truth, without weights."""
    z = column(z_spec, "z_spec", len(pdf))
    share = shares(weight, len(z))
    pit = _in_blocks(RedshiftPDF.cdf_at, pdf, z)
    ks, cvm = _distances_from_uniform(pit, share)
    scores = {
        "cde_loss": share @ cde_losses(pdf, z),
        "crps": share @ crps(pdf, z),
        "pit_ks": ks,
        "pit_cvm": cvm,
        "pit_outliers": share @ ((pit < PIT_TAIL) | (pit > 1 - PIT_TAIL)),
        "coverage_68": share @ (abs(pit - 0.5) < 0.34),
        "coverage_95": share @ (abs(pit - 0.5) < 0.475),
    }
    beyond = np.count_nonzero((z < pdf.quantiles[:, 0]) | (z > pdf.quantiles[:, -1]))
    return {name: float(value) for name, value in scores.items()} | {"beyond_support": int(beyond)}


def cde_losses(pdf: RedshiftPDF, z_spec: np.ndarray) -> np.ndarray:
    """(n,) integral of p(z)^2, minus 2 p(z_spec)."""
    return _in_blocks(lambda part, z: (MASSES**2 / part.widths()).sum(axis=1) - 2 * part.density_at(z), pdf, z_spec)


def crps(pdf: RedshiftPDF, z_spec: np.ndarray) -> np.ndarray:
    """(n,) integral of (F(z) - [z >= z_spec])^2, which equals E|Z - z_spec| minus the integral of F (1 - F)."""

    def score(part: RedshiftPDF, z: np.ndarray) -> np.ndarray:
        offsets = part.quantiles - z[:, None]
        widths = np.diff(offsets, axis=1)
        distances = np.diff(offsets * abs(offsets), axis=1) / (2 * widths)
        return distances @ MASSES - widths @ _SPREAD

    return _in_blocks(score, pdf, z_spec)


def _in_blocks(score: Callable[[RedshiftPDF, np.ndarray], np.ndarray], pdf: RedshiftPDF, z: np.ndarray) -> np.ndarray:
    return np.concatenate([score(pdf[at : at + BLOCK], z[at : at + BLOCK]) for at in range(0, len(z), BLOCK)])


def _distances_from_uniform(pit: np.ndarray, share: np.ndarray) -> tuple[float, float]:
    """Kolmogorov-Smirnov D and Cramer-von Mises n * omega^2. With weights, n is Kish's effective sample size."""
    order = np.argsort(pit)
    above = np.cumsum(share[order]) - pit[order]
    below = above - share[order]
    return max(above.max(), -below.min()), (above**3 - below**3).sum() / 3 / (share @ share)
