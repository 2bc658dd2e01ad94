"""LightGBM taught by pdfnet's ensemble, so that trees alone reach the accuracy of networks."""

from typing import Self

import numpy as np

from photoz.models.lgbm import LightGBM
from photoz.models.pdfnet import PDFNet
from photoz.pdf import RedshiftPDF
from photoz.progress import OnStep

EXAMPLES = 3  # times the synthetic galaxies that a network needs: trees cannot interpolate


class DistilledLightGBM(LightGBM):
    """Trees fitted to the ensemble's mean redshifts of synthetic galaxies. Only the trees are kept.

    `held_out_` is the estimate of the members that never saw each row, plus the trees' error in copying the ensemble
    there. That error is far smaller near the examples, so it comes from trees fitted to the other half of them.
    """

    def __init__(
        self,
        n_estimators: int = 800,
        learning_rate: float = 0.1,
        num_leaves: int = 63,
        min_child_samples: int = 5,
        colsample_bytree: float = 0.3,
        effort: float = 1.0,
        teacher_device: str = "auto",
        device: str = "cpu",
        n_jobs: int | None = None,
        random_state: int = 0,
    ) -> None:
        super().__init__(
            n_estimators=n_estimators,
            learning_rate=learning_rate,
            num_leaves=num_leaves,
            min_child_samples=min_child_samples,
            colsample_bytree=colsample_bytree,
            extra_trees=False,  # the examples have no noise to guard against
            huber=None,
            device=device,
            n_jobs=n_jobs,
            random_state=random_state,
        )
        self.effort = effort
        self.teacher_device = teacher_device

    def fit(  # type: ignore[override]
        self,
        X: np.ndarray,
        y: np.ndarray,
        sample_weight: np.ndarray | None = None,
        folds: np.ndarray | None = None,
        fit_rows: np.ndarray | None = None,
        on_step: OnStep | None = None,
    ) -> Self:
        from photoz.models.pdfnet.lessons import Lessons

        settings = PDFNet(effort=self.effort, device=self.teacher_device, random_state=self.random_state)
        lessons = Lessons.prepare(settings, X, y, sample_weight, folds, fit_rows, on_step)
        teacher, rows = lessons.teacher, lessons.rows
        examples = lessons.examples(EXAMPLES * lessons.budget.synthetic_rows)
        means = RedshiftPDF(examples.quantiles).mean()
        self.held_out_ = RedshiftPDF(teacher.held_out_quantiles(rows)).mean().astype(float)
        for half in range(2):
            others = examples.origins % 2 != half
            super().fit(examples.X[others], means[others], on_step=lambda *_: lessons.report())
            held = np.flatnonzero((np.arange(len(y)) % 2 == half) & (rows.folds >= 0))
            copied = self.predict(lessons.X[held])
            self.held_out_[held] += copied - RedshiftPDF(teacher.quantiles(rows.inputs[held])).mean()
        return super().fit(examples.X, means, on_step=lambda *_: lessons.report())
