"""One galaxy's story."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from photoz.plots.style import BLUE, GRAY, GREEN, INK, RED, legend, panels, shorten, styled


@styled()
def galaxy_story(
    title: str,
    photometry: Mapping[str, tuple[float, float, bool]],
    contributions: Mapping[str, tuple[float, float]],
    baseline: float,
    pdf: tuple[np.ndarray, np.ndarray],
    z_spec: float | None,
    neighbor_mags: np.ndarray,
    neighbor_z: np.ndarray,
) -> Figure:
    """One galaxy's photometry and PDF beside its neighbors', and the steps from `baseline` to its redshift.

    photometry     by band: magnitude (NaN if unobserved), error, and whether the magnitude is only a limit
    contributions  by band: change of redshift and its standard error
    pdf            (m,) bin edges and (m - 1,) densities
    neighbor_mags  (k, bands), with (k,) spectroscopic redshifts `neighbor_z`; k may be 0
    """
    figure, (left, middle, right) = panels(3, 3, cell=(3.2, 2.9), margins=(0.66, 0.62, 0.1, 0.5))
    figure.text(0.01, 0.97, shorten(title, 110), va="top", size=9.5)
    mags, errors, limit = np.array(list(photometry.values()), dtype=float).T
    places = np.arange(len(mags))
    near = left.plot(places, neighbor_mags.T, color="#BBBBBB", linewidth=0.6)[:1] if len(neighbor_z) else []
    own = left.errorbar(places, np.where(limit, np.nan, mags), np.nan_to_num(errors), fmt="o", color=BLUE, zorder=3)
    limits = left.plot(places, np.where(limit, mags, np.nan), "v", color=RED, zorder=3)[: int(limit.any())]
    labels = ["this galaxy", *["not detected"] * len(limits), *["training neighbors"] * len(near)]
    legend(left, [own[0], *limits, *near], labels, "lower right")
    left.invert_yaxis()
    left.set(ylabel="magnitude", title="Photometry")
    _name_ticks(left, list(photometry), 2.4)

    steps, step_errors = np.array(list(contributions.values())).T
    ends = baseline + np.cumsum(steps)
    right.bar(range(len(steps)), steps, 0.7, ends - steps, color=np.where(steps < 0, BLUE, RED))
    right.errorbar(range(len(steps)), ends, step_errors, fmt="none", ecolor=INK, elinewidth=0.6)
    lines = [right.axhline(baseline, color=GRAY, linestyle="--", linewidth=0.8), right.axhline(ends[-1], color=INK)]
    right.use_sticky_edges = False
    right.margins(y=0.4)
    legend(right, lines, ["mean galaxy", "z_phot"], "upper left" if ends[-1] < baseline else "lower right")
    right.set(ylabel="redshift", title="What each band contributed")
    _name_ticks(right, list(contributions), 2.4)

    edges, density = pdf
    middle.stairs(density, edges, fill=True, color=BLUE, alpha=0.35)
    marks = {"z_phot": middle.axvline(ends[-1], color=INK)}
    if z_spec is not None:
        marks["z_spec"] = middle.axvline(z_spec, color=GREEN, linestyle="--")
    if len(neighbor_z):
        (marks["neighbors' z_spec"],) = middle.plot(
            neighbor_z, 0 * neighbor_z, "|", color=RED, markersize=10, clip_on=False
        )
    middle.set(xlabel="redshift", ylabel="p(z)", title="Redshift PDF", ylim=(0, 1.35 * density.max()))
    legend(middle, list(marks.values()), list(marks))
    return figure


def _name_ticks(axes: Axes, names: Sequence[str], inches: float) -> None:
    short = [shorten(name, 15) for name in names]
    crowded = 0.07 * max(map(len, short)) * len(short) > inches
    axes.set_xticks(range(len(short)), short)
    if crowded:
        axes.set_xticklabels(short, rotation=32, ha="right", rotation_mode="anchor")
