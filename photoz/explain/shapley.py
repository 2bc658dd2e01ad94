"""Each band's contribution to a redshift, for any model."""

import numpy as np

from photoz.explain.estimates import Predict
from photoz.explain.redraw import Donors
from photoz.galaxies import Galaxies

ORDERS = 8


def band_shapley(predict: Predict, donors: Donors, galaxies: Galaxies, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """(n, p) Shapley values of the measurements against one donor for each galaxy, and the donors' (n,) redshifts.

    The donor turns into the galaxy one band at a time, with the bands still hidden following those already shown,
    so every step is a plausible galaxy. A band earns the change of redshift at its step, averaged over several
    orders. A galaxy's values sum exactly to its redshift minus its donor's.
    """
    count, width = len(galaxies), donors.values.shape[1]
    orders, rows = min(width, ORDERS), np.arange(count) % len(donors.values)
    places = _balanced_places(orders, count, width, seed)

    path = np.empty((width + 1, orders, count))
    path[0], path[-1] = predict(donors.galaxies.take(rows)), predict(galaxies)
    repeated = galaxies.take(np.tile(np.arange(count), orders))
    for shown in range(1, width):
        hidden = places.reshape(-1, width) >= shown
        path[shown] = predict(donors.redraw(repeated, hidden, np.tile(rows, orders))).reshape(orders, count)
    changes = np.moveaxis(np.diff(path, axis=0), 0, -1)
    return np.take_along_axis(changes, places, axis=-1).mean(axis=0), path[0, 0]


def _balanced_places(orders: int, count: int, width: int, seed: int) -> np.ndarray:
    """(orders, count, width) each band's place in rows of a Williams Latin square, with random labels for each galaxy.

    In the whole square a band takes every place once and, if the width is even, follows every other band once.
    """
    steps = np.arange(width)
    zigzag = np.where(steps % 2, (steps + 1) // 2, -steps // 2)
    square = (zigzag + (np.arange(orders) * width // orders)[:, None]) % width
    labels = np.random.default_rng(seed).permuted(np.tile(steps, (count, 1)), axis=1)
    return labels[:, square].argsort(axis=-1).swapaxes(0, 1)
