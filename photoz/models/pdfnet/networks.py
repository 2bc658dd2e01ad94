"""Several small networks as one stack of weights, and the Lightning run that anneals them."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pytorch_lightning as pl
import torch
from torch import nn

from photoz.errors import PhotozError
from photoz.models.gradients import Gradients
from photoz.models.lightning import ResidentBatches, train
from photoz.models.pdfnet.soap import Soap

EPOCH_STEPS = 50
WARMUP_STEPS = 20
MAX_WEIGHT = 1e3  # the loss is bounded, so it can stay finite while the weights run away

Activation = Callable[[torch.Tensor], torch.Tensor]


class NetworkStack(nn.Module):
    """Maps (members, inputs, n) to (members, outputs, n) with one batched matrix product a layer.

    Galaxies lie along the last axis, so that sums over a few mixture components are vectorised.
    """

    def __init__(self, members: int, sizes: Sequence[int], activation: Activation, dropout: float = 0.0) -> None:
        super().__init__()
        self.activation, self.dropout = activation, dropout
        shapes = list(zip(sizes[1:], sizes, strict=False))
        self.weights = nn.ParameterList((2 * torch.rand(members, m, n) - 1) / math.sqrt(n) for m, n in shapes)
        self.biases = nn.ParameterList((2 * torch.rand(members, m, 1) - 1) / math.sqrt(n) for m, n in shapes)

    def forward(self, x: torch.Tensor, members: slice | None = None) -> torch.Tensor:
        """With `members`, only those run, all on the same (inputs, n) galaxies."""
        for layer, (weight, bias) in enumerate(zip(self.weights, self.biases, strict=True)):
            if members:
                weight, bias = weight[members], bias[members]
                x = x.expand(len(weight), -1, -1)
            if layer:
                x = self.activation(x)
                if self.dropout and torch.is_grad_enabled():
                    # Members see different rows, so one mask serves them all at a fraction of the random numbers.
                    x = x * nn.functional.dropout(torch.ones_like(x[0]), self.dropout)
            x = torch.baddbmm(bias, weight, x)
        return x


class MemberBatches(ResidentBatches):
    """Batches of (members, batch_size, ...) rows, where each member draws from its own pool of row numbers."""

    def __init__(self, tensors: Sequence[torch.Tensor], pools: Sequence[np.ndarray], size: int, seed: int) -> None:
        super().__init__(tensors, size, EPOCH_STEPS, seed)
        self.pools = pools

    def __iter__(self) -> Iterator[tuple[torch.Tensor, ...]]:
        rng, count = np.random.default_rng([self.seed, self.epoch]), self.steps * self.batch_size
        drawn = [np.resize(rng.choice(pool, min(count, len(pool)), replace=False), count) for pool in self.pools]
        rows = torch.from_numpy(np.stack(drawn)).to(self.tensors[0].device)
        for part in rows.split(self.batch_size, dim=1):
            flat = part.flatten()
            yield tuple(tensor.index_select(0, flat).unflatten(0, part.shape) for tensor in self.tensors)


@dataclass(frozen=True)
class Schedule:
    """A learning rate that rises for WARMUP_STEPS and falls linearly to zero over `epochs` of EPOCH_STEPS steps."""

    epochs: int
    learning_rate: float
    weight_decay: float = 0.0

    def rate(self, step: int) -> float:
        return self.learning_rate * min((step + 1) / WARMUP_STEPS, 1) * (1 - step / (self.epochs * EPOCH_STEPS))


def anneal(
    stack: NetworkStack,
    loss: Callable[..., torch.Tensor],
    batches: MemberBatches,
    schedule: Schedule,
    on_epoch: Callable[[float], None],
) -> None:
    """Minimise `loss(outputs, *targets)` over batches of (inputs, *targets). `on_epoch` hears its mean."""
    device = batches.tensors[0].device
    # Moments of idle units decay into subnormal numbers, which some processors handle a hundred times more slowly.
    torch.set_flush_denormal(True)
    try:
        train(_Annealing(stack, loss, schedule, on_epoch), batches, device, schedule.epochs)
    finally:
        torch.set_flush_denormal(False)
    stack.to(device)


class _Annealing(pl.LightningModule):
    def __init__(
        self,
        stack: NetworkStack,
        loss: Callable[..., torch.Tensor],
        schedule: Schedule,
        on_epoch: Callable[[float], None],
    ) -> None:
        super().__init__()
        self.stack, self.schedule, self.on_epoch = stack, schedule, on_epoch
        self.gradients = Gradients(stack, lambda inputs, *targets: loss(stack(inputs.mT), *targets))
        self.automatic_optimization = False
        self.losses: list[torch.Tensor] = []

    def configure_optimizers(self) -> list[torch.optim.Optimizer]:
        rate = self.schedule.learning_rate
        return [
            Soap(self.stack.weights, rate, self.schedule.weight_decay),
            torch.optim.Adam(self.stack.biases, rate, betas=(0.9, 0.99), fused=True),
        ]

    def training_step(self, batch: tuple[torch.Tensor, ...], index: int) -> None:
        self.losses.append(self.gradients(*batch))
        for optimizer in self.trainer.optimizers:
            optimizer.param_groups[0]["lr"] = self.schedule.rate(self.current_epoch * EPOCH_STEPS + index)
            optimizer.step()

    def on_train_epoch_end(self) -> None:
        loss = torch.stack(self.losses).mean().item()
        self.losses.clear()
        if not (math.isfinite(loss) and all(weight.abs().max() < MAX_WEIGHT for weight in self.stack.weights)):
            raise PhotozError("The networks diverged. Lower model.learning_rate.")
        with torch.no_grad():
            self.on_epoch(loss)
