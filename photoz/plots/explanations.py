"""Importances, their agreement and faithfulness, zero-point sensitivity, and one galaxy's story."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from photoz.plots.style import BLUE, COLORS, DIVERGING, GRAY, GREEN, INK, PALE, RED, legend, panels, shorten, styled

Series = Mapping[str, Mapping[str, tuple[float, float]]]  # label: name: value, standard error
WIDTH = 7.0


@styled()
def importance_bars(series: Series, top: int | None = None) -> Figure:
    """Side-by-side bars, each series as shares of its own total. `top` keeps that many names, the largest first."""
    names, values, errors = _aligned(series)
    totals = np.nansum(values.clip(min=0), axis=1, keepdims=True).clip(min=1e-300) / 100
    values, errors = values / totals, errors / totals
    shown = np.argsort(-np.nanmean(values, axis=0), kind="stable")[:top] if top else np.arange(len(names))
    return _grouped_bars(
        list(series), [names[i] for i in shown], values[:, shown], errors[:, shown], "Share of importance (%)"
    )


@styled()
def zero_point_bars(series: Series) -> Figure:
    """The shift in mean redshift when each band reads 0.01 mag fainter."""
    return _grouped_bars(list(series), *_aligned(series), "Δ mean z for +0.01 mag")


@styled()
def agreement_matrix(labels: Sequence[str], matrix: np.ndarray) -> Figure:
    """(k, k) rank correlations. Columns are numbered as the rows are."""
    side = np.clip(0.34 * len(labels), 1.6, 4.3)
    figure, (axes,) = panels(1, cell=(side + 2.7, side + 0.6), margins=(2.6, 0.3, 0.1, 0.3))
    axes.pcolormesh(matrix, cmap=DIVERGING.removesuffix("_r"), vmin=-1, vmax=1)
    places = np.arange(len(labels)) + 0.5
    axes.set_xticks(places, [str(number + 1) for number in range(len(labels))])
    axes.set_yticks(places, [f"{shorten(label, 38)}  {number + 1}" for number, label in enumerate(labels)])
    axes.invert_yaxis()
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
    axes.set_title("Spearman rank correlation")
    if len(labels) <= 14:
        for (row, column), value in np.ndenumerate(matrix):
            if row > column and np.isfinite(value):
                color = "white" if abs(value) > 0.6 else INK
                axes.text(column + 0.5, row + 0.5, f"{value:.2f}", ha="center", va="center", color=color, size=6.5)
    return figure


@styled()
def deletion_curves(curves: Mapping[str, tuple[Sequence[float], ...]]) -> Figure:
    """Each curve is (RMSE, error) for 0, 1, 2, ... hidden bands, or (RMSE, error, numbers of hidden bands)."""
    figure, axes = _beside_legend(len(curves))
    lines = []
    for index, (label, (rmse, error, *hidden)) in enumerate(curves.items()):
        x = hidden[0] if hidden else range(len(rmse))
        if label.casefold().rpartition(": ")[2].startswith("random"):
            lines += axes.plot(x, rmse, "--", color=GRAY)
            axes.fill_between(x, np.subtract(rmse, error), np.add(rmse, error), color=PALE, linewidth=0)
        else:
            # Rankings often coincide, so each line is thinner than the one beneath it.
            width = 2.6 - 1.8 * index / len(curves)
            lines += axes.plot(x, rmse, color=_color(index), linewidth=width)
    axes.locator_params(axis="x", integer=True, nbins=9)
    axes.set(xlabel="Bands hidden, most important first", ylabel="RMSE", title="Higher is more faithful")
    _place_legend(axes, lines, list(curves))
    return figure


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
    left.set(ylabel="Magnitude", title="Photometry")
    _name_ticks(left, list(photometry), 2.4)

    steps, step_errors = np.array(list(contributions.values())).T
    ends = baseline + np.cumsum(steps)
    right.bar(range(len(steps)), steps, 0.7, ends - steps, color=np.where(steps < 0, BLUE, RED))
    right.errorbar(range(len(steps)), ends, step_errors, fmt="none", ecolor=INK, elinewidth=0.6)
    lines = [right.axhline(baseline, color=GRAY, linestyle="--", linewidth=0.8), right.axhline(ends[-1], color=INK)]
    right.use_sticky_edges = False
    right.margins(y=0.4)
    legend(right, lines, ["mean galaxy", "z_phot"], "upper left" if ends[-1] < baseline else "lower right")
    right.set(ylabel="Redshift", title="What each band contributed")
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
    middle.set(xlabel="Redshift", ylabel="Probability density", title="Redshift PDF", ylim=(0, 1.35 * density.max()))
    legend(middle, list(marks.values()), list(marks))
    return figure


def _aligned(series: Series) -> tuple[list[str], np.ndarray, np.ndarray]:
    """All the names, and (series, names) values and errors, NaN where a series lacks the name."""
    names = list(dict.fromkeys(name for ranking in series.values() for name in ranking))
    table = np.array([[ranking.get(name, (np.nan, np.nan)) for name in names] for ranking in series.values()], float)
    return names, table[..., 0], table[..., 1]


def _grouped_bars(labels: list[str], names: list[str], values: np.ndarray, errors: np.ndarray, quantity: str) -> Figure:
    figure, axes = _beside_legend(len(labels))
    width = 0.8 / len(labels)
    places = np.arange(len(names)) - 0.4 + width * np.arange(len(labels))[:, None]
    bars = []
    for index, (starts, heights) in enumerate(zip(places, np.nan_to_num(values), strict=True)):
        # One artist for each series draws far faster than one for each bar.
        edges, steps = np.column_stack([starts, starts + width]).ravel(), np.column_stack([heights, 0 * heights])
        bars.append(axes.stairs(steps.ravel()[:-1], edges, fill=True, color=_color(index), linewidth=0))
    axes.vlines((places + width / 2).ravel(), (values - errors).ravel(), (values + errors).ravel(), INK, linewidth=0.6)
    axes.axhline(0, color=INK, linewidth=0.6)
    axes.set(ylabel=quantity, xlim=(-0.6, len(names) - 0.4))
    _name_ticks(axes, names, 4.0)
    _place_legend(axes, bars, labels)
    return figure


def _beside_legend(entries: int) -> tuple[Figure, Axes]:
    figure, (axes,) = panels(1, cell=(WIDTH, max(2.8, 0.9 + 0.15 * entries)), margins=(0.72, 0.62, 2.3, 0.24))
    return figure, axes


def _place_legend(axes: Axes, handles: Sequence, labels: Sequence[str]) -> None:
    legend(axes, handles, [shorten(label, 36) for label in labels], "upper left")
    if placed := axes.get_legend():
        placed.set_bbox_to_anchor((1, 1))


def _name_ticks(axes: Axes, names: Sequence[str], inches: float) -> None:
    short = [shorten(name, 15) for name in names]
    crowded = 0.07 * max(map(len, short)) * len(short) > inches
    axes.set_xticks(range(len(short)), short)
    if crowded:
        axes.set_xticklabels(short, rotation=32, ha="right", rotation_mode="anchor")


def _color(index: int) -> tuple[str, float]:
    """The palette, paler each time that it repeats."""
    return COLORS[index % len(COLORS)], 0.5 ** (index // len(COLORS))
