"""Cross-matching by position: nearest within a radius, and one to one."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from photoz.catalog.sky import unit_vectors
from photoz.errors import PhotozError

Positions = tuple[np.ndarray, np.ndarray]

BLOCK_ROWS = 500_000
MOST_CANDIDATES = 20_000_000  # about 2 GB while they are being resolved
_HASH_BITS = 26


@dataclass(frozen=True)
class Pairs:
    """(m,) row numbers, ascending in `left`, and separations.

    `contested` counts the rows of each side that had a neighbour within the radius, but lost it to a nearer row.
    """

    left: np.ndarray
    right: np.ndarray
    separation_arcsec: np.ndarray
    contested: tuple[int, int]


def match(left: Positions, right: Positions, radius_arcsec: float) -> Pairs:
    """Pair (ra, dec) in degrees; NaN positions pair with nothing.

    The closest pair is taken first, then the closest among the rows still free, and so on. The answer is therefore the
    same whichever side is `left`. Of rows equally close, the earlier wins.
    """
    check_radius(radius_arcsec)
    chord = 2 * np.sin(np.radians(radius_arcsec / 3600) / 2)
    if len(left[0]) >= len(right[0]):
        first, second, chords = _candidates(left, right, chord)
    else:
        second, first, chords = _candidates(right, left, chord)
    chosen = _closest_first(first, second, chords)
    chosen = chosen[np.argsort(first[chosen])]
    separations = 3600 * np.degrees(2 * np.arcsin(chords[chosen] / 2))
    contested = len(np.unique(first)) - len(chosen), len(np.unique(second)) - len(chosen)
    return Pairs(first[chosen], second[chosen], separations, contested)


def check_radius(radius_arcsec: float) -> None:
    if isinstance(radius_arcsec, bool) or not isinstance(radius_arcsec, int | float) or not 0 < radius_arcsec <= 3600:
        raise PhotozError(f"radius_arcsec is {radius_arcsec!r}. Set it to a number above 0 and at most 3600.")


def _candidates(large: Positions, small: Positions, chord: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Every pair within `chord` on the unit sphere. Only the smaller side is held as a tree."""
    known = np.flatnonzero(np.isfinite(small[0]))
    targets = unit_vectors(small[0][known], small[1][known])
    tree = KDTree(targets.T, balanced_tree=False)
    # Most rows have no neighbour. A table of the occupied cells says so far faster than the tree does.
    cell = max(16 * chord, 1e-6)
    occupied = np.zeros(1 << _HASH_BITS, bool)
    for corner in np.ndindex(2, 2, 2):
        occupied[_cells(targets + 1.001 * chord * (2 * np.array(corner)[:, None] - 1), cell)] = True

    found, total = [(np.empty(0, int), np.empty(0, int), np.empty(0))], 0
    for start in range(0, len(large[0]), BLOCK_ROWS):
        rows = start + np.flatnonzero(np.isfinite(large[0][start : start + BLOCK_ROWS]))
        points = unit_vectors(large[0][rows], large[1][rows])
        near = occupied[_cells(points, cell)]
        block = KDTree(points[:, near].T, balanced_tree=False)
        total += block.count_neighbors(tree, chord)
        if total > MOST_CANDIDATES:
            raise PhotozError(
                f"More than {MOST_CANDIDATES:,} pairs of rows lie within the radius. Lower radius_arcsec, and check "
                "that neither file gives many rows one placeholder position, such as (0, 0)."
            )
        pairs = block.sparse_distance_matrix(tree, chord, output_type="ndarray")
        found.append((rows[near][pairs["i"]], known[pairs["j"]], pairs["v"].copy()))
    first, second, chords = map(np.concatenate, zip(*found, strict=True))
    return first, second, chords


def _cells(points: np.ndarray, size: float) -> np.ndarray:
    """A hash of the cube that each of (3, n) points lies in."""
    x, y, z = ((points + 2) / size).astype(np.int64)
    return (x * 73_856_093 ^ y * 19_349_663 ^ z * 83_492_791) & ((1 << _HASH_BITS) - 1)


def _closest_first(first: np.ndarray, second: np.ndarray, distances: np.ndarray) -> np.ndarray:
    """Which candidates to keep. Each round takes at once every pair that is the best left for both of its rows."""
    remaining = np.lexsort((second, first, distances))
    chosen = [remaining[:0]]
    while len(remaining):
        sides = first[remaining], second[remaining]
        leaders = [np.unique(rows, return_index=True)[1] for rows in sides]
        best = np.intersect1d(leaders[0], leaders[1], assume_unique=True)
        chosen.append(remaining[best])
        remaining = remaining[~(np.isin(sides[0], sides[0][best]) | np.isin(sides[1], sides[1][best]))]
    return np.concatenate(chosen)
