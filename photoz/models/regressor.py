"""scikit-learn's estimator protocol without importing it, which takes longer than predicting a million galaxies."""

import inspect
from typing import Any, Self


class LightRegressor:
    """Stands in for `RegressorMixin, BaseEstimator` in a model whose parameters hold no other estimator."""

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {name: getattr(self, name) for name in sorted(inspect.signature(type(self)).parameters)}

    def set_params(self, **params: Any) -> Self:
        from sklearn.base import BaseEstimator

        return BaseEstimator.set_params(self, **params)

    def _get_param_names(self) -> list[str]:
        return list(self.get_params())

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        from sklearn.base import RegressorMixin

        return RegressorMixin.score(self, X, y, sample_weight)

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import RegressorTags, Tags, TargetTags

        return Tags("regressor", TargetTags(required=True), regressor_tags=RegressorTags())

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(f'{name}={value!r}' for name, value in self.get_params().items())})"
