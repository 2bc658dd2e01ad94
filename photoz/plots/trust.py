"""The map of where spectra are lacking, and the n(z) of tomographic bins."""

from collections.abc import Sequence

import numpy as np
from matplotlib import colormaps
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator

from photoz.plots.style import COLORS, SEQUENTIAL, colorbar, legend, panels, shorten, styled


@styled()
def color_map(
    magnitude: np.ndarray, color: np.ndarray, relative_spectra: np.ndarray, need: np.ndarray, labels: Sequence[str]
) -> Figure:
    """All four are (k, k) over a grid, and NaN where the target has few galaxies. `labels` name the first two."""
    figure, axes = panels(2, margins=(0.62, 0.48, 0.24, 0.3))
    maps = [
        (relative_spectra, "RdBu", "Where the spectra are", "training share / target share"),
        (need, "magma_r", "Where more spectra would help", "need (1 = average)"),
    ]
    for panel, (values, colors, title, label) in zip(axes, maps, strict=True):
        scale = LogNorm(1 / 15, 15)
        mesh = panel.pcolormesh(magnitude, color, values.clip(1 / 15, 15), norm=scale, cmap=colors, rasterized=True)
        panel.set(xlabel=f"{shorten(labels[0])} (mag)", ylabel=shorten(labels[1], 34), title=title, facecolor="#CFCFCF")
        bar = colorbar(panel, mesh, label)
        bar.set_ticks([0.1, 0.3, 1, 3, 10], labels=["0.1", "0.3", "1", "3", "10"])
        bar.ax.yaxis.set_minor_locator(NullLocator())
    return figure


@styled()
def redshift_distributions(z: np.ndarray, density: np.ndarray, error: np.ndarray, labels: Sequence[str]) -> Figure:
    """(bins, cells) n(z) and its uncertainty at the (cells,) centers `z`."""
    figure, (axes,) = panels(1, cell=(7, 3.2))
    colors = COLORS if len(density) <= len(COLORS) else colormaps[SEQUENTIAL](np.linspace(0, 0.95, len(density)))
    lines = []
    for values, spread, color in zip(density, error, colors, strict=False):
        axes.fill_between(z, (values - spread).clip(0), values + spread, color=color, alpha=0.25, lw=0)
        lines += axes.plot(z, values, color=color)
    if len(lines) <= 12:
        legend(axes, lines, labels)
    reached = (density.cumsum(axis=1) < 0.995 * density.sum(axis=1, keepdims=True)).sum(axis=1).max()
    axes.set(xlim=(0, 1.15 * z[reached]), ylim=(0, None), xlabel="redshift", ylabel="n(z)")
    axes.set_title("Redshift distribution of each bin, with 68% uncertainties")
    return figure
