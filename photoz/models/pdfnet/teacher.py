"""The ensemble: members that each hold out one fold, annealed in ever longer cycles while held-out rows gain by it."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import torch

from photoz.galaxies import FOLDS
from photoz.models.lightning import resident, seeded
from photoz.models.pdfnet.budget import Budget
from photoz.models.pdfnet.mixture import Axis, Mixture
from photoz.models.pdfnet.networks import MemberBatches, NetworkStack, Schedule, anneal
from photoz.models.pdfnet.recalibration import Recalibration
from photoz.models.pdfnet.stacking import Blend
from photoz.pdf import LEVELS

JUDGED_ROWS = 5000  # of each fold: these choose the blend and the length of training
WATCHED_ROWS = 200  # of each fold: these draw the live validation curve
BLOCK_ROWS = 2048
JITTER = 0.4  # noise on the training redshifts, in scales of their PDFs: a narrow peak cannot memorise a galaxy
MIN_SHARE = 0.4  # of the blend, that the newest cycle must earn for a longer one to follow


@dataclass(frozen=True)
class Rows:
    """Training rows: (n, features) encoded inputs, and (n,) redshifts, weights, folds and marks of those to fit."""

    inputs: np.ndarray
    z: np.ndarray
    weight: np.ndarray
    calibration_weight: np.ndarray
    folds: np.ndarray
    fitted: np.ndarray


@dataclass(frozen=True)
class Teacher:
    """Member k has never seen fold k % FOLDS."""

    snapshots: Sequence[NetworkStack]
    blend: Blend
    axis: Axis
    recalibration: Recalibration
    epochs: int
    components: int

    def mixture(self, inputs: np.ndarray, fold: int | None = None) -> Mixture:
        """From all the members, or from those that held out one fold."""
        return self.blend([_predict(stack, self.axis, inputs, fold) for stack in self.snapshots])

    def quantiles(self, inputs: np.ndarray, fold: int | None = None) -> np.ndarray:
        """(n, len(LEVELS)) calibrated redshifts."""
        found = np.empty((len(inputs), len(LEVELS)), dtype=np.float32)
        for start in range(0, len(inputs), BLOCK_ROWS):
            block = inputs[start : start + BLOCK_ROWS]
            mixture = self.mixture(block, fold)
            device = mixture.center.device
            levels = resident(self.recalibration.levels(block, mixture.summaries(), fold is None), device)
            if fold is None:
                log_factor = self.recalibration.log_widening(_disagreement(mixture, self.components))
                mixture = mixture.widened(resident(log_factor, device))
            positions = mixture.quantiles(levels)
            found[start : start + BLOCK_ROWS] = self.axis.redshift(positions.cpu().numpy())
        return found

    def held_out_quantiles(self, rows: Rows) -> np.ndarray:
        """(n, len(LEVELS)) from the members that never saw each row; zeros for rows of no fold."""
        found = np.zeros((len(rows.z), len(LEVELS)), dtype=np.float32)
        for fold in range(FOLDS):
            found[rows.folds == fold] = self.quantiles(rows.inputs[rows.folds == fold], fold)
        return found

    @classmethod
    def fit(cls, rows: Rows, settings: Any, budget: Budget, device: torch.device, report: Any) -> Self:
        """`settings` is the PDFNet. `report(**losses)` hears of each epoch."""
        axis = Axis.fit(rows.z)
        rng = np.random.default_rng(settings.random_state)
        judged = [rng.permutation(np.flatnonzero(rows.folds == fold))[:JUDGED_ROWS] for fold in range(FOLDS)]
        watched = [part[:WATCHED_ROWS] for part in judged]
        tensors = [resident(part, device) for part in (rows.inputs, axis.position(rows.z), rows.weight)]
        pools = [np.flatnonzero(rows.fitted & (rows.folds != k % FOLDS)) for k in range(settings.members)]

        def held_out(parts: list[np.ndarray]) -> tuple[Mixture, torch.Tensor, torch.Tensor]:
            mixtures = [_predict(stack, axis, rows.inputs[part], fold) for fold, part in enumerate(parts)]
            return Mixture.join(mixtures), tensors[1][np.concatenate(parts)], tensors[2][np.concatenate(parts)]

        def loss(outputs: torch.Tensor, u: torch.Tensor, weight: torch.Tensor) -> torch.Tensor:
            mixture = Mixture.of(outputs, axis)
            with torch.no_grad():
                u = u + JITTER * mixture.typical_log_scale().exp() * torch.randn_like(u)
            return -(mixture.log_density(u) * weight).mean()

        def on_epoch(train_loss: float) -> None:
            mixture, u, weight = held_out(watched)
            report(train_loss=train_loss, validation_loss=-(mixture.log_density(u) * weight).mean().item())

        snapshots, mixtures, epochs = [], [], 0
        decay = settings.weight_decay * budget.decay_per_step / settings.learning_rate
        with seeded(settings.random_state):
            sizes = [rows.inputs.shape[1], *settings.hidden, 3 * settings.components]
            stack = NetworkStack(settings.members, sizes, torch.nn.functional.silu, budget.dropout)
            for length in budget.cycles:
                batches = MemberBatches(tensors, pools, budget.batch_size, int(rng.integers(2**31)))
                anneal(stack, loss, batches, Schedule(length, settings.learning_rate, decay), on_epoch)
                epochs += length
                mixture, u, weight = held_out(judged)
                snapshots.append(copy.deepcopy(stack))
                mixtures.append(mixture)
                blend = Blend.fit(mixtures, u, weight)
                if blend.shares[-1] < MIN_SHARE:
                    break
        mixture = blend(mixtures)
        pit = mixture.cdf(u[:, None])[:, 0].cpu().numpy()
        seen = np.concatenate(judged)
        inputs, weights = rows.inputs[seen], (rows.weight[seen], rows.calibration_weight[seen])
        sample = inputs[:: len(inputs) // JUDGED_ROWS + 1]
        disagreement = _disagreement(blend([_predict(s, axis, sample, None) for s in snapshots]), settings.components)
        recalibration = Recalibration.fit(inputs, mixture.summaries(), pit, disagreement, *weights)
        return cls(snapshots, blend, axis, recalibration, epochs, settings.components)


def _disagreement(pooled: Mixture, components: int) -> np.ndarray:
    """(n,) variance, among the folds' PDFs, of the normal score that they give to the pooled PDF's center."""
    center = (pooled.weight * pooled.center).sum(dim=0)
    below = pooled.weight * ((center - pooled.center) * (-pooled.log_scale).exp()).clamp(min=-30).sigmoid()
    by_fold = FOLDS * below.unflatten(0, (-1, FOLDS, components)).sum(dim=(0, 2))
    return torch.special.ndtri(by_fold.clamp(1e-3, 1 - 1e-3)).var(dim=0, correction=0).cpu().numpy()


def _predict(stack: NetworkStack, axis: Axis, inputs: np.ndarray, fold: int | None) -> Mixture:
    members = slice(None) if fold is None else slice(fold, None, FOLDS)
    with torch.no_grad():
        return Mixture.of(stack(resident(inputs, stack.weights[0].device).T, members), axis).pooled()
