"""LightGBM as a regressor that stops early, sizes itself to the catalogue and knows every parameter it is given."""

import sys
from typing import Any, Self

import lightgbm
import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin

from photoz.errors import PhotozError
from photoz.progress import OnStep


class LightGBM(RegressorMixin, BaseEstimator):
    """Gradient-boosted trees. Parameters have LightGBM's names; those left at None follow the number of rows.

    LightGBM's own regressor accepts any keyword and ignores the ones it does not know, so a typo would go unnoticed.
    """

    def __init__(
        self,
        n_estimators: int = 1000,
        learning_rate: float | None = None,
        num_leaves: int | None = None,
        max_depth: int = -1,
        min_child_samples: int = 10,
        colsample_bytree: float = 0.6,
        subsample: float = 1.0,
        reg_lambda: float = 1.0,
        extra_trees: bool = True,
        max_bin: int = 255,
        patience: int = 30,
        device: str = "cpu",
        n_jobs: int | None = None,
        random_state: int = 0,
    ) -> None:
        self.n_estimators = n_estimators
        self.learning_rate = learning_rate
        self.num_leaves = num_leaves
        self.max_depth = max_depth
        self.min_child_samples = min_child_samples
        self.colsample_bytree = colsample_bytree
        self.subsample = subsample
        self.reg_lambda = reg_lambda
        self.extra_trees = extra_trees
        self.max_bin = max_bin
        self.patience = patience
        self.device = device
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(
        self,
        X: np.ndarray,
        y: np.ndarray,
        sample_weight: np.ndarray | None = None,
        X_val: np.ndarray | None = None,
        y_val: np.ndarray | None = None,
        on_step: OnStep | None = None,
    ) -> Self:
        params = self._native_params(len(y))
        weight = None if sample_weight is None else sample_weight / np.mean(sample_weight)
        rows = lightgbm.Dataset(X, y, weight=weight, params=params)
        validation = [] if X_val is None else [lightgbm.Dataset(X_val, y_val, reference=rows)]
        callbacks: list[Any] = [lightgbm.early_stopping(self.patience, verbose=False)] if validation else []
        if on_step:
            callbacks.append(lambda state: on_step(state.iteration + 1, _losses(state)))
        try:
            self.booster_ = lightgbm.train(params, rows, self.n_estimators, valid_sets=validation, callbacks=callbacks)
        except lightgbm.basic.LightGBMError as error:
            remedy = "Check the model's settings." if self.device == "cpu" else "Set model.device=cpu."
            raise PhotozError(
                f"LightGBM cannot train on device {self.device!r}: {error}".strip() + f" {remedy}"
            ) from None
        self.refit_params_ = {
            "n_estimators": self.booster_.num_trees(),
            "learning_rate": params["learning_rate"],
            "num_leaves": params["num_leaves"],
        }
        return self

    def predict(self, X: np.ndarray) -> np.ndarray:
        return np.asarray(self.booster_.predict(X, num_threads=self._threads())) if len(X) else np.empty(0)

    def export(self) -> dict[str, np.ndarray]:
        return {"trees": np.frombuffer(self.booster_.model_to_string().encode(), dtype=np.uint8)}

    def restore(self, arrays: dict[str, np.ndarray]) -> None:
        self.booster_ = lightgbm.Booster(model_str=arrays["trees"].tobytes().decode())

    def _native_params(self, rows: int) -> dict[str, Any]:
        sized = {
            "learning_rate": float(np.interp(np.log10(rows), [4, 6], [0.06, 0.12])),
            "num_leaves": int(np.clip(np.sqrt(rows) / 4, 8, 127)),
        }
        own = {name: getattr(self, name) for name in LightGBM._get_param_names()}
        given = {name: value for name, value in own.items() if value is not None}
        del given["n_estimators"], given["patience"]
        fixed = {"objective": "l2", "metric": "rmse", "verbosity": -1, "deterministic": True, "force_col_wise": True}
        # `subsample` does nothing unless it is given a frequency.
        return sized | given | fixed | {"subsample_freq": int(self.subsample < 1), "n_jobs": self._threads()}

    def _threads(self) -> int:
        """0 is OpenMP's default. On macOS torch brings a second OpenMP runtime, and more than one thread can crash."""
        return self.n_jobs or int(sys.platform == "darwin" and "torch" in sys.modules)


def _losses(state: Any) -> dict[str, float]:
    return {"validation_rmse": result[2] for result in state.evaluation_result_list}
