"""From a training table to the calibrated ensemble and the galaxies on which it teaches."""

import itertools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from photoz.configs import check_whole, is_whole
from photoz.errors import PhotozError
from photoz.galaxies import FOLDS
from photoz.models.lightning import pick_device
from photoz.models.pdfnet.budget import Budget
from photoz.models.pdfnet.encoder import Encoder
from photoz.models.pdfnet.synthetic import synthetic_galaxies
from photoz.models.pdfnet.teacher import Rows, Teacher
from photoz.progress import OnStep

MIN_ROWS = 2 * FOLDS


@dataclass(frozen=True)
class Examples:
    """Synthetic galaxies: the real row that each began as, its features, the same encoded, and its quantiles."""

    origins: np.ndarray
    X: np.ndarray
    inputs: np.ndarray
    quantiles: np.ndarray


@dataclass(frozen=True)
class Lessons:
    """What a student needs. `report(**losses)` passes each further epoch's losses on to `on_step`."""

    teacher: Teacher
    encoder: Encoder
    budget: Budget
    X: np.ndarray
    rows: Rows
    seed: int
    report: Callable[..., None]

    @classmethod
    def prepare(
        cls,
        settings: Any,
        X: np.ndarray,
        z: np.ndarray,
        weight: np.ndarray | None,
        folds: np.ndarray | None,
        fit_rows: np.ndarray | None,
        on_step: OnStep | None,
        calibration_weight: np.ndarray | None = None,
    ) -> Self:
        """Train the ensemble that a PDFNet's `settings` describe. Without `folds` it draws its own."""
        _check_settings(settings)
        X, z = np.asarray(X, dtype=np.float32), np.asarray(z, dtype=float)
        if not (np.isfinite(X).all() and np.isfinite(z).all() and (z >= 0).all()):
            raise PhotozError("pdfnet needs finite features and finite redshifts of at least 0. Clean the table first.")
        weight = np.ones(len(z)) if weight is None else np.asarray(weight, dtype=float)
        fitted = (weight > 0) if fit_rows is None else (weight > 0) & fit_rows
        if folds is None:
            folds = np.random.default_rng(settings.random_state).permutation(len(z)) % FOLDS
        fewest = min(int(np.sum(fitted & (folds != fold))) for fold in range(FOLDS))
        if fewest < MIN_ROWS:
            raise PhotozError(f"A network would have {fewest} rows to fit, and needs at least {MIN_ROWS}. Add rows.")

        steps = itertools.count(1)

        def report(**losses: float) -> None:
            if on_step:
                on_step(next(steps), losses)

        encoder, budget = Encoder.fit(X), Budget.of(int(fitted.sum()), settings.effort)
        shared = weight if calibration_weight is None else np.asarray(calibration_weight, dtype=float)
        rows = Rows(encoder(X), z, weight / weight[fitted].mean(), shared, folds, fitted)
        teacher = Teacher.fit(rows, settings, budget, pick_device(settings.device), report)
        return cls(teacher, encoder, budget, X, rows, settings.random_state, report)

    def examples(self, count: int) -> Examples:
        rng = np.random.default_rng(self.seed)
        origins = np.resize(rng.permutation(len(self.X)), count)
        made = synthetic_galaxies(self.X, self.rows.inputs, origins, rng)
        inputs = self.encoder(made)
        return Examples(origins, made, inputs, self.teacher.quantiles(inputs))


def _check_settings(settings: Any) -> None:
    def whole(value: Any) -> bool:
        return is_whole(value) and value > 0

    def real(value: Any) -> bool:
        return isinstance(value, int | float) and 0 <= value < np.inf

    def widths(value: Any) -> bool:
        return np.ndim(value) == 1 and all(map(whole, value))

    check_whole("model.components", settings.components, 1)
    rules = {
        "members": (lambda value: whole(value) and value % FOLDS == 0, f"a positive multiple of {FOLDS}, the folds"),
        "hidden": (widths, "a list of layer widths, such as [64,64]"),
        "student_hidden": (widths, "a list of layer widths, such as [96,64]"),
        "learning_rate": (lambda value: real(value) and value > 0, "a number above 0"),
        "effort": (lambda value: real(value) and value > 0, "a number above 0"),
        "weight_decay": (real, "a number of at least 0"),
    }
    for name, (valid, wanted) in rules.items():
        if not valid(getattr(settings, name)):
            raise PhotozError(f"model.{name} is {getattr(settings, name)!r}. Give {wanted}.")
