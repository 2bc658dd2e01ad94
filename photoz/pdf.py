"""The one representation of p(z): each galaxy's quantiles at fixed probability levels.

The CDF is linear between quantiles, so a PDF is a histogram whose bins hold fixed masses and whose edges follow the
galaxy. Narrow, wide and many-peaked PDFs cost the same 41 numbers at any redshift, and no summary needs a grid.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from photoz.errors import PhotozError

_LOWER = np.array(
    [0, 2e-4, 1e-3, 3e-3, 7e-3, 0.014, 0.025, 0.04, 0.06, 0.085, 0.12, 0.16, 0.2, 0.24, 0.28, 0.32]
    + [0.356, 0.392, 0.428, 0.464]
)
LEVELS = np.concatenate([_LOWER, [0.5], (1 - _LOWER[::-1]).round(6)])
MASSES = np.diff(LEVELS)
MEDIAN = len(_LOWER)
MIN_WIDTH = 1e-6  # of a bin, so that every density is finite
BLOCK = 1024  # rows at a time: temporaries stay in the cache, and memory stays flat

_EDGE_MASSES = np.convolve(MASSES, [0.5, 0.5]).astype(np.float32)
_PADDED_MASSES = np.append(MASSES, 0).astype(np.float32)


@dataclass(frozen=True)
class RedshiftPDF:
    """PDFs of n galaxies. `quantiles` is (n, len(LEVELS)) float32, finite, non-negative and strictly increasing.

    The constructor trusts its input; `from_quantiles` establishes the invariant.
    """

    quantiles: np.ndarray

    @classmethod
    def from_quantiles(cls, quantiles: np.ndarray) -> Self:
        """From non-decreasing estimates at LEVELS. Mass below z = 0 is cut off and the rest renormalised."""
        edges = np.array(quantiles, dtype=np.float32, order="C")
        if edges.ndim != 2 or edges.shape[1] != len(LEVELS):
            raise PhotozError(f"PDFs need {len(LEVELS)} quantiles for each galaxy, but their shape is {edges.shape}.")
        for start in range(0, len(edges), BLOCK):
            _repair(edges[start : start + BLOCK])
        return cls(edges)

    def __len__(self) -> int:
        return len(self.quantiles)

    def __getitem__(self, rows: np.ndarray | slice | int) -> Self:
        return type(self)(np.atleast_2d(self.quantiles[rows]))

    def quantile(self, levels: ArrayLike) -> np.ndarray:
        """Redshifts at probability levels that all galaxies share: (n,) for one level, (n, m) for m."""
        left, share = _locate(np.asarray(levels, dtype=float))
        if not share.any():
            return self.quantiles[:, left].astype(float)
        return self.quantiles[:, left] * (1 - share) + self.quantiles[:, left + 1] * share

    def quantile_at(self, levels: np.ndarray) -> np.ndarray:
        """Redshifts at each galaxy's own (n, m) levels."""
        left, share = _locate(levels)
        left = left + len(LEVELS) * np.arange(len(self))[:, None]
        return self.quantiles.take(left) * (1 - share) + self.quantiles.take(left + 1) * share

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
        z = np.atleast_1d(np.asarray(grid, dtype=float))
        table = np.empty((len(self), len(z)))
        for row, edges in zip(table, self.quantiles, strict=True):
            row[:] = np.interp(z, edges, LEVELS)
        return table

    def histogram(self, bins: ArrayLike) -> np.ndarray:
        """(n, m) mean density between m + 1 increasing redshifts."""
        cells = _increasing(bins)
        sizes = np.diff(cells)
        table = np.empty((len(self), len(sizes)))
        for start in range(0, len(self), BLOCK // 8):
            # A cell has the density of its left end, plus a part of each jump that falls inside it.
            edges = self.quantiles[start : start + BLOCK // 8].astype(float)
            densities = np.pad(MASSES / np.diff(edges, axis=1), ((0, 0), (1, 1)))
            following = np.searchsorted(cells, edges)
            runs = np.diff(following.clip(max=len(sizes)), axis=1, prepend=0, append=len(sizes))
            block = np.repeat(densities, runs.ravel())
            inside = (following > 0) & (following < len(cells))
            place = (following - 1 + len(sizes) * np.arange(len(edges))[:, None])[inside]
            jumps = np.diff(densities, axis=1) * (cells.take(following, mode="clip") - edges)
            np.add.at(block, place, jumps[inside] / sizes[following[inside] - 1])
            np.maximum(block.reshape(len(edges), -1), 0, out=table[start : start + len(edges)])
        return table

    def density(self, grid: ArrayLike) -> np.ndarray:
        """(n, m) mean density in the cell around each of m increasing redshifts, so no narrow peak is missed."""
        z = _increasing(grid)
        return self.histogram(np.concatenate([z[:1], (z[1:] + z[:-1]) / 2, z[-1:]]))

    def sample(self, size: int = 1, seed: int | np.random.Generator | None = None) -> np.ndarray:
        """(n, size) redshifts drawn from each PDF."""
        draws = np.random.default_rng(seed).random((len(self), size))
        for start in range(0, len(self), BLOCK):
            rows = slice(start, start + BLOCK)
            draws[rows] = self[rows].quantile_at(draws[rows])
        return draws

    def median(self) -> np.ndarray:
        return self.quantiles[:, MEDIAN]

    def mean(self) -> np.ndarray:
        return self._each_galaxy(_mean)

    def std(self) -> np.ndarray:
        """Square root of the sum over bins of mass * ((center - mean)^2 + width^2 / 12)."""
        return self._each_galaxy(_std)

    def mode(self) -> np.ndarray:
        """The center of the densest bin."""
        return self._each_galaxy(_mode)

    def widths(self) -> np.ndarray:
        """(n, len(MASSES)) widths of the bins."""
        return np.diff(self.quantiles, axis=1)

    def _each_galaxy(self, summary: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
        values = np.empty(len(self), np.float32)
        for start in range(0, len(self), BLOCK):
            values[start : start + BLOCK] = summary(np.ascontiguousarray(self.quantiles[start : start + BLOCK]))
        return values

    def _bin_of(self, z: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        index = (self.quantiles[:, 1:-1] <= z[:, None]).sum(axis=1)
        rows = np.arange(len(self))
        low = self.quantiles[rows, index].astype(float)
        return index, low, self.quantiles[rows, index + 1] - low


def _locate(levels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The bin of each probability level, and how far through the bin it lies."""
    if not ((levels >= 0) & (levels <= 1 + 1e-9)).all():
        raise PhotozError(
            f"Probability levels must lie between 0 and 1, but run from {levels.min()} to {levels.max()}."
        )
    left = np.minimum(np.searchsorted(LEVELS, levels, side="right") - 1, len(MASSES) - 1)
    return left, (levels - LEVELS[left]) / MASSES[left]


def _increasing(grid: ArrayLike) -> np.ndarray:
    z = np.asarray(grid, dtype=float)
    if z.ndim != 1 or len(z) < 2 or not (np.isfinite(z).all() and (np.diff(z) > 0).all()):
        raise PhotozError("A grid must be two or more finite, increasing redshifts, such as np.linspace(0, 3, 301).")
    return z


def _repair(edges: np.ndarray) -> None:
    """Establish the invariant, in place."""
    if not np.isfinite(edges).all():
        raise PhotozError(
            "The model gave a PDF whose quantiles are NaN or infinite. Check its parameters, and refit it."
        )
    if edges.min() < 0:
        crossing = np.flatnonzero((edges[:, 0] < 0) & (edges[:, -1] > 0))
        part = RedshiftPDF(edges[crossing])
        below = part.cdf_at(np.zeros(len(crossing)))[:, None]
        edges[crossing] = part.quantile_at(below + (1 - below) * LEVELS)
        np.maximum(edges, 0, out=edges)
    widths = _padded_widths(edges)
    if widths.min() < MIN_WIDTH:
        tight = widths.min(axis=1) < MIN_WIDTH
        # float32 resolves less at higher redshift.
        ramp = 2 * MIN_WIDTH * np.maximum(1, edges[tight].max(axis=1, keepdims=True) / 4) * np.arange(len(LEVELS))
        edges[tight] = np.maximum.accumulate(edges[tight] - ramp, axis=1) + ramp


def _padded_widths(edges: np.ndarray) -> np.ndarray:
    """The widths and a last column of ones. One pass over the flat array is three times faster than np.diff."""
    widths = np.empty_like(edges)
    np.subtract(edges.ravel()[1:], edges.ravel()[:-1], out=widths.ravel()[:-1])
    widths[:, -1] = 1
    return widths


def _mean(edges: np.ndarray) -> np.ndarray:
    # Not a matrix product: its rounding depends on the number of rows, so on the chunk size.
    return np.vecdot(edges, _EDGE_MASSES)


def _std(edges: np.ndarray) -> np.ndarray:
    """A bin from a to b has the mean square (a^2 + b^2) / 2 - (b - a)^2 / 6."""
    offsets, widths = edges - _mean(edges)[:, None], _padded_widths(edges)
    return np.sqrt(_mean(offsets * offsets) - np.vecdot(widths * widths, _PADDED_MASSES) / 6)


def _mode(edges: np.ndarray) -> np.ndarray:
    left = (_PADDED_MASSES / _padded_widths(edges)).argmax(axis=1) + len(LEVELS) * np.arange(len(edges))
    return (edges.take(left) + edges.take(left + 1)) / 2
