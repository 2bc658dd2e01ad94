"""Paired differences between the runs of a sweep."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.figure import Figure

from photoz.plots.style import BLUE, CELL, GRAY, PALE, panels, shorten, styled

ROW = 0.17  # inches


@styled()
def differences(names: Sequence[str], paired: Mapping[str, np.ndarray], reference: str) -> Figure:
    """A panel for each metric, whose array is (len(names), 3): difference from `reference`, low, high."""
    labels, rows = [shorten(name, 24) for name in names], np.arange(len(names))
    left = 0.25 + 0.066 * max(map(len, labels))
    cell = (CELL[0], 0.9 + ROW * max(len(names), 2))
    figure, axes = panels(len(paired), cell=cell, margins=(left, 0.48, 0.2, 0.3))
    for panel, (metric, table) in zip(axes, paired.items(), strict=True):
        value, low, high = table.T
        clear = (low > 0) | (high < 0)
        panel.hlines(rows, 0, 1, transform=panel.get_yaxis_transform(), color=PALE, lw=0.4)
        panel.axvline(0, color=GRAY, lw=0.7)
        panel.hlines(rows, low, high, color=BLUE)
        panel.scatter(value, rows, s=14, c=np.where(clear, BLUE, "white"), edgecolors=BLUE, zorder=3)
        panel.locator_params("x", nbins=3)
        panel.set(ylim=(len(names) - 0.4, -0.6), xlabel=f"{metric} difference")
        panel.set_title(f"Against {shorten(reference, 24)}", loc="right")
        panel.set_yticks(rows, labels)
        panel.tick_params("y", length=0)
        panel.spines["left"].set_visible(False)
    return figure
