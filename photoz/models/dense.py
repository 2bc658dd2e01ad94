"""A trained network as plain arrays, so that it is saved without pickle and predicts without torch."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

BLOCK_ROWS = 512


@dataclass(frozen=True)
class DenseNetwork:
    """Affine layers with a ReLU between each two. Weights are (inputs, outputs), as numpy arrays or torch tensors."""

    weights: tuple[Any, ...]
    biases: tuple[Any, ...]

    def __call__(self, x: Any) -> Any:
        for layer, (weight, bias) in enumerate(zip(self.weights, self.biases, strict=True)):
            x = (x.clip(min=0) if layer else x) @ weight
            x += bias
        return x

    def map(self, convert: Callable[[Any], Any]) -> Self:
        """The same network with each array converted, say by `torch.tensor`."""
        return type(self)(tuple(map(convert, self.weights)), tuple(map(convert, self.biases)))

    def export(self) -> dict[str, np.ndarray]:
        arrays = {f"weight{layer}": weight for layer, weight in enumerate(self.weights)}
        return arrays | {f"bias{layer}": bias for layer, bias in enumerate(self.biases)}

    @classmethod
    def restore(cls, arrays: dict[str, np.ndarray]) -> Self:
        layers = range(sum(name.startswith("weight") for name in arrays))
        return cls(tuple(arrays[f"weight{i}"] for i in layers), tuple(arrays[f"bias{i}"] for i in layers))


def soft_clip(x: Any, limit: float = 5.0) -> Any:
    """x / sqrt(1 + (x / limit)^2): leaves ordinary values alone and keeps a wild one from swamping a network."""
    return x / (1 + x * x / limit**2) ** 0.5


def blockwise(function: Callable[[np.ndarray], np.ndarray], X: np.ndarray) -> np.ndarray:
    """Apply a row-wise float32 function to blocks of one fixed shape.

    Blocks stay in the cache, and BLAS rounds a row the same way whatever the number of rows that came with it.
    """
    block = np.zeros((BLOCK_ROWS, X.shape[1]), dtype=np.float32)
    parts = []
    for start in range(0, max(len(X), 1), BLOCK_ROWS):
        rows = X[start : start + BLOCK_ROWS]
        block[: len(rows)] = rows
        parts.append(function(block)[: len(rows)])
    return np.concatenate(parts)
