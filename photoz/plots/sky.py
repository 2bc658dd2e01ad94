"""Galaxies and the mask on the sky, as HEALPix maps in Galactic coordinates."""

from functools import partial
from typing import Any

import healpy
import numpy as np
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from matplotlib.patches import Ellipse, Patch

from photoz.plots.style import GRAY, INK, SEQUENTIAL, colorbar, legend, panels, styled

FINEST_NSIDE, COARSEST_NSIDE = 128, 16
ROWS_A_PIXEL = 20  # with fewer, the map shows mostly shot noise
MASKED = "#BDBDBD"


def surface_density(longitude: np.ndarray, latitude: np.ndarray) -> np.ndarray:
    """A RING map of galaxies per square degree, from (n,) degrees, with pixels as small as the counts allow."""
    pixels = healpy.ang2pix(FINEST_NSIDE, longitude, latitude, nest=True, lonlat=True)
    counts = np.bincount(pixels, minlength=healpy.nside2npix(FINEST_NSIDE))
    while len(pixels) < ROWS_A_PIXEL * np.count_nonzero(counts) and len(counts) > healpy.nside2npix(COARSEST_NSIDE):
        counts = counts.reshape(-1, 4).sum(axis=1)
    return healpy.reorder(counts, n2r=True) / healpy.nside2pixarea(healpy.npix2nside(len(counts)), degrees=True)


@styled()
def sky_map(density: np.ndarray, kept: np.ndarray | None, title: str) -> Figure:
    """A Mollweide projection of two RING maps: `surface_density`, and True where the mask keeps galaxies."""
    figure, (axes,) = panels(1, cell=(7.0, 3.6), margins=(0.35, 0.32, 0.14, 0.3))
    projection = healpy.projector.MollweideProj(xsize=1200)

    def paint(values: np.ndarray) -> np.ndarray:
        """Pixels that are zero, or off the sky, are left clear."""
        image = projection.projmap(values.astype(float), partial(healpy.vec2pix, healpy.npix2nside(len(values))))
        return np.ma.masked_less_equal(image, 0)

    place: dict[str, Any] = {"extent": (-2, 2, -1, 1), "origin": "lower", "interpolation": "nearest", "aspect": "auto"}
    image = axes.imshow(paint(density), SEQUENTIAL, vmin=0, vmax=np.quantile(density[density > 0], 0.99), **place)
    colorbar(axes, image, "galaxies per deg²")
    if kept is not None:
        axes.imshow(paint(~kept), ListedColormap([MASKED]), **place)
        legend(axes, [Patch(color=MASKED)], [f"masked: {1 - kept.mean():.0%} of the sky"], "lower left")

    along = np.linspace(-0.9999, 0.9999, 181)
    halo = {"boxstyle": "round,pad=0.12", "facecolor": "white", "alpha": 0.75, "linewidth": 0}
    for degrees in (0, 60, 120, 240, 300):
        x, y = projection.ang2xy(np.full_like(along, degrees), 90 * along, lonlat=True)
        axes.plot(x, y, color=GRAY, lw=0.3)
        axes.text(x[90], 0, f"{degrees}°", ha="center", va="center", size=6.5, bbox=halo)
    for degrees in (-60, -30, 0, 30, 60):
        x, y = projection.ang2xy(180 * along, np.full_like(along, degrees), lonlat=True)
        axes.plot(x, y, color=GRAY, lw=0.3)
        axes.text(
            x.min() - 0.04 - abs(y[0]) / 10,
            1.04 * y[0],
            f"{degrees}°".replace("-", "−"),
            ha="right",
            va="center",
            size=6.5,
        )
    axes.add_patch(Ellipse((0, 0), 4, 2, fill=False, color=INK, lw=0.6))
    axes.spines[:].set_visible(False)
    axes.set(xlim=(-2.15, 2.02), ylim=(-1.02, 1.02), xticks=[], yticks=[], title=title)
    axes.set(xlabel="Galactic longitude", ylabel="Galactic latitude")
    axes.xaxis.set_label_coords(2.15 / 4.17, -0.03)
    return figure
