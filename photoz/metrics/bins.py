"""Metrics along magnitude or photo-z."""

import numpy as np
from numpy.typing import ArrayLike

from photoz.metrics.density import pdf_metrics
from photoz.metrics.point import point_metrics
from photoz.pdf import RedshiftPDF


def binned(
    by: ArrayLike, z_phot: ArrayLike, z_spec: ArrayLike, pdf: RedshiftPDF | None = None, bins: int = 5
) -> list[dict[str, float]]:
    """Point and PDF metrics in equal-count bins of `by`, each with its `low`, `high`, `center` (median) and `count`.

    Equal values stay in one bin, so ties can give fewer bins. Galaxies whose `by` is not finite are in none.
    """
    values, z_phot, z_spec = np.asarray(by, dtype=float), np.asarray(z_phot), np.asarray(z_spec)
    known = np.flatnonzero(np.isfinite(values))
    if not len(known):
        return []
    labels = np.searchsorted(np.quantile(values[known], np.arange(1, bins) / bins), values[known])
    table = []
    for label in np.unique(labels):
        rows = known[labels == label]
        low, center, high = np.quantile(values[rows], [0, 0.5, 1]).tolist()
        scores = point_metrics(z_phot[rows], z_spec[rows])
        if pdf is not None:
            scores |= pdf_metrics(pdf[rows], z_spec[rows])
        table.append({"low": low, "high": high, "center": center, "count": len(rows)} | scores)
    return table
