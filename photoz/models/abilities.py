"""What a regressor can do beyond fit and predict. Each ability is detected here and nowhere else."""

import inspect
from typing import Any


def takes(regressor: Any, argument: str) -> bool:
    """Whether `fit` declares an optional argument.

    sample_weight    (n,) weights of the rows
    X_val, y_val     rows to stop early on; `refit_params_` then repeats that length without them
    folds, fit_rows  (n,) fold numbers, and the rows it may fit: it cross-fits itself, and gives out-of-sample
                     results for the rows of every fold as `held_out_quantiles_` or `held_out_`
    on_step          hears of each step's losses
    layout, schema   what the columns of X and of the catalogue mean
    """
    return argument in inspect.signature(regressor.fit).parameters


def stops_early(regressor: Any) -> bool:
    return takes(regressor, "X_val")


def cross_fits(regressor: Any) -> bool:
    return takes(regressor, "folds")


def refit_params(fitted: Any) -> dict[str, Any]:
    return dict(getattr(fitted, "refit_params_", {}))


def notes(fitted: Any) -> list[str]:
    """Approximations that belong in the run's record."""
    return list(getattr(fitted, "notes_", []))


def gives_density(regressor: Any) -> bool:
    """`predict_quantiles(X)` gives (n, len(LEVELS)) quantiles of its own."""
    return hasattr(regressor, "predict_quantiles")


def exports_arrays(regressor: Any) -> bool:
    """It is one of photoz's own, and `export()` and `restore(arrays)` carry its whole fitted state."""
    return type(regressor).__module__.startswith("photoz.models.") and hasattr(regressor, "export")
