"""Seeded splits that keep all the rows of one object on one side."""

from dataclasses import dataclass

import numpy as np

from photoz.catalog.sky import unit_vectors
from photoz.errors import PhotozError
from photoz.galaxies import FOLDS, Galaxies

SAME_POSITION_ARCSEC = 1.0
MAX_FOLD_ROWS = 50_000
NEIGHBORS = 4  # the rows of one object form a chain, so a few links a row find them all at linear cost


@dataclass(frozen=True)
class Split:
    """The `split.*` settings: the share of rows kept for testing, and the HEALPix nside if whole pixels are kept."""

    test_share: float = 0.2
    nside: int | None = None

    def __post_init__(self) -> None:
        if not (isinstance(self.test_share, float) and 0 < self.test_share < 1):
            raise PhotozError(f"split.test_share is {self.test_share!r}. Give a share between 0 and 1.")
        if self.nside is not None and self.nside not in [2**power for power in range(20)]:
            raise PhotozError(f"split.nside is {self.nside!r}. Give a power of two, such as 8.")


def find_objects(galaxies: Galaxies) -> np.ndarray:
    """(n,) each row's object, named by its first row. Identical photometry or the same position makes rows one object.

    Ids play no part: they are often mangled, and one galaxy may have several.
    """
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    rows = np.arange(len(galaxies))
    links = [(rows, _first_alike(galaxies.mags))]
    if galaxies.ra is not None and galaxies.dec is not None:
        links += _same_position(galaxies.ra, galaxies.dec)
    start, end = (np.concatenate(side) for side in zip(*links, strict=True))
    start, end = start[start != end], end[start != end]
    graph = coo_array((np.ones(len(start), dtype=bool), (start, end)), shape=(len(rows), len(rows)))
    labels = connected_components(graph, directed=False)[1]
    return np.unique(labels, return_index=True)[1][labels]


def shared_objects(galaxies: Galaxies, others: Galaxies) -> np.ndarray:
    """(n,) True for each of `galaxies` whose object is also among `others`."""
    placed = galaxies.ra is not None and others.ra is not None
    parts = [
        Galaxies(part.mags, part.state, ra=part.ra if placed else None, dec=part.dec if placed else None)
        for part in (others, galaxies)
    ]
    return find_objects(Galaxies.concatenate(parts))[len(others) :] < len(others)


def sky_pixels(galaxies: Galaxies, objects: np.ndarray, nside: int) -> np.ndarray:
    """(n,) groups, each named by its first row, of the objects that share a HEALPix pixel."""
    import healpy

    if galaxies.ra is None or galaxies.dec is None or not np.isfinite(galaxies.ra + galaxies.dec).all():
        raise PhotozError("split.nside needs a position for every row. Set catalog.ra and catalog.dec, or unset it.")
    pixels = healpy.ang2pix(nside, galaxies.ra, galaxies.dec, lonlat=True)[objects]
    _, first, labels = np.unique(pixels, return_index=True, return_inverse=True)
    return first[labels]


def pick_test_rows(groups: np.ndarray, share: float, seed: int) -> np.ndarray:
    """(n,) True for about `share` of the rows, in whole groups."""
    return _shuffled_position(groups, [seed, 0], min(share, 1 - share)) < share * len(groups)


def assign_folds(groups: np.ndarray, seed: int) -> np.ndarray:
    """(n,) fold numbers 0 to 4, in whole groups. Rows that five folds of 50,000 leave over get -1."""
    size = min(len(groups) / FOLDS, MAX_FOLD_ROWS)
    folds = (_shuffled_position(groups, [seed, 1], 1 / FOLDS) // size).astype(np.int64)
    return np.where(folds < FOLDS, folds, -1)


def _shuffled_position(groups: np.ndarray, seed: list[int], part_share: float) -> np.ndarray:
    """For each row, the middle of its group once the groups are laid end to end in random order."""
    _, labels, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    if sizes.max() > max(part_share * len(groups), 1):
        raise PhotozError(
            f"{sizes.max():,} of the {len(groups):,} rows have the same photometry, position or sky pixel, too many "
            "to keep on one side of a split. Unset catalog.ra and catalog.dec if they hold placeholders, "
            "raise split.nside if it is set, or remove the repeated rows."
        )
    order = np.random.default_rng(seed).permutation(len(sizes))
    middles = np.empty(len(sizes))
    middles[order] = np.cumsum(sizes[order]) - sizes[order] / 2
    return middles[labels]


def _first_alike(table: np.ndarray) -> np.ndarray:
    """For each row of a float table, the first row with the same values, found by a 64-bit hash."""
    hashes = np.zeros(len(table), dtype=np.uint64)
    for column in table.T:
        bits = np.where(np.isnan(column), np.inf, column.astype(float) + 0.0).view(np.uint64)
        hashes = (hashes ^ bits ^ (bits >> 29)) * np.uint64(0x9E3779B97F4A7C15)
        hashes ^= hashes >> 32
    _, first, labels = np.unique(hashes, return_index=True, return_inverse=True)
    return first[labels]


def _same_position(ra: np.ndarray, dec: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
    from scipy.spatial import KDTree

    placed = np.flatnonzero(np.isfinite(ra + dec))
    twin = placed[_first_alike(np.column_stack([ra[placed], dec[placed]]))]
    distinct = placed[twin == placed]
    # Neighbors on the sky then lie close in memory, which makes the tree several times faster.
    distinct = distinct[np.argsort(np.floor(dec[distinct] * 2) * 1000 + ra[distinct])]
    points = unit_vectors(ra[distinct], dec[distinct]).T
    tree = KDTree(points, balanced_tree=False, compact_nodes=False)
    radius = np.radians(SAME_POSITION_ARCSEC / 3600)
    _, near = tree.query(points, k=range(2, NEIGHBORS + 2), distance_upper_bound=radius)
    row, column = np.nonzero(near < len(points))
    return [(placed, twin), (distinct[row], distinct[near[row, column]])]
