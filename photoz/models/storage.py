"""Fitted regressors as plain arrays and JSON. Loading builds only photoz's own classes and trusted types."""

import importlib
from collections.abc import Sequence
from typing import Any

import numpy as np

from photoz.errors import PhotozError
from photoz.models.abilities import exports_arrays

# What the built-in scikit-learn models hold, beyond the types that skops trusts by itself.
TRUSTED = (
    "sklearn.ensemble._hist_gradient_boosting.predictor.TreePredictor",
    "sklearn.metrics._dist_metrics.EuclideanDistance64",
    "sklearn.neighbors._ball_tree.BallTree",
    "sklearn.neighbors._kd_tree.KDTree",
    "sklearn.tree._tree.Tree",
)


def export_regressor(regressor: Any) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    """A JSON description and arrays. The description's `types` are those that a user must trust to load it."""
    kind = type(regressor)
    if exports_arrays(regressor):
        return {"class": f"{kind.__module__}.{kind.__name__}", "params": regressor.get_params()}, regressor.export()
    import skops.io  # slow, and it loads torch

    try:
        archive = skops.io.dumps(regressor)
    except (TypeError, skops.io.exceptions.UnsupportedTypeException) as error:
        raise PhotozError(f"skops cannot save {kind.__name__} without pickle: {error} Choose another model.") from None
    types = [name for name in skops.io.get_untrusted_types(data=archive) if name not in TRUSTED]
    return {"types": types}, {"skops": np.frombuffer(archive, dtype=np.uint8)}


def restore_regressor(description: dict[str, Any], arrays: dict[str, np.ndarray], trusted: Sequence[str]) -> Any:
    if "skops" in arrays:
        return _load_skops(arrays["skops"].tobytes(), [*TRUSTED, *trusted])
    module, _, name = description["class"].rpartition(".")
    kind = getattr(importlib.import_module(module), name) if module.startswith("photoz.models.") else None
    if not (isinstance(kind, type) and kind.__module__ == module and hasattr(kind, "restore")):
        raise PhotozError(f"The saved model names {description['class']!r}, which is not one of photoz's models.")
    regressor = kind(**description["params"])
    regressor.restore(arrays)
    return regressor


def _load_skops(archive: bytes, trusted: list[str]) -> Any:
    import skops.io

    if unknown := [name for name in skops.io.get_untrusted_types(data=archive) if name not in trusted]:
        raise PhotozError(
            "The saved model holds types from outside photoz, and loading them runs their code. "
            f"If you trust them and whoever made the model, add trusted=[{','.join(unknown)}]."
        )
    return skops.io.loads(archive, trusted=trusted)
