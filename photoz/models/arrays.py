"""What the small regressors share: a fitted state of a few arrays, and checks of their settings."""

import math
from numbers import Real
from typing import ClassVar

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin

from photoz.configs import check_whole
from photoz.errors import PhotozError


class ArrayRegressor(RegressorMixin, BaseEstimator):
    """Gives `export` and `restore` to a subclass that names its fitted attributes in `saved`."""

    saved: ClassVar[tuple[str, ...]]

    def export(self) -> dict[str, np.ndarray]:
        return {name: np.ascontiguousarray(getattr(self, name)) for name in self.saved}

    def restore(self, arrays: dict[str, np.ndarray]) -> None:
        for name in self.saved:
            setattr(self, name, arrays[name])


def check_settings(model: BaseEstimator, counts: tuple[str, ...], positive: tuple[str, ...]) -> None:
    for name in counts:
        check_whole(f"model.{name}", getattr(model, name), 1)
    for name in positive:
        value = getattr(model, name)
        if isinstance(value, bool) or not isinstance(value, Real) or not 0 < float(value) < math.inf:
            raise PhotozError(f"model.{name} is {value!r}. Set it to a number above 0.")


def relative_weights(weight: np.ndarray | None, rows: int) -> np.ndarray:
    """Weights of mean 1, so that their unit does not change the strength of a penalty."""
    return np.ones(rows) if weight is None else weight / (np.mean(weight) or 1.0)
