"""Everything that was fitted, and the one path from cleaned galaxies to redshifts."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from photoz.calibration import ResidualPDF
from photoz.features import Features
from photoz.galaxies import Galaxies, State
from photoz.pdf import RedshiftPDF

QUANTILE_COLUMNS = {"z_q025": 0.025, "z_q16": 0.16, "z_q84": 0.84, "z_q975": 0.975}


@dataclass(frozen=True)
class Estimates:
    """For n galaxies: the model's recommended redshifts, their PDFs, and (n,) boolean flags by name."""

    z_phot: np.ndarray
    pdf: RedshiftPDF
    flags: dict[str, np.ndarray]

    def columns(self) -> dict[str, np.ndarray]:
        """The prediction table, without the id."""
        pdf = self.pdf
        summaries = {"z_phot": self.z_phot, "z_mean": pdf.mean(), "z_median": pdf.median(), "z_mode": pdf.mode()}
        summaries |= {"z_std": pdf.std()} | {name: pdf.quantile(level) for name, level in QUANTILE_COLUMNS.items()}
        return {name: values.astype(np.float32) for name, values in summaries.items()} | self.flags


@dataclass(frozen=True)
class Pipeline:
    """
    inputs     which matrix the regressor takes; see `Features.inputs`
    residuals  makes PDFs around a point model's estimates; None if the regressor gives its own
    prior      the training redshifts' distribution: all that can be said of a galaxy without photometry
    """

    features: Features
    regressor: Any
    inputs: str
    residuals: ResidualPDF | None
    prior: RedshiftPDF

    def estimate(self, galaxies: Galaxies) -> Estimates:
        blank = (galaxies.state > State.NEGATIVE).all(axis=1)
        if len(galaxies):
            z_phot, pdf = self._redshifts(galaxies)
        else:
            z_phot, pdf = np.empty(0), self.prior[:0]
        z_phot = z_phot.astype(np.float32)
        z_phot[blank], pdf.quantiles[blank] = self.prior.median(), self.prior.quantiles
        return Estimates(z_phot, pdf, {"flag_no_photometry": blank})

    def _redshifts(self, galaxies: Galaxies) -> tuple[np.ndarray, RedshiftPDF]:
        X = self.features.inputs(galaxies, self.inputs)
        if self.residuals is None:
            pdf = RedshiftPDF.from_quantiles(self.regressor.predict_quantiles(X))
            return pdf.median(), pdf
        z_phot = point_estimates(self.regressor, X)
        return z_phot, self.residuals.pdf(X if self.inputs == "features" else self.features.transform(galaxies), z_phot)


def point_estimates(regressor: Any, X: np.ndarray) -> np.ndarray:
    """(n,) a regressor's redshifts, none below zero."""
    return np.maximum(np.ravel(regressor.predict(X)), 0, dtype=float)
