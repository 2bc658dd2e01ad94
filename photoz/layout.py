"""What the columns of a feature matrix mean, for a model that asks."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Layout:
    """Describes an (n, f) feature matrix made from b bands.

    names     the f columns
    response  (b, f) change in each column when one band gets a magnitude fainter: X + noise @ response is a noisy X
    errors    (n, b) magnitude errors, 0 where a band was not measured; None if the catalogue has none
    """

    names: tuple[str, ...]
    response: np.ndarray
    errors: np.ndarray | None
