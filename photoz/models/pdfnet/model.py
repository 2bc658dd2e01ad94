"""pdfnet as a scikit-learn regressor. Only fitting and Captum need torch."""

from collections.abc import Callable, Sequence
from typing import Any, Self

import numpy as np

from photoz.models.dense import DenseNetwork, blockwise
from photoz.models.pdfnet.head import Head, Inputs
from photoz.models.regressor import LightRegressor
from photoz.pdf import MEDIAN
from photoz.progress import OnStep


class PDFNet(LightRegressor):
    """Trains and calibrates an ensemble of mixture networks, and keeps one small network that gives its quantiles.

    conf/model/pdfnet.yaml explains the settings. `held_out_quantiles_` holds each training row's calibrated quantiles
    from the members that never saw it, and `epochs_` the length of training that those rows chose.
    """

    def __init__(
        self,
        members: int = 10,
        hidden: Sequence[int] = (64, 64, 64),
        components: int = 8,
        learning_rate: float = 0.025,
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
        calibration_weight: np.ndarray | None = None,
    ) -> Self:
        """`calibration_weight` replaces `sample_weight` in the last correction, which all galaxies share."""
        from photoz.models.lightning import pick_device
        from photoz.models.pdfnet.lessons import Lessons
        from photoz.models.pdfnet.student import distill

        lessons = Lessons.prepare(self, X, y, sample_weight, folds, fit_rows, on_step, calibration_weight)
        teacher = lessons.teacher
        self.held_out_quantiles_, self.epochs_ = teacher.held_out_quantiles(lessons.rows), teacher.epochs
        self.inputs_, self.z_max_ = lessons.encoder.bounded, teacher.axis.redshift(np.array([teacher.axis.high]))
        self.head_ = Head.of(self.z_max_[0])
        examples = lessons.examples(lessons.budget.synthetic_rows)
        student = distill(
            examples.inputs,
            examples.quantiles,
            self.head_,
            self.student_hidden,
            lessons.budget.student_epochs,
            pick_device(self.device),
            self.random_state,
            lambda loss: lessons.report(student_loss=loss),
        )
        self.network_ = lessons.encoder.absorbed(student)
        return self

    def predict_quantiles(self, X: np.ndarray) -> np.ndarray:
        """(n, len(LEVELS)) float32 redshifts, positive and increasing."""
        return blockwise(lambda block: self._quantiles(block).T, X)

    def predict(self, X: np.ndarray) -> np.ndarray:
        """The PDF's median."""
        return blockwise(lambda block: self._quantiles(block)[MEDIAN], X).astype(float)

    def torch_module(self) -> Callable[[Any], Any]:
        """`predict` as a differentiable function of a float32 tensor."""
        import torch

        network, head = self.network_.map(torch.tensor), self.head_.map(torch.tensor, torch.exp)
        inputs = Inputs(torch.tensor(self.inputs_.center), torch.tensor(self.inputs_.scale))
        return lambda X: head(network(inputs(X)).T)[MEDIAN]

    def export(self) -> dict[str, np.ndarray]:
        ends = {"center": self.inputs_.center, "scale": self.inputs_.scale, "z_max": self.z_max_}
        return self.network_.export() | ends

    def restore(self, arrays: dict[str, np.ndarray]) -> None:
        self.network_ = DenseNetwork.restore(arrays)
        self.inputs_, self.z_max_ = Inputs(arrays["center"], arrays["scale"]), arrays["z_max"]
        self.head_ = Head.of(self.z_max_[0])

    def _quantiles(self, block: np.ndarray) -> np.ndarray:
        return self.head_(np.ascontiguousarray(self.network_(self.inputs_(block)).T))
