"""A committee of small networks that learn the quantiles of a residual, in numpy so that no point model needs torch.

A member's outputs are a shift of the median and the log widths of the bins between LEVELS, so quantiles never cross.
Member k never sees fold k, which gives every training row an out-of-sample answer.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from photoz.pdf import LEVELS, MASSES, MEDIAN

MEMBERS = 4
HIDDEN = (32, 16)
BATCH = 128
RATE = 0.02
DECAY = 0.3
STEPS = 8.0
SCALES = (0.15, 0.1, 0.05)
MAX_LOG_FACTOR = 6.0

_BINS = np.arange(len(MASSES))
_EDGES = np.arange(len(LEVELS))
# widths @ _ACCUMULATE are the quantiles' distances from the median.
_ACCUMULATE = ((_BINS[:, None] < _EDGES).astype(np.float32) - (_BINS[:, None] < MEDIAN)).astype(np.float32)
# The starting shape is Student's t with two degrees of freedom, whose quantiles have a closed form.
_INNER = np.clip(LEVELS, 5e-5, 1 - 5e-5)
_PRIOR_WIDTHS = np.diff(0.8 * (2 * _INNER - 1) / np.sqrt(2 * _INNER * (1 - _INNER))).astype(np.float32)
_AROUND = np.convolve(MASSES, [1, 1])
_LEVEL_WEIGHTS = (_AROUND**2 / 2 / (_INNER * (1 - _INNER))).astype(np.float32)
_TOUCHES = ((_BINS[:, None] == _EDGES) | (_BINS[:, None] + 1 == _EDGES)).astype(np.float32)


def _shapes() -> np.ndarray:
    """(shapes, bins) smooth ways to change the log widths: all together, one side against the other, and bumps."""
    position = np.linspace(-1, 1, len(MASSES))
    bumps = np.exp(-0.5 * ((position - np.linspace(-1, 1, 13)[:, None]) / 0.15) ** 2)
    return np.vstack([np.ones_like(position), position, position**2, 0.5 * bumps]).astype(np.float32)


_SHAPES = _shapes()


@dataclass(frozen=True)
class Committee:
    """Each layer's (MEMBERS, inputs, outputs) weights and (MEMBERS, 1, outputs) biases, in turn."""

    parameters: list[np.ndarray]

    @classmethod
    def fit(
        cls, inputs: np.ndarray, residual: np.ndarray, fold: np.ndarray, weight: np.ndarray, rng: np.random.Generator
    ) -> Self:
        """AdamW on (n, features) inputs and (n,) residuals of scale near 1. Rows are drawn in proportion to weight."""
        sizes = [inputs.shape[1], *HIDDEN, 1 + len(_SHAPES)]
        parameters = []
        for fan_in, fan_out in zip(sizes, sizes[1:], strict=False):
            parameters += [rng.normal(0, fan_in**-0.5, (MEMBERS, fan_in, fan_out)), np.zeros((MEMBERS, 1, fan_out))]
        parameters[-2] *= 0
        committee = cls([array.astype(np.float32) for array in parameters])

        effective = weight.sum() ** 2 / (weight @ weight)
        steps = int(STEPS * effective**0.5)
        chances = [weight * (fold != member) for member in range(MEMBERS)]
        batches = np.stack([rng.choice(len(fold), (steps, BATCH), p=p / p.sum()) for p in chances], axis=1)
        moments = [(np.zeros_like(array), np.zeros_like(array)) for array in committee.parameters]
        decay = float(DECAY * (5000 / effective) ** 0.5)
        for step, rows in enumerate(batches, start=1):
            rate = RATE * min(10 * step / steps, 1 - step / steps)
            gradients = committee._gradients(inputs[rows], residual[rows])
            for array, gradient, (mean, square) in zip(committee.parameters, gradients, moments, strict=True):
                mean += 0.1 * (gradient - mean)
                square += 0.01 * (gradient * gradient - square)
                array *= 1 - rate * decay
                array -= rate * (1 - 0.99**step) ** 0.5 * mean / (np.sqrt(square) + 1e-8)
        return committee

    def outputs(self, inputs: np.ndarray) -> np.ndarray:
        """(MEMBERS, n, outputs). `residual_quantiles` reads one member's, or their mean."""
        return self._activations(inputs)[-1]

    def _activations(self, inputs: np.ndarray) -> list[np.ndarray]:
        layers = [inputs]
        for weights, biases in zip(self.parameters[::2], self.parameters[1::2], strict=True):
            values = layers[-1] @ weights
            values += biases
            layers.append(np.maximum(values, 0, out=values) if len(layers) <= len(HIDDEN) else values)
        return layers

    def _gradients(self, inputs: np.ndarray, residual: np.ndarray) -> list[np.ndarray]:
        """Of the pinball loss, with each level weighted by density / (level * (1 - level)), held constant.

        That is the likelihood's own weight for the event "residual < quantile": narrow and wide PDFs count alike, and
        no outlier pulls harder than any other row.
        """
        layers = self._activations(inputs)
        widths = _widths(layers[-1])
        quantiles = layers[-1][..., :1] + widths @ _ACCUMULATE
        pull = ((residual[..., None] < quantiles) - LEVELS.astype(np.float32)) * _LEVEL_WEIGHTS / (widths @ _TOUCHES)
        delta = np.concatenate([pull.sum(axis=-1, keepdims=True), (pull @ _ACCUMULATE.T * widths) @ _SHAPES.T], axis=-1)
        gradients: list[np.ndarray] = []
        for depth in reversed(range(len(HIDDEN) + 1)):
            gradients[:0] = [layers[depth].mT @ delta, delta.sum(axis=1, keepdims=True)]
            if depth:
                delta = delta @ self.parameters[2 * depth].mT * (layers[depth] > 0)
        return gradients


def residual_quantiles(outputs: np.ndarray) -> np.ndarray:
    """(n, len(LEVELS)) from (n, outputs)."""
    return outputs[:, :1] + _widths(outputs) @ _ACCUMULATE


def _widths(outputs: np.ndarray) -> np.ndarray:
    return _PRIOR_WIDTHS * np.exp(np.clip(outputs[..., 1:] @ _SHAPES, -MAX_LOG_FACTOR, MAX_LOG_FACTOR))
