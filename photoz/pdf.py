"""The one representation of p(z): each galaxy's quantiles at fixed probability levels.

The CDF is linear between quantiles, so a PDF is a histogram whose bins hold fixed masses and whose edges follow the
galaxy. Narrow, wide and many-peaked PDFs cost the same 41 numbers at any redshift, and no summary needs a grid.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

_LOWER = np.array(
    [0, 2e-4, 1e-3, 3e-3, 7e-3, 0.014, 0.025, 0.04, 0.06, 0.085, 0.12, 0.16, 0.2, 0.24, 0.28, 0.32]
    + [0.356, 0.392, 0.428, 0.464]
)
LEVELS = np.concatenate([_LOWER, [0.5], (1 - _LOWER[::-1]).round(6)])
MASSES = np.diff(LEVELS)
MEDIAN = len(_LOWER)
MIN_WIDTH = 1e-6  # of a bin: the least that float32 resolves up to z = 16


@dataclass(frozen=True)
class RedshiftPDF:
    """PDFs of n galaxies. `quantiles` is (n, len(LEVELS)) float32, finite, non-negative and strictly increasing.

    The constructor trusts its input; `from_quantiles` establishes the invariant.
    """

    quantiles: np.ndarray

    @classmethod
    def from_quantiles(cls, quantiles: np.ndarray) -> Self:
        """From non-decreasing estimates at LEVELS. Mass below z = 0 is cut off and the rest renormalised."""
        edges = np.array(quantiles, dtype=np.float32)
        crossing = np.flatnonzero((edges[:, 0] < 0) & (edges[:, -1] > 0))
        if len(crossing):
            part = cls(edges[crossing])
            below = part.cdf_at(np.zeros(len(crossing)))[:, None]
            edges[crossing] = part.quantile_at(below + (1 - below) * LEVELS)
        np.maximum(edges, 0, out=edges)
        tight = np.flatnonzero((np.diff(edges, axis=1) < MIN_WIDTH).any(axis=1))
        ramp = (2 * MIN_WIDTH * np.arange(len(LEVELS))).astype(np.float32)
        edges[tight] = np.maximum.accumulate(edges[tight], axis=1) + ramp
        return cls(edges)

    def __len__(self) -> int:
        return len(self.quantiles)

    def __getitem__(self, rows: np.ndarray | slice | int) -> Self:
        return type(self)(np.atleast_2d(self.quantiles[rows]))

    def quantile(self, levels: ArrayLike) -> np.ndarray:
        """Redshifts at probability levels that all galaxies share: (n,) for one level, (n, m) for m."""
        left, share = _locate(np.asarray(levels, dtype=float))
        return self.quantiles[:, left] * (1 - share) + self.quantiles[:, left + 1] * share

    def quantile_at(self, levels: np.ndarray) -> np.ndarray:
        """Redshifts at each galaxy's own (n, m) levels."""
        left, share = _locate(levels)
        low, high = (np.take_along_axis(self.quantiles, index, axis=1) for index in (left, left + 1))
        return low + (high - low) * share

    def cdf_at(self, z: np.ndarray) -> np.ndarray:
        """(n,) probability below each galaxy's own redshift: at the true redshift, the PIT."""
        index, low, width = self._bin_of(z)
        return LEVELS[index] + MASSES[index] * np.clip((z - low) / width, 0, 1)

    def density_at(self, z: np.ndarray) -> np.ndarray:
        """(n,) density at each galaxy's own redshift."""
        index, low, width = self._bin_of(z)
        return np.where((z >= low) & (z <= low + width), MASSES[index] / width, 0)

    def cdf(self, grid: ArrayLike) -> np.ndarray:
        """(n, m) probability below each of m redshifts."""
        z = np.asarray(grid, dtype=float)
        table = np.empty((len(self), len(z)))
        for row, edges in zip(table, self.quantiles.astype(float), strict=True):
            row[:] = np.interp(z, edges, LEVELS)
        return table

    def density(self, grid: ArrayLike) -> np.ndarray:
        """(n, m) mean density in the cell around each of m increasing redshifts, so no narrow peak is missed."""
        z = np.asarray(grid, dtype=float)
        cells = np.concatenate([z[:1], (z[1:] + z[:-1]) / 2, z[-1:]])
        return np.diff(self.cdf(cells), axis=1) / np.diff(cells)

    def sample(self, size: int = 1, seed: int | np.random.Generator | None = None) -> np.ndarray:
        """(n, size) redshifts drawn from each PDF."""
        return self.quantile_at(np.random.default_rng(seed).random((len(self), size)))

    def median(self) -> np.ndarray:
        return self.quantiles[:, MEDIAN]

    def mean(self) -> np.ndarray:
        return (self._centers() * MASSES).sum(axis=1)

    def std(self) -> np.ndarray:
        """Square root of the sum over bins of mass * ((center - mean)^2 + width^2 / 12)."""
        offsets = self._centers() - self.mean()[:, None]
        return np.sqrt(((offsets**2 + self.widths() ** 2 / 12) * MASSES).sum(axis=1))

    def mode(self) -> np.ndarray:
        """The center of the densest bin."""
        return self._centers()[np.arange(len(self)), (MASSES / self.widths()).argmax(axis=1)]

    def widths(self) -> np.ndarray:
        """(n, len(MASSES)) widths of the bins."""
        return np.diff(self.quantiles, axis=1)

    def _centers(self) -> np.ndarray:
        return (self.quantiles[:, 1:] + self.quantiles[:, :-1]) / 2

    def _bin_of(self, z: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        index = (self.quantiles[:, 1:-1] <= z[:, None]).sum(axis=1)
        rows = np.arange(len(self))
        low = self.quantiles[rows, index].astype(float)
        return index, low, self.quantiles[rows, index + 1] - low


def _locate(levels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The bin of each probability level, and how far through the bin it lies."""
    if not ((levels >= 0) & (levels <= 1 + 1e-9)).all():
        raise ValueError("Probability levels must lie between 0 and 1.")
    left = np.minimum(np.searchsorted(LEVELS, levels, side="right") - 1, len(MASSES) - 1)
    return left, (levels - LEVELS[left]) / MASSES[left]
