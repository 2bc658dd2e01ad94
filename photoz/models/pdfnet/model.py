"""pdfnet as a scikit-learn regressor. Only fitting and Captum need torch."""

from collections.abc import Callable, Sequence
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin

from photoz.models.dense import DenseNetwork, blockwise
from photoz.models.pdfnet import head
from photoz.progress import OnStep


class PDFNet(RegressorMixin, BaseEstimator):
    """Trains and calibrates an ensemble of mixture networks, and keeps one small network that gives its quantiles.

    conf/model/pdfnet.yaml explains the settings. `held_out_quantiles_` holds each training row's calibrated quantiles
    from the members that never saw it, and `epochs_` the length of training that those rows chose.
    """

    def __init__(
        self,
        members: int = 10,
        hidden: Sequence[int] = (64, 64, 64),
        components: int = 5,
        learning_rate: float = 0.02,
        weight_decay: float = 1.0,
        effort: float = 1.0,
        student_hidden: Sequence[int] = (96, 96, 64),
        device: str = "auto",
        random_state: int = 0,
    ) -> None:
        self.members = members
        self.hidden = hidden
        self.components = components
        self.learning_rate = learning_rate
        self.weight_decay = weight_decay
        self.effort = effort
        self.student_hidden = student_hidden
        self.device = device
        self.random_state = random_state

    def fit(
        self,
        X: np.ndarray,
        y: np.ndarray,
        sample_weight: np.ndarray | None = None,
        folds: np.ndarray | None = None,
        fit_rows: np.ndarray | None = None,
        on_step: OnStep | None = None,
    ) -> Self:
        from photoz.models.lightning import pick_device
        from photoz.models.pdfnet.lessons import Lessons
        from photoz.models.pdfnet.student import distill

        lessons = Lessons.prepare(self, X, y, sample_weight, folds, fit_rows, on_step)
        teacher = lessons.teacher
        self.held_out_quantiles_, self.epochs_ = teacher.held_out_quantiles(lessons.rows), teacher.epochs
        self.inputs_ = lessons.bounded
        self.bounds_ = head.output_bounds(float(teacher.axis.redshift(np.array(teacher.axis.high))))
        made, quantiles = lessons.examples(lessons.budget.synthetic_rows)
        self.network_ = distill(
            self.inputs_(made),
            quantiles,
            self.bounds_,
            self.student_hidden,
            lessons.budget.student_epochs,
            pick_device(self.device),
            self.random_state,
            lambda loss: lessons.report(student_loss=loss),
        )
        return self

    def predict_quantiles(self, X: np.ndarray) -> np.ndarray:
        """(n, len(LEVELS)) float32 redshifts, positive and increasing."""
        return blockwise(lambda block: head.quantiles(self._outputs(block)), X)

    def predict(self, X: np.ndarray) -> np.ndarray:
        """The PDF's median."""
        return blockwise(lambda block: head.positive(self._outputs(block)[:, 0]), X).astype(float)

    def torch_module(self) -> Callable[[Any], Any]:
        """`predict` as a differentiable function of a float32 tensor."""
        import torch

        network = self.network_.map(torch.tensor)
        inputs = head.Inputs(torch.tensor(self.inputs_.center), torch.tensor(self.inputs_.scale))
        return lambda X: head.positive(network(inputs(X))[:, 0].clip(*self.bounds_[:, 0].tolist()))

    def export(self) -> dict[str, np.ndarray]:
        ends = {"center": self.inputs_.center, "scale": self.inputs_.scale, "bounds": self.bounds_}
        return self.network_.export() | ends

    def restore(self, arrays: dict[str, np.ndarray]) -> None:
        self.network_ = DenseNetwork.restore(arrays)
        self.inputs_, self.bounds_ = head.Inputs(arrays["center"], arrays["scale"]), arrays["bounds"]

    def _outputs(self, X: np.ndarray) -> np.ndarray:
        return self.network_(self.inputs_(X)).clip(*self.bounds_)
