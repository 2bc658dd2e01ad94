"""A catalogue's features: embeddings, Gaussian kernel density estimates, and correlations with principal components."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib import colormaps
from matplotlib.figure import Figure
from scipy.ndimage import gaussian_filter

from photoz.plots.style import BLUE, DIVERGING, GRAY, INK, SEQUENTIAL, colorbar, legend, panels, shorten, styled

Plane = tuple[str, str, np.ndarray]  # the labels of x and y, and (n, 2) points

TAIL = 0.002  # the share at each end that may lie beyond an axis: failed photometry would otherwise set its range
BINS = 200
ENCLOSED = (0.95, 0.8, 0.5, 0.2)
MOST_FEATURES = 45


def kde(points: np.ndarray) -> tuple[list[np.ndarray], np.ndarray]:
    """Each axis's grid and the density of (n, d) points on it: a histogram smoothed by a Gaussian of Scott's width."""
    limits = _limits(points)
    counts, edges = np.histogramdd(points, BINS, limits.tolist())
    steps = np.diff(limits).ravel() / BINS
    width = points.clip(*limits.T).std(axis=0) * len(points) ** (-1 / (points.shape[1] + 4))
    density = gaussian_filter(counts, width / steps, mode="constant") / (len(points) * steps.prod())
    return [(edge[1:] + edge[:-1]) / 2 for edge in edges], density


@styled()
def embeddings(planes: Mapping[str, Plane], z: np.ndarray) -> Figure:
    """A panel for each titled plane. Its points are the first of the (n,) galaxies whose redshifts are `z`."""
    figure, axes = panels(len(planes), cell=(3.5, 3.0))
    low, high = np.quantile(z, [0.01, 0.99])
    for panel, (title, (x, y, points)) in zip(axes, planes.items(), strict=True):
        size = np.clip(12_000 / len(points), 0.4, 12)
        dots = panel.scatter(
            points[:, 0], points[:, 1], size, z[: len(points)], cmap=SEQUENTIAL, vmin=low, vmax=high, linewidths=0
        )
        dots.set_rasterized(True)
        across, up = _limits(points)
        panel.set(xlabel=x, ylabel=y, xlim=across, ylim=up, title=f"{title}: {len(points):,} galaxies")
        colorbar(panel, dots, "redshift").ax.locator_params(nbins=4)
    return figure


@styled()
def distributions(columns: Mapping[str, np.ndarray]) -> Figure:
    """A small panel for each labelled (n,) column, which is NaN where it was not measured."""
    figure, axes = panels(len(columns), 5, cell=(1.4, 1.25), margins=(0.46, 0.44, 0.06, 0.17))
    for index, (panel, (label, values)) in enumerate(zip(axes, columns.items(), strict=True)):
        known = values[np.isfinite(values)]
        if len(known) > 1:
            (grid,), density = kde(known[:, None])
            panel.fill_between(grid, density, color=BLUE, alpha=0.3, lw=0)
            panel.plot(grid, density, color=BLUE, lw=0.9)
        if len(known) < 0.995 * len(values):
            note = f"{len(known) / len(values):.0%} measured"
            panel.text(1, 1.02, note, transform=panel.transAxes, ha="right", size=6, color=GRAY)
        panel.locator_params(nbins=3, steps=[1, 2, 4, 5, 10])
        panel.set(xlabel=shorten(label, 20), ylabel="" if index % 5 else "density", ylim=(0, None))
    return figure


@styled()
def density_contours(planes: Sequence[Plane]) -> Figure:
    """Contours that enclose set shares of each plane's points. Those with a NaN are left out."""
    figure, axes = panels(len(planes), 3, cell=(2.6, 2.6))
    shades = colormaps[SEQUENTIAL](np.linspace(0.1, 0.95, len(ENCLOSED)))
    for panel, (x, y, points) in zip(axes, planes, strict=True):
        known = points[np.isfinite(points).all(axis=1)]
        panel.set(xlabel=shorten(x, 30), ylabel=shorten(y, 30), title=f"{len(known):,} galaxies")
        if len(known) > 1:
            grids, density = kde(known)
            for shade, level in zip(shades, enclosing_levels(density, ENCLOSED), strict=True):
                panel.contourf(*grids, density.T, [level, np.inf], colors=[shade])
    keys = [axes[0].fill([], [], color=shade)[0] for shade in shades]
    legend(axes[0], keys, [f"{share:.0%}" for share in ENCLOSED], "upper left")
    return figure


def enclosing_levels(density: np.ndarray, shares: Sequence[float]) -> np.ndarray:
    """For each share, the density above which that much of the mass lies."""
    falling = np.sort(density, axis=None)[::-1]
    return falling[np.searchsorted(np.cumsum(falling) / falling.sum(), shares)]


@styled()
def component_heatmap(names: Sequence[str], correlations: np.ndarray, variance: np.ndarray) -> Figure:
    """(features, components) Pearson coefficients, and each component's share of the variance."""
    shown = np.sort(np.argsort(-abs(correlations).max(axis=1), kind="stable")[:MOST_FEATURES])
    table = correlations[shown]
    cell = (2.3 + 0.42 * max(len(variance), 4), 1.0 + 0.14 * max(len(shown), 8))
    figure, (axes,) = panels(1, cell=cell, margins=(1.4, 0.6, 0.2, 0.3))
    colorbar(axes, axes.pcolormesh(table, cmap=DIVERGING, vmin=-1, vmax=1), "Pearson correlation")
    for (row, column), value in np.ndenumerate(table):
        color = "white" if abs(value) > 0.6 else INK
        text = f"{value:z.2f}".replace("-", "−")
        axes.text(column + 0.5, row + 0.55, text, ha="center", va="center", color=color, size=6)
    labels = [f"PC{number}\n{share:.1%}" for number, share in enumerate(variance, start=1)]
    axes.set_xticks(np.arange(len(labels)) + 0.5, labels, size=6.5)
    axes.set_yticks(np.arange(len(shown)) + 0.5, [shorten(names[index], 21) for index in shown], size=6.5)
    axes.invert_yaxis()
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
    axes.set_xlabel("component, and its share of the variance")
    axes.xaxis.set_label_coords(0.5, -0.36 / (cell[1] - 0.9))
    axes.set_title(
        f"The {len(shown)} most correlated of {len(names)} features" if len(shown) < len(names) else "Features"
    )
    return figure


def _limits(points: np.ndarray) -> np.ndarray:
    """(d, 2) the range of all but the tails of (n, d) points, with a margin."""
    low, high = np.quantile(points.astype(float), [TAIL, 1 - TAIL], axis=0)
    margin = np.maximum(0.1 * (high - low), 1e-3)
    return np.column_stack([low - margin, high + margin])
