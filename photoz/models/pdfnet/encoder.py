"""What the networks see in training: bounded features, or their principal components if there are very many."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from photoz.models.dense import DenseNetwork
from photoz.models.pdfnet.head import Inputs

MAX_COLUMNS = 96  # 30 bands make 500 features from 60 numbers, and the optimiser's cost is cubic in their count
SAMPLE_ROWS = 20_000


@dataclass(frozen=True)
class Encoder:
    """`axes` is (features, at most MAX_COLUMNS), and the identity for features that are few enough."""

    bounded: Inputs
    axes: np.ndarray

    @classmethod
    def fit(cls, X: np.ndarray) -> Self:
        bounded, columns = Inputs.fit(X), X.shape[1]
        if columns <= MAX_COLUMNS:
            return cls(bounded, np.eye(columns, dtype=np.float32))
        vectors = np.linalg.eigh(np.cov(bounded(X[:: len(X) // SAMPLE_ROWS + 1]), rowvar=False)).eigenvectors
        # Shrunk to the total variance for which the first weights and the learning rate were chosen.
        return cls(bounded, (vectors[:, -MAX_COLUMNS:] * np.sqrt(MAX_COLUMNS / 2 / columns)).astype(np.float32))

    def __call__(self, X: np.ndarray) -> np.ndarray:
        return np.concatenate([self.bounded(part) @ self.axes for part in np.array_split(X, len(X) // SAMPLE_ROWS + 1)])

    def absorbed(self, network: DenseNetwork) -> DenseNetwork:
        """A network of the encoded features, as one of the bounded features."""
        return DenseNetwork((self.axes @ network.weights[0], *network.weights[1:]), network.biases)
