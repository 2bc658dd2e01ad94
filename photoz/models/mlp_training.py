"""The Lightning module that trains the paper's MLP."""

import copy
import math
from typing import Any

import numpy as np
import pytorch_lightning as pl
import torch
from torch import nn

from photoz.errors import PhotozError
from photoz.models.dense import DenseNetwork
from photoz.models.gradients import Gradients
from photoz.models.lightning import ResidentBatches, pick_device, resident, seeded, train
from photoz.progress import OnStep

# An epoch is one pass over the rows, held within these step counts so that `patience` suits any catalogue.
EPOCH_STEPS = (25, 100)
AVERAGE_EVERY = 5  # steps
MIN_GAIN = 1e-3  # relative fall in validation loss that renews the patience, if an epoch is a whole pass


class MLPModule(pl.LightningModule):
    """Adam at a constant rate. What is validated and kept is a running average of the weights over about two epochs,
    which removes the noise of single steps, so a refit for the same number of epochs is as good as the best epoch.
    """

    def __init__(
        self, settings: Any, inputs: int, z: np.ndarray, batches: ResidentBatches, on_step: OnStep | None
    ) -> None:
        super().__init__()
        self.settings, self.on_step = settings, on_step
        layers: list[nn.Module] = []
        for width in settings.hidden:
            layers += [nn.Linear(inputs, width), nn.ReLU(), nn.BatchNorm1d(width), nn.Dropout(settings.dropout)]
            inputs = width
        self.low, self.span = settings.z_span_.tolist()
        self.variance = max(float(z.var()), 1e-12)
        # Start at the mean redshift, which lies far below the middle of the sigmoid.
        last, share = nn.Linear(inputs, 1), (float(z.mean()) - self.low) / self.span
        nn.init.constant_(last.bias, math.log(share / (1 - share)))
        nn.init.normal_(last.weight, std=0.02)
        self.live = nn.Sequential(*layers, last)
        self.averaged = copy.deepcopy(self.live).requires_grad_(False).eval()
        self.best = copy.deepcopy(self.averaged)
        # The best validation loss, its epoch, and the last epoch with a gain. A buffer, so that checkpoints hold it.
        self.record = nn.Buffer(torch.tensor([math.inf, 0, 0], dtype=torch.float64))
        self.steps = batches.steps
        self.min_gain = MIN_GAIN * min(1, batches.steps * batches.batch_size / len(z))
        self.validation: tuple[torch.Tensor, ...] | None = None
        self.losses: list[torch.Tensor] = []
        self.automatic_optimization = False
        self.gradients = Gradients(self.live, self.loss)

    def squared_errors(self, network: nn.Module, X: torch.Tensor, z: torch.Tensor) -> torch.Tensor:
        return (self.low + self.span * network(X)[:, 0].sigmoid() - z) ** 2

    def loss(self, X: torch.Tensor, z: torch.Tensor, weight: torch.Tensor) -> torch.Tensor:
        return (self.squared_errors(self.live, X, z) * weight).mean() / self.variance

    def training_step(self, batch: tuple[torch.Tensor, ...], index: int) -> None:
        self.losses.append(self.gradients(*batch))
        self.trainer.optimizers[0].step()
        if (index + 1) % AVERAGE_EVERY == 0:
            count = self.current_epoch * (self.steps // AVERAGE_EVERY) + (index + 1) // AVERAGE_EVERY
            rate = max(AVERAGE_EVERY / (2 * self.steps), 4 / (3 + count))
            torch._foreach_lerp_(_floats(self.averaged), _floats(self.live), rate)

    def on_train_epoch_end(self) -> None:
        epoch = self.current_epoch + 1
        figures = {"train_rmse": math.sqrt(torch.stack(self.losses).mean().item() * self.variance)}
        self.losses.clear()
        if self.validation is not None:
            figures["validation_rmse"] = self.squared_errors(self.averaged, *self.validation).mean().sqrt().item()
        if not all(map(math.isfinite, figures.values())):
            raise PhotozError(f"The network diverged in epoch {epoch}. Lower model.learning_rate.")
        if self.on_step:
            self.on_step(epoch, figures)
        patience, loss = self.settings.patience, figures.get("validation_rmse", math.inf)
        best_loss, best_epoch, gain_epoch = self.record.tolist()
        if loss < best_loss * (1 - self.min_gain):
            gain_epoch = epoch
        if loss < best_loss or patience is None:
            self.best.load_state_dict(self.averaged.state_dict())
            best_loss, best_epoch = loss, epoch
        self.record.copy_(self.record.new_tensor([best_loss, best_epoch, gain_epoch]))
        self.trainer.should_stop = patience is not None and epoch - gain_epoch >= patience

    def configure_optimizers(self) -> torch.optim.Optimizer:
        rate, decay = self.settings.learning_rate, self.settings.weight_decay
        return torch.optim.AdamW(self.live.parameters(), lr=rate, weight_decay=decay, fused=True)


def train_mlp(
    settings: Any,
    training: tuple[np.ndarray, np.ndarray, np.ndarray],
    validation: tuple[np.ndarray, np.ndarray] | None,
    on_step: OnStep | None,
) -> tuple[DenseNetwork, int]:
    """Train an `MLP`'s network on (X, z, weight). Returns the best weights and the epoch that gave them."""
    X, z, _ = training
    device = pick_device(settings.device)
    batch_size = settings.batch_size or int(np.clip(3 * math.sqrt(len(z)), 32, 2048))
    steps = int(np.clip(len(z) // batch_size, *EPOCH_STEPS))
    batches = ResidentBatches([resident(part, device) for part in training], batch_size, steps, settings.random_state)
    with seeded(settings.random_state):
        module = MLPModule(settings, X.shape[1], z, batches, on_step)
        if validation is not None:
            module.validation = tuple(resident(part, device) for part in validation)
        train(module, batches, device, settings.max_epochs)
    return fold_batch_norm(module.best), int(module.record[1])


def _floats(network: nn.Module) -> list[torch.Tensor]:
    return [tensor for tensor in network.state_dict().values() if tensor.is_floating_point()]


def fold_batch_norm(network: nn.Sequential) -> DenseNetwork:
    """At prediction a batch norm is a fixed scale and shift, which the next layer's weights absorb."""
    weights, biases = [], []
    scale, shift = torch.ones(1), torch.zeros(1)
    for layer in network.cpu():
        if isinstance(layer, nn.Linear):
            weights.append((layer.weight * scale).T)
            biases.append(layer.bias + (layer.weight * shift).sum(dim=1))
        elif isinstance(layer, nn.BatchNorm1d):
            state = layer.state_dict()
            scale = state["weight"] / (state["running_var"] + layer.eps).sqrt()
            shift = state["bias"] - state["running_mean"] * scale
    return DenseNetwork(tuple(weights), tuple(biases)).map(lambda tensor: tensor.detach().contiguous().numpy())
