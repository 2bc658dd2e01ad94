"""The paper's multilayer perceptron as a scikit-learn regressor. Only fitting and Captum need torch."""

from collections.abc import Callable, Sequence
from typing import Any, Self

import numpy as np

from photoz.errors import PhotozError
from photoz.models.dense import DenseNetwork, blockwise, soft_clip
from photoz.models.regressor import LightRegressor
from photoz.progress import OnStep

STOPPING_SHARE = 0.1


class MLP(LightRegressor):
    """[features:128:64:32:1] with Linear, ReLU, BatchNorm and Dropout in each block, and a sigmoid output.

    Trains until the validation loss has not improved for `patience` epochs and restores the best weights. With
    `patience=None` it trains for exactly `max_epochs`.
    """

    def __init__(
        self,
        hidden: Sequence[int] = (128, 64, 32),
        dropout: float = 0.02,
        learning_rate: float = 0.004,
        weight_decay: float = 0.0,
        batch_size: int | None = None,
        max_epochs: int = 200,
        patience: int | None = 8,
        device: str = "auto",
        random_state: int = 0,
    ) -> None:
        self.hidden = hidden
        self.dropout = dropout
        self.learning_rate = learning_rate
        self.weight_decay = weight_decay
        self.batch_size = batch_size
        self.max_epochs = max_epochs
        self.patience = patience
        self.device = device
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
        from photoz.models.mlp_training import train_mlp

        if self.batch_size is not None and self.batch_size < 2:
            raise PhotozError(f"model.batch_size is {self.batch_size}, and batch norm needs at least 2. Raise it.")
        weight = np.ones(len(y)) if sample_weight is None else sample_weight / np.mean(sample_weight)
        # The sigmoid spans the training redshifts with room to spare, since it never reaches its ends.
        self.z_span_ = np.array([y.min(), np.ptp(y)]) + max(np.ptp(y), 1e-3) * np.array([-0.1, 0.2])
        low, self.center_, high = np.quantile(X[:: len(X) // 100_000 + 1], [0.16, 0.5, 0.84], axis=0).astype("f4")
        self.scale_ = np.where(high > low, (high - low) / 2, np.float32(1))
        if X_val is None and self.patience is not None:
            held = np.random.default_rng(self.random_state).permutation(len(y)) < max(1, STOPPING_SHARE * len(y))
            X, y, weight, X_val, y_val = X[~held], y[~held], weight[~held], X[held], y[held]
        validation = None if X_val is None or y_val is None else (self._inputs(X_val), y_val)
        self.network_, epochs = train_mlp(self, (self._inputs(X), y, weight), validation, on_step)
        self.refit_params_ = {"max_epochs": epochs, "patience": None}
        return self

    def predict(self, X: np.ndarray) -> np.ndarray:
        logit = blockwise(lambda block: self.network_(self._inputs(block)), X)[:, 0].astype(float)
        return self.z_span_[0] + self.z_span_[1] * (1 + np.tanh(logit / 2)) / 2

    def torch_module(self) -> Callable[[Any], Any]:
        """`predict` as a differentiable function of a float32 tensor."""
        import torch

        network = self.network_.map(torch.tensor)
        center, scale = torch.tensor(self.center_), torch.tensor(self.scale_)
        low, span = self.z_span_.tolist()
        return lambda X: low + span * network(soft_clip((X - center) / scale))[:, 0].sigmoid()

    def export(self) -> dict[str, np.ndarray]:
        return self.network_.export() | {"center": self.center_, "scale": self.scale_, "z_span": self.z_span_}

    def restore(self, arrays: dict[str, np.ndarray]) -> None:
        self.network_ = DenseNetwork.restore(arrays)
        self.center_, self.scale_, self.z_span_ = arrays["center"], arrays["scale"], arrays["z_span"]

    def _inputs(self, X: np.ndarray) -> np.ndarray:
        """Principal components differ in spread a hundredfold, so every input is standardised again."""
        return soft_clip((X - self.center_) / self.scale_)
