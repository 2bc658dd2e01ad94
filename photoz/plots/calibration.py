"""Whether the PDFs mean what they say."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from photoz.pdf import RedshiftPDF
from photoz.plots.accuracy import Bins
from photoz.plots.style import BLUE, COLORS, GRAY, INK, PALE, RED, legend, panels, shorten, styled

PIT_BINS = 20
EXAMPLES = (0.1, 0.5, 0.9)  # quantiles of photo-z: the examples are not chosen for how well they do


@styled()
def calibration(pdf: RedshiftPDF, z_spec: np.ndarray, band: str, by_magnitude: Bins) -> Figure:
    figure, axes = panels(4)
    pit = pdf.cdf_at(z_spec)
    _pit(axes[0], pit)
    _coverage(axes[1], pit)
    _coverage_by_magnitude(axes[2], by_magnitude, band)
    _examples(axes[3], pdf, z_spec)
    return figure


def _noise(share: np.ndarray | float, count: np.ndarray | int) -> np.ndarray:
    """Half the width of the range that holds 95% of binomial shares."""
    return 1.96 * np.sqrt(share * (1 - share) / count)


def _pit(axes: Axes, pit: np.ndarray) -> None:
    density, edges = np.histogram(pit.clip(0, 1), PIT_BINS, (0, 1), density=True)
    noise = PIT_BINS * _noise(1 / PIT_BINS, len(pit))
    band = axes.fill_between([0, 1], 1 - noise, 1 + noise, color=PALE, lw=0)
    axes.axhline(1, color=GRAY, lw=0.6)
    steps = axes.stairs(density, edges, baseline=None, color=BLUE, lw=1.3, zorder=3)
    legend(axes, [steps, band], ["test galaxies", "95% range if calibrated"], "lower center")
    axes.set(xlim=(0, 1), ylim=(0, 1.25 * max(density.max(), 1 + noise)), title="Probability integral transform")
    axes.set(xlabel="probability below spec-z (PIT)", ylabel="density")


def _coverage(axes: Axes, pit: np.ndarray) -> None:
    stated = np.linspace(0, 1, 101)
    found = np.searchsorted(np.sort(2 * abs(pit - 0.5)), stated) / len(pit)
    noise = 100 * _noise(stated, len(pit))
    axes.fill_between(100 * stated, -noise, noise, color=PALE, lw=0)
    axes.axhline(0, color=GRAY, lw=0.6)
    axes.plot(100 * stated, 100 * (found - stated), color=BLUE)
    reach = 1.4 * max(noise.max(), 100 * abs(found - stated).max(), 1)
    for y, text in ((0.93, "intervals too wide"), (0.04, "intervals too narrow")):
        axes.text(0.03, y, text, transform=axes.transAxes, size=7, color=GRAY)
    axes.set(xlim=(0, 100), ylim=(-reach, reach), title="Coverage of central intervals")
    axes.set(xlabel="stated coverage (%)", ylabel="found − stated (points)")


def _coverage_by_magnitude(axes: Axes, bins: Bins, band: str) -> None:
    center, count = (np.array([row[key] for row in bins]) for key in ("center", "count"))
    lines = []
    for level, color, marker in ((95, RED, "s"), (68, BLUE, "o")):
        noise = 100 * _noise(level / 100, count)
        axes.fill_between(center, level - noise, level + noise, color=PALE, lw=0)
        axes.plot(center, np.full(len(center), level), color=GRAY, lw=0.6)
        lines += axes.plot(center, [100 * row[f"coverage_{level}"] for row in bins], color=color, marker=marker)
    legend(axes, lines, ["95% interval", "68% interval"], "lower left")
    axes.set_ylim(min(axes.get_ylim()[0], 60) - 10, 101)
    axes.set(xlabel=f"{shorten(band)} (mag)", ylabel="found coverage (%)", title="Coverage by magnitude")


def _examples(axes: Axes, pdf: RedshiftPDF, z_spec: np.ndarray) -> None:
    rows = np.argsort(pdf.median())[(np.array(EXAMPLES) * len(pdf)).astype(int)]
    low, high = pdf[rows].quantile([0.003, 0.997]).T
    grid = np.linspace(min(low.min(), z_spec[rows].min()), max(high.max(), z_spec[rows].max()), 120)
    densities = pdf[rows].density(grid)
    for density, z, color in zip(densities, z_spec[rows], COLORS, strict=False):
        axes.fill_between(grid, density, color=color, alpha=0.15, lw=0)
        axes.plot(grid, density, color=color, lw=1)
        axes.plot([z, z], [0, 1.05 * density.max()], color=color, lw=0.9, ls="--")
    legend(axes, axes.plot([], [], color=INK, lw=0.9, ls="--"), ["spec-z"])
    axes.set(ylim=(0, 1.15 * densities.max()), xlabel="redshift", ylabel="p(z)", title="Example PDFs")
