"""Paired differences between the runs of a sweep."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.figure import Figure

from photoz.plots.style import BLUE, GRAY, PALE, panels, shorten, styled

ROW = 0.17  # inches


@styled()
def differences(names: Sequence[str], paired: Mapping[str, np.ndarray], reference: str) -> Figure:
    """A panel for each metric, whose array is (len(names), 3): difference from `reference`, low, high."""
    height = 0.9 + ROW * max(len(names), 2)
    figure, axes = panels(len(paired), cell=(3.5, height))
    rows = np.arange(len(names))
    for index, (panel, (metric, table)) in enumerate(zip(axes, paired.items(), strict=True)):
        panel.set_position((0.25 + 0.375 * index, 0.5 / height, 0.34, 1 - 0.8 / height))
        value, low, high = table.T
        clear = (low > 0) | (high < 0)
        panel.hlines(rows, 0, 1, transform=panel.get_yaxis_transform(), color=PALE, lw=0.4)
        panel.axvline(0, color=GRAY, lw=0.7)
        panel.hlines(rows, low, high, color=BLUE)
        panel.scatter(value, rows, s=14, c=np.where(clear, BLUE, "white"), edgecolors=BLUE, zorder=3)
        panel.locator_params("x", nbins=4)
        panel.set(ylim=(len(names) - 0.4, -0.6), yticks=[], xlabel=f"{metric} difference (positive is worse)")
        panel.spines["left"].set_visible(False)
    axes[0].set_yticks(rows, [shorten(name, 28) for name in names])
    axes[0].tick_params("y", length=0)
    axes[0].set_title(f"Against {shorten(reference, 44)}")
    return figure
