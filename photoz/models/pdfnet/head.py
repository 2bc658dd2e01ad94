"""The saved network's two ends: bounded inputs, and outputs that make ordered, positive quantiles.

Everything here runs on numpy arrays and on torch tensors alike.
"""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from photoz.models.dense import soft_clip
from photoz.pdf import LEVELS, MASSES, MEDIAN

KNEE = 2e-3  # redshift below which the quantiles bend away from zero


@dataclass(frozen=True)
class Inputs:
    """Standardises each column again, since principal components differ a hundredfold in spread, and bounds it."""

    center: Any
    scale: Any

    @classmethod
    def fit(cls, X: np.ndarray) -> Self:
        low, center, high = np.quantile(X[:: len(X) // 100_000 + 1], [0.16, 0.5, 0.84], axis=0).astype(np.float32)
        return cls(center, np.where(high - low > 1e-6, (high - low) / 2, np.float32(1)))

    def __call__(self, X: Any) -> Any:
        return soft_clip((X - self.center) / self.scale)


def _bin_signs() -> np.ndarray:
    """(1 + bins, levels): +1 or -1 where a bin lies between the median and a level above or below it."""
    bins, levels = np.arange(len(MASSES))[:, None], np.arange(len(LEVELS))
    return np.vstack([np.zeros(len(LEVELS)), (bins < levels) * 1.0 - (bins < MEDIAN)]).astype(np.float32)


BIN_SIGNS = _bin_signs()


def output_bounds(z_max: float) -> np.ndarray:
    """(2, 1 + bins) least and greatest outputs: the median, then the log of each bin's width."""
    return np.array([[-z_max] + [-13] * len(MASSES), [z_max] + [np.log(z_max)] * len(MASSES)], dtype=np.float32)


def quantiles(outputs: Any, exp: Any = np.exp, signs: Any = BIN_SIGNS) -> Any:
    """(n, len(LEVELS)) redshifts from bounded outputs: widths summed outward from the median."""
    edges = exp(outputs) @ signs
    edges += outputs[:, :1]
    return positive(edges)


def positive(z: Any) -> Any:
    """(z + sqrt(z^2 + 4 KNEE^2)) / 2: increasing, positive, and within KNEE^2 / z of z."""
    return ((z * z + 4 * KNEE**2) ** 0.5 + z) * 0.5
