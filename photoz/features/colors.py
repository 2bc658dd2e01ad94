"""The paper's features: magnitudes, every pairwise color, and the color excess. Eight bands give 37."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np


def color_names(bands: Sequence[str]) -> list[str]:
    colors = [f"{blue}-{red}" for blue, red in combinations(bands, 2)]
    return [*bands, *colors, *(["color_excess"] if len(bands) > 2 else [])]


def fill_colors(mags: np.ndarray, out: np.ndarray) -> None:
    """Write the features of (b, n) magnitudes into the rows of `out`, in the order of `color_names`.

    The color excess is the bluest adjacent color minus the reddest.
    """
    bands = row = len(mags)
    out[:bands] = mags
    for blue in range(bands - 1):
        np.subtract(mags[blue], mags[blue + 1 :], out=out[row : row + bands - blue - 1])
        row += bands - blue - 1
    if bands > 2:
        np.subtract(out[bands], out[row - 1], out=out[row])
