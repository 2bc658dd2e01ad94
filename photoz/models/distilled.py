"""LightGBM taught by pdfnet's ensemble, so that trees alone reach the accuracy of networks."""

from typing import Self

import numpy as np

from photoz.models.lgbm import LightGBM
from photoz.models.pdfnet import PDFNet
from photoz.pdf import RedshiftPDF
from photoz.progress import OnStep

EXAMPLES = 2  # times the synthetic galaxies that a network needs: trees cannot interpolate


class DistilledLightGBM(LightGBM):
    """Trees fitted to the ensemble's mean redshifts of synthetic galaxies. Only the trees are kept.

    `held_out_` comes from the members that never saw each row. They stand in for the trees, which would otherwise
    need an ensemble of their own for each fold.
    """

    def __init__(
        self,
        n_estimators: int = 400,
        learning_rate: float = 0.08,
        num_leaves: int = 63,
        min_child_samples: int = 20,
        colsample_bytree: float = 0.5,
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
        self.held_out_ = RedshiftPDF(lessons.teacher.held_out_quantiles(lessons.rows)).mean().astype(float)
        made, _, quantiles = lessons.examples(EXAMPLES * lessons.budget.synthetic_rows)
        return super().fit(made, RedshiftPDF(quantiles).mean(), on_step=lambda *_: lessons.report())
