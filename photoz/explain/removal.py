"""What it costs to lose a band, one at a time (permutation importance) or in a ranking's order (deletion curves)."""

from collections.abc import Callable, Mapping, Sequence
from functools import cache
from typing import Any

import numpy as np

from photoz.explain.estimates import Predict, Ranking, averages, rmse_terms, standard_error
from photoz.explain.redraw import Donors
from photoz.galaxies import Galaxies


def losses_without(
    predict: Predict, donors: Donors, galaxies: Galaxies, z_phot: np.ndarray, hidden: np.ndarray
) -> np.ndarray:
    """(n,) squared errors to expect of a model trained without the measurements in a (p,) or (n, p) mask.

    A redrawn band loses its information and also adds as much false information, so for a model near the best
    possible the squared error rises twice as far as it does on retraining. Half of the rise is counted.
    """
    redrawn = predict(donors.redraw(galaxies, hidden)) if hidden.any() else z_phot
    return ((redrawn - galaxies.z) ** 2 + (z_phot - galaxies.z) ** 2) / 2


def band_permutation(
    predict: Predict, donors: Donors, galaxies: Galaxies, z_phot: np.ndarray, names: Sequence[str]
) -> Ranking:
    """The rise in RMSE without each band."""
    losses = [losses_without(predict, donors, galaxies, z_phot, mask) for mask in np.eye(len(names), dtype=bool)]
    return _rise(names, losses, (z_phot - galaxies.z) ** 2)


def feature_permutation(
    predict_scaled: Callable[[np.ndarray], np.ndarray], scaled: np.ndarray, z_spec: np.ndarray, names: Sequence[str]
) -> Ranking:
    """The rise in RMSE when each of the (n, names) features is shuffled alone. The rows come in random order."""
    losses = []
    for column in range(len(names)):
        shuffled = scaled.copy()
        shuffled[:, column] = np.roll(scaled[:, column], 1)
        losses.append((predict_scaled(shuffled) - z_spec) ** 2)
    return _rise(names, losses, (predict_scaled(scaled) - z_spec) ** 2)


def deletion_curves(
    predict: Predict, donors: Donors, galaxies: Galaxies, z_phot: np.ndarray, rankings: Mapping[str, Ranking], seed: int
) -> list[dict[str, Any]]:
    """The RMSE as bands are hidden from each ranking's first to its last, and in a random order for each galaxy.

    `area` is a curve's mean height above the random one: the more faithful the ranking, the larger it is.
    """
    names = list(next(iter(rankings.values())))
    steps = np.unique(np.r_[np.arange(len(names))[:8], np.linspace(0, len(names), 5).astype(int)]).tolist()

    @cache
    def without(gone: frozenset[str]) -> np.ndarray:
        return losses_without(predict, donors, galaxies, z_phot, np.array([name in gone for name in names]))

    orders = {method: sorted(names, key=ranking.__getitem__, reverse=True) for method, ranking in rankings.items()}
    losses = {method: [without(frozenset(order[:step])) for step in steps] for method, order in orders.items()}
    # The rotations of one random order hide every band equally often, and keep the distinct masks few.
    places = (np.random.default_rng(seed).permutation(len(names)) + np.arange(len(galaxies))[:, None]) % len(names)
    losses["random"] = [losses_without(predict, donors, galaxies, z_phot, places < step) for step in steps]

    terms = {method: rmse_terms(np.column_stack(curve)) for method, curve in losses.items()}
    rows = []
    for method, curve in terms.items():
        above = np.trapezoid(curve - terms["random"], steps) / len(names)
        area = {"area": float(above.mean()), "area_error": float(standard_error(above))}
        for step, rmse, error in zip(steps, curve.mean(axis=0).tolist(), standard_error(curve).tolist(), strict=True):
            name = orders[method][step - 1] if step and method in orders else ""
            rows.append({"method": method, "removed": step, "name": name, "rmse": rmse, "error": error} | area)
    return rows


def _rise(names: Sequence[str], losses: list[np.ndarray], intact: np.ndarray) -> Ranking:
    return averages(names, rmse_terms(np.column_stack(losses)) - rmse_terms(intact)[:, None])
