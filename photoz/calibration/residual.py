"""p(z) around a point estimate, with a width and shape that follow the galaxy's features."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from photoz.calibration.network import MEMBERS, Committee, residual_quantiles
from photoz.pdf import LEVELS, RedshiftPDF

BLOCK = 512


@dataclass
class ResidualPDF:
    """Turns features and a point estimate into a PDF. After `fit`, `held_out_` has the rows' cross-fitted PDFs."""

    committee: Committee
    center: np.ndarray
    spread: np.ndarray
    scale: float
    held_out_: RedshiftPDF | None = None

    @classmethod
    def fit(
        cls, X: np.ndarray, z_point: np.ndarray, z_spec: np.ndarray, seed: int = 0, weight: np.ndarray | None = None
    ) -> Self:
        """From (n, features) and (n,) estimates made by models that had not seen those rows."""
        rng = np.random.default_rng(seed)
        weight = np.ones(len(X)) if weight is None else weight
        low, center, high = np.quantile(np.column_stack([X, z_point]), [0.16, 0.5, 0.84], axis=0).astype(np.float32)
        scale = max(1.4826 * float(np.median(abs(z_spec - z_point))), 1e-4)
        self = cls(Committee([]), center, np.where(high > low, (high - low) / 2, 1), scale)
        inputs = self._inputs(X, z_point)
        z = np.maximum(z_spec / scale, 0.02)
        residual = (z - 1 / z - z_point / scale).astype(np.float32)
        fold = rng.permutation(len(X)) % MEMBERS
        self.committee = Committee.fit(inputs, residual, fold, weight, rng)
        held_out = self.committee.outputs(inputs)[fold, np.arange(len(X))]
        self.held_out_ = RedshiftPDF.from_quantiles(self._redshifts(held_out, z_point))
        return self

    def pdf(self, X: np.ndarray, z_point: np.ndarray) -> RedshiftPDF:
        quantiles = np.empty((len(X), len(LEVELS)), np.float32)
        for start in range(0, len(X), BLOCK):
            rows = slice(start, start + BLOCK)
            outputs = self.committee.outputs(self._inputs(X[rows], z_point[rows])).mean(axis=0)
            quantiles[rows] = self._redshifts(outputs, z_point[rows])
        return RedshiftPDF.from_quantiles(quantiles)

    def export(self) -> dict[str, np.ndarray]:
        layers = {f"committee.{index}": array for index, array in enumerate(self.committee.parameters)}
        return layers | {"center": self.center, "spread": self.spread, "scale": np.array([self.scale])}

    @classmethod
    def restore(cls, arrays: dict[str, np.ndarray]) -> Self:
        count = sum(name.startswith("committee.") for name in arrays)
        committee = Committee([arrays[f"committee.{index}"] for index in range(count)])
        return cls(committee, arrays["center"], arrays["spread"], arrays["scale"].item())

    def _inputs(self, X: np.ndarray, z_point: np.ndarray) -> np.ndarray:
        return 3 * np.tanh((np.column_stack([X, z_point]).astype(np.float32) - self.center) / (3 * self.spread))

    def _redshifts(self, outputs: np.ndarray, z_point: np.ndarray) -> np.ndarray:
        y = residual_quantiles(outputs) + (z_point[:, None] / self.scale)
        return self.scale / 2 * (y + np.sqrt(y * y + 4))
