"""PDFs for point models, learnt from their out-of-sample residuals."""

from photoz.calibration.residual import ResidualPDF

__all__ = ["ResidualPDF"]
