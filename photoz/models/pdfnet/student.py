"""Teach one small ReLU network the ensemble's quantiles."""

from collections.abc import Callable, Sequence
from statistics import NormalDist

import numpy as np
import torch
from torch.nn import functional

from photoz.models.dense import DenseNetwork
from photoz.models.lightning import resident, seeded
from photoz.models.pdfnet import head
from photoz.models.pdfnet.networks import MemberBatches, NetworkStack, Schedule, anneal
from photoz.pdf import LEVELS, MASSES, MEDIAN

BATCH_SIZE = 512
LEARNING_RATE = 0.008
WEIGHT_DECAY = 0.01
SHAPE_WEIGHT = 1.0
TAIL_WEIGHT = 0.004  # added to each bin's mass: the tails hold little of it, yet decide the PIT outliers
HUBER = 0.1


def distill(
    inputs: np.ndarray,
    quantiles: np.ndarray,
    bounds: np.ndarray,
    hidden: Sequence[int],
    epochs: int,
    device: torch.device,
    seed: int,
    on_epoch: Callable[[float], None],
) -> DenseNetwork:
    """A network whose outputs, through `head.quantiles`, follow the (n, len(LEVELS)) quantiles at these inputs.

    The loss adds the error of each quantile, in units of that galaxy's spread, to the error of each bin's log width.
    The first sets the CRPS and the coverage, the second the density.
    """
    log_widths = np.log(np.diff(quantiles, axis=1).clip(min=1e-6))
    spread = quantiles[:, LEVELS == 0.84] - quantiles[:, LEVELS == 0.16]
    # Halfway, geometrically, between relative and absolute errors: wide PDFs decide the RMSE.
    spread = np.sqrt(spread * np.median(spread)).clip(min=1e-5) / (2 * NormalDist().inv_cdf(0.84))
    median = quantiles[:, MEDIAN]
    offset = resident(np.append(median.mean(), np.median(log_widths[:5000], axis=0)), device)
    gain = resident(np.append(median.std() + 1e-4, np.ones(len(MASSES))), device)
    low, high = resident(bounds, device)
    signs = resident(head.BIN_SIGNS, device)
    edge_weight = resident(np.convolve(MASSES, [0.5, 0.5]), device)
    bin_weight = resident(SHAPE_WEIGHT * (MASSES + TAIL_WEIGHT), device)

    def loss(outputs: torch.Tensor, z: torch.Tensor, log_width: torch.Tensor, unit: torch.Tensor) -> torch.Tensor:
        raw = torch.addcmul(offset, outputs[0].T.contiguous(), gain)
        # An output beyond its bound keeps its gradient, or it would never come back.
        found = head.quantiles(raw + (raw.clamp(low, high) - raw).detach(), torch.exp, signs)
        shape = functional.smooth_l1_loss(
            (found.diff().relu() + 1e-7).log(), log_width[0], reduction="none", beta=HUBER
        )
        place = functional.smooth_l1_loss(found / unit[0], z[0] / unit[0], reduction="none", beta=HUBER)
        return (shape @ bin_weight + place @ edge_weight).mean()

    with seeded(seed):
        stack = NetworkStack(1, [inputs.shape[1], *hidden, len(LEVELS)], torch.relu)
    tensors = [resident(part, device) for part in (inputs, quantiles, log_widths, spread)]
    batches = MemberBatches(tensors, [np.arange(len(inputs))], BATCH_SIZE, seed)
    anneal(stack, loss, batches, Schedule(epochs, LEARNING_RATE, WEIGHT_DECAY), on_epoch)

    weights, biases = [weight[0].T for weight in stack.weights], [bias[0, :, 0] for bias in stack.biases]
    weights[-1], biases[-1] = weights[-1] * gain, biases[-1] * gain + offset
    return DenseNetwork(tuple(weights), tuple(biases)).map(lambda part: part.detach().cpu().contiguous().numpy())
